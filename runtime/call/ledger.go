package call

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// maxApprovalBytes bounds the arguments that wait in the store for a person to read.
const maxApprovalBytes = 1 << 20

// needsLedger reports whether the call must be admitted by the store, and settled there.
func (a *attempt) needsLedger() bool {
	return a.tool.Server != policy.BuiltinServer && (a.tool.Cost > 0 || a.Decision.Key != "" || a.ApprovalTTL > 0)
}

// digest is the same for equal values, with keys in any order and numbers to the last digit.
func digest(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // they were read from JSON
	return hex.EncodeToString(hash.Sum(nil))
}

// fingerprint is the same for the same tool, owner and arguments.
func (a *attempt) fingerprint() string {
	owner := ""
	if a.Grant != nil {
		owner = a.Grant.Owner
	}
	return digest(a.Method, a.tool.Server, a.tool.Definition.Name, owner, a.args.Values, a.Params.JSON())
}

// storedKey is the call's key, which no other caller's can equal, or "".
func (r *Request) storedKey(a *attempt) string {
	if a.Decision.Key == "" {
		return ""
	}
	return digest(r.Caller.Name, r.Caller.UID, a.Decision.Key)
}

func (r *Request) admission(a *attempt) *store.Admission {
	admission := &store.Admission{ID: store.NewID(r.now), Record: r.newRecord(a, ""), Key: r.storedKey(a), Timeout: a.tool.Timeout}
	if admission.Record.Credits = a.tool.Cost; a.tool.Cost > 0 {
		admission.Caps = r.Caller.Caps(a.Grant)
	}
	if admission.Key != "" || a.ApprovalTTL > 0 {
		admission.Fingerprint = a.fingerprint()
	}
	if a.ApprovalTTL > 0 {
		shown := a.args.Raw
		if shown == nil {
			shown, _ = json.Marshal(a.args.Values)
		}
		admission.Approval = &store.ApprovalRequest{
			Fingerprint: digest(r.Caller.Name, r.Caller.UID, a.Grant.Name, a.tool.Definition.Digest, admission.Fingerprint),
			Arguments:   shown, TTL: a.ApprovalTTL, HeldBy: a.HeldBy,
		}
	}
	return admission
}

// admitInLedger takes the approval, the rate limits and the credits in one commit, or none of them.
// If an earlier call has the key, it takes nothing and returns that call's id.
func (r *Request) admitInLedger(a *attempt, counters []policy.Counter) (first string, err error) {
	if a.ApprovalTTL > 0 && len(a.args.Raw) > maxApprovalBytes {
		return "", fault.New(fault.TooLarge, "A call that a person must approve may have %d MiB of arguments, so nothing ran.", maxApprovalBytes>>20)
	}
	admission, ledger := r.admission(a), r.pipeline.Store
	var verdict store.Verdict
	err = r.pipeline.Limiter.AdmitWith(r.now, counters, func(leases []store.Lease) (admitted bool, err error) {
		admission.Leases = leases
		verdict, err = ledger.Admit(admission)
		if admitted = verdict.Ruling == store.Admitted; admitted && err != nil {
			r.pipeline.settleLater(store.Settlement{ID: admission.ID, Ending: store.NotRun}) // the commit may have gone through
		}
		return admitted, err
	})
	// A replay uses no limit, so a full one must not hide it.
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Code == fault.RateLimited && verdict.Ruling == 0 && admission.Key != "" {
		var recallErr error
		if verdict, recallErr = ledger.Recall(admission); recallErr != nil {
			return "", storeDown(a, recallErr)
		} else if verdict.Ruling != 0 {
			err = nil
		}
	}
	switch {
	case err != nil && fault.From(err).Code == fault.StoreUnavailable:
		return "", storeDown(a, fault.From(err).Cause)
	case err != nil:
		return "", err
	case verdict.Ruling == store.Admitted:
		a.entry = admission.ID
		return "", nil
	case verdict.Ruling == store.Repeated:
		return verdict.ID, nil
	default:
		return "", refusalOf(verdict, a.tool)
	}
}

// storeDown must not invite a new key, since an earlier call under this one may have run.
func storeDown(a *attempt, cause error) error {
	err := fault.StoreDown(cause)
	if a.Decision.Key != "" {
		err.Message = "The gateway can't reach its store, so this attempt did not run. Retry shortly, with the same key."
	}
	return err
}

func refusalOf(verdict store.Verdict, tool *policy.Tool) error {
	var err *fault.Error
	switch verdict.Ruling {
	case store.Conflicting:
		err = fault.New(fault.RequestConflict, "This key was used for another tool, owner or arguments, so nothing ran. Use a new key for a new action.")
	case store.OutOfCredits:
		balance, whose := verdict.Balance, "Your cap"
		if balance.Grant != "" {
			whose = fmt.Sprintf("The cap of the grant %q", balance.Grant)
		}
		err = fault.New(fault.InsufficientCredits, "The call costs %d credits, so nothing ran. %s has %d of %d left, and resets: %s. Ask for a top-up.",
			tool.Cost, whose, *balance.Left, *balance.Limit, balance.Resets)
	case store.ApprovalPending:
		err = fault.New(fault.ApprovalPending, "A person must approve this call first, so nothing ran. Its approval_id is %s. Once it is approved, repeat the identical call.", verdict.ID)
		err.ApprovalID = verdict.ID
	case store.ApprovalDenied:
		err = fault.New(fault.ApprovalDenied, "A person has denied this call, under the approval_id %s. Do not repeat it.", verdict.ID)
		err.ApprovalID = verdict.ID
	case store.TooManyApprovals:
		err = fault.New(fault.RateLimited, "A caller may have %d calls awaiting approval, so nothing ran. Retry in 60s.", store.MaxPendingApprovals)
		err.RetryAfter = time.Minute
	default:
		err = fault.New(fault.RateLimited, "The results stored under your keys have reached %d MiB, so nothing ran. Each is kept for 24 hours. Retry in 3600s.", store.ResultQuota>>20)
		err.RetryAfter = time.Hour
	}
	return err
}
