package call

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

const defaultSearchLimit = 10

type searchResult struct {
	Tools []jsontext.Value `json:"tools"`
}

func (r *Request) searchTools(args rawjson.Arguments) searchResult {
	var result searchResult
	view := r.State.View(r.Caller, r.now)
	for _, tool := range r.State.Search(view, args.Values["query"].(string), int(integer(args, "limit", defaultSearchLimit))) {
		result.Tools = append(result.Tools, tool.JSON(view.Style(false)))
	}
	return result
}

// unwrap turns a valid call of call_tool into the call inside it, which then goes through the pipeline under its real name.
func (a *attempt) unwrap() error {
	outer := a.args
	inner := rawjson.NoArguments()
	if values, ok := outer.Values["arguments"].(map[string]any); ok {
		members, _ := rawjson.ParseObject(outer.Raw) // it has been read once
		inner = rawjson.Arguments{Raw: members.Get("arguments"), Values: values}
	}
	a.Call.Key = a.Decision.Key
	a.Name, a.tool = outer.Values["name"].(string), nil
	a.Arguments = func(*policy.Tool) (rawjson.Arguments, error) { return inner, nil }
	if a.Name == policy.CallTool {
		return fault.New(fault.InvalidArguments, "call_tool can't call itself. Name the tool to run.")
	}
	var err error
	a.GrantID, err = policy.PickGrant(a.GrantID, outer.Values[tooldef.GrantArgument])
	return err
}
