package ops

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/store"
)

// router serves routes that answer with a value as JSON, or with an error as text.
type router struct{ *http.ServeMux }

// askerError is a fault in the question, and not in the gateway.
type askerError struct{ error }

func invalid(format string, args ...any) error { return askerError{fmt.Errorf(format, args...)} }

func (mux router) handle(pattern string, answer func(*http.Request) (any, error)) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		value, err := answer(r)
		switch _, bad := errors.AsType[askerError](err); {
		case errors.Is(err, store.ErrNotFound):
			http.Error(w, err.Error(), http.StatusNotFound)
		case bad, errors.Is(err, audit.ErrBadFilter):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			reply(w, value)
		}
	})
}

// Admin returns the routes that read and change a store. They check no
// credential: the ops port does, and the CLI runs them itself on a data folder.
func Admin(s *store.Store) *http.ServeMux {
	mux := router{http.NewServeMux()}
	mux.handle("GET /admin/audit", func(r *http.Request) (any, error) {
		filter, err := audit.ParseFilter(r.URL.Query())
		if err != nil {
			return nil, err
		}
		return s.Audit(r.Context(), filter)
	})
	mux.handle("GET /admin/balances", func(r *http.Request) (any, error) { return s.Balances(r.Context()) })
	mux.handle("GET /admin/held", func(r *http.Request) (any, error) { return s.Held(r.Context()) })
	mux.handle("POST /admin/held/{id}/refund", func(r *http.Request) (any, error) { return s.Refund(r.Context(), r.PathValue("id")) })
	mux.handle("GET /admin/approvals", func(r *http.Request) (any, error) { return s.Approvals(r.Context()) })
	mux.handle("POST /admin/approvals/{id}/approve", func(r *http.Request) (any, error) { return s.Decide(r.Context(), r.PathValue("id"), true) })
	mux.handle("POST /admin/approvals/{id}/deny", func(r *http.Request) (any, error) { return s.Decide(r.Context(), r.PathValue("id"), false) })
	mux.handle("POST /admin/grants/{name}/revoke", func(r *http.Request) (any, error) {
		return r.PathValue("name"), s.RevokeGrant(r.Context(), r.PathValue("name"), "")
	})
	mux.handle("POST /admin/agents/{id}/disable", func(r *http.Request) (any, error) {
		return s.DisableAgent(r.Context(), r.PathValue("id"), "")
	})
	return mux.ServeMux
}

func reply(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // an approver reads the arguments as they were sent
	_ = encoder.Encode(value)    // a client that has left needs no answer
}
