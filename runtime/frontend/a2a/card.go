package a2a

import (
	"cmp"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	jsonMode = "application/json"
	textMode = "text/plain"
)

// card has a skill for each tool in the caller's tools/list, in that order.
func card(x *frontend.Exchange) (rawjson.Object, error) {
	view, err := x.List()
	if err != nil {
		return nil, err
	}
	settings := &x.State.Settings
	c := &sdk.AgentCard{
		Name: settings.Tenant, Version: protocol.Version,
		Description: `Each skill is a tool. To call one, send a data part {"tool": NAME, "arguments": {...}}. ` +
			"The skills are those of this request's token, and " + settings.URL + "/agents.json has their schemas.",
		SupportedInterfaces: []*sdk.AgentInterface{sdk.NewAgentInterface(settings.URL+Path, sdk.TransportProtocolJSONRPC)},
		Capabilities:        sdk.AgentCapabilities{ExtendedAgentCard: true},
		DefaultInputModes:   []string{jsonMode},
		DefaultOutputModes:  []string{jsonMode, textMode},
		SecuritySchemes: sdk.NamedSecuritySchemes{
			"bearer": sdk.HTTPAuthSecurityScheme{Scheme: "Bearer"},
			"apiKey": sdk.APIKeySecurityScheme{Location: sdk.APIKeySecuritySchemeLocationHeader, Name: "X-API-Key"},
		},
		SecurityRequirements: sdk.SecurityRequirementsOptions{{"bearer": {}}, {"apiKey": {}}},
		Skills:               []sdk.AgentSkill{},
	}
	if x.State.HasPublicTools() {
		c.SecurityRequirements = append(c.SecurityRequirements, sdk.SecurityRequirements{})
	}
	if settings.AgentRun != nil {
		c.DefaultInputModes = append(c.DefaultInputModes, textMode)
		c.Description += " Or send text, and a model calls them for you."
	}
	if instructions := x.State.InstructionsFor(x.Caller); instructions != "" {
		c.Description += "\n\n" + instructions
	}
	for _, tool := range view.Listed {
		skill := sdk.AgentSkill{ID: tool.Name, Name: tool.Name, Description: cmp.Or(tool.Description(), tool.Name), Tags: []string{"tool"}, InputModes: []string{jsonMode}}
		if tool.ReadOnly {
			skill.Tags = append(skill.Tags, "read-only")
		}
		c.Skills = append(c.Skills, skill)
	}
	return encode(c)
}
