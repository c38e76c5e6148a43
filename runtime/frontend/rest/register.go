package rest

import (
	"net/http"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/delegation"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
)

const registerPath = "/api/v1/agents/register"

func (api API) register(x *frontend.Exchange) error {
	settings := x.State.Settings.Registration
	if settings == nil {
		return fault.New(fault.NotFound, "Agents can't register themselves here. Ask the tenant's admin for a token.")
	}
	switch x.HTTP.Method {
	case http.MethodGet:
		err := x.Admit(v1alpha1.OperationList)
		if err == nil {
			reply(x, http.StatusOK, object{
				"terms": settings.Terms, "scopes": settings.Scopes,
				"instructions": "POST name, agent_id and accept_terms: true to this URL, as JSON. The reply's data.agent_token is shown once.",
			})
		}
		return err
	case http.MethodPost:
	default:
		return wrongMethod(x, "GET, POST", "This route takes GET or POST.")
	}

	var application delegation.Application
	if err := readInto(x, &application); err != nil {
		return err
	}
	// A mistake uses up none of the few registrations that an address has.
	if err := application.Check(); err != nil {
		return err
	}
	if err := x.Admit(v1alpha1.OperationRegister); err != nil {
		return err
	}
	registered, err := api.Owners.Register(x.HTTP.Context(), settings, application)
	if err == nil {
		reply(x, http.StatusCreated, registered)
	}
	return err
}
