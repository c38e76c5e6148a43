package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ModelProfile is a language model, for `model` tools and agent runs.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=grantway,shortName=gwmodel
// +kubebuilder:printcolumn:name="Provider",type=string,JSONPath=`.spec.provider`
// +kubebuilder:printcolumn:name="Model",type=string,JSONPath=`.spec.model`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ModelProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ModelProfileSpec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// Provider is the wire format of a model's server.
// +kubebuilder:validation:Enum=OpenAI;Anthropic
type Provider string

// The providers.
const (
	ProviderOpenAI    Provider = "OpenAI"
	ProviderAnthropic Provider = "Anthropic"
)

// ModelProfileSpec says how a model is reached, and who may name it.
type ModelProfileSpec struct {
	// Provider is `Anthropic`, or `OpenAI` for any server that is compatible with it.
	Provider Provider `json:"provider"`

	// Model is the provider's name for the model.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Model string `json:"model"`

	// BaseURL is as the provider's SDKs take it. Default: `https://api.openai.com/v1` or `https://api.anthropic.com`.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$') && isURL(self)",message="must be an http or https URL without a user, password, query or fragment"
	// +optional
	BaseURL string `json:"baseURL,omitempty"`

	// APIKey is left out for a server that needs none.
	// +optional
	APIKey *SecretValue `json:"apiKey,omitempty"`

	// MaxOutputTokens caps each reply. Default: 4096.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	MaxOutputTokens int32 `json:"maxOutputTokens,omitempty"`

	// Cost is the credits for each model call of an agent run. Default: 0.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000
	// +optional
	Cost int64 `json:"cost,omitempty"`

	// Subjects may name the profile in an agent run. Default: nobody. The Tenant's `agentRun.profile` is open to all who may run.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:XValidation:rule="self.all(s, s.kind != 'Anonymous')",message="anonymous callers can't start an agent run"
	// +listType=atomic
	// +optional
	Subjects []Subject `json:"subjects,omitempty"`
}

// ModelProfileList is a list of ModelProfiles.
// +kubebuilder:object:root=true
type ModelProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ModelProfile `json:"items"`
}

// ModelSource is a model, and the tools that ask it.
type ModelSource struct {
	// Profile is the ModelProfile's name.
	Profile ObjectName `json:"profile"`

	// Tools are the questions that callers may ask.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +listType=map
	// +listMapKey=name
	Tools []ModelTool `json:"tools"`
}

// ModelTool is a prompt, offered as a tool.
type ModelTool struct {
	// Name is the tool's own name, before the prefix.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]+$`
	Name string `json:"name"`

	// Description tells the caller what the tool does.
	// +optional
	Description string `json:"description,omitempty"`

	// Prompt holds the instructions. The arguments reach the model apart from it, as data.
	// +kubebuilder:validation:MinLength=1
	Prompt string `json:"prompt"`

	// InputSchema is the JSON Schema of the arguments. Default: any object.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	InputSchema *runtime.RawExtension `json:"inputSchema,omitempty"`

	// OutputSchema is the JSON Schema of the result, an object. The model's output is always checked against it.
	// +kubebuilder:pruning:PreserveUnknownFields
	OutputSchema runtime.RawExtension `json:"outputSchema"`
}

// AgentRun switches the agent loop on.
type AgentRun struct {
	// Profile is the ModelProfile of a run that names none.
	Profile ObjectName `json:"profile"`

	// MaxRounds caps a run's model calls. Default: 8.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxRounds int32 `json:"maxRounds,omitempty"`

	// TokenBudget caps the tokens, in and out, of a run's own model calls. Default: 200000.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TokenBudget int64 `json:"tokenBudget,omitempty"`

	// TreeTokenBudget caps those, together with the tokens of every model call that its tools make. Default: twice `tokenBudget`.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TreeTokenBudget int64 `json:"treeTokenBudget,omitempty"`
}
