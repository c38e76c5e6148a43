package policy

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/tooldef"
)

// Server is an McpServer, resolved.
type Server struct {
	Name       string
	Generation int64
	// Source is nil if a fault keeps the server from being reached.
	Source *Source
}

// Source is all that it takes to reach a server. A backend lives as long as this stays equal.
type Source struct {
	Remote   *v1alpha1.RemoteSource
	SQL      *v1alpha1.SQLSource
	Headers  []Header
	CABundle string
	Sessions v1alpha1.Sessions
}

// Header is a header for the upstream. Its value may be a secret.
type Header struct{ Name, Value string }

// String keeps the value out of logs.
func (h Header) String() string { return h.Name + ": [hidden]" }

func (c *compilation) compileServers() {
	c.snapshot.tools = map[string]*Tool{}
	c.addBuiltinTools()
	for _, resource := range oldestFirst(c.Servers) {
		c.compileServer(resource)
	}

	for _, tool := range c.snapshot.tools {
		c.snapshot.sorted = append(c.snapshot.sorted, tool)
		c.snapshot.hasPublic = c.snapshot.hasPublic || tool.Access == v1alpha1.AccessPublic
		c.permissions = append(c.permissions, tool.Permission)
	}
	slices.SortFunc(c.snapshot.sorted, func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(c.permissions)
}

func (c *compilation) compileServer(resource *v1alpha1.McpServer) {
	status := c.newStatus(v1alpha1.KindMcpServer, resource.Name)
	server := &Server{Name: resource.Name, Generation: resource.Generation, Source: c.resolveSource(&resource.Spec, status)}
	c.snapshot.Servers = append(c.snapshot.Servers, server)

	listing := c.catalog[resource.Name]
	status.Revision = listing.Revision
	withheld := map[string]bool{}
	for _, tool := range listing.Withheld {
		status.withhold(tool.Name, tool.Reason)
		withheld[tool.Name] = true
	}

	var offers []offer
	if sql := resource.Spec.SQL; sql != nil {
		offers = c.declaredTools(sql, status)
	} else {
		for _, definition := range listing.Tools {
			offers = append(offers, offer{definition: definition})
		}
	}
	if len(offers) == 0 && (!listing.Checked || listing.Problem != "") {
		c.unlisted = append(c.unlisted, resource)
	} else {
		warnIdleRules(resource.Spec.ToolRules, offers, status)
	}
	if resource.Spec.SQL != nil {
		offers = slices.DeleteFunc(offers, func(o offer) bool { return withheld[o.definition.Name] })
	}
	c.addTools(resource, offers, status)

	switch {
	case !listing.Checked || listing.Generation != resource.Generation:
		status.conclude(ReasonPending, "The gateway has not checked this server yet. If this lasts, see the Tenant's status.")
	case listing.Problem != "":
		status.conclude(ReasonUnreachable, "%s", listing.Problem)
	case len(status.Withheld) > 0:
		status.conclude(ReasonReady, "Tools served: %d. status.withheld says why others are not.", status.Tools)
	default:
		status.conclude(ReasonReady, "Tools served: %d.", status.Tools)
	}
}

func (c *compilation) resolveSource(spec *v1alpha1.McpServerSpec, status *Status) *Source {
	source := &Source{Remote: spec.Remote, SQL: spec.SQL, CABundle: spec.CABundle}
	if spec.Sessions != nil {
		source.Sessions = *spec.Sessions
	}
	for i, header := range spec.Headers {
		field := fmt.Sprintf("spec.headers[%d]", i)
		value := header.Value
		if header.SecretKeyRef != nil {
			value, _ = c.secret(header.SecretKeyRef, status, field+".secretKeyRef")
		}
		value = header.Prefix + value
		if !httpguts.ValidHeaderFieldValue(value) {
			status.fault(ReasonInvalid, field, "the value has a line break or another control character")
		}
		source.Headers = append(source.Headers, Header{header.Name, value})
	}
	if spec.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(spec.CABundle)) {
		status.fault(ReasonInvalid, "spec.caBundle", "it holds no PEM certificate")
	}
	if len(status.Faults) > 0 {
		return nil
	}
	return source
}

func (c *compilation) declaredTools(sql *v1alpha1.SQLSource, status *Status) []offer {
	var offers []offer
	for i, tool := range sql.Tools {
		var schema []byte
		if tool.InputSchema != nil {
			schema = tool.InputSchema.Raw
		}
		definition, err := c.declare(tool.Name, tool.Description, schema, tool.ReadOnly)
		if err != nil {
			status.fault(ReasonInvalid, fmt.Sprintf("spec.sql.tools[%d]", i), "%v", err)
			status.withhold(tool.Name, err.Error())
			continue
		}
		offers = append(offers, offer{definition, tool.ReadOnly})
	}
	return offers
}

func (c *compilation) declare(name, description string, schema []byte, readOnly bool) (*tooldef.Definition, error) {
	text := tooldef.Declare(name, description, schema, readOnly)
	return c.definitions.get(string(text), func() (*tooldef.Definition, error) { return tooldef.Parse(text) })
}

// warnIdleRules points out rules that change nothing, such as a misspelt one that was meant to hide a tool.
func warnIdleRules(rules []v1alpha1.ToolRule, offers []offer, status *Status) {
	used := make([]bool, len(rules))
	for _, offer := range offers {
		if i := firstRule(rules, offer.definition.Name); i >= 0 {
			used[i] = true
		}
	}
	for i, rule := range rules {
		if !used[i] {
			status.warn(fmt.Sprintf("spec.toolRules[%d].match", i), "%q matches no tool, or an earlier rule takes all that it matches", rule.Match)
		}
	}
}
