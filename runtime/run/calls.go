package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/model"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

// maxResultChars is the most of one result that the model reads, so that one can't fill its context.
const maxResultChars = 50_000

// callAll makes a round's calls at once, and returns their results in the model's order.
func (r *run) callAll(ctx context.Context, planned []plannedCall) []model.Result {
	results := make([]model.Result, len(planned))
	failures := make([]*fault.Error, min(len(planned), maxCallsPerRound))
	var calls sync.WaitGroup
	for i := range planned {
		if i < len(failures) {
			calls.Go(func() { results[i], failures[i] = r.callOne(ctx, &planned[i]) })
			continue
		}
		results[i] = model.Result{CallID: planned[i].id, Failed: true, Text: fmt.Sprintf("A round may have %d calls, so this one did not run. Make it again.", maxCallsPerRound)}
	}
	calls.Wait()

	r.ToolCalls += len(failures)
	for i, failure := range failures {
		if failure == nil || failure.Code == fault.ToolFailed {
			continue
		}
		planned[i].history.unsettled = planned[i].key
		if failure.Code == fault.ApprovalPending && !slices.Contains(r.Approvals, failure.ApprovalID) {
			r.Approvals = append(r.Approvals, failure.ApprovalID)
		}
	}
	return results
}

func (r *run) callOne(ctx context.Context, p *plannedCall) (model.Result, *fault.Error) {
	request := r.request // each call authenticates afresh, into a copy of its own
	request.Turn = new(call.Turn)
	defer request.Turn.End()
	result, err := request.Call(ctx, call.Call{
		Target: policy.Target{Name: p.tool}, GrantID: p.grantID, Key: p.key,
		Arguments: func(*policy.Tool) (rawjson.Arguments, error) { return p.arguments, p.refusal },
	})
	if err != nil {
		failure := fault.From(err)
		return model.Result{CallID: p.id, Failed: true, Text: fmt.Sprintf("%.*s", maxResultChars, failure.Error())}, failure
	}
	defer result.Release()
	told := model.Result{CallID: p.id, Failed: result.IsError(), Text: textOf(result)}
	if result.Uncertain {
		return told, fault.New(fault.OutcomeUnknown, "%s", told.Text)
	}
	return told, nil
}

// textOf is a result as a model can read it.
func textOf(result *backend.Result) string {
	var parts []string
	for _, raw := range result.Array("content") {
		block, _ := rawjson.ParseObject(raw)
		switch kind := block.Text("type"); {
		case kind == "text":
			parts = append(parts, block.Text("text"))
		case kind == "resource_link", kind == "resource" && block.Object("resource").Get("text") != nil:
			parts = append(parts, string(raw))
		default:
			parts = append(parts, fmt.Sprintf("[A block of type %.20q is left out.]", kind))
		}
	}
	text := cmp.Or(strings.Join(parts, "\n"), string(result.Get("structuredContent")), "[The result is empty.]")
	if len(text) <= maxResultChars {
		return text
	}
	long := backend.Result{Object: rawjson.Object{{Key: "content", Value: rawjson.Array([]jsontext.Value{backend.TextBlock(text)})}}}
	long.Cut(maxResultChars)
	return long.Message()
}
