// Package bridge stands between a gateway and a server that Grantway runs. It admits
// only the gateway, and turns a stdio server into a Streamable HTTP one. It runs in
// the server's pod, or without a cluster inside the gateway.
package bridge

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"time"

	"github.com/grantway/grantway/runtime/protocol"
)

const (
	// Port is where a bridge listens in a pod. The McpServer's schema keeps servers off it.
	Port = 15980
	// CredentialVariable gives a bridge in a pod its credential.
	CredentialVariable = "GRANTWAY_BRIDGE_CREDENTIAL"

	// HeaderCredential carries the bearer credential, which leaves Authorization to the server.
	HeaderCredential = "Grantway-Credential"
	// HeaderParty is equal on two requests only if they may see each other's state.
	// The gateway's own requests have none.
	HeaderParty = "Grantway-Party"
	// HeaderOnce says by its presence that the party will make no other request.
	HeaderOnce = "Grantway-Once"

	// TroublePath answers with why the server last failed, as text without secrets, or with nothing.
	TroublePath = "/.grantway/trouble"

	// statusNotStarted says that the server is busy or can't be had. It is a status
	// that the gateway takes to mean that nothing ran, and that says nothing of an era.
	statusNotStarted = http.StatusTooManyRequests
)

// Credential derives what admits a gateway to one of its servers, and to no other.
func Credential(adminToken, server string) string {
	mac := hmac.New(sha256.New, []byte(adminToken))
	mac.Write([]byte("bridge credential\x00" + server))
	return hex.EncodeToString(mac.Sum(nil))
}

// Handler serves one hosted server.
type Handler interface {
	http.Handler
	// Trouble says why the server last failed, or "" if it has worked since.
	Trouble() string
}

// NewServer serves a handler to those who bear the credential, and keeps the credential from it.
func NewServer(credential string, handler Handler) *http.Server {
	want := []byte(credential)
	running, shutDown := context.WithCancel(context.Background())
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	server.RegisterOnShutdown(shutDown)
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(want) == 0 || subtle.ConstantTimeCompare([]byte(r.Header.Get(HeaderCredential)), want) != 1 {
			w.Header().Set("Connection", "close")
			http.Error(w, "only the tenant's gateway may call this server", http.StatusUnauthorized)
			return
		}
		r.Header.Del(HeaderCredential)
		if r.URL.Path == TroublePath {
			_, _ = w.Write([]byte(handler.Trouble()))
			return
		}
		// A shutdown waits for calls, and must not wait for streams that never end.
		if r.Method == http.MethodGet || r.Header.Get(protocol.HeaderMethod) == methodListen {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(running, cancel)()
			r = r.WithContext(ctx)
		}
		handler.ServeHTTP(w, r)
	})
	return server
}
