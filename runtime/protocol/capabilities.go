package protocol

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/rawjson"
)

// Abilities are the client capabilities that the gateway relays. It declares no others upstream.
type Abilities uint8

// The abilities.
const (
	Sampling Abilities = 1 << iota
	SamplingTools
	SamplingContext
	ElicitationForm
	ElicitationURL
	Roots

	Elicitation = ElicitationForm | ElicitationURL
)

// ParseAbilities reads a client's capabilities.
func ParseAbilities(capabilities rawjson.Object) (a Abilities) {
	sampling, elicitation := capabilities.Object("sampling"), capabilities.Object("elicitation")
	for _, ability := range []struct {
		flag     Abilities
		declared bool
	}{
		{Sampling, sampling != nil},
		{SamplingTools, sampling.Object("tools") != nil},
		{SamplingContext, sampling.Object("context") != nil},
		{ElicitationForm, elicitation != nil && (elicitation.Object("form") != nil || elicitation.Object("url") == nil)},
		{ElicitationURL, elicitation.Object("url") != nil},
		{Roots, capabilities.Object("roots") != nil},
	} {
		if ability.declared {
			a |= ability.flag
		}
	}
	return a
}

// JSON returns the abilities as a client's capabilities.
func (a Abilities) JSON() jsontext.Value {
	var capabilities, sampling, elicitation rawjson.Object
	declare := func(in *rawjson.Object, key string, flags Abilities, settings rawjson.Object) {
		if a&flags != 0 {
			in.Set(key, settings.JSON())
		}
	}
	declare(&sampling, "tools", SamplingTools, nil)
	declare(&sampling, "context", SamplingContext, nil)
	declare(&elicitation, "form", ElicitationForm, nil)
	declare(&elicitation, "url", ElicitationURL, nil)
	declare(&capabilities, "sampling", Sampling, sampling)
	declare(&capabilities, "elicitation", Elicitation, elicitation)
	declare(&capabilities, "roots", Roots, nil)
	return capabilities.JSON()
}

// Offers are the server capabilities that the gateway relays, beside tools.
type Offers struct {
	Resources   bool `json:"resources,omitzero"`
	Subscribe   bool `json:"subscribe,omitzero"`
	Prompts     bool `json:"prompts,omitzero"`
	Completions bool `json:"completions,omitzero"`
	Logging     bool `json:"logging,omitzero"`
	ListChanged bool `json:"listChanged,omitzero"`
}

// ParseOffers reads a server's capabilities.
func ParseOffers(capabilities rawjson.Object) Offers {
	flag := func(feature, key string) bool { return capabilities.Object(feature).Get(key).Kind() == 't' }
	return Offers{
		Resources:   capabilities.Object("resources") != nil,
		Subscribe:   flag("resources", "subscribe"),
		Prompts:     capabilities.Object("prompts") != nil,
		Completions: capabilities.Object("completions") != nil,
		Logging:     capabilities.Object("logging") != nil,
		ListChanged: flag("tools", "listChanged") || flag("prompts", "listChanged") || flag("resources", "listChanged"),
	}
}

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// Severity orders log levels. It is -1 for what is none.
func Severity(level string) int { return slices.Index(logLevels, level) }
