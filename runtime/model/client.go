package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	maxReplyBytes = 8 << 20
	maxRetries    = 2
	// bytesPerToken stands in for the count of a server that gives none, so that budgets still hold.
	bytesPerToken = 4
)

// Client asks the models of any profiles. It is safe for concurrent use.
type Client struct {
	guard *egress.Guard
	// renamed has the base URL and model of each server that has asked for max_completion_tokens.
	renamed sync.Map

	mu        sync.Mutex
	transport *http.Transport
	allowedBy *egress.Policy
}

// NewClient returns a client that dials through the guard.
func NewClient(guard *egress.Guard) *Client { return &Client{guard: guard} }

// currentTransport uses no connection that an earlier egress policy allowed.
func (c *Client) currentTransport() *http.Transport {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current := c.guard.Policy(); c.transport == nil || current != c.allowedBy {
		if c.transport != nil {
			c.transport.CloseIdleConnections()
		}
		c.allowedBy, c.transport = current, &http.Transport{
			DialContext: c.guard.Dial, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second,
			// Ours close first, since uvicorn, which many local servers run on, closes an idle connection after 5 s.
			IdleConnTimeout: 4 * time.Second, MaxIdleConnsPerHost: 64, MaxResponseHeaderBytes: 64 << 10,
		}
	}
	return c.transport
}

// Ask returns the model's reply. Unless ctx has ended, an error is a *fault.Error that wraps backend.ErrNotRun.
func (c *Client) Ask(ctx context.Context, profile *policy.Profile, request *Request) (*Reply, error) {
	format, server := formats[profile.Provider], [2]string{profile.BaseURL, profile.Model}
	var conceded concessions
	_, conceded.completionTokens = c.renamed.Load(server)

	for retries := 0; ; {
		sent := format.encode(profile, request, conceded)
		body, err := c.post(ctx, profile, sent)
		if err == nil {
			return read(format, body, len(sent))
		}
		refusal, answered := errors.AsType[*refusal](err)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !answered:
			return nil, unavailable(err, "The model's server can't be reached, or its reply can't be read.")
		case refusal.wantsCompletionTokens() && !conceded.completionTokens:
			conceded.completionTokens = true
			c.renamed.Store(server, true)
		case refusal.malformed() && constrain(request.Schema).closed && !conceded.unconstrained:
			// The model may take no schema, or not one of this size. Neither provider says so in a form that can be told apart.
			conceded.unconstrained = true
		case refusal.busy() && retries < maxRetries && refusal.waitOut(ctx, retries):
			retries++
		default:
			return nil, refusal.fault()
		}
	}
}

// post follows no redirect, which could take the key elsewhere.
func (c *Client) post(ctx context.Context, profile *policy.Profile, body []byte) ([]byte, error) {
	format := formats[profile.Provider]
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, profile.BaseURL+format.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "grantway/"+protocol.Version)
	for name, value := range format.headers(string(profile.APIKey)) {
		request.Header.Set(name, value)
	}

	response, err := c.currentTransport().RoundTrip(request)
	if err != nil {
		return nil, errors.New(scrub(err.Error(), profile.APIKey))
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, newRefusal(response, reply, profile.APIKey)
	case len(reply) > maxReplyBytes:
		return nil, fmt.Errorf("the reply is past the limit of %d MiB", maxReplyBytes>>20)
	}
	return reply, err
}

func read(format format, body []byte, sentBytes int) (*Reply, error) {
	members, err := rawjson.ParseObject(body)
	reply := format.decode(members)
	if err != nil || reply == nil {
		return nil, unavailable(errors.New("the reply is not in the format of the profile's provider"), "The model's server answered with something that is no reply.")
	}
	if reply.Tokens == 0 {
		reply.Tokens = int64((sentBytes + len(body)) / bytesPerToken)
	}
	return reply, nil
}
