//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/grantway/grantway/test/must"
)

// throughIngress sends every host to the Ingress controller, in place of DNS.
var throughIngress = &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, network, *ingress)
}}

// agent calls one tenant with one token, by the official SDK's client.
type agent struct{ tenant, token string }

// receipt is the upstream's answer to every call.
type receipt struct {
	Text, Namespace, Caller, Grant, Authorization string

	Calls             map[string]int
	Env               []string
	Reached, Writable bool
}

// refusal is an error of the gateway's dictionary.
type refusal struct{ Code string }

func (r refusal) Error() string { return "refused: " + r.Code }

// RoundTrip signs a request. It reads a refusal's code itself, because the SDK drops the body of a 429.
func (a agent) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	response, err := throughIngress.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	defer response.Body.Close()
	var reply struct{ Error struct{ Data refusal } }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return nil, err
	}
	return nil, reply.Error.Data
}

func (a agent) connect(ctx context.Context) (*mcp.ClientSession, error) {
	return mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, nil).Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:   "http://" + a.tenant + "." + domain + "/mcp",
		HTTPClient: &http.Client{Transport: a, Timeout: 20 * time.Second},
		MaxRetries: -1,
	}, nil)
}

func (a agent) list(t *testing.T) (names []string) {
	t.Helper()
	session, err := a.connect(t.Context())
	must.Succeed(t, err)
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		must.Succeed(t, err)
		names = append(names, tool.Name)
	}
	return names
}

// call makes one call in a session of its own.
func (a agent) call(ctx context.Context, tool string, arguments map[string]any) (receipt, error) {
	session, err := a.connect(ctx)
	if err != nil {
		return receipt{}, asRefusal(err)
	}
	defer session.Close()
	return callIn(ctx, session, tool, arguments)
}

func callIn(ctx context.Context, session *mcp.ClientSession, tool string, arguments map[string]any) (answer receipt, err error) {
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return answer, asRefusal(err)
	}
	if result.IsError {
		var refused refusal
		return answer, errors.Join(convert(result.Meta["grantway.dev/error"], &refused), refused)
	}
	err = convert(result.StructuredContent, &answer)
	return answer, err
}

// post asks a route under /api/v1/, and decodes the reply's data.
func (a agent) post(ctx context.Context, route, body string, data any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+a.tenant+"."+domain+"/api/v1/"+route, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Transport: a, Timeout: 20 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply := struct {
		Data  any
		Error *refusal
	}{Data: data}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Error == nil {
		return err
	}
	return *reply.Error
}

func asRefusal(err error) error {
	var refused refusal
	if wire, ok := errors.AsType[*jsonrpc.Error](err); ok && json.Unmarshal(wire.Data, &refused) == nil {
		return refused
	}
	return err
}

func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}

func (a agent) mustCall(t *testing.T, tool string, arguments map[string]any) receipt {
	t.Helper()
	answer, err := a.call(t.Context(), tool, arguments)
	if err != nil {
		t.Fatalf("%s at %s: %v", tool, a.tenant, err)
	}
	return answer
}

// awaitCall waits for a change to reach the gateway, or a new pod the Ingress.
func (a agent) awaitCall(t *testing.T, tool string) (answer receipt) {
	t.Helper()
	eventually(t, func() (err error) {
		answer, err = a.call(t.Context(), tool, nil)
		return err
	})
	return answer
}

func (a agent) mustBeRefused(t *testing.T, code, tool string, arguments map[string]any) {
	t.Helper()
	if _, err := a.call(t.Context(), tool, arguments); !errors.Is(err, refusal{code}) {
		t.Fatalf("%s at %s: got %v, want %s", tool, a.tenant, err, code)
	}
}

func (a agent) awaitRefusal(t *testing.T, code, tool string) {
	t.Helper()
	eventually(t, func() error {
		if err := a.post(t.Context(), "tools/"+tool, "{}", new(receipt)); !errors.Is(err, refusal{code}) {
			return fmt.Errorf("%s at %s: got %s, want %s", tool, a.tenant, fmt.Sprint(err), code)
		}
		return nil
	})
}

// traffic is a steady stream of calls.
type traffic struct {
	// stop ends the stream. Only then may outcomes be read without the lock.
	stop func()

	mu       sync.Mutex
	outcomes []error
}

func (a agent) startTraffic(t *testing.T, tool string) *traffic {
	t.Helper()
	session, err := a.connect(t.Context())
	must.Succeed(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return repeat(t, func() error {
		_, err := callIn(t.Context(), session, tool, nil)
		return err
	})
}

// startTrafficOverREST needs no session, which a gateway that refuses everything would not give.
func (a agent) startTrafficOverREST(t *testing.T, tool string) *traffic {
	return repeat(t, func() error { return a.post(t.Context(), "tools/"+tool, "{}", new(receipt)) })
}

// repeat makes up to 100 calls a second until it is stopped, the test ends or five minutes pass.
func repeat(t *testing.T, call func() error) *traffic {
	running, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	var caller sync.WaitGroup
	stream := &traffic{stop: func() {
		cancel()
		caller.Wait()
	}}
	t.Cleanup(stream.stop)
	caller.Go(func() {
		for ; running.Err() == nil; time.Sleep(10 * time.Millisecond) {
			err := call()
			stream.mu.Lock()
			stream.outcomes = append(stream.outcomes, err)
			stream.mu.Unlock()
		}
	})
	return stream
}

// await waits for 20 more calls in a row with an outcome; nil is success.
func (s *traffic) await(t *testing.T, want error) {
	t.Helper()
	const run = 20
	s.mu.Lock()
	start := len(s.outcomes)
	s.mu.Unlock()
	eventually(t, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.outcomes) < start+run {
			return errors.New("the traffic has stalled")
		}
		for _, outcome := range s.outcomes[len(s.outcomes)-run:] {
			if !errors.Is(outcome, want) {
				return fmt.Errorf("got %s, want %s", fmt.Sprint(outcome), fmt.Sprint(want))
			}
		}
		return nil
	})
}

// finishWithoutFailure stops the stream, all of whose calls must have succeeded.
func (s *traffic) finishWithoutFailure(t *testing.T) {
	t.Helper()
	s.await(t, nil)
	s.stop()
	must.Succeed(t, errors.Join(s.outcomes...))
	t.Logf("%d calls, and no failure", len(s.outcomes))
}
