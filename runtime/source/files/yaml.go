package files

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// document is one manifest as JSON values, before its kind is known.
type document struct {
	Place
	fields map[string]any
	digest [sha256.Size]byte // of the fields
}

// readDocuments splits YAML or JSON into manifests, and opens each `kind: List`.
// The parser itself reads UTF-8 and UTF-16, with any line ending.
// Each is handed over as it is read, since a large file's would not fit in memory together.
func readDocuments(file string, text []byte, each func(document)) (faults Findings) {
	decoder := yaml.NewDecoder(bytes.NewReader(joinSurrogates(text)))
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return faults
		} else if err != nil {
			return append(faults, yamlFaults(Place{File: file}, err)...)
		}
		readAsKubectl(&root)
		for _, node := range ManifestNodes(&root) {
			place := Place{file, node.Line}
			if node.Kind != yaml.MappingNode {
				faults = append(faults, faultAt(place, "not a manifest: expected a mapping with apiVersion, kind and metadata"))
			} else if read, err := jsonDocument(place, node); err != nil {
				faults = append(faults, yamlFaults(place, err)...)
			} else {
				each(read)
			}
		}
	}
}

// jsonEscape matches a surrogate pair, or any other escape so that `\\u` is not taken for one.
var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// joinSurrogates covers the one thing that JSON has and YAML lacks: an emoji
// written as two escapes, as Python writes it.
func joinSurrogates(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var character string
		if len(escape) != len(`\ud83d\ude00`) || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &character) != nil {
			return escape
		}
		return []byte(character)
	})
}

// ManifestNodes returns the manifests of a YAML document: none if it is empty,
// the items if it is a `kind: List`, and otherwise its one value.
func ManifestNodes(root *yaml.Node) []*yaml.Node {
	if len(root.Content) == 0 || root.Content[0].ShortTag() == "!!null" {
		return nil
	}
	var list struct {
		Kind  string
		Items yaml.Node
	}
	if err := root.Decode(&list); err == nil && list.Kind == "List" && list.Items.Kind == yaml.SequenceNode {
		return list.Items.Content
	}
	return root.Content
}

func jsonDocument(place Place, node *yaml.Node) (document, error) {
	var value any
	if err := node.Decode(&value); err != nil {
		return document{}, err
	}
	// The round trip leaves only the types that the API server's libraries expect.
	text, err := json.Marshal(value)
	if err != nil {
		return document{}, errors.New("a key or value has no form in JSON; put it in quotes")
	}
	read := document{Place: place, digest: sha256.Sum256(text)}
	err = kubejson.Unmarshal(text, &read.fields)
	return read, err
}

// yaml11Booleans are words that kubectl, which reads YAML 1.1, takes for booleans.
var yaml11Booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// readAsKubectl retags scalars, so that a file means the same here and in a
// cluster: keys and dates are strings, and a bare `yes` is true.
func readAsKubectl(parent *yaml.Node) {
	for i, node := range parent.Content {
		isKey := parent.Kind == yaml.MappingNode && i%2 == 0
		truth, isBoolean := yaml11Booleans[node.Value]
		switch {
		case node.Kind != yaml.ScalarNode:
			readAsKubectl(node)
		case isKey && node.Tag != "!!merge", node.Tag == "!!timestamp":
			node.Tag = "!!str"
		case isBoolean && node.Style == 0:
			node.Tag, node.Value = "!!bool", strconv.FormatBool(truth)
		}
	}
}

var (
	yamlLine = regexp.MustCompile(`^line (\d+): `)
	// These messages go on to quote the file, which may hold a password there.
	yamlQuote = regexp.MustCompile(`(?s)^(unknown anchor|invalid map key|cannot decode|cannot unmarshal)\b.*`)
)

func yamlFaults(place Place, err error) (faults Findings) {
	messages := []string{strings.TrimPrefix(err.Error(), "yaml: ")}
	if several, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = several.Errors
	}
	for _, message := range messages {
		if match := yamlLine.FindStringSubmatch(message); match != nil {
			place.Line, _ = strconv.Atoi(match[1])
			message = message[len(match[0]):]
		}
		message = yamlQuote.ReplaceAllString(message, "$1; a value that starts with *, ! or { needs quotes")
		faults = append(faults, faultAt(place, "invalid YAML: %s", withHint(message)))
	}
	return faults
}
