package clients

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

const codexServers = "mcp_servers"

// lists are where the clients keep their servers, as paths of keys.
var lists = [][]string{
	{"mcpServers"},     // Claude Code, Claude Desktop, Cursor
	{"servers"},        // VS Code's mcp.json
	{"mcp", "servers"}, // its settings.json
	{"customizations", "vscode", "mcp", "servers"}, // devcontainer.json
	{codexServers},
}

// entry is one server as a file lists it.
type entry struct {
	name   string
	fields any
	// literal is set for Codex, which expands no variables.
	literal bool
}

// readEntries returns a file's servers. Its errors quote nothing of the file, which holds secrets.
func readEntries(path string, text []byte) (entries []entry, err error) {
	var root object
	if start := bytes.TrimSpace(text); len(start) == 0 {
		return nil, errors.New("it is empty")
	} else if strings.HasPrefix(filepath.Ext(path), ".json") || bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("/")) {
		root, err = readJSON(text)
	} else {
		root, err = readTOML(text)
	}
	if err != nil {
		return nil, err
	}
	paths := slices.Clone(lists)
	projects, _ := root["projects"].(object) // ~/.claude.json
	for _, project := range slices.Sorted(maps.Keys(projects)) {
		paths = append(paths, []string{"projects", project, "mcpServers"})
	}
	for _, keys := range paths {
		servers := root
		for _, key := range keys {
			servers, _ = servers[key].(object)
		}
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			entries = append(entries, entry{name, servers[name], keys[0] == codexServers})
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("it lists no servers under mcpServers, servers or mcp_servers")
	}
	return entries, nil
}

// invalid names the character at a fault only if it can't be part of a secret.
func invalid(format string, text []byte, line, column int) error {
	var found string
	if lines := bytes.SplitAfter(text, []byte("\n")); 0 < line && line <= len(lines) && 0 < column && column <= len(lines[line-1]) {
		switch r, _ := utf8.DecodeRune(lines[line-1][column-1:]); {
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			found = "; is a quote or a comma missing, or a name there twice?"
		default:
			found = fmt.Sprintf("; %+q can't stand there", r)
		}
	}
	return fmt.Errorf("line %d, column %d: invalid %s%s", line, column, format, found)
}

// readJSON takes comments and trailing commas, as VS Code does.
func readJSON(text []byte) (root object, err error) {
	// For hujson only a line feed ends a comment, a last one too.
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)) + "\n")
	standard, err := hujson.Standardize(text)
	if err != nil {
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column) // all of its errors start so
		return nil, invalid("JSON", text, line, column)
	}
	text = standard
	// Clients take the last of two servers with one name, and the first would be lost in silence.
	if twice, ok := errors.AsType[*jsontext.SyntacticError](jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowInvalidUTF8(true)).SkipValue()); ok {
		return nil, fmt.Errorf("line %d: invalid JSON, or a key is there twice", 1+bytes.Count(text[:twice.ByteOffset], []byte("\n")))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil {
		return nil, errors.New("it must hold a JSON object")
	}
	return root, nil
}

func readTOML(text []byte) (root object, err error) {
	err = toml.Unmarshal(text, &root)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := fault.Position()
		return nil, invalid("TOML", text, line, column)
	}
	return root, err
}

// fields reads one server's settings, and remembers which are left.
type fields struct {
	unread object
	err    error
}

func (f *fields) take(key string) any {
	value := f.unread[key]
	delete(f.unread, key)
	return value
}

// scalar takes a number or a boolean for its text, as clients do in env.
func (f *fields) scalar(key string, value any) string {
	switch value.(type) {
	case nil:
		return ""
	case object, []any:
		f.err = fmt.Errorf("%s must hold text", key)
		return ""
	default:
		return fmt.Sprint(value)
	}
}

func (f *fields) text(key string) string { return f.scalar(key, f.take(key)) }

// list is nil only if the key is missing. Codex may write an entry as a table with a name.
func (f *fields) list(key string) []string {
	value := f.take(key)
	items, isList := value.([]any)
	if !isList {
		if value != nil {
			f.err = fmt.Errorf("%s must be a list", key)
		}
		return nil
	}
	texts := []string{}
	for _, item := range items {
		if table, ok := item.(object); ok && table["name"] != nil {
			item = table["name"]
		}
		texts = append(texts, f.scalar(key, item))
	}
	return texts
}

func (f *fields) table(key string) map[string]string {
	value := f.take(key)
	items, isTable := value.(object)
	if !isTable && value != nil {
		f.err = fmt.Errorf("%s must map names to values", key)
	}
	texts := map[string]string{}
	for name, item := range items {
		if item != nil {
			texts[name] = f.scalar(key, item)
		}
	}
	return texts
}
