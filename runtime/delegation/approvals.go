package delegation

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// maxListedBytes bounds a list's arguments, of which each agent could otherwise put 20 of the largest in the gateway's memory.
const maxListedBytes = 1 << 20

// Approvals returns the calls on which a person may decide, oldest first. Once the list is full, it has no more arguments.
func (s *Service) Approvals(ctx context.Context, person policy.Person) ([]store.Approval, error) {
	approvals, err := s.ApprovalsInBrief(ctx, person)
	for i, size := 0, 0; i < len(approvals) && size < maxListedBytes && err == nil; i++ {
		approvals[i].Arguments, err = s.Store.ApprovalArguments(ctx, approvals[i].ID)
		size += len(approvals[i].Arguments)
	}
	return approvals, storeFault(err)
}

// Approval returns one of them, with its arguments. One on which the person may not decide is as good as unknown.
func (s *Service) Approval(ctx context.Context, person policy.Person, id string) (store.Approval, error) {
	open, err := s.ApprovalsInBrief(ctx, person)
	at := slices.IndexFunc(open, func(a store.Approval) bool { return a.ID == id })
	if err != nil || at < 0 {
		return store.Approval{}, cmp.Or(err, noApproval())
	}
	open[at].Arguments, err = s.Store.ApprovalArguments(ctx, id)
	return open[at], storeFault(err)
}

func noApproval() error {
	return fault.New(fault.NotFound, "No call with that id awaits your decision. It may have expired, or run. Nobody decides on their own call.")
}

// ApprovalsInBrief is Approvals without their arguments.
func (s *Service) ApprovalsInBrief(ctx context.Context, person policy.Person) ([]store.Approval, error) {
	approvals, err := s.Store.ApprovalsInBrief(ctx)
	state := s.State()
	return slices.DeleteFunc(approvals, func(a store.Approval) bool { return !state.MayDecide(person, a.Caller, a.Owner, a.HeldBy) }), storeFault(err)
}

// Decide approves or denies a call.
func (s *Service) Decide(ctx context.Context, person policy.Person, id string, approve bool) (decided store.Approval, err error) {
	if _, err := s.Approval(ctx, person, id); err != nil {
		return decided, err
	}
	if decided, err = s.Store.Decide(ctx, id, approve); errors.Is(err, store.ErrNotFound) {
		return decided, noApproval()
	} else if err == nil {
		s.Log.Info("A call was decided on", "approval", id, "state", decided.State, "by", actor(person))
	}
	return decided, storeFault(err)
}
