package gateway

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/grantway/grantway/runtime/backup"
)

// withBackup adds to the admin routes the two that stream an archive.
func (g *gateway) withBackup(others http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", others)
	mux.HandleFunc("GET /admin/backup", func(w http.ResponseWriter, r *http.Request) {
		g.pipeline.Audit.Flush(r.Context())
		w.Header().Set("Content-Type", "application/gzip")
		// After the first byte this can only spoil the archive, which its checksum then shows.
		if err := backup.Write(r.Context(), w, g.store, g.DataDir); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		g.Log.Info("An admin took a backup")
	})
	mux.HandleFunc("POST /admin/restore", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // an archive may take longer than any request
		restored, err := backup.Restore(r.Context(), r.Body, g.store, g.DataDir, r.URL.Query().Get("access") == "keep")
		if err != nil {
			g.Log.Error(err, "An admin's restore failed")
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		g.catalog.ReopenSQL(r.Context())
		g.Log.Info("An admin restored a backup", "grantsInForce", len(restored.Grants), "agentsEnabled", len(restored.Agents))
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(restored) // a client that has left needs no answer
	})
	return mux
}
