package run

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/model"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

const (
	// maxRepeats is how often a run may make the same call.
	maxRepeats = 2
	// maxCallsPerRound all run at once.
	maxCallsPerRound = 32
)

// toolbox is what a run may call, and what it has called.
type toolbox struct {
	// allowed are the caller's tools when the run began. Each call must also be allowed when it is made.
	allowed map[string]*policy.Tool
	grantID string
	history map[string]*history
}

// history is what became of a run's calls of one tool with the same arguments.
type history struct {
	count int
	// unsettled is the key of one that the tool has not answered, and so may have run.
	unsettled string
}

// plannedCall is a model's call as the pipeline will get it.
type plannedCall struct {
	id, tool, grantID, key string
	arguments              rawjson.Arguments
	// refusal is why it must not run, whatever the policy says.
	refusal error
	history *history
}

func newToolbox(view *policy.View, grantID string) (*toolbox, error) {
	if !slices.ContainsFunc(view.Tools, func(tool *policy.Tool) bool { return tool.Server != policy.BuiltinServer }) {
		return nil, fault.New(fault.NoTools, "You have no tools beyond the built-in ones, so a run could do nothing. Ask an owner for a grant, and check the token's scopes.")
	}
	// Each call under it would be refused, and the rounds still charged.
	if grantID != "" && !slices.ContainsFunc(view.Grants, func(grant *policy.Grant) bool { return grant.Name == grantID }) {
		return nil, fault.New(fault.GrantNotFound, "You hold no active grant by the name in Grantway-Grant. Leave the header out, or pick one of your own.")
	}
	box := &toolbox{allowed: map[string]*policy.Tool{}, grantID: grantID, history: map[string]*history{}}
	for _, tool := range slices.Concat(view.Tools, view.Listed) {
		box.allowed[tool.Name] = tool
	}
	return box, nil
}

// offer describes the listed tools, without the gateway's request_id, which the run supplies.
func offer(view *policy.View) []model.Tool {
	tools := make([]model.Tool, len(view.Listed))
	for i, tool := range view.Listed {
		tools[i] = model.NewTool(tool.Name, tool.Description(), tool.KeylessSchema(view.Style(true)))
	}
	return tools
}

// plan reports looping if any of a reply's calls is one repeat too many. None of them runs then.
func (b *toolbox) plan(calls []model.Call) (planned []plannedCall, looping bool) {
	for i, wish := range calls {
		if i >= maxCallsPerRound {
			planned = append(planned, plannedCall{id: wish.ID})
			continue
		}
		p := b.read(wish)
		same := p.identity(wish.Arguments)
		if b.history[same] == nil {
			b.history[same] = &history{}
		}
		p.history = b.history[same]
		if p.history.count == maxRepeats {
			return nil, true
		}
		p.history.count++
		if p.key != "" {
			p.key = cmp.Or(p.history.unsettled, p.key)
		}
		planned = append(planned, p)
	}
	return planned, false
}

func (b *toolbox) read(wish model.Call) plannedCall {
	p := plannedCall{id: wish.ID, tool: wish.Name, grantID: b.grantID}
	var err error
	if p.arguments, err = rawjson.ParseArguments(wish.Arguments); err != nil {
		p.refusal = fault.New(fault.InvalidArguments, "The arguments must be one JSON object, with no key twice, so nothing ran.")
		return p
	}
	if tool := b.allowed[p.tool]; tool != nil && tool.Server == policy.BuiltinServer && tool.Name == policy.CallTool {
		p.unwrap(tool)
	}

	switch tool := b.allowed[p.tool]; {
	case p.refusal != nil:
	case tool == nil:
		p.refusal = fault.New(fault.PermissionDenied, "This tool was not among yours when the run began, so nothing ran. Use only those on offer.")
	case !tool.Definition.Declares(tooldef.RequestArgument):
		// A model makes up the same key in run after run, which would replay an old result.
		if p.arguments.Take(tooldef.RequestArgument); tool.TakesKeys() {
			p.key = rand.Text()
		}
	}
	return p
}

// unwrap turns a call of call_tool into the call inside it, so that the run's rules apply to the real tool.
func (p *plannedCall) unwrap(callTool *policy.Tool) {
	outer := p.arguments
	outer.Take(tooldef.RequestArgument)
	if callTool.Definition.Validate(outer.Values) != nil || outer.Values["name"] == policy.CallTool {
		p.refusal = fault.New(fault.InvalidArguments, "call_tool takes the name of another tool, its arguments as an object, and perhaps a grant_id.")
		return
	}
	p.tool, p.arguments = outer.Values["name"].(string), rawjson.NoArguments()
	if values, ok := outer.Values["arguments"].(map[string]any); ok {
		members, _ := rawjson.ParseObject(outer.Raw) // it has been read once
		p.arguments = rawjson.Arguments{Raw: members.Get("arguments"), Values: values}
	}
	p.grantID, p.refusal = policy.PickGrant(p.grantID, outer.Values[tooldef.GrantArgument])
}

// identity is equal for the same tool and arguments, in any key order.
func (p *plannedCall) identity(written jsontext.Value) string {
	if p.arguments.Raw == nil {
		return p.tool + "\x00" + string(written)
	}
	text, _ := json.Marshal([]any{p.tool, p.grantID, p.arguments.Values}) // they were read from JSON
	return string(text)
}
