package dashboard

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/store"
)

const (
	approvalsOnPage = 10
	// maxListedArguments is the most that is shown in the list. Longer ones have a page to
	// themselves, where they are not indented, which could make them a hundred times as long.
	maxListedArguments = 16 << 10
)

type approvalsPage struct {
	Approvals []approvalCard
	Pager     pager
}

type approvalCard struct {
	store.Approval
	// Text is all of the arguments, or "" if they are too long for the list. Nobody approves what they were not shown.
	Text string
	// Lapsed is set if the grant that the call came under has ended.
	Lapsed bool
}

// showApprovals shows them all, or the one in the path.
func (v *visit) showApprovals() error {
	approvals, err := v.Owners.ApprovalsInBrief(v.ctx, v.person)
	if err != nil {
		return err
	}
	only := v.HTTP.PathValue("id")
	approvals = filtered(approvals, func(a store.Approval) bool { return only == "" || a.ID == only })
	if only != "" && len(approvals) == 0 {
		return fault.New(fault.NotFound, "No call with that id awaits your decision. It may have expired, or run.")
	}
	approvals = slices.Concat(filtered(approvals, func(a store.Approval) bool { return !decided(a) }), filtered(approvals, decided))

	var page approvalsPage
	approvals, page.Pager = paginate(v, "page", "call", approvals, approvalsOnPage)
	for _, approval := range approvals {
		arguments, err := v.Store.ApprovalArguments(v.ctx, approval.ID)
		if err != nil {
			return fault.StoreDown(err)
		}
		grant := v.State.Grant(approval.Grant)
		card := approvalCard{Approval: approval, Lapsed: grant == nil || !current(grant)}
		// Formatting also undoes escapes, which could disguise a word. Numbers stay as they are.
		if text := jsontext.Value(arguments); len(text) <= maxListedArguments {
			_ = text.Format(jsontext.WithIndent("  ")) // what can't be formatted stays as it was sent
			card.Text = string(text)
		} else if only != "" {
			_ = text.Format(jsontext.SpaceAfterComma(true))
			card.Text = string(text)
		}
		page.Approvals = append(page.Approvals, card)
	}
	return v.show("approvals", "Approvals", page)
}

func (v *visit) decide() error {
	decision := v.form.Get("decision")
	if decision != "approve" && decision != "deny" {
		return fault.New(fault.InvalidRequest, "The decision must be approve or deny.")
	}
	approval, err := v.Owners.Decide(v.ctx, v.person, v.HTTP.PathValue("id"), decision == "approve")
	if err != nil {
		return err
	}
	return v.done(approval.State)
}
