package policy

import (
	"crypto/sha256"
	"io"
	"slices"
	"sync"

	"github.com/grantway/grantway/runtime/search"
)

// The tools that stand in for a long list.
const (
	SearchTools = "search_tools"
	CallTool    = "call_tool"
)

// toolSearch is the Tenant's setting, with its index.
type toolSearch struct {
	above      int
	alwaysList []string
	// index holds the snapshot's sorted tools. It is built on first use.
	index func() *search.Index
}

func (c *compilation) addSearchTools() {
	if c.Tenant.Spec.ToolSearch == nil {
		return
	}
	// Anyone may use these two, since they reach only what the caller could anyway.
	c.addOwnTool(SearchTools, accessAnyone, true,
		"Find tools for a task. You can call many more tools than are listed: search here first, then run one with call_tool. Each result has the tool's input schema.",
		`{"type":"object","properties":{"query":{"type":"string","minLength":1,"maxLength":1000,"description":"What you want to do, in a few words, or a tool's name."},`+
			`"limit":{"type":"integer","minimum":1,"maximum":50,"default":10}},"required":["query"],"additionalProperties":false}`)
	c.addOwnTool(CallTool, accessAnyone, false,
		"Run a tool that search_tools found.",
		`{"type":"object","properties":{"name":{"type":"string","description":"The tool's name."},`+
			`"arguments":{"type":"object","description":"Its arguments, as its input schema describes them."},`+
			`"grant_id":{"type":"string","description":"The grant to act under, if the tool asks for one."}},"required":["name"],"additionalProperties":false}`)
}

// indexTools keeps the last index for as long as the tools are the same, so that editing a grant does not rebuild it.
func (c *compilation) indexTools() {
	settings, tools := c.Tenant.Spec.ToolSearch, c.snapshot.sorted
	if settings == nil {
		return
	}
	index, _ := c.indexes.get(fingerprint(tools), func() (func() *search.Index, error) {
		return sync.OnceValue(func() *search.Index {
			documents := make([]search.Document, len(tools))
			for i, tool := range tools {
				documents[i].Name = tool.Name
				documents[i].Description, documents[i].Arguments = tool.Definition.Prose(tool.description)
			}
			return search.NewIndex(documents)
		}), nil
	})
	c.snapshot.search = &toolSearch{above: int(settings.Above), alwaysList: settings.AlwaysList, index: index}
}

// fingerprint changes whenever a list of these tools would.
func fingerprint(tools []*Tool) string {
	hash := sha256.New()
	for _, tool := range tools {
		for _, part := range []string{tool.Name, tool.Definition.Digest, tool.description, string(tool.Access), string(tool.Idempotency), "\x00"} {
			_, _ = io.WriteString(hash, part)
		}
	}
	return string(hash.Sum(nil))
}

// shortList returns what tools/list shows of a caller's tools.
func (s *Snapshot) shortList(tools []*Tool) []*Tool {
	if s.search == nil {
		return tools
	}
	short, others := []*Tool{s.tools[SearchTools], s.tools[CallTool]}, 0
	for _, tool := range tools {
		builtin := tool.Server == BuiltinServer
		if builtin || slices.ContainsFunc(s.search.alwaysList, func(pattern string) bool { return matches(pattern, tool.Name) }) {
			short = append(short, tool)
		}
		if !builtin {
			others++
		}
	}
	if others <= s.search.above {
		return tools
	}
	slices.SortFunc(short, toolsByName)
	return short
}

// Search returns the best of the tools in a caller's view.
func (s *Snapshot) Search(view *View, query string, limit int) []*Tool {
	var found []*Tool
	for _, position := range s.search.index().Search(query, limit, func(position int) bool { return view.usable[position] }) {
		found = append(found, s.sorted[position])
	}
	return found
}
