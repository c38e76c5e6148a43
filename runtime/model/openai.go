package model

import (
	"cmp"
	"crypto/rand"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

func openAIHeaders(key string) map[string]string {
	if key == "" {
		return nil
	}
	return map[string]string{"Authorization": "Bearer " + key}
}

func encodeOpenAI(profile *policy.Profile, request *Request, conceded concessions) jsontext.Value {
	messages := []any{object{"role": "system", "content": request.System}}
	for _, turn := range request.Turns {
		switch {
		case turn.Reply != nil:
			messages = append(messages, turn.Reply.message)
		case turn.Results == nil:
			messages = append(messages, object{"role": "user", "content": turn.Text})
		}
		for _, result := range turn.Results {
			if result.Failed {
				result.Text = "Error: " + result.Text // the format has no flag for it
			}
			messages = append(messages, object{"role": "tool", "tool_call_id": result.CallID, "content": result.Text})
		}
	}

	// The older name comes first: OpenAI's newer models refuse it and say so, while some compatible servers silently ignore the newer.
	limit := "max_tokens"
	if conceded.completionTokens {
		limit = "max_completion_tokens"
	}
	body := object{"model": profile.Model, "messages": messages, limit: profile.MaxOutputTokens}

	var tools []object
	for _, tool := range request.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": tool.name, "description": tool.description, "parameters": tool.parameters}})
	}
	if tools != nil {
		body["tools"] = tools
	}
	if c := constrain(request.Schema); c.closed && !conceded.unconstrained {
		body["response_format"] = object{"type": "json_schema", "json_schema": object{"name": "output", "schema": c.schema, "strict": c.allRequired}}
	}
	return rawjson.Marshal(body)
}

func decodeOpenAI(body rawjson.Object) *Reply {
	choices := body.Array("choices")
	if len(choices) == 0 {
		return nil
	}
	choice, _ := rawjson.ParseObject(choices[0])
	message := choice.Object("message").WithoutNulls()
	if message == nil {
		return nil
	}
	reply := &Reply{
		Text:   message.Text("content") + textOf(message.Array("content")),
		Tokens: sum(body.Object("usage"), "prompt_tokens", "completion_tokens"),
	}
	switch reason := choice.Text("finish_reason"); {
	case reason == "content_filter" || message.Text("refusal") != "":
		reply.Ending, reply.Text = Refused, cmp.Or(reply.Text, message.Text("refusal"))
	case reason == "length":
		reply.Ending = Truncated
	case reason == "error":
		reply.Ending = Garbled
	}

	// Compatible servers differ: some end a reply with calls by "stop", give no id, or send the arguments as an object.
	calls := message.Array("tool_calls")
	for i, raw := range calls {
		call, _ := rawjson.ParseObject(raw)
		if call.Text("id") == "" {
			call.Set("id", rawjson.String(rand.Text()))
			calls[i] = call.JSON()
		}
		function := call.Object("function").WithoutNulls()
		arguments := function.Get("arguments")
		if arguments == nil || arguments.Kind() == '"' {
			arguments = jsontext.Value(cmp.Or(strings.TrimSpace(rawjson.Text(arguments)), "{}"))
		}
		reply.Calls = append(reply.Calls, Call{call.Text("id"), function.Text("name"), arguments})
	}

	message.Set("role", rawjson.String("assistant"))
	message.Delete("annotations") // a reply has them, and a request does not
	if message.Delete("tool_calls"); len(calls) > 0 {
		message.Set("tool_calls", rawjson.Array(calls))
	}
	reply.message = message.JSON()
	return reply
}
