// Package samples_test uses each sample tenant as its callers would.
package samples_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"sigs.k8s.io/yaml"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/gateway"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/source/files"
	"github.com/grantway/grantway/test/must"
)

const folder = "../../config/samples"

// sample is where a sample is to be found, and in which revision.
type sample struct{ name, endpoint, revision string }

var (
	swarm     = sample{"swarm", "/mcp", "2025-03-26"}
	assistant = sample{"assistant", "/api/v1/mcp", "2025-06-18"}
	decisions = sample{"decisions", "/api/mcp", "2025-11-25"}
)

// read adds what a sample leaves to its user: a token for each agent, and a model at a URL, or none for "".
func (s sample) read(t *testing.T, modelURL string) policy.Resources {
	t.Helper()
	key := filepath.Join(t.TempDir(), "key.yaml")
	must.Succeed(t, os.WriteFile(key, []byte("{apiVersion: v1, kind: Secret, metadata: {name: model-key}, stringData: {key: test}}"), 0o600))
	source, findings := files.Open(t.Context(), []string{filepath.Join(folder, s.name), key}, logr.Discard())
	if findings.Count(files.Fault)+findings.Count(files.Warning) > 0 {
		t.Fatal(findings)
	}
	resources := source.Initial()
	for _, agent := range resources.Agents {
		agent.Spec.Tokens = gt.Parse(t, gt.Agent(agent.Name, `"*"`, "")).Agents[0].Spec.Tokens
	}
	for _, profile := range resources.Profiles {
		profile.Spec.BaseURL = modelURL
	}
	if modelURL == "" {
		resources.Secrets = nil
	}
	return resources
}

// service is a running sample.
type service struct {
	sample
	*gt.Gateway
}

func (s sample) serve(t *testing.T, resources policy.Resources) service {
	t.Helper()
	g := gt.Launch(t, resources, func(options *gateway.Options) { options.Tenant = s.name })
	g.ApplyResources(t, resources)
	return service{s, g}
}

// caller calls a service over one interface.
type caller struct {
	gt.Client
	endpoint, via string
}

// bothWays are the interfaces, as the audit log names them.
var bothWays = []string{"mcp", "rest"}

// as returns a caller with an Agent's token, or with none for "".
func (s service) as(agent, via string) caller {
	return caller{s.As(agent).Speaking(s.revision), s.endpoint, via}
}

// inTurn uses MCP for an even number, and REST for an odd one.
func (c caller) inTurn(i int) caller {
	c.via = bothWays[i%2]
	return c
}

func (c caller) rpc(t *testing.T, method, params string) gt.Reply {
	t.Helper()
	client, body := c.Prepare(method, params)
	return client.Do(t, http.MethodPost, c.endpoint, body)
}

func (c caller) try(t *testing.T, tool, arguments string) gt.Reply {
	t.Helper()
	if c.via == "rest" {
		return c.Post(t, tool, arguments)
	}
	return c.rpc(t, "tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments))
}

// call returns a call's structured result, which must hold each of the texts.
func (c caller) call(t *testing.T, tool, arguments string, texts ...string) gt.Reply {
	t.Helper()
	reply := c.try(t, tool, arguments).Expect(t, "ok")
	result := gt.Reply{Body: reply.Raw("data") + reply.Raw("result", "structuredContent")}
	gt.Reply{Status: http.StatusOK, Body: `{"ok":true,"data":` + result.Body + `}`}.Expect(t, "ok", texts...)
	return result
}

func (c caller) list(t *testing.T) gt.Reply {
	t.Helper()
	if c.via == "rest" {
		return c.Get(t, "/api/v1/tools")
	}
	return c.rpc(t, "tools/list", "")
}

func (c caller) wantTools(t *testing.T, want ...string) {
	t.Helper()
	reply := c.list(t).Expect(t, "ok")
	got := slices.Concat(reply.Names("result", "tools"), reply.Names("data"), reply.Names("data", "tools"))
	must.Equal(t, "the tools", fmt.Sprint(got), fmt.Sprint(slices.Sorted(slices.Values(want))))
}

// wantRoomFor shows that MCP and REST together have room for so many calls, and that each then refuses.
func (c caller) wantRoomFor(t *testing.T, count int, refusal string, request func(c caller, i int) gt.Reply) {
	t.Helper()
	for i := range count {
		request(c.inTurn(i), i).Expect(t, "ok")
	}
	for i := count; i < count+len(bothWays); i++ {
		request(c.inTurn(i), i).Expect(t, refusal)
	}
}

func calling(t *testing.T, tool, arguments string) func(caller, int) gt.Reply {
	return func(c caller, _ int) gt.Reply { return c.try(t, tool, arguments) }
}

// wantWalked shows from the audit log that each tool has answered over an interface.
func (s service) wantWalked(t *testing.T, via string, tools []string) {
	t.Helper()
	must.Eventually(t, fmt.Sprintf("each of %s has a record", tools), func() bool {
		left := slices.Clone(tools)
		for _, record := range s.Audit(t) {
			left = slices.DeleteFunc(left, func(tool string) bool { return record.Tool == tool && record.Via == via && record.Outcome == "ok" })
		}
		return len(left) == 0
	})
}

// column returns one column of a result's rows, as JSON values with spaces between them.
func column(result gt.Reply, name string) string {
	rows, _ := rawjson.ParseArray([]byte(result.Raw("rows")))
	var values []string
	for i := range rows {
		values = append(values, result.Raw("rows", strconv.Itoa(i), name))
	}
	return fmt.Sprint(values)
}

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

func TestEachServesOneRevisionWithoutStreams(t *testing.T) {
	for _, sample := range []sample{swarm, assistant, decisions} {
		t.Run(sample.name, func(t *testing.T) {
			resources := sample.read(t, "")
			s, agent := sample.serve(t, resources), resources.Agents[0].Name

			transport := &mcp.StreamableClientTransport{Endpoint: s.URL + s.endpoint, HTTPClient: &http.Client{Transport: bearer(gt.Token(agent))}}
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
			must.Succeed(t, err)
			defer session.Close()
			must.Equal(t, "the revision", session.InitializeResult().ProtocolVersion, s.revision)
			must.Equal(t, "the instructions", session.InitializeResult().Instructions, resources.Tenant.Spec.Instructions)
			must.Equal(t, "the session's id", session.ID(), "")

			client := s.as(agent, "mcp")
			must.Equal(t, "a stream", client.Get(t, s.endpoint).Status, http.StatusMethodNotAllowed)
			for _, revision := range []string{protocol.Rev20250326, protocol.Rev20250618, protocol.Rev20251125, protocol.Rev20260728} {
				client.Revision = revision
				must.Equal(t, revision+" is served", client.list(t).Outcome() == "ok", revision == s.revision)
			}
		})
	}
}

func TestInstructionsReachStrangersOnlyBesidePublicTools(t *testing.T) {
	for _, sample := range []sample{swarm, assistant, decisions} {
		resources := sample.read(t, "")
		s, opening := sample.serve(t, resources), resources.Tenant.Spec.Instructions[:20]
		for _, path := range []string{"/agents.json", "/api/v1/openapi.json", "/.well-known/agent-card.json"} {
			must.Equal(t, sample.name+path+" with a token", strings.Contains(s.As(resources.Agents[0].Name).Get(t, path).Body, opening), true)
			must.Equal(t, sample.name+path+" without", strings.Contains(s.As("").Get(t, path).Body, opening), sample == swarm)
		}
	}
}

func TestEachKustomizationListsEveryFile(t *testing.T) {
	for _, sample := range []sample{swarm, assistant, decisions} {
		text, err := os.ReadFile(filepath.Join(folder, sample.name, "kustomization.yaml"))
		must.Succeed(t, err)
		var kustomization struct {
			Namespace string
			Resources []string
		}
		must.Succeed(t, yaml.Unmarshal(text, &kustomization))
		entries, err := os.ReadDir(filepath.Join(folder, sample.name))
		must.Succeed(t, err)
		for _, entry := range entries {
			must.Equal(t, entry.Name()+" is listed", slices.Contains(kustomization.Resources, entry.Name()), entry.Name() != "kustomization.yaml")
		}
		must.Equal(t, "the namespace", kustomization.Namespace, sample.read(t, "").Tenant.TargetNamespace())
	}
}

// limitsOf returns a policy's limits, for a test to read or change.
func limitsOf(resources policy.Resources, name string) []v1alpha1.Limit {
	return resources.Limits[slices.IndexFunc(resources.Limits, func(p *v1alpha1.RateLimitPolicy) bool { return p.Name == name })].Spec.Limits
}
