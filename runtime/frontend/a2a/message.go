package a2a

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/run"
)

// message is a call of a tool or, if tool is "", a task for the agent loop.
type message struct {
	tool      string
	arguments jsontext.Value
	task      run.Task
}

func readMessage(members rawjson.Object) (*message, error) {
	metadata := members.Object("metadata")
	// To skip one would run on another model, or under no tag, and say nothing.
	if !textOrAbsent(members, "contextId", "taskId") || !textOrAbsent(metadata, "profile_name", "model") {
		return nil, refuse(sdk.ErrInvalidParams, "contextId, taskId, and the metadata's profile_name and model must be strings.")
	}
	m := &message{task: run.Task{Conversation: members.Text("contextId"), Profile: metadata.Text("profile_name"), Model: metadata.Text("model")}}
	var texts []string
	var data []jsontext.Value
	for _, raw := range members.Array("parts") {
		part, _ := rawjson.ParseObject(raw)
		switch part = part.WithoutNulls(); {
		case part.Get("data") != nil:
			data = append(data, part.Get("data"))
		case part.Get("text").Kind() == '"':
			texts = append(texts, part.Text("text"))
		default:
			return nil, refuse(sdk.ErrUnsupportedContentType, "Each part must be text or data.")
		}
	}

	m.task.Message = strings.Join(texts, "\n")
	switch {
	case members.Text("taskId") != "":
		return nil, refuse(sdk.ErrTaskNotFound, "This gateway keeps no tasks. Leave taskId out.")
	case !run.ValidConversation(m.task.Conversation):
		return nil, refuse(sdk.ErrInvalidParams, "contextId may have 128 characters at most, and no control character.")
	case len(data) == 0 && len(texts) > 0:
		return m, nil
	case len(data) != 1 || len(texts) > 0:
		// Acting on one part would silently drop what the others ask.
		return nil, refuse(sdk.ErrInvalidParams, `params.message.parts must be either one data part, {"tool": NAME, "arguments": {...}}, or text.`)
	}
	wish, _ := rawjson.ParseObject(data[0])
	wish = wish.WithoutNulls()
	m.tool, m.arguments = wish.Text("tool"), wish.Get("arguments")
	if wish.Delete("arguments"); m.tool == "" || len(wish) > 1 {
		return nil, refuse(sdk.ErrInvalidParams, `A data part has "tool" and "arguments", and nothing else. grant_id and request_id go among the arguments.`)
	}
	return m, nil
}

func textOrAbsent(members rawjson.Object, keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		value := members.Get(key)
		return value != nil && value.Kind() != '"' && value.Kind() != 'n'
	})
}

func (e Endpoint) sendMessage(x *frontend.Exchange, params rawjson.Object) (rawjson.Object, error) {
	m, err := readMessage(params.Object("message"))
	if err != nil {
		x.Refuse(policy.Target{}, fault.From(err).Code)
		return nil, err
	}
	if m.tool == "" {
		return e.startRun(x, m.task)
	}
	x.Conversation = m.task.Conversation
	result, err := x.Call(x.HTTP.Context(), call.Call{Target: policy.Target{Name: m.tool}, GrantID: x.GrantID(), Key: x.Key(), Arguments: m.readArguments})
	if err != nil {
		return nil, err
	}
	defer result.Release()
	if result.IsError() {
		return nil, fault.New(fault.ToolFailed, "%s", cmp.Or(result.Message(), string(result.Get("structuredContent")), "The tool failed."))
	}
	return encode(sdk.StreamResponse{Event: reply(x, partsOf(result)...)})
}

func (m *message) readArguments(*policy.Tool) (rawjson.Arguments, error) {
	if m.arguments == nil {
		return rawjson.NoArguments(), nil
	}
	arguments, err := rawjson.ParseArguments(m.arguments)
	if err != nil {
		return arguments, frontend.Unreadable(err).Because(sdk.ErrInvalidParams)
	}
	return arguments, nil
}

// startRun answers with a failed task if the run stops early, so that no client takes partial text for an answer.
func (e Endpoint) startRun(x *frontend.Exchange, task run.Task) (rawjson.Object, error) {
	task.GrantID, task.Key = x.GrantID(), x.Key()
	outcome, err := e.Runner.Run(x.HTTP.Context(), &x.Request, func() (run.Task, error) { return task, nil })
	if err != nil {
		return nil, err
	}
	answer := reply(x, sdk.NewTextPart(outcome.Text), sdk.NewDataPart(rawjson.Marshal(outcome)))
	if outcome.StoppedBy == run.Final {
		return encode(sdk.StreamResponse{Event: answer})
	}
	answer.TaskID = sdk.TaskID(x.ID)
	failed := &sdk.Task{ID: answer.TaskID, ContextID: answer.ContextID, Status: sdk.TaskStatus{State: sdk.TaskStateFailed, Message: answer}}
	return encode(sdk.StreamResponse{Event: failed})
}

func reply(x *frontend.Exchange, parts ...*sdk.Part) *sdk.Message {
	return &sdk.Message{ID: x.ID, ContextID: cmp.Or(x.Conversation, x.ID), Role: sdk.MessageRoleAgent, Parts: parts}
}

// encode writes one of the SDK's types.
func encode(value any) (rawjson.Object, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return rawjson.ParseObject(text)
}

// partsOf gives the structured result, or else a part for each block of content. A message must have a part.
func partsOf(result *backend.Result) (parts []*sdk.Part) {
	if structured := result.Get("structuredContent"); structured != nil && structured.Kind() != 'n' {
		return []*sdk.Part{sdk.NewDataPart(structured)}
	}
	for _, raw := range result.Array("content") {
		block, _ := rawjson.ParseObject(raw)
		bytes, err := base64.StdEncoding.DecodeString(block.Text("data"))
		switch {
		case block.Text("type") == "text":
			parts = append(parts, sdk.NewTextPart(block.Text("text")))
		case err == nil && len(bytes) > 0:
			parts = append(parts, &sdk.Part{Content: sdk.Raw(bytes), MediaType: block.Text("mimeType")})
		default:
			parts = append(parts, sdk.NewDataPart(raw))
		}
	}
	if parts == nil {
		return []*sdk.Part{sdk.NewTextPart("")}
	}
	return parts
}
