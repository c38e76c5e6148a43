package gatewaytest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}}

// Client sends requests exactly as a test writes them.
type Client struct {
	URL string
	// Revision is the one that RPC speaks. Default: 2025-11-25.
	Revision string
	Context  context.Context

	headers [][2]string
}

// As returns a client with an Agent's token, or with none for "".
func (g *Gateway) As(agent string) Client {
	if agent == "" {
		return Client{URL: g.URL}
	}
	return Client{URL: g.URL}.With("Authorization", "Bearer "+Token(agent))
}

// With sets a header, or with "" takes it away.
func (c Client) With(name, value string) Client {
	c.headers = append(slices.Clip(c.headers), [2]string{name, value})
	return c
}

// Speaking sets the revision.
func (c Client) Speaking(revision string) Client {
	c.Revision = revision
	return c
}

// Open sends a request, and returns as soon as the reply's headers have come.
func (c Client) Open(method, path, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(cmp.Or(c.Context, context.Background()), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for _, header := range c.headers {
		if request.Header.Set(header[0], header[1]); header[1] == "" {
			request.Header.Del(header[0])
		}
	}
	request.Host = request.Header.Get("Host")
	return client.Do(request)
}

// Do sends a request and reads its reply. If there is none, the status is 0 and the body says why.
func (c Client) Do(t T, method, path, body string) Reply {
	t.Helper()
	response, err := c.Open(method, path, body)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	reply := Reply{Status: response.StatusCode, Header: response.Header, Body: string(text)}
	if response.Header.Get("Content-Type") == "text/event-stream" {
		reply.Body = ""
		for line := range strings.Lines(string(text)) {
			if data, ok := strings.CutPrefix(line, "data: "); ok {
				if reply.Body != "" {
					reply.Earlier = append(reply.Earlier, reply.Body)
				}
				reply.Body = strings.TrimSpace(data)
			}
		}
	}
	return reply
}

// Prepare returns an MCP request as the client's revision wants it, and the client
// with the headers that go with it. Params are an object's members, without its braces.
func (c Client) Prepare(method, params string) (Client, string) {
	revision := cmp.Or(c.Revision, protocol.Rev20251125)
	headers := [][2]string{{protocol.HeaderVersion, revision}}
	members, _ := rawjson.ParseObject([]byte("{" + params + "}"))
	if protocol.Modern(revision) {
		headers = append(headers, [2]string{protocol.HeaderMethod, method}, [2]string{protocol.HeaderName, cmp.Or(members.Text("name"), members.Text("uri"))})
		meta := members.Object("_meta")
		meta.Set(protocol.MetaVersion, rawjson.String(revision))
		if meta.Get(protocol.MetaCapabilities) == nil {
			meta.Set(protocol.MetaCapabilities, jsontext.Value("{}"))
		}
		members.Set("_meta", meta.JSON())
	}
	c.headers = append(headers, c.headers...)
	return c, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, members.JSON())
}

// RPC sends an MCP request.
func (c Client) RPC(t T, method, params string) Reply {
	t.Helper()
	c, body := c.Prepare(method, params)
	return c.Do(t, http.MethodPost, "/mcp", body)
}

// Call calls a tool over MCP.
func (c Client) Call(t T, tool, arguments string) Reply {
	t.Helper()
	return c.RPC(t, "tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments))
}

// Post calls a tool over REST.
func (c Client) Post(t T, tool, arguments string) Reply {
	t.Helper()
	return c.Do(t, http.MethodPost, "/api/v1/tools/"+tool, arguments)
}

// Get gets a path.
func (c Client) Get(t T, path string) Reply {
	t.Helper()
	return c.Do(t, http.MethodGet, path, "")
}

// Tools returns the names in tools/list.
func (c Client) Tools(t T) []string {
	t.Helper()
	return c.RPC(t, "tools/list", "").Names("result", "tools")
}

// Reply is a whole reply.
type Reply struct {
	Status int
	Header http.Header
	// Body is the last event of a stream, and Earlier the others.
	Body    string
	Earlier []string
}

func (r Reply) String() string { return fmt.Sprintf("HTTP %d %.2000s", r.Status, r.Body) }

// Raw returns the JSON at a path of keys and indexes as it was sent, or "".
func (r Reply) Raw(path ...string) string {
	value := jsontext.Value(strings.TrimSpace(r.Body))
	for _, step := range path {
		elements, _ := rawjson.ParseArray(value)
		if i, err := strconv.Atoi(step); err == nil && i < len(elements) {
			value = elements[i]
			continue
		}
		object, _ := rawjson.ParseObject(value)
		value = object.Get(step)
	}
	return string(value)
}

// Text returns the string at a path, or "".
func (r Reply) Text(path ...string) string { return rawjson.Text(jsontext.Value(r.Raw(path...))) }

// Names returns the name of each element of the array at a path.
func (r Reply) Names(path ...string) []string {
	elements, _ := rawjson.ParseArray([]byte(r.Raw(path...)))
	var names []string
	for _, element := range elements {
		names = append(names, Reply{Body: string(element)}.Text("name"))
	}
	return names
}

// Outcome is "ok" or the error's code, whichever interface and form the reply has.
func (r Reply) Outcome() string {
	code := cmp.Or(r.Text("error", "code"), r.Text("error", "data", "code"), r.Text("result", "_meta", "grantway.dev/error", "code"))
	switch {
	case code != "":
		return code
	case r.Raw("error") != "" || r.Raw("result", "isError") == "true":
		return "tool_failed"
	case r.Status == http.StatusOK && (r.Raw("result") != "" || r.Raw("ok") == "true"):
		return "ok"
	default:
		return r.String()
	}
}

// Expect fails the test unless the reply has an outcome, and holds each of the texts.
func (r Reply) Expect(t T, outcome string, texts ...string) Reply {
	t.Helper()
	if r.Outcome() != outcome {
		t.Fatalf("want %s, got %s", outcome, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			t.Fatalf("want %s in %s", text, r)
		}
	}
	return r
}
