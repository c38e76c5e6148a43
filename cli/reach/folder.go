package reach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/grantway/grantway/runtime/frontend/ops"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// Each running gateway keeps two files in this part of its data folder, named after its admin port.
// The folder may lie among the manifests, so neither name ends as a manifest's does.
const (
	runningFolder = "running"
	addressSuffix = ".address"
	tokenSuffix   = ".token"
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
// It returns the token's file, and a function that removes both.
func Announce(dir string, address Address) (tokenPath string, withdraw func(), err error) {
	text, jsonErr := json.Marshal(address)
	admin, urlErr := url.Parse(address.AdminURL)
	if err := errors.Join(jsonErr, urlErr, os.MkdirAll(filepath.Join(dir, runningFolder), 0o700)); err != nil {
		return "", nil, err
	}
	entry := filepath.Join(dir, runningFolder, admin.Port())
	err = errors.Join(os.WriteFile(entry+tokenSuffix, []byte(policy.NewToken()), 0o600), os.WriteFile(entry+addressSuffix, text, 0o600))
	return entry + tokenSuffix, func() { _, _ = os.Remove(entry+addressSuffix), os.Remove(entry+tokenSuffix) }, err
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

// Running returns a gateway that runs on a data folder, or nil.
func Running(ctx context.Context, dir string) *Gateway {
	files, _ := os.ReadDir(filepath.Join(dir, runningFolder))
	for _, file := range files {
		name, isAddress := strings.CutSuffix(file.Name(), addressSuffix)
		if !isAddress {
			continue
		}
		entry := filepath.Join(dir, runningFolder, name)
		if gateway, err := probe(ctx, entry); err == nil {
			return gateway
		}
	}
	return nil
}

// probe fails for an entry that a killed gateway left, even if another now has its port: the token died with it.
func probe(ctx context.Context, entry string) (*Gateway, error) {
	text, addressErr := os.ReadFile(entry + addressSuffix)
	token, tokenErr := os.ReadFile(entry + tokenSuffix)
	var address Address
	if err := errors.Join(addressErr, tokenErr, json.Unmarshal(text, &address)); err != nil {
		return nil, err
	}
	gateway := &Gateway{
		PublicURL: address.PublicURL, Manifests: address.Manifests, Close: func() {},
		name: "the gateway", adminURL: address.AdminURL, token: string(token), client: Client,
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return gateway, gateway.Ask(ctx, http.MethodGet, "/admin/about", nil, new(ops.About))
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
