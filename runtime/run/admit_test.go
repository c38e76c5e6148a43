package run_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	mt "github.com/grantway/grantway/runtime/model/modeltest"
	"github.com/grantway/grantway/test/must"
)

const hello = `{"message":"Hello."}`

func TestARefusedRunAsksNoModelAndUsesNoLimit(t *testing.T) {
	m := mt.New(t)
	rest := gt.Remote("s", gt.NewUpstream(t, "read").URL, "") + gt.Atlas + gt.Agent("idle", `"*"`, "")
	g := gt.Start(t, rest)
	post := func(agent, body string) gt.Reply { return g.As(agent).Do(t, http.MethodPost, runPath, body) }

	must.Equal(t, "off", post("atlas", hello).Expect(t, "agent_run_disabled").Status, http.StatusServiceUnavailable)
	must.Equal(t, "enabled", g.As("atlas").Get(t, "/api/v1/agent/tools").Raw("enabled"), "false")
	must.Equal(t, "/agents.json", g.As("").Get(t, "/agents.json").Raw("agent_run"), "")
	on := gt.Tenant("agentRun: {profile: main}") + rest
	g.Apply(t, on)
	post("atlas", hello).Expect(t, "agent_run_disabled") // its profile is missing

	g.Apply(t, on+m.Profile("main", v1alpha1.ProviderOpenAI, ""))
	post("", hello).Expect(t, "unauthenticated")
	post("stranger", hello).Expect(t, "invalid_token")
	must.Equal(t, "no tools", post("idle", hello).Expect(t, "no_tools").Status, http.StatusUnprocessableEntity)
	post("atlas", `{"message":"a"`).Expect(t, "invalid_request")
	post("atlas", `{"message":" "}`).Expect(t, "invalid_arguments", "message is required")
	post("atlas", `{"message":"a","profile":"main"}`).Expect(t, "invalid_arguments", "/profile")
	post("atlas", `{"message":"a","conversation_id":"\u0000"}`).Expect(t, "invalid_arguments", "conversation_id")
	post("atlas", `{"message":"`+strings.Repeat("é", 20_001)+`"}`).Expect(t, "invalid_arguments", "20000 characters")
	g.As("atlas").With("Idempotency-Key", "a-key-for-a-run").Do(t, http.MethodPost, runPath, hello).Expect(t, "invalid_request", "Idempotency-Key")
	g.As("atlas").With("Grantway-Grant", "misspelt").Do(t, http.MethodPost, runPath, hello).Expect(t, "grant_not_found")
	g.As("atlas").Get(t, runPath).Expect(t, "method_not_allowed")
	g.As("atlas").Get(t, "/api/v1/agent/other").Expect(t, "not_found")
	must.Equal(t, "model calls", len(m.Requests()), 0)

	for range 5 {
		must.Equal(t, "within the built-in limit", post("atlas", `{"message":"`+strings.Repeat("é", 20_000)+`"}`).Text("text"), "done")
	}
	post("atlas", hello).Expect(t, "rate_limited")
	tools := g.As("atlas").Get(t, "/api/v1/agent/tools")
	must.Equal(t, "tools", fmt.Sprint(tools.Raw("enabled"), " ", tools.Raw("max_rounds"), " ", tools.Raw("data", "1")), `true 8 {"name":"s_read","description":""}`)
	must.Equal(t, "/agents.json", strings.HasSuffix(g.As("").Get(t, "/agents.json").Text("agent_run", "url"), runPath), true)
}

func TestOnlyItsSubjectsNameAProfile(t *testing.T) {
	g := start(t, v1alpha1.ProviderOpenAI, setup{})
	g.Apply(t, g.base+gt.Atlas+g.model.Profile("large", v1alpha1.ProviderAnthropic, "subjects: [{kind: Agent, name: atlas}]")+g.model.Profile("closed", v1alpha1.ProviderOpenAI, ""))
	for fields, want := range map[string]string{
		`"profile_name":"main"`:                       "main-model OpenAI",
		`"profile_name":"large"`:                      "large-model Anthropic",
		`"model":"large-model"`:                       "large-model Anthropic",
		`"profile_name":"closed"`:                     "permission_denied",
		`"model":"closed-model"`:                      "permission_denied",
		`"profile_name":"missing"`:                    "permission_denied",
		`"profile_name":"main","model":"large-model"`: "permission_denied",
	} {
		reply := g.As("atlas").Do(t, http.MethodPost, runPath, `{"message":"Hello.",`+fields+`}`)
		must.Equal(t, fields, strings.TrimSpace(reply.Text("model")+" "+reply.Text("server")+reply.Text("error", "code")), want)
	}
}
