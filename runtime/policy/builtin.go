package policy

import (
	"slices"

	"github.com/grantway/grantway/api/v1alpha1"
)

// BuiltinServer is the server of the gateway's own tools. No McpServer may take this name.
const BuiltinServer = "grantway"

const (
	// accessSignedIn is the access of the built-in tools: any token will do, whatever its scopes.
	accessSignedIn v1alpha1.Access = "SignedIn"
	// accessAnyone is Public, without opening a tenant that has no public tool to anonymous clients.
	accessAnyone v1alpha1.Access = "Anyone"
)

var builtinTools = []struct {
	name                v1alpha1.BuiltinTool
	description, schema string
}{
	{
		v1alpha1.OwnerGrantsList,
		"List your active grants: each one's grant_id, the owner that it lets you act for, the permissions that you can use under it, and when it ends.",
		`{"type":"object","properties":{},"additionalProperties":false}`,
	},
	{
		v1alpha1.UsageSummary,
		"Sum up your own calls and credits, in total and by tool, and show what is left under each cap on your credits.",
		`{"type":"object","properties":{"days":{"type":"integer","minimum":1,"maximum":366,"default":7,"description":"How many UTC days to cover, today included."}},"additionalProperties":false}`,
	},
}

func (c *compilation) addBuiltinTools() {
	enabled := c.Tenant.Spec.BuiltinTools
	for _, builtin := range builtinTools {
		if enabled != nil && !slices.Contains(enabled, builtin.name) {
			continue
		}
		c.offerTool(c.addOwnTool(string(builtin.name), accessSignedIn, true, builtin.description, builtin.schema))
	}
}

func (c *compilation) addOwnTool(name string, access v1alpha1.Access, readOnly bool, description, schema string) *Tool {
	definition, err := c.declare(name, description, []byte(schema), readOnly)
	if err != nil {
		panic(err) // the definitions are constants
	}
	c.snapshot.tools[name] = &Tool{
		Name: name, Server: BuiltinServer, Definition: definition,
		Permission: BuiltinServer + ":" + name, Access: access, ReadOnly: readOnly, Timeout: defaultTimeout,
	}
	return c.snapshot.tools[name]
}
