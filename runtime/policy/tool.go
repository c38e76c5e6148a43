package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

const (
	defaultTimeout = 60 * time.Second

	// maxNameLength leaves room for the prefix that clients add within their own limit of 64.
	maxNameLength = 48
	hashLength    = 8
)

// Tool is a tool as this tenant offers it.
type Tool struct {
	// Name is the listed name. The source's own is Definition.Name.
	Name       string
	Server     string
	Definition *tooldef.Definition

	Permission     string
	Access         v1alpha1.Access
	ReadOnly       bool
	Timeout        time.Duration
	MaxResultChars int
	Cost           int64
	Idempotency    v1alpha1.Idempotency

	description  string
	interfaceURI string
	listed       [4]atomic.Pointer[[]byte] // by style, each rendered on first use
}

// Describe returns the tool's entry in a list, for a front end that reshapes it.
func (t *Tool) Describe(style tooldef.Style) rawjson.Object {
	style.OfferGrant = style.OfferGrant && t.Access == v1alpha1.AccessGrant
	return t.Definition.Render(tooldef.Listing{
		Name: t.Name, Description: t.description, InterfaceURI: t.interfaceURI,
		OfferKey: t.TakesKeys(), RequireKey: t.Idempotency == v1alpha1.IdempotencyRequired,
	}, style)
}

// Description is the one that lists show, or "".
func (t *Tool) Description() string {
	return cmp.Or(t.description, t.Definition.Render(tooldef.Listing{}, tooldef.Style{}).Text("description"))
}

// KeylessSchema is the input schema for a caller that sends its keys apart from the arguments.
func (t *Tool) KeylessSchema(style tooldef.Style) jsontext.Value {
	style.OfferGrant = style.OfferGrant && t.Access == v1alpha1.AccessGrant
	return t.Definition.Render(tooldef.Listing{Name: t.Name}, style).Get("inputSchema")
}

// JSON returns the tool's entry in a list. The caller must not change it.
func (t *Tool) JSON(style tooldef.Style) []byte {
	slot := 0
	if style.Legacy {
		slot |= 1
	}
	if style.OfferGrant {
		slot |= 2
	}
	if text := t.listed[slot].Load(); text != nil {
		return *text
	}
	text := t.Describe(style).Append(nil)
	t.listed[slot].Store(&text)
	return text
}

// renamed returns another way in that needs the same as t.
func (t *Tool) renamed(name string, definition *tooldef.Definition) *Tool {
	return &Tool{Name: name, Definition: definition, Server: t.Server, Permission: t.Permission, Access: t.Access, Timeout: t.Timeout}
}

func toolsByName(a, b *Tool) int { return strings.Compare(a.Name, b.Name) }

// offer is a tool as its source has it, before the McpServer's rules.
type offer struct {
	definition *tooldef.Definition
	readOnly   bool
}

func (c *compilation) addTools(server *v1alpha1.McpServer, offers []offer, status *Status) {
	// If "a.b" and "a_b" both become "a_b", the one that was written so keeps it, in whatever order they come.
	offers = slices.SortedFunc(slices.Values(offers), func(a, b offer) int {
		x, y := a.definition.Name, b.definition.Name
		return cmp.Or(cmp.Compare(unsafeCount(x), unsafeCount(y)), strings.Compare(x, y))
	})
	for _, offer := range offers {
		own := offer.definition.Name
		var rule v1alpha1.ToolRule
		if i := firstRule(server.Spec.ToolRules, own); i >= 0 {
			rule = server.Spec.ToolRules[i]
		}
		tool := applyRule(server, offer, rule)
		if uri := offer.definition.InterfaceURI(); uri != "" {
			tool.interfaceURI, _ = c.snapshot.ListedURI(server.Name, uri)
		}
		switch holder := c.snapshot.tools[tool.Name]; {
		case tool.Access == v1alpha1.AccessHidden:
		case server.Spec.Pins != nil && string(server.Spec.Pins[own]) != offer.definition.Digest:
			c.withholdUnpinned(server, offer.definition, status)
			c.permissions = append(c.permissions, tool.Permission) // a grant that names it is not misspelt
		case holder != nil:
			reason := fmt.Sprintf("the name %q is taken by the tool %q of %q; change spec.prefix, or rename it in spec.toolRules",
				tool.Name, holder.Definition.Name, holder.Server)
			status.withhold(own, reason)
			if holder.Server != server.Name && len(status.Faults) < maxListed {
				status.fault(ReasonConflicted, "spec.prefix", "%s", reason)
			}
		case len(c.snapshot.tools) >= MaxTools:
			status.withhold(own, fmt.Sprintf("a tenant may have %d tools", MaxTools))
		default:
			c.snapshot.tools[tool.Name] = tool
			c.offerTool(tool)
			status.Tools++
		}
	}
}

func (c *compilation) withholdUnpinned(server *v1alpha1.McpServer, definition *tooldef.Definition, status *Status) {
	if len(status.Withheld) == maxListed {
		return
	}
	what := "it is new"
	if server.Spec.Pins[definition.Name] != "" {
		what = "its definition has changed"
	}
	status.Withheld = append(status.Withheld, v1alpha1.WithheldTool{
		Name: definition.Name, Reason: what + "; review it, then put its digest in spec.pins",
		Digest: definition.Digest, Definition: cmp.Or(definition.Excerpt(), c.catalog[server.Name].Excerpts[definition.Name]),
	})
}

func applyRule(server *v1alpha1.McpServer, offer offer, rule v1alpha1.ToolRule) *Tool {
	spec, own := &server.Spec, offer.definition.Name
	return &Tool{
		Name:           listedName(server, cmp.Or(rule.Name, own)),
		Server:         server.Name,
		Definition:     offer.definition,
		Permission:     cmp.Or(rule.Permission, server.Name+":"+own),
		Access:         cmp.Or(rule.Access, spec.Access, v1alpha1.AccessGrant),
		ReadOnly:       *cmp.Or(rule.ReadOnly, &offer.readOnly),
		Timeout:        cmp.Or(rule.Timeout, spec.Timeout).Or(defaultTimeout),
		MaxResultChars: int(*cmp.Or(rule.MaxResultChars, spec.MaxResultChars, new(int32))),
		Cost:           *cmp.Or(rule.Cost, spec.Cost, new(int64)),
		Idempotency:    cmp.Or(rule.Idempotency, spec.Idempotency),
		description:    rule.Description,
	}
}

func firstRule(rules []v1alpha1.ToolRule, tool string) int {
	for i := range rules {
		if matches(rules[i].Match, tool) {
			return i
		}
	}
	return -1
}

// listedName depends on nothing but this server and this name, so other servers never rename a tool.
func listedName(server *v1alpha1.McpServer, own string) string {
	prefix := server.Name + "_"
	if server.Spec.Prefix != nil {
		prefix = *server.Spec.Prefix
	}
	name := strings.Map(func(r rune) rune {
		if safeInName(r) {
			return r
		}
		return '_'
	}, prefix+own)

	// Names in another script would all become underscores, so they need the hash too.
	foreign := strings.ContainsFunc(own, func(r rune) bool { return r > '~' })
	if len(name) <= maxNameLength && !foreign {
		return name
	}
	sum := sha256.Sum256([]byte(prefix + own))
	return name[:min(len(name), maxNameLength-hashLength-1)] + "_" + hex.EncodeToString(sum[:hashLength/2])
}

func safeInName(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
}

func unsafeCount(name string) (count int) {
	for _, r := range name {
		if !safeInName(r) {
			count++
		}
	}
	return count
}
