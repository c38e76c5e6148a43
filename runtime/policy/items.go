package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// Item is a resource, template or prompt as this tenant lists it.
type Item struct {
	JSON jsontext.Value
	key  string
	// gate is what a caller must be allowed to see and use it.
	gate *Tool
}

// gates are a server's other methods in the form of tools, so that one rule decides on them all.
type gates struct {
	read, subscribe, completeResource *Tool
	completePrompt                    *Tool
}

type prompt struct {
	*Tool
	server *gates
}

// addItems adds a server's resources and prompts.
func (c *compilation) addItems(server *v1alpha1.McpServer, listing Listing, status *Status) {
	s, offers, g := c.snapshot, listing.Offers, &gates{}
	if read := c.gate(server, protocol.MethodReadResource); offers.Resources && read != nil {
		g.read = read
		if offers.Subscribe {
			g.subscribe = read.renamed(protocol.MethodSubscribe, read.Definition)
		}
		if offers.Completions {
			g.completeResource = read.renamed(protocol.MethodComplete, read.Definition)
		}
		c.addResources(g, listing)
		c.offer(read)
	}
	if get := c.gate(server, protocol.MethodGetPrompt); offers.Prompts && get != nil {
		if offers.Completions {
			g.completePrompt = get.renamed(protocol.MethodComplete, get.Definition)
		}
		for _, entry := range listing.Prompts {
			c.addPrompt(server, entry, get, g, status)
		}
		s.Offers.Prompts = true
		c.offer(get)
	}
	s.Offers.Resources = s.Offers.Resources || g.read != nil
	s.Offers.Subscribe = s.Offers.Subscribe || g.subscribe != nil
	s.Offers.Completions = s.Offers.Completions || g.completeResource != nil || g.completePrompt != nil
	s.Offers.Logging = s.Offers.Logging || offers.Logging
}

// gate returns nil if the method is hidden. A rule with a * is about tools, so it can hide the method and never open it.
func (c *compilation) gate(server *v1alpha1.McpServer, method string) *Tool {
	var rule v1alpha1.ToolRule
	applies := func(r v1alpha1.ToolRule) bool {
		return r.Match == method || r.Access == v1alpha1.AccessHidden && matches(r.Match, method)
	}
	if i := slices.IndexFunc(server.Spec.ToolRules, applies); i >= 0 {
		rule = server.Spec.ToolRules[i]
	}
	anything, _ := c.declare(method, "", nil, false)
	gate := applyRule(server, offer{definition: anything}, rule)
	if gate.Access == v1alpha1.AccessHidden {
		return nil
	}
	return gate.renamed(method, anything)
}

func (c *compilation) addPrompt(server *v1alpha1.McpServer, entry Entry, get *Tool, g *gates, status *Status) {
	name := listedName(server, entry.Key)
	definition, err := c.declare(entry.Key, "", promptSchema(entry.JSON), false)
	if holder, taken := c.snapshot.prompts[name]; taken {
		err = fmt.Errorf("the name %q is taken by a prompt of %q; change spec.prefix", name, holder.Server)
	}
	if err != nil {
		status.withhold("prompt "+entry.Key, err.Error())
		return
	}
	gate := get.renamed(name, definition)
	c.snapshot.prompts[name] = prompt{gate, g}
	c.snapshot.items[PromptItems] = append(c.snapshot.items[PromptItems], &Item{JSON: entry.with("name", name), key: name, gate: gate})
}

// promptSchema has a prompt's arguments checked as a tool's are.
func promptSchema(entry jsontext.Value) []byte {
	members, _ := rawjson.ParseObject(entry)
	properties, required := map[string]any{}, map[string]bool{}
	for _, raw := range members.Array("arguments") {
		argument, _ := rawjson.ParseObject(raw)
		name := argument.Text("name")
		if properties[name] = true; argument.Get("required").Kind() == 't' {
			required[name] = true
		}
	}
	return rawjson.Marshal(map[string]any{"type": "object", "properties": properties, "required": slices.Sorted(maps.Keys(required))})
}

// with returns the entry under another key.
func (e Entry) with(member, key string) jsontext.Value {
	if key == e.Key {
		return e.JSON
	}
	members, _ := rawjson.ParseObject(e.JSON)
	members.Set(member, rawjson.String(key))
	return members.JSON()
}

// ItemKind is one of the lists beside tools.
type ItemKind int

// The lists.
const (
	ResourceItems ItemKind = iota
	TemplateItems
	PromptItems
	itemKinds
)

func (c *compilation) sortItems() {
	for _, items := range c.snapshot.items {
		slices.SortFunc(items, func(a, b *Item) int { return strings.Compare(a.key, b.key) })
	}
}
