package modeltest

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/rawjson"
)

const signature = "signed-by-the-provider"

type anthropicRequest struct {
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	System    string `json:"system"`
	Messages  []struct {
		Role    string         `json:"role"`
		Content jsontext.Value `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		InputSchema jsontext.Value `json:"input_schema"`
	} `json:"tools"`
	OutputConfig struct {
		Format struct {
			Type   string         `json:"type"`
			Schema jsontext.Value `json:"schema"`
		} `json:"format"`
	} `json:"output_config"`
}

func readAnthropic(r *Request) error {
	r.Provider = v1alpha1.ProviderAnthropic
	var body anthropicRequest
	if err := json.Unmarshal([]byte(r.Body), &body, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	if body.MaxTokens < 1 || r.Header.Get("Anthropic-Version") == "" {
		return errors.New("max_tokens and the anthropic-version header are required")
	}
	var problems []error
	var open pending
	for _, m := range body.Messages {
		blocks, _ := rawjson.ParseArray(m.Content)
		switch {
		case m.Role == "assistant":
			problems = append(problems, open.check(), r.addAssistant(blocks, &open))
		case len(blocks) == 0:
			if r.Messages = append(r.Messages, Message{Role: m.Role, Text: rawjson.Text(m.Content)}); rawjson.Text(m.Content) == "" {
				problems = append(problems, errors.New("a message is empty"))
			}
		default:
			for _, raw := range blocks {
				block, _ := rawjson.ParseObject(raw)
				r.Messages = append(r.Messages, Message{"tool", block.Text("content"), block.Get("is_error").Kind() == 't'})
				problems = append(problems, open.answer(block.Text("tool_use_id")))
			}
			problems = append(problems, open.check()) // all results come in one message
		}
	}
	for _, tool := range body.Tools {
		problems = append(problems, r.addTool(tool.Name, tool.InputSchema))
	}
	schema := body.OutputConfig.Format.Schema
	r.Model, r.System, r.Schema = body.Model, body.System, string(schema)
	return errors.Join(append(problems, open.check(), checkConstraint(schema, false))...)
}

func (r *Request) addAssistant(blocks []jsontext.Value, open *pending) error {
	message, signed := Message{Role: "assistant"}, false
	for _, raw := range blocks {
		block, _ := rawjson.ParseObject(raw)
		message.Text += block.Text("text")
		if signed = signed || block.Text("signature") == signature; block.Text("type") == "tool_use" {
			*open = append(*open, block.Text("id"))
		}
	}
	if r.Messages = append(r.Messages, message); !signed {
		return errors.New("an assistant message has lost its thinking block")
	}
	return nil
}

func writeAnthropic(reply Reply, serial int) object {
	if reply.Status != 0 {
		return object{"type": "error", "error": object{"type": cmp.Or(reply.Code, "api_error"), "message": reply.Text}, "request_id": fmt.Sprint("req_", serial)}
	}
	content, reason := []object{{"type": "thinking", "thinking": "Let me see.", "signature": signature}}, "end_turn"
	if reply.Text != "" {
		content = append(content, object{"type": "text", "text": reply.Text})
	}
	for i, call := range reply.Calls {
		input := jsontext.Value(cmp.Or(call.Arguments, "{}"))
		content, reason = append(content, object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", serial, i), "name": call.Name, "input": input}), "tool_use"
	}
	if reply.Truncated {
		reason = "max_tokens"
	} else if reply.Refused {
		reason = "refusal"
	}
	// What comes from the cache is not among input_tokens.
	cached := reply.Tokens / 2
	return object{
		"id": fmt.Sprint("msg_", serial), "type": "message", "role": "assistant", "model": "scripted", "content": content, "stop_reason": reason, "stop_sequence": nil,
		"usage": object{"input_tokens": reply.Tokens - cached - 1, "cache_creation_input_tokens": 0, "cache_read_input_tokens": cached, "output_tokens": 1},
	}
}
