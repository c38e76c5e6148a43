package rest

import (
	"net/http"
	"strings"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	grantsPath    = "/api/v1/grants"
	approvalsPath = "/api/v1/approvals"
	ownAgentsPath = "/api/v1/agents"
)

// signedIn admits a request whose token may act as an owner.
func (api API) signedIn(x *frontend.Exchange) (policy.Person, error) {
	if err := x.Admit(v1alpha1.OperationList); err != nil {
		return policy.Person{}, err
	}
	person, isOwner := x.State.PersonOf(x.Caller)
	if x.Caller.Anonymous() {
		return person, policy.Unauthenticated()
	}
	if !isOwner {
		err := fault.New(fault.InsufficientScope, "This route needs a token with the scope %q, which no * matches.", v1alpha1.OwnerScope)
		err.Scope = v1alpha1.OwnerScope
		return person, err
	}
	return person, api.Owners.Arrive(x.HTTP.Context(), person)
}

// serveOwner answers the routes under a root, such as /api/v1/grants. Rest is what follows it.
func (api API) serveOwner(x *frontend.Exchange, root, rest string) error {
	person, err := api.signedIn(x)
	if err != nil {
		return err
	}
	id, action, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
	ctx, method, status := x.HTTP.Context(), x.HTTP.Method, http.StatusOK
	var data any
	switch list, one := id == "" && method == http.MethodGet, id != "" && action == ""; {
	case root == grantsPath && list:
		data, err = api.Owners.Grants(ctx, person)
	case root == grantsPath && id == "" && method == http.MethodPost:
		var request delegation.Request
		if err = readInto(x, &request); err == nil {
			status = http.StatusCreated
			data, err = api.Owners.Issue(ctx, person, request)
		}
	case root == grantsPath && one && method == http.MethodDelete:
		data, err = object{"grant_id": id, "state": policy.ReasonRevoked}, api.Owners.Revoke(ctx, person, id)
	case root == ownAgentsPath && list:
		data = api.Owners.Agents(person)
	case root == ownAgentsPath && one && method == http.MethodDelete:
		data, err = object{"id": id, "disabled": true}, api.Owners.Disable(ctx, person, id)
	case root == approvalsPath && list:
		data, err = api.Owners.Approvals(ctx, person)
	case root == approvalsPath && one && method == http.MethodGet:
		data, err = api.Owners.Approval(ctx, person, id)
	case root == approvalsPath && method == http.MethodPost && (action == "approve" || action == "deny"):
		data, err = api.Owners.Decide(ctx, person, id, action == "approve")
	default:
		err = fault.New(fault.NotFound, "There is no such route. An owner has: GET and POST %[1]s, DELETE %[1]s/{id}, GET %[2]s and %[2]s/{id}, POST %[2]s/{id}/approve and /deny, GET %[3]s, DELETE %[3]s/{id}.",
			grantsPath, approvalsPath, ownAgentsPath)
	}
	if err == nil {
		reply(x, status, data)
	}
	return err
}
