// Package model asks a language model, in OpenAI's Chat Completions format or Anthropic's Messages format.
package model

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

// Request is a conversation that the model is to continue.
type Request struct {
	// System holds the instructions. Nothing that a caller or a tool wrote belongs in it.
	System string
	Turns  []Turn
	Tools  []Tool
	// Schema, if set, constrains the reply as far as the provider can. The reply must still be checked.
	Schema jsontext.Value
}

// Turn is one of: a user's text, an earlier reply, or the results of that reply's calls.
type Turn struct {
	Text    string
	Reply   *Reply
	Results []Result
}

// Call is a model's wish to call a tool. Its arguments may be anything, even broken JSON.
type Call struct {
	ID, Name  string
	Arguments jsontext.Value
}

// Result answers a Call.
type Result struct {
	CallID, Text string
	Failed       bool
}

// Ending is why a reply ended.
type Ending int

// The endings. After any but Complete, the text may be partial and the calls must not be run.
const (
	Complete Ending = iota
	Truncated
	Refused
	// Garbled is a reply that the provider itself says to discard.
	Garbled
)

// Reply is what a model answered.
type Reply struct {
	Text   string
	Calls  []Call
	Ending Ending
	// Tokens counts those of the request and of the reply.
	Tokens int64

	// message goes back in later requests as it came, since it may hold signed reasoning.
	message jsontext.Value
}

// Problem says in a sentence what is wrong with a reply that is not Complete, and is "" for one that is.
func (r *Reply) Problem() string {
	return [...]string{
		Complete:  "",
		Truncated: "The model's reply was cut off at its token limit. Ask for less, or have the admin raise the profile's maxOutputTokens.",
		Refused:   "The model declined to answer.",
		Garbled:   "The model's provider withdrew the reply as malformed.",
	}[r.Ending]
}

// format is a provider's wire format.
type format struct {
	path    string
	headers func(key string) map[string]string
	encode  func(*policy.Profile, *Request, concessions) jsontext.Value
	// decode returns nil for what is not a reply.
	decode func(rawjson.Object) *Reply
}

var formats = map[v1alpha1.Provider]format{
	v1alpha1.ProviderOpenAI:    {"/chat/completions", openAIHeaders, encodeOpenAI, decodeOpenAI},
	v1alpha1.ProviderAnthropic: {"/v1/messages", anthropicHeaders, encodeAnthropic, decodeAnthropic},
}

// concessions are the changes to a request that its server has asked for, by turning it away.
type concessions struct {
	completionTokens bool
	unconstrained    bool
}

type object = map[string]any
