package ops

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/tooldef"
)

// Tool is a tool that is served.
type Tool struct {
	Name        string          `json:"name"`
	Server      string          `json:"server"`
	Access      v1alpha1.Access `json:"access"`
	Permission  string          `json:"permission"`
	Cost        int64           `json:"cost"`
	ReadOnly    bool            `json:"read_only"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
}

// tools lists them all, or those that any token of one caller can use.
func (l Live) tools(r *http.Request, state *call.State) (any, error) {
	tools := state.Tools()
	if who := identityIn(r.URL.Query()); who.Caller != "" {
		callers, err := l.callers(state, who)
		if err != nil {
			return nil, err
		}
		usable, now := map[*policy.Tool]bool{}, time.Now()
		for _, caller := range callers {
			for _, tool := range state.View(caller, now).Tools {
				usable[tool] = usable[tool] || caller.Works(now)
			}
		}
		tools = slices.DeleteFunc(slices.Clone(tools), func(tool *policy.Tool) bool { return !usable[tool] })
	}

	described := make([]Tool, len(tools))
	for i, tool := range tools {
		listed := tool.Describe(tooldef.Style{})
		described[i] = Tool{
			Name: tool.Name, Server: tool.Server, Access: tool.Access, Permission: tool.Permission, Cost: tool.Cost, ReadOnly: tool.ReadOnly,
			Description: listed.Text("description"), InputSchema: json.RawMessage(listed.Get("inputSchema")),
		}
	}
	return described, nil
}

// The states of a Pin.
const (
	Pinned     = "pinned"
	PinNew     = "new"
	PinChanged = "changed"
)

// Pin is a tool as its server offers it now, beside the McpServer's pins.
type Pin struct {
	// Tool is its own name, by which it is pinned.
	Tool   string `json:"tool"`
	State  string `json:"state"`
	Digest string `json:"digest"`
	// Definition is all that an agent would be shown.
	Definition json.RawMessage `json:"definition"`
}

func (l Live) pins(r *http.Request, _ *call.State) (any, error) {
	resources, name := l.Resources(), r.PathValue("name")
	i := slices.IndexFunc(resources.Servers, func(server *v1alpha1.McpServer) bool { return server.Name == name })
	if i < 0 {
		return nil, invalid("there is no McpServer %q; see `grantway status`", name)
	}
	pins := []Pin{}
	for _, tool := range resources.Offered(resources.Servers[i], l.Catalog()) {
		pins = append(pins, Pin{tool.Definition.Name, pinState(resources.Servers[i], tool), tool.Definition.Digest, tool.JSON(tooldef.Style{})})
	}
	return pins, nil
}

func pinState(server *v1alpha1.McpServer, tool *policy.Tool) string {
	switch string(server.Spec.Pins[tool.Definition.Name]) {
	case tool.Definition.Digest:
		return Pinned
	case "":
		return PinNew
	default:
		return PinChanged
	}
}
