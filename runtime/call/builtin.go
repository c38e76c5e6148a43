package call

import (
	"context"
	"encoding/json"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/store"
)

const defaultUsageDays = 7

func (r *Request) builtin(ctx context.Context, tool *policy.Tool, args rawjson.Arguments) (*backend.Result, error) {
	var answer any
	var err error
	switch v1alpha1.BuiltinTool(tool.Name) {
	case policy.SearchTools:
		answer = r.searchTools(args)
	case v1alpha1.OwnerGrantsList:
		answer = r.ownerGrants()
	case v1alpha1.UsageSummary:
		answer, err = r.usageSummary(ctx, args)
	}
	if err != nil {
		return nil, err
	}
	return backend.Structured(rawjson.Marshal(answer)), nil
}

// integer returns an argument that its schema has bounded.
func integer(args rawjson.Arguments, name string, fallback int64) int64 {
	if number, ok := args.Values[name].(json.Number); ok {
		return rawjson.Number(number).(int64)
	}
	return fallback
}

type grantList struct {
	Grants []listedGrant `json:"grants"`
}

type listedGrant struct {
	GrantID     string   `json:"grant_id"`
	Owner       string   `json:"owner"`
	Permissions []string `json:"permissions"`
	ExpiresAt   *string  `json:"expires_at"`
	Condition   string   `json:"condition,omitempty"`
}

func (r *Request) ownerGrants() grantList {
	var list grantList
	view := r.State.View(r.Caller, r.now)
	for _, grant := range view.Grants {
		listed := listedGrant{GrantID: grant.Name, Owner: grant.Owner, Permissions: view.Permissions(grant), Condition: grant.Spec.Condition}
		if !grant.ExpiresAt.IsZero() {
			listed.ExpiresAt = new(grant.ExpiresAt.UTC().Format(time.RFC3339))
		}
		list.Grants = append(list.Grants, listed)
	}
	return list
}

type usageSummary struct {
	Caller  string        `json:"caller"`
	Days    int64         `json:"days"`
	Calls   int64         `json:"calls"`
	Failed  int64         `json:"failed"`
	Credits int64         `json:"credits"`
	Tools   []store.Usage `json:"tools"`
	// Caps are the caller's own and those of its grants.
	Caps []store.Balance `json:"caps,omitempty"`
}

func (r *Request) usageSummary(ctx context.Context, args rawjson.Arguments) (usageSummary, error) {
	summary := usageSummary{Caller: r.Caller.Name, Days: integer(args, "days", defaultUsageDays)}

	r.pipeline.Audit.Flush(ctx) // so that the caller's last call counts
	usage, err := r.pipeline.Store.Usage(ctx, r.Caller.Name, r.now.UTC().AddDate(0, 0, 1-int(summary.Days)))
	if err == nil {
		summary.Caps, err = r.pipeline.Store.Standing(ctx, r.Caller.Caps(r.State.View(r.Caller, r.now).Grants...))
	}
	if err != nil {
		return summary, fault.StoreDown(err)
	}
	for _, tool := range usage {
		summary.Calls += tool.Calls
		summary.Failed += tool.Failed
		summary.Credits += tool.Credits
		if tool.Tool != "" {
			summary.Tools = append(summary.Tools, tool)
		}
	}
	return summary, nil
}
