// Package reach finds a tenant's gateway, in a cluster or by its data folder, and asks its admin routes.
package reach

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const askTimeout = time.Minute

// Gateway is a way to one gateway.
type Gateway struct {
	// PublicURL is where this machine reaches MCP and REST, whatever the Tenant's URL. It is "" if the gateway is not running.
	PublicURL string
	// Manifests are the paths that a running standalone gateway serves.
	Manifests []string
	// Close ends what was opened to reach it.
	Close func()

	// name is the gateway as an error calls it.
	name            string
	adminURL, token string
	client          *http.Client
}

// Ask calls an admin route with a body, which may be nil, and decodes its JSON.
func (g *Gateway) Ask(ctx context.Context, method, route string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answer, err := g.Open(ctx, method, route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer answer.Close()
	return json.NewDecoder(answer).Decode(reply)
}

// Open calls an admin route with no limit on its time, and returns the body of its answer.
func (g *Gateway) Open(ctx context.Context, method, route string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, g.adminURL+route, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+g.token)
	response, err := g.client.Do(request)
	if stopped, ok := errors.AsType[notRunningError](err); ok {
		return nil, stopped
	} else if err != nil {
		return nil, fmt.Errorf("ask %s: %w", g.name, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}

	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	cause := strings.TrimSpace(string(text))
	if response.StatusCode == http.StatusBadRequest || response.StatusCode == http.StatusNotFound {
		return nil, errors.New(cause)
	}
	return nil, fmt.Errorf("%s answered %s: %s", g.name, response.Status, cause)
}

// Client sends a token only where it was told to: it follows no redirect.
var Client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
