package call

import (
	"context"
	"errors"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

// The first call may be running at another replica, so a retry looks for its end in the store.
const (
	firstLook   = 2 * time.Millisecond
	slowestLook = 250 * time.Millisecond
	lookTimeout = 5 * time.Second
)

// errKeyFree says that the first call turned out not to have run.
var errKeyFree = errors.New("the key is free again")

// replay gives a retry the outcome of the first call under its key, waiting for it up to the tool's timeout.
func (r *Request) replay(ctx context.Context, a *attempt, first string) (*backend.Result, error) {
	deadline := r.now.Add(a.tool.Timeout)
	for pause := firstLook; ; pause = min(2*pause, slowestLook) {
		look, done := context.WithTimeout(context.WithoutCancel(ctx), lookTimeout)
		progress, err := r.pipeline.Store.Progress(look, first)
		done()
		switch {
		case err != nil:
			return nil, storeDown(a, err)
		case progress.Unknown:
			return nil, fault.New(fault.OutcomeUnknown, "An earlier call with this key may or may not have run, so it is never run again. Check what happened before you use a new key.")
		case !progress.Running && progress.Result == nil:
			return nil, errKeyFree
		case !progress.Running:
			result, err := decodeOutcome(progress.Result)
			if err == nil && result.NeedsInput() && !a.Client.Modern {
				return nil, fault.New(fault.RequestInProgress, "An earlier call with this key is waiting for its client's input.")
			}
			return result, err
		case time.Now().After(deadline) || ctx.Err() != nil:
			return nil, fault.New(fault.RequestInProgress, "An earlier call with this key is still running. Retry with the same key to get its result.")
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
}

// startOver has the call authorized afresh, as it stood once the gateway's own arguments were taken out.
func (a *attempt) startOver() {
	args := a.args
	a.Arguments = func(*policy.Tool) (rawjson.Arguments, error) { return args, nil }
	if a.Call.Key = a.Decision.Key; a.Grant != nil {
		a.GrantID = a.Grant.Name
	}
}
