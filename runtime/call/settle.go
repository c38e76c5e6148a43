package call

import (
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/store"
)

const (
	settleRetry = 250 * time.Millisecond
	// settleLinger is the longest that a settlement waits for another change to share a commit with.
	settleLinger = 20 * time.Millisecond
)

// settlement is how a call ends in the ledger, with its audit record. It must be committed.
func (r *Request) settlement(a *attempt, result *backend.Result, err error) store.Settlement {
	record := r.newRecord(a, outcomeOf(result, err))
	end := store.Settlement{ID: a.entry, Round: a.roundNumber, Ending: endingOf(result, err), Record: &record}
	// The records of a call's rounds add up to what it cost.
	if end.Round == 0 && (end.Ending == store.Completed || end.Ending == store.MayHaveRun) {
		record.Credits, a.charged = a.tool.Cost, a.tool.Cost
	} else if end.Round > 0 && end.Ending == store.Failed {
		record.Credits = -a.tool.Cost
	}
	if a.Decision.Key != "" {
		end.Result = encodeOutcome(result, err)
	}
	if end.Ending == store.NotRun && !a.admitted {
		end.Record = nil // a refusal is recorded as any other
	}
	a.recorded = end.Record != nil
	return end
}

// settle ends a call in the ledger, and returns what its caller is to be told.
func (r *Request) settle(a *attempt, result *backend.Result, err error) error {
	end := r.settlement(a, result, err)
	storeErr := r.pipeline.Store.Settle(end)
	if storeErr == nil {
		return err
	}
	r.settleAgain(end, storeErr)
	if a.Decision.Key == "" || end.Ending == store.MayHaveRun {
		return err // its credits were taken for good at its admission
	}
	// An answer that a crash could still turn into outcome_unknown is not given.
	return fault.New(fault.RequestInProgress, "The call has ended, and the gateway can't store its result yet. Retry with the same key to get it.")
}

// settleSoon is settle for a call without a key, whose request goes on: it shares the next
// commit, and so saves one. The charge is durable already. wait must be called before the reply.
func (r *Request) settleSoon(a *attempt, result *backend.Result, err error) (wait func()) {
	end := r.settlement(a, result, err)
	commit := r.pipeline.Store.SettleWithNext(end)
	finish := sync.OnceFunc(func() {
		if storeErr := commit(); storeErr != nil {
			r.settleAgain(end, storeErr)
		}
	})
	linger := time.AfterFunc(settleLinger, finish)
	return func() {
		linger.Stop()
		finish()
	}
}

func (r *Request) settleAgain(end store.Settlement, storeErr error) {
	r.logFailure("", fault.StoreDown(storeErr))
	r.pipeline.settleLater(end)
}

func endingOf(result *backend.Result, err error) store.Ending {
	switch {
	case err == nil && !result.IsError():
		return store.Completed
	case err == nil && result.Uncertain:
		return store.MayHaveRun
	case err == nil:
		return store.Failed
	}
	switch failure := fault.From(err); {
	case failure.Code == fault.ToolFailed, failure.Code == fault.ClientUnsupported && !errors.Is(err, backend.ErrInterrupted):
		return store.Failed
	case refusedByBackend(err), errors.Is(err, backend.ErrNotRun):
		return store.NotRun
	default:
		return store.MayHaveRun
	}
}

// settleLater keeps trying until the store is back. If the gateway stops
// first, the entry passes its deadline, and its outcome counts as unknown.
func (p *Pipeline) settleLater(end store.Settlement) {
	p.settling.Go(func() {
		for p.Store.Settle(end) != nil {
			select {
			case <-p.Lifetime.Done():
				return
			case <-time.After(settleRetry):
			}
		}
	})
}

// Wait returns once no settlement is left to try, which is soon after Lifetime has ended.
func (p *Pipeline) Wait() { p.settling.Wait() }

// storedFailure is a failure as it is kept for retries.
type storedFailure struct {
	Code    fault.Code      `json:"code"`
	Message string          `json:"message"`
	Own     *protocol.Error `json:"own,omitempty"`
}

func encodeOutcome(result *backend.Result, err error) []byte {
	if err == nil {
		return append(result.Append([]byte(`{"result":`)), '}')
	}
	failure := fault.From(err)
	own, _ := errors.AsType[*protocol.Error](err)
	text, _ := json.Marshal(storedFailure{failure.Code, failure.Message, own})
	return text
}

func decodeOutcome(text jsontext.Value) (*backend.Result, error) {
	stored, _ := rawjson.ParseObject(text)
	if result := stored.Object("result"); result != nil {
		return &backend.Result{Object: result}, nil
	}
	var failure storedFailure
	if err := json.Unmarshal(text, &failure); err != nil {
		return nil, err
	}
	replayed := fault.New(failure.Code, "%s", failure.Message)
	if failure.Own != nil {
		replayed.Cause = failure.Own
	}
	return nil, replayed
}
