package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/tooldef"
)

// Server is an McpServer, resolved.
type Server struct {
	Name       string
	Generation int64
	// Source is nil if a fault keeps the server from being reached.
	Source *Source
	Status *Status
}

func (c *compilation) compileServers() {
	s := c.snapshot
	s.tools, s.prompts = map[string]*Tool{}, map[string]prompt{}
	s.uris = uriRoutes{servers: map[string]*gates{}, exact: map[string]*gates{}}
	c.addBuiltinTools()
	c.addSearchTools()
	for _, resource := range oldestFirst(c.Servers) {
		c.compileServer(resource)
	}
	slices.SortFunc(s.sorted, toolsByName)
	slices.Sort(c.permissions)
	slices.Sort(s.grantable)
	c.sortItems()
	c.indexTools()
}

// offer notes that a permission exists.
func (c *compilation) offer(tool *Tool) {
	c.snapshot.hasPublic = c.snapshot.hasPublic || tool.Access == v1alpha1.AccessPublic
	c.permissions = append(c.permissions, tool.Permission)
	if tool.Access == v1alpha1.AccessGrant {
		c.snapshot.grantable = append(c.snapshot.grantable, tool.Permission)
	}
}

// offerTool puts a tool in the lists of those who may call it.
func (c *compilation) offerTool(tool *Tool) {
	c.offer(tool)
	c.snapshot.sorted = append(c.snapshot.sorted, tool)
}

func (c *compilation) compileServer(resource *v1alpha1.McpServer) {
	status := c.newStatus(v1alpha1.KindMcpServer, resource.Name)
	server := &Server{Name: resource.Name, Generation: resource.Generation, Status: status, Source: c.resolveSource(&resource.Spec, status)}
	c.snapshot.Servers = append(c.snapshot.Servers, server)
	c.addSlots(resource, status)

	listing := c.catalog[resource.Name]
	status.Revision = listing.Revision
	withheld := map[string]bool{}
	for _, tool := range listing.Withheld {
		status.withhold(tool.Name, tool.Reason)
		withheld[tool.Name] = true
	}

	var offers []offer
	switch spec := &resource.Spec; {
	case spec.SQL != nil:
		offers = c.sqlTools(spec.SQL, status)
	case spec.Model != nil:
		offers = c.modelTools(spec.Model, status)
	default:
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
	c.addItems(resource, listing, status)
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

func (c *compilation) sqlTools(sql *v1alpha1.SQLSource, status *Status) []offer {
	var offers []offer
	for i, tool := range sql.Tools {
		definition, err := c.declare(tool.Name, tool.Description, rawSchema(tool.InputSchema), tool.ReadOnly)
		if err != nil {
			status.refuseDeclared(fmt.Sprintf("spec.sql.tools[%d]", i), tool.Name, err)
			continue
		}
		offers = append(offers, offer{definition, tool.ReadOnly})
	}
	return offers
}

func rawSchema(schema *runtime.RawExtension) []byte {
	if schema == nil {
		return nil
	}
	return schema.Raw
}

// refuseDeclared withholds a tool that the resource itself describes wrongly.
func (s *Status) refuseDeclared(field, tool string, err error) {
	s.fault(ReasonInvalid, field, "%v", err)
	s.withhold(tool, err.Error())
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
		if !used[i] && rule.Match != protocol.MethodReadResource && rule.Match != protocol.MethodGetPrompt {
			status.warn(fmt.Sprintf("spec.toolRules[%d].match", i), "%q matches no tool, or an earlier rule takes all that it matches", rule.Match)
		}
	}
}
