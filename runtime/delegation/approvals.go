package delegation

import (
	"context"
	"errors"
	"slices"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// Approvals returns the calls on which a person may decide, oldest first.
func (s *Service) Approvals(ctx context.Context, person policy.Person) ([]store.Approval, error) {
	approvals, err := s.ApprovalsInBrief(ctx, person)
	for i := 0; i < len(approvals) && err == nil; i++ {
		approvals[i].Arguments, err = s.Store.ApprovalArguments(ctx, approvals[i].ID)
	}
	return approvals, storeFault(err)
}

// ApprovalsInBrief is Approvals without their arguments.
func (s *Service) ApprovalsInBrief(ctx context.Context, person policy.Person) ([]store.Approval, error) {
	approvals, err := s.Store.ApprovalsInBrief(ctx)
	state := s.State()
	return slices.DeleteFunc(approvals, func(a store.Approval) bool { return !state.MayDecide(person, a.Caller, a.Owner, a.HeldBy) }), storeFault(err)
}

// Decide approves or denies a call. One on which the person may not decide is as good as unknown.
func (s *Service) Decide(ctx context.Context, person policy.Person, id string, approve bool) (decided store.Approval, err error) {
	open, err := s.ApprovalsInBrief(ctx, person)
	if err != nil {
		return decided, err
	}
	if err = store.ErrNotFound; slices.ContainsFunc(open, func(a store.Approval) bool { return a.ID == id }) {
		decided, err = s.Store.Decide(ctx, id, approve)
	}
	if errors.Is(err, store.ErrNotFound) {
		return decided, fault.New(fault.NotFound, "No call with that id awaits your decision. It may have expired, or run. Nobody decides on their own call.")
	} else if err == nil {
		s.Log.Info("A call was decided on", "approval", id, "state", decided.State, "by", actor(person))
	}
	return decided, storeFault(err)
}
