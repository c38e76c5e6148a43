package ops

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/store"
)

// Admin returns the routes that read and change a store. They check no
// credential: the ops port does, and the CLI runs them itself on a data folder.
func Admin(s *store.Store) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, answer func(*http.Request) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			switch value, err := answer(r); {
			case errors.Is(err, store.ErrNotFound):
				http.Error(w, err.Error(), http.StatusNotFound)
			case errors.Is(err, audit.ErrBadFilter):
				http.Error(w, err.Error(), http.StatusBadRequest)
			case err != nil:
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			default:
				reply(w, value)
			}
		})
	}
	handle("GET /admin/audit", func(r *http.Request) (any, error) {
		filter, err := audit.ParseFilter(r.URL.Query())
		if err != nil {
			return nil, err
		}
		return s.Audit(r.Context(), filter)
	})
	handle("GET /admin/balances", func(r *http.Request) (any, error) { return s.Balances(r.Context()) })
	handle("GET /admin/held", func(r *http.Request) (any, error) { return s.Held(r.Context()) })
	handle("POST /admin/held/{id}/refund", func(r *http.Request) (any, error) { return s.Refund(r.Context(), r.PathValue("id")) })
	handle("GET /admin/approvals", func(r *http.Request) (any, error) { return s.Approvals(r.Context()) })
	handle("POST /admin/approvals/{id}/approve", func(r *http.Request) (any, error) { return s.Decide(r.Context(), r.PathValue("id"), true) })
	handle("POST /admin/approvals/{id}/deny", func(r *http.Request) (any, error) { return s.Decide(r.Context(), r.PathValue("id"), false) })
	return mux
}

func reply(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // an approver reads the arguments as they were sent
	_ = encoder.Encode(value)    // a client that has left needs no answer
}
