package model

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

// anthropicVersion is the one that every compatible server knows. Its successor, 2026-10-21, changes nothing that is used here.
const anthropicVersion = "2023-06-01"

func anthropicHeaders(key string) map[string]string {
	headers := map[string]string{"Anthropic-Version": anthropicVersion}
	if key != "" {
		headers["X-Api-Key"] = key
	}
	return headers
}

func encodeAnthropic(profile *policy.Profile, request *Request, conceded concessions) jsontext.Value {
	var messages []any
	for _, turn := range request.Turns {
		switch {
		case turn.Reply != nil:
			messages = append(messages, turn.Reply.message)
		case turn.Results == nil:
			messages = append(messages, object{"role": "user", "content": turn.Text})
		default:
			var blocks []object
			for _, result := range turn.Results {
				blocks = append(blocks, object{"type": "tool_result", "tool_use_id": result.CallID, "content": result.Text, "is_error": result.Failed})
			}
			messages = append(messages, object{"role": "user", "content": blocks})
		}
	}
	body := object{"model": profile.Model, "max_tokens": profile.MaxOutputTokens, "system": request.System, "messages": messages}

	var tools []object
	for _, tool := range request.Tools {
		tools = append(tools, object{"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
	}
	if tools != nil {
		body["tools"] = tools
	}
	if c := constrain(request.Schema); c.closed && !conceded.unconstrained {
		body["output_config"] = object{"format": object{"type": "json_schema", "schema": c.schema}}
	}
	return rawjson.Marshal(body)
}

var anthropicEndings = map[string]Ending{
	"max_tokens": Truncated, "model_context_window_exceeded": Truncated, "pause_turn": Truncated,
	"refusal": Refused, "schema_enforcement_failed": Garbled,
}

func decodeAnthropic(body rawjson.Object) *Reply {
	if body.Get("content").Kind() != '[' {
		return nil
	}
	blocks := body.Array("content")
	reply := &Reply{
		Text: textOf(blocks), Ending: anthropicEndings[body.Text("stop_reason")],
		Tokens:  sum(body.Object("usage"), "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"),
		message: rawjson.Marshal(object{"role": "assistant", "content": slices.DeleteFunc(slices.Clone(blocks), isBlankText)}),
	}
	for _, raw := range blocks {
		if block, _ := rawjson.ParseObject(raw); block.Text("type") == "tool_use" {
			reply.Calls = append(reply.Calls, Call{block.Text("id"), block.Text("name"), block.Get("input")})
		}
	}
	return reply
}

// isBlankText reports a block that a reply may have, and a request may not.
func isBlankText(raw jsontext.Value) bool {
	block, _ := rawjson.ParseObject(raw)
	return block.Text("type") == "text" && strings.TrimSpace(block.Text("text")) == ""
}

// textOf joins the text among blocks of content, and leaves reasoning out.
func textOf(blocks []jsontext.Value) string {
	var text strings.Builder
	for _, raw := range blocks {
		if block, _ := rawjson.ParseObject(raw); block.Text("type") == "text" {
			text.WriteString(block.Text("text"))
		}
	}
	return text.String()
}

// sum adds up counts of tokens. One that is no count adds nothing, and a huge one can't overflow a budget.
func sum(usage rawjson.Object, keys ...string) (total int64) {
	for _, key := range keys {
		count, _ := strconv.ParseUint(string(usage.Get(key)), 10, 32)
		total += int64(count)
	}
	return total
}
