package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
)

type openAIRequest struct {
	Model               string `json:"model"`
	MaxTokens           int    `json:"max_tokens"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	Messages            []struct {
		Role       string  `json:"role"`
		Content    *string `json:"content"`
		ToolCallID string  `json:"tool_call_id"`
		ToolCalls  []struct {
			ID       string         `json:"id"`
			Type     string         `json:"type"`
			Function jsontext.Value `json:"function"`
		} `json:"tool_calls"`
	} `json:"messages"`
	Tools []struct {
		Type     string `json:"type"`
		Function struct {
			Name        string         `json:"name"`
			Description string         `json:"description"`
			Parameters  jsontext.Value `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`
	ResponseFormat struct {
		Type       string `json:"type"`
		JSONSchema struct {
			Name   string         `json:"name"`
			Schema jsontext.Value `json:"schema"`
			Strict bool           `json:"strict"`
		} `json:"json_schema"`
	} `json:"response_format"`
}

func readOpenAI(r *Request) error {
	r.Provider = v1alpha1.ProviderOpenAI
	var body openAIRequest
	if err := json.Unmarshal([]byte(r.Body), &body, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	var problems []error
	var open pending
	for _, m := range body.Messages {
		text := *cmp.Or(m.Content, new(string))
		if m.Role == "tool" {
			problems = append(problems, open.answer(m.ToolCallID))
		} else {
			problems = append(problems, open.check())
		}
		for _, call := range m.ToolCalls {
			open = append(open, call.ID)
		}
		if m.Role == "system" {
			r.System += text
			continue
		}
		text, failed := strings.CutPrefix(text, "Error: ")
		r.Messages = append(r.Messages, Message{m.Role, text, failed})
	}
	for _, tool := range body.Tools {
		problems = append(problems, r.addTool(tool.Function.Name, tool.Function.Parameters))
	}
	format := body.ResponseFormat.JSONSchema
	if r.Model, r.Schema = body.Model, string(format.Schema); format.Strict {
		problems = append(problems, checkConstraint(format.Schema, true))
	}
	return errors.Join(append(problems, open.check())...)
}

func writeOpenAI(reply Reply, serial int) object {
	if reply.Status != 0 {
		return object{"error": object{"message": reply.Text, "type": "invalid_request_error", "param": nil, "code": reply.Code}}
	}
	message, reason := object{"role": "assistant", "content": nil, "refusal": nil, "annotations": []any{}}, "stop"
	if reply.Refused {
		message["refusal"] = cmp.Or(reply.Text, "I can't help with that.")
	} else if reply.Text != "" {
		message["content"] = reply.Text
	}
	var calls []object
	for i, call := range reply.Calls {
		function := object{"name": call.Name, "arguments": cmp.Or(call.Arguments, "{}")}
		calls = append(calls, object{"id": fmt.Sprintf("call_%d_%d", serial, i), "type": "function", "function": function})
		message["tool_calls"], reason = calls, "tool_calls"
	}
	if reply.Truncated {
		reason = "length"
	}
	return object{
		"id": fmt.Sprint("chatcmpl-", serial), "object": "chat.completion", "created": 1, "model": "scripted",
		"choices": []object{{"index": 0, "message": message, "finish_reason": reason, "logprobs": nil}},
		"usage":   object{"prompt_tokens": reply.Tokens - 1, "completion_tokens": 1, "total_tokens": reply.Tokens},
	}
}
