package policy

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

var defaultBaseURLs = map[v1alpha1.Provider]string{
	v1alpha1.ProviderOpenAI:    "https://api.openai.com/v1",
	v1alpha1.ProviderAnthropic: "https://api.anthropic.com",
}

// Profile is a ModelProfile without a fault, with every default filled in.
type Profile struct {
	Name     string
	Provider v1alpha1.Provider
	Model    string
	// BaseURL has no trailing slash.
	BaseURL         string
	APIKey          Secret
	MaxOutputTokens int
	Cost            int64

	subjects []v1alpha1.Subject
}

// Model is a model source, resolved.
type Model struct {
	Profile *Profile
	Tools   []v1alpha1.ModelTool
}

func (c *compilation) compileProfiles() {
	c.snapshot.profiles = map[string]*Profile{}
	for _, resource := range c.Profiles {
		spec, status := &resource.Spec, c.newStatus(v1alpha1.KindModelProfile, resource.Name)
		profile := &Profile{
			Name: resource.Name, Provider: spec.Provider, Model: spec.Model,
			BaseURL:         strings.TrimSuffix(cmp.Or(spec.BaseURL, defaultBaseURLs[spec.Provider]), "/"),
			MaxOutputTokens: int(cmp.Or(spec.MaxOutputTokens, 4096)), Cost: spec.Cost, subjects: spec.Subjects,
		}
		if spec.APIKey != nil {
			const field = "spec.apiKey.secretKeyRef"
			key, _ := c.secret(&spec.APIKey.SecretKeyRef, status, field)
			if profile.APIKey = Secret(key); !httpguts.ValidHeaderFieldValue(key) {
				status.fault(ReasonInvalid, field, "the value has a line break or another control character")
			}
		}
		c.warnUnknownSubjects(spec.Subjects, status, "spec.subjects")
		if status.conclude(ReasonReady, "The profile can be used."); status.Ready() {
			c.snapshot.profiles[profile.Name] = profile
		}
	}
	c.compileAgentRun()
}

func (c *compilation) resolveModel(spec *v1alpha1.ModelSource, status *Status) *Model {
	if spec == nil {
		return nil
	}
	profile := c.snapshot.profiles[string(spec.Profile)]
	if profile == nil {
		status.fault(ReasonInvalid, "spec.model.profile", "the ModelProfile %q is missing or not Ready", spec.Profile)
	}
	return &Model{profile, spec.Tools}
}

// modelTools are read-only, since asking a model changes nothing.
func (c *compilation) modelTools(source *v1alpha1.ModelSource, status *Status) []offer {
	var offers []offer
	for i, tool := range source.Tools {
		declared := tooldef.Declare(tool.Name, tool.Description, rawSchema(tool.InputSchema), true)
		definition, err := c.definitions.get(string(declared)+"->"+string(tool.OutputSchema.Raw), func() (*tooldef.Definition, error) {
			output, err := tooldef.ParseOutput(tool.OutputSchema.Raw)
			if err != nil {
				return nil, fmt.Errorf("outputSchema: %w", err)
			}
			members, _ := rawjson.ParseObject(declared) // Parse reports what is malformed
			members.Set("outputSchema", output.Listed.JSON)
			return tooldef.Parse(members.JSON())
		})
		if err != nil {
			status.refuseDeclared(fmt.Sprintf("spec.model.tools[%d]", i), tool.Name, err)
			continue
		}
		offers = append(offers, offer{definition, true})
	}
	return offers
}
