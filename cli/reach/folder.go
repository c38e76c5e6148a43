package reach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// A running gateway keeps these two in its data folder, which may lie among the manifests, so neither name ends as a manifest's does.
const (
	addressFile = "admin-address"
	tokenFile   = "admin-token"
)

// probeTimeout bounds the wait on an address that a killed gateway left, and something else has taken.
const probeTimeout = 10 * time.Second

// Address is where a standalone gateway runs.
type Address struct {
	AdminURL  string   `json:"admin_url"`
	PublicURL string   `json:"public_url"`
	Manifests []string `json:"manifests"`
}

// Announce leaves a gateway's address and a new admin token in its data folder, for its owner alone to read.
// It returns the token's file, and a function that removes both. The caller must hold the folder's lock.
func Announce(dir string, address Address) (tokenPath string, withdraw func(), err error) {
	tokenPath, addressPath := filepath.Join(dir, tokenFile), filepath.Join(dir, addressFile)
	withdraw = func() { _, _ = os.Remove(addressPath), os.Remove(tokenPath) }
	withdraw() // a file that is there would keep its mode
	text, err := json.Marshal(address)
	return tokenPath, withdraw, errors.Join(err, os.WriteFile(tokenPath, []byte(policy.NewToken()), 0o600), os.WriteFile(addressPath, text, 0o600))
}

// Folder returns the gateway that runs on a data folder. If none does, the routes that need only the store are run here.
func Folder(ctx context.Context, dir string) (*Gateway, error) {
	if gateway := Running(ctx, dir); gateway != nil {
		return gateway, nil
	}
	db, err := store.OpenExisting(ctx, dir)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: inProcess{ops.Admin(db), dir}}
	return &Gateway{name: "the store", adminURL: "http://store", client: client, Close: func() { _ = db.Close() }}, nil
}

// Running returns the gateway that runs on a data folder, or nil. A killed one leaves its
// address behind, and another may have its port by now, but none takes its token.
func Running(ctx context.Context, dir string) *Gateway {
	text, addressErr := os.ReadFile(filepath.Join(dir, addressFile))
	token, tokenErr := os.ReadFile(filepath.Join(dir, tokenFile))
	var address Address
	if errors.Join(addressErr, tokenErr, json.Unmarshal(text, &address)) != nil {
		return nil
	}
	gateway := &Gateway{
		PublicURL: address.PublicURL, Manifests: address.Manifests, Close: func() {},
		name: "the gateway", adminURL: address.AdminURL, token: string(token), client: Client,
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if gateway.Ask(ctx, http.MethodGet, "/admin/about", nil, new(ops.About)) != nil {
		return nil
	}
	return gateway
}

// NotRunning is the error of a command that needs more than a data folder's store.
func NotRunning(dir string) error { return notRunningError(dir) }

type notRunningError string

func (dir notRunningError) Error() string {
	return fmt.Sprintf("no gateway is running on the data folder %s, and this needs one; start it with `grantway serve`", string(dir))
}

type inProcess struct {
	routes *http.ServeMux
	dir    string
}

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	if _, pattern := p.routes.Handler(request); pattern == "" {
		return nil, NotRunning(p.dir)
	}
	answer := httptest.NewRecorder()
	p.routes.ServeHTTP(answer, request)
	return answer.Result(), nil
}
