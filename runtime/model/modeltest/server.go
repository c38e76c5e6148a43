// Package modeltest is a scripted model server for tests. It speaks OpenAI's format and
// Anthropic's on one URL, and fails the test on a request that the provider would refuse.
package modeltest

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/rawjson"
)

// Providers are the formats that the server speaks.
var Providers = []v1alpha1.Provider{v1alpha1.ProviderOpenAI, v1alpha1.ProviderAnthropic}

// Request is what a model was asked, in either format.
type Request struct {
	Provider v1alpha1.Provider
	Header   http.Header
	Body     string

	Model, System string
	Messages      []Message
	// Tools has the names of those on offer, and InputSchemas their schemas by name.
	Tools        []string
	InputSchemas map[string]string
	// Schema is what the output is constrained to, or "".
	Schema string
}

// Message is one of a request's, whose Role is user, assistant or tool.
type Message struct {
	Role, Text string
	// Failed marks a tool's result that is an error.
	Failed bool
}

// Results returns the results of the last reply's calls, in their order.
func (r *Request) Results() []Message {
	first := len(r.Messages)
	for first > 0 && r.Messages[first-1].Role == "tool" {
		first--
	}
	return r.Messages[first:]
}

// Call is a tool call. Its Arguments are JSON, {} by default, and may be broken in OpenAI's format alone.
type Call struct{ Name, Arguments string }

// Reply is what the model answers.
type Reply struct {
	Text               string
	Calls              []Call
	Truncated, Refused bool
	// Tokens is the usage that is reported, in and out together. Default: 10.
	Tokens int

	// Status, if set, makes the reply an error whose message is Text, and whose code or type is Code.
	Status int
	Code   string
	Header http.Header
	// Body, if set, is sent in place of all else.
	Body string
}

// Text is a reply that ends the model's turn.
func Text(text string) Reply { return Reply{Text: text} }

// Calls is a reply that calls tools in parallel.
func Calls(calls ...Call) Reply { return Reply{Calls: calls} }

// Server is a model whose URL is the baseURL of either provider. It answers with the replies that Say
// has queued, then by its Script, and without one with the plainest output that fits, or "done".
type Server struct {
	*httptest.Server
	t testing.TB

	mu       sync.Mutex
	queue    []Reply
	script   func(*Request) Reply
	requests []*Request
}

// New starts a server, which the end of the test stops.
func New(t testing.TB) *Server {
	s := &Server{t: t, script: func(r *Request) Reply { return Text(cmp.Or(string(example([]byte(r.Schema))), "done")) }}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

// Profile returns the manifest of a ModelProfile for this server, whose model is "<name>-model". More fields are in YAML's flow style.
func (s *Server) Profile(name string, provider v1alpha1.Provider, moreFields string) string {
	return fmt.Sprintf("\n---\n{apiVersion: grantway.dev/v1alpha1, kind: ModelProfile, metadata: {name: %q}, spec: {provider: %s, model: %s-model, baseURL: %q, %s}}\n",
		name, provider, name, s.URL, moreFields)
}

// Say queues replies.
func (s *Server) Say(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, replies...)
}

// Script answers each request for which nothing is queued. It may be called concurrently.
func (s *Server) Script(script func(*Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Requests returns those so far.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Last returns the newest request.
func (s *Server) Last() *Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[len(s.requests)-1]
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := &Request{Header: r.Header, Body: string(body), InputSchemas: map[string]string{}}
	var read func(*Request) error
	var write func(Reply, int) object
	switch r.Method + " " + r.URL.Path {
	case "POST /chat/completions", "POST /v1/chat/completions":
		read, write = readOpenAI, writeOpenAI
	case "POST /v1/messages":
		read, write = readAnthropic, writeAnthropic
	default:
		http.NotFound(w, r)
		return
	}

	reply, serial := Reply{Status: http.StatusBadRequest}, 0
	if err := read(request); err != nil {
		s.t.Errorf("%s would refuse this request: %v\n%.2000s", request.Provider, err, body)
	} else {
		reply, serial = s.next(request)
	}
	reply.Tokens = cmp.Or(reply.Tokens, 10)
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	_, _ = io.WriteString(w, cmp.Or(reply.Body, string(rawjson.Marshal(write(reply, serial)))))
}

func (s *Server) next(request *Request) (reply Reply, serial int) {
	s.mu.Lock()
	s.requests = append(s.requests, request)
	script, serial := s.script, len(s.requests)
	if len(s.queue) > 0 {
		reply, s.queue, script = s.queue[0], s.queue[1:], nil
	}
	s.mu.Unlock()
	if script != nil {
		reply = script(request)
	}
	return reply, serial
}

type object = map[string]any
