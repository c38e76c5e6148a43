package call

import (
	"context"
	"encoding/json"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

// roundLifetime is how long a person has to answer.
const roundLifetime = time.Hour

// round is what a client holds between two rounds of one call.
type round struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expiresAt"`
	// State is the server's own.
	State string `json:"state"`
}

// roundBindings tie a round to its caller and to the very call that began it.
func (r *Request) roundBindings(a *attempt) []string {
	owner := ""
	if a.grant != nil {
		owner = a.grant.Owner
	}
	// The values were read from JSON, and come out with their keys in one order.
	call, _ := json.Marshal([]any{a.Method, a.tool.Server, a.tool.Name, a.args.Values})
	return []string{"round", r.Caller.Name, r.Caller.UID, owner, string(call)}
}

// resume swaps the client's requestState for the server's, and reports whether
// the call has been admitted already. A state buys one free round; used again, it is a new call.
func (r *Request) resume(ctx context.Context, a *attempt) (admitted bool, err error) {
	if a.Client.RequestState == "" {
		return false, nil
	}
	var last round
	state, ok := r.pipeline.Sealer.Open(a.Client.RequestState, r.roundBindings(a)...)
	if !ok || json.Unmarshal(state, &last) != nil || r.now.After(last.ExpiresAt) {
		return false, fault.New(fault.InvalidRequestState, "The requestState has expired, or was not issued for this caller and this call. Start the call again without it.")
	}
	a.Client.RequestState = last.State

	once := policy.Counter{CounterKey: policy.CounterKey{Policy: "builtin:round", Subject: last.ID, Window: roundLifetime}, Count: 1}
	err = r.pipeline.Limiter.Admit(ctx, r.now, []policy.Counter{once})
	if err != nil && fault.From(err).Code == fault.RateLimited {
		return false, nil
	}
	return err == nil, err
}

// suspend seals the state of a result that asks for input.
func (r *Request) suspend(a *attempt, result *backend.Result) {
	state := rawjson.Marshal(round{ID: r.ID, ExpiresAt: time.Now().Add(roundLifetime), State: result.Text("requestState")})
	result.Set("requestState", rawjson.String(r.pipeline.Sealer.Seal(state, r.roundBindings(a)...)))
}
