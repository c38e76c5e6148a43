package call

import (
	"encoding/json"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/store"
)

// roundLifetime is how long a person has to answer.
const roundLifetime = time.Hour

// round is what a client holds between two rounds of one call.
type round struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expiresAt"`
	// Entry is the call's id in the ledger, if it has one, and Number the round's there.
	Entry  string `json:"entry,omitempty"`
	Number int64  `json:"number,omitempty"`
	// State is the server's own.
	State string `json:"state"`
}

// roundBindings tie a round to its caller, its credentials and the very call that began it.
func (r *Request) roundBindings(a *attempt) []string {
	return []string{"round", r.Caller.Name, r.Caller.UID, a.Decision.Key, a.fingerprint(), a.credentials.ID}
}

// resume opens the client's requestState, and reports whether
// the call has been admitted already. A state buys one free round; used again, it is a new call.
func (r *Request) resume(a *attempt) (admitted bool, err error) {
	if a.Client.RequestState == "" {
		return false, nil
	}
	var last round
	state, ok := r.pipeline.Sealer.Open(a.Client.RequestState, r.roundBindings(a)...)
	if !ok || json.Unmarshal(state, &last) != nil || r.now.After(last.ExpiresAt) {
		return false, fault.New(fault.InvalidRequestState, "The requestState has expired, or was not issued for this caller and this call. Start the call again without it.")
	}
	a.round, a.serverState = last.ID, last.State

	if last.Entry != "" {
		admitted, err = r.pipeline.Store.Continue(last.Entry, last.Number, a.tool.Timeout, a.ApprovalTTL > 0)
		if admitted && err == nil {
			a.entry, a.roundNumber = last.Entry, last.Number+1
		} else if admitted {
			r.pipeline.settleLater(store.Settlement{ID: last.Entry, Round: last.Number + 1, Ending: store.NotRun})
		}
		if err != nil {
			return false, storeDown(a, err)
		}
		return admitted, nil
	}

	once := policy.Counter{CounterKey: policy.CounterKey{Policy: "builtin:round", Subject: last.ID, Window: roundLifetime}, Count: 1}
	err = r.pipeline.Limiter.Admit(r.now, []policy.Counter{once})
	if err != nil && fault.From(err).Code == fault.RateLimited {
		return false, nil
	}
	// If the call has come to need the ledger since its first round, it is admitted there now.
	return err == nil && !a.needsLedger(), err
}

// suspend seals the state of a result that asks for input.
func (r *Request) suspend(a *attempt, result *backend.Result) {
	state := rawjson.Marshal(round{ID: r.ID, Entry: a.entry, Number: a.roundNumber, ExpiresAt: time.Now().Add(roundLifetime), State: result.Text("requestState")})
	result.Set("requestState", rawjson.String(r.pipeline.Sealer.Seal(state, r.roundBindings(a)...)))
}
