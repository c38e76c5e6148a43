package run_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	mt "github.com/grantway/grantway/runtime/model/modeltest"
	"github.com/grantway/grantway/test/must"
)

const runPath = "/api/v1/agent/run"

// tenant is a gateway whose loop is on, with the remote tools s_read, s_pay and s_secret, and the model tool ai_judge.
type tenant struct {
	*gt.Gateway
	provider v1alpha1.Provider
	model    *mt.Server
	upstream *gt.Upstream
	base     string
}

// setup has fields to add to the manifests, in flow style. Access defaults to atlas, who may call everything.
type setup struct{ tenant, agentRun, profile, server, access string }

func onBoth(t *testing.T, s setup, test func(*testing.T, *tenant)) {
	for _, provider := range mt.Providers {
		t.Run(string(provider), func(t *testing.T) { test(t, start(t, provider, s)) })
	}
}

func start(t *testing.T, provider v1alpha1.Provider, s setup) *tenant {
	g := &tenant{provider: provider, model: mt.New(t), upstream: gt.NewUpstream(t, "read", "pay", "secret")}
	g.base = gt.Tenant("agentRun: {profile: main, "+s.agentRun+"}, "+s.tenant) + g.model.Profile("main", provider, s.profile) + gt.Remote("s", g.upstream.URL, s.server) +
		gt.Manifest("McpServer", "ai", "idempotency: Required, model: {profile: main, tools: [{name: judge, prompt: Judge., outputSchema: {type: object}}]}") +
		gt.Manifest("RateLimitPolicy", "runs", "operations: [Run], limits: [{count: 100, window: 1h}]")
	if s.access == "" {
		s.access = gt.Atlas
	}
	g.Gateway = gt.Start(t, g.base+s.access)
	return g
}

func calls(nameAndArguments ...string) mt.Reply {
	var reply mt.Reply
	for pair := range slices.Chunk(nameAndArguments, 2) {
		reply.Calls = append(reply.Calls, mt.Call{Name: pair[0], Arguments: pair[1]})
	}
	return reply
}

func costing(tokens int, reply mt.Reply) mt.Reply {
	reply.Tokens = tokens
	return reply
}

// expect runs a task as atlas, and checks "<stopped_by> <rounds> <tool_calls>".
func (g *tenant) expect(t *testing.T, want string, replies ...mt.Reply) gt.Reply {
	t.Helper()
	g.model.Say(replies...)
	reply := g.As("atlas").Do(t, http.MethodPost, runPath, `{"message":"Do it.","conversation_id":"talk-1"}`)
	if got := fmt.Sprint(reply.Text("stopped_by"), " ", reply.Raw("rounds"), " ", reply.Raw("tool_calls")); got != want || reply.Status != http.StatusOK {
		t.Fatalf("want %s, got %s", want, reply)
	}
	return reply
}

// results returns what the model was last told, with only the code of each error.
func (g *tenant) results() string {
	var told []string
	for _, result := range g.model.Last().Results() {
		if result.Failed {
			result.Text, _, _ = strings.Cut(result.Text, ":")
		}
		told = append(told, result.Text)
	}
	return strings.Join(told, " ")
}

func TestARunEndsWithTheFinalTextAndRecordsEveryCall(t *testing.T) {
	onBoth(t, setup{tenant: "instructions: Be brief.", profile: "cost: 2", server: "cost: 5"}, func(t *testing.T, g *tenant) {
		reply := g.expect(t, "final 2 1", calls("s_read", `{"id":9007199254740993}`), mt.Text("It is done."))
		must.Equal(t, "reply", reply.Body, fmt.Sprintf(`{"text":"It is done.","rounds":2,"tool_calls":1,"stopped_by":"final","model":"main-model","server":%q,"error":null}`+"\n", g.provider))
		must.Equal(t, "result", g.results(), `{"id":9007199254740993}`)
		must.Equal(t, "the tenant's instructions", strings.HasSuffix(g.model.Last().System, "Be brief."), true)
		must.Equal(t, "tools", fmt.Sprint(g.model.Last().Tools), fmt.Sprint(g.As("atlas").Tools(t)))

		var records []string
		for _, r := range g.Audit(t) {
			records = append(records, fmt.Sprintf("%s %s %s %s %d", r.Via, r.Conversation, r.Tool, r.Outcome, r.Credits))
			must.Equal(t, "request id", r.RequestID, reply.Header.Get("X-Request-Id"))
		}
		must.Equal(t, "records", strings.Join(records, ", "), "run talk-1 model:main ok 2, run talk-1 s_read ok 5, run talk-1 model:main ok 2")

		g.expect(t, "final 1 0")
		must.Equal(t, "messages in the conversation's next run", len(g.model.Last().Messages), 1)
	})
}

func TestAModelCallIsRecordedWhileItsRoundsToolsRun(t *testing.T) {
	g := start(t, v1alpha1.ProviderOpenAI, setup{profile: "cost: 2"})
	var running sync.WaitGroup
	release := make(chan struct{})
	g.upstream.Script(func(turn *gt.Turn) bool {
		if turn.IsCall() {
			<-release
		}
		return false
	})
	g.model.Say(calls("s_read", "{}"))
	running.Go(func() { g.As("atlas").Do(t, http.MethodPost, runPath, hello) })
	defer running.Wait()
	defer close(release)
	must.Eventually(t, "the model call has its record", func() bool { return len(g.Audit(t)) == 1 })
	must.Equal(t, "credits", g.Audit(t)[0].Credits, 2)
}

func TestTheSameCallAThirdTimeStopsTheRun(t *testing.T) {
	onBoth(t, setup{}, func(t *testing.T, g *tenant) {
		first := calls("s_read", `{"a":1,"b":2}`)
		first.Text = "Looking."
		reply := g.expect(t, "loop_guard 3 3", first, calls("s_read", `{"b":2, "a":1}`, "s_read", `{"a":2}`), calls("s_pay", "{}", "s_read", `{"a":1,"b":2,"request_id":"another-key"}`))
		must.Equal(t, "text and error", reply.Text("text")+reply.Raw("error"), "Looking.null")
		must.Equal(t, "calls", len(g.upstream.Calls()), 3)
	})
}

func TestARunStopsAtMaxRounds(t *testing.T) {
	onBoth(t, setup{agentRun: "maxRounds: 2"}, func(t *testing.T, g *tenant) {
		g.expect(t, "max_rounds 2 2", calls("s_read", `{"a":1}`), calls("s_read", `{"a":2}`))
		g.expect(t, "final 2 1", calls("s_read", `{"a":1}`), mt.Text("Just in time."))
	})
}

func TestARunStopsAtItsTokenBudget(t *testing.T) {
	onBoth(t, setup{agentRun: "tokenBudget: 100"}, func(t *testing.T, g *tenant) {
		g.expect(t, "budget 2 1", costing(50, calls("s_read", "{}")), costing(50, calls("s_pay", "{}")))
		g.expect(t, "final 2 1", costing(99, calls("s_read", "{}")), costing(500, mt.Text("An answer that is paid for is given.")))
	})
}

func TestARunStopsWhenCreditsRunOut(t *testing.T) {
	access := gt.Agent("atlas", `"*"`, "credits: {limit: 5}") + gt.Grant("all", "atlas", `"*"`, "")
	onBoth(t, setup{profile: "cost: 2", access: access}, func(t *testing.T, g *tenant) {
		g.expect(t, "error 0 0", mt.Reply{Status: http.StatusInternalServerError}) // and is refunded
		reply := g.expect(t, "budget 2 2", calls("s_read", `{"a":1}`), calls("s_read", `{"a":2}`))
		must.Equal(t, reply.Body, strings.Contains(reply.Text("error"), "1 of 5 left"), true)
		must.Equal(t, "model calls", len(g.model.Requests()), 3)
	})
}

func TestTheTreeBudgetCountsTheToolsTokens(t *testing.T) {
	onBoth(t, setup{agentRun: "tokenBudget: 100, treeTokenBudget: 500"}, func(t *testing.T, g *tenant) {
		g.expect(t, "final 2 1", calls("ai_judge", "{}"), costing(400, mt.Text("{}")), mt.Text("Done."))
		g.expect(t, "tree_budget 1 1", calls("ai_judge", "{}"), costing(250, mt.Text("invalid")), costing(250, mt.Text("{}")))
		before := len(g.model.Requests())
		g.expect(t, "tree_budget 1 1", calls("ai_judge", "{}"), costing(490, mt.Text("invalid")))
		must.Equal(t, "model calls, with no retry past the budget", len(g.model.Requests())-before, 2)
	})
}

func TestARunStopsWithAnError(t *testing.T) {
	onBoth(t, setup{}, func(t *testing.T, g *tenant) {
		cut := calls("s_pay", "{}")
		cut.Text, cut.Truncated = "Half an ans", true
		reply := g.expect(t, "error 1 0", cut)
		must.Equal(t, reply.Body, reply.Text("text") == cut.Text && strings.Contains(reply.Text("error"), "cut off"), true)
		must.Equal(t, "refused", g.expect(t, "error 1 0", mt.Reply{Refused: true}).Text("error"), "The model declined to answer.")

		reply = g.expect(t, "error 1 1", calls("s_read", "{}"), mt.Reply{Status: 529, Text: "private words", Header: http.Header{"Retry-After": {"90"}}})
		must.Equal(t, "overloaded", reply.Text("error"), "The model's server is busy (HTTP 529). Retry in 90s.")
	})
}

func TestARunCallsOnlyWhatItsCallerCan(t *testing.T) {
	access := gt.Agent("atlas", "s:read, s:pay", "") + gt.Grant("some", "atlas", "s:read, s:secret", "condition: args.n < 10")
	onBoth(t, setup{access: access}, func(t *testing.T, g *tenant) {
		g.expect(t, "final 2 6", calls("s_pay", "{}", "s_secret", `{"n":1}`, "s_nothing", "{}", "s_read", `{"n":10}`, "s_read", `{"n":1,"grant_id":"all"}`, "s_read", `{"n":1}`))
		must.Equal(t, "results", g.results(), `permission_denied insufficient_scope unknown_tool permission_denied grant_not_found {"n":1}`)
		must.Equal(t, "on offer", fmt.Sprint(g.model.Last().Tools), "[owner_grants_list s_read usage_summary]")
		must.Equal(t, "calls", len(g.upstream.Calls()), 1)
	})
}

func TestAChangeOfPolicyNarrowsARunAndNeverWidensIt(t *testing.T) {
	agent := gt.Agent("atlas", `"*"`, "")
	onBoth(t, setup{access: agent + gt.Grant("g", "atlas", "s:read", "")}, func(t *testing.T, g *tenant) {
		g.model.Script(func(r *mt.Request) mt.Reply {
			if len(r.Results()) == 0 {
				g.Publish(t, gt.Parse(t, g.base+agent+gt.Grant("g", "atlas", "s:pay", "")))
			} else {
				g.Publish(t, gt.Parse(t, g.base+gt.Agent("atlas", `"*"`, "disabled: true")))
			}
			return calls("s_read", "{}", "s_pay", "{}")
		})
		reply := g.expect(t, "error 2 4")
		must.Equal(t, "results", g.results(), "permission_denied permission_denied")
		must.Equal(t, reply.Body, strings.Contains(reply.Text("error"), "disabled"), true)
		must.Equal(t, "calls", len(g.upstream.Calls()), 0)
	})
}

func TestARoundsCallsRunConcurrently(t *testing.T) {
	onBoth(t, setup{}, func(t *testing.T, g *tenant) {
		// No call is answered until all have arrived.
		var arrived sync.WaitGroup
		arrived.Add(3)
		g.upstream.Script(func(turn *gt.Turn) bool {
			if turn.IsCall() {
				arrived.Done()
				arrived.Wait()
			}
			return false
		})
		g.expect(t, "final 2 3", calls("s_read", `{"n":1}`, "s_pay", `{"n":2}`, "s_read", `{"n":3}`))
		must.Equal(t, "results, in the model's order", g.results(), `{"n":1} {"n":2} {"n":3}`)
	})
}

func TestARoundAndAResultAreBounded(t *testing.T) {
	onBoth(t, setup{}, func(t *testing.T, g *tenant) {
		many := calls("s_read", `{"long":"`+strings.Repeat("é", 60_000)+`"}`)
		for i := range 32 {
			many.Calls = append(many.Calls, mt.Call{Name: "s_read", Arguments: fmt.Sprintf(`{"n":%d}`, i)})
		}
		g.expect(t, "final 2 32", many)
		results := g.model.Last().Results()
		must.Equal(t, "cut", strings.Contains(results[0].Text, "cut this result to 50000 characters"), true)
		must.Equal(t, "the call too many", results[32].Text, "A round may have 32 calls, so this one did not run. Make it again.")
	})
}

func TestTheRunMakesTheKeys(t *testing.T) {
	for name, search := range map[string]string{"listed": "", "searched": "toolSearch: {above: 1}"} {
		t.Run(name, func(t *testing.T) {
			g := start(t, v1alpha1.ProviderOpenAI, setup{tenant: search, server: "idempotency: Required"})
			pay := calls("s_pay", `{"request_id":"made-up-every-time"}`)
			if search != "" {
				pay = calls("call_tool", `{"name":"s_pay","arguments":{"request_id":"made-up-every-time"}}`)
			}
			g.expect(t, "final 3 2", pay, pay)
			g.expect(t, "final 2 1", pay)
			must.Equal(t, "calls, none of them replayed", len(g.upstream.Calls()), 3)
			must.Equal(t, "offers request_id", strings.Contains(g.model.Last().InputSchemas["s_pay"], "request_id"), false)

			g.upstream.Script(func(turn *gt.Turn) bool {
				if turn.IsCall() {
					panic(http.ErrAbortHandler)
				}
				return false
			})
			g.expect(t, "final 3 2", pay, pay)
			must.Equal(t, "the retry of a call that may have run", g.results(), "outcome_unknown")
			must.Equal(t, "calls", len(g.upstream.Calls()), 4)
		})
	}
}

func TestAnApprovedCallRunsInALaterRun(t *testing.T) {
	access := gt.Agent("atlas", `"*"`, "") + gt.Grant("g", "atlas", `"*"`, "approval: {permissions: [s:pay]}")
	onBoth(t, setup{server: "idempotency: Required", access: access}, func(t *testing.T, g *tenant) {
		pay := calls("s_pay", `{"amount":5}`)
		id := g.expect(t, "final 2 1", pay).Text("approval_ids", "0")
		must.Equal(t, "result", g.results(), "approval_pending")
		must.Equal(t, "approving", g.Admin(t, http.MethodPost, "/admin/approvals/"+id+"/approve").Status, http.StatusOK)
		must.Equal(t, "approvals", g.expect(t, "final 2 1", pay).Raw("approval_ids"), "")
		must.Equal(t, "result", g.results(), `{"amount":5}`)
	})
}

func TestTheGrantHeaderHoldsForEveryCall(t *testing.T) {
	access := gt.Agent("atlas", `"*"`, "") + gt.Grant("one", "atlas", "s:read", "owner: first") + gt.Grant("two", "atlas", `"*"`, "owner: second")
	g := start(t, v1alpha1.ProviderAnthropic, setup{access: access})
	g.model.Say(calls("s_read", "{}", "s_read", `{"grant_id":"two"}`, "s_pay", "{}"))
	g.As("atlas").With("Grantway-Grant", "one").Do(t, http.MethodPost, runPath, `{"message":"Go."}`)
	must.Equal(t, "results", g.results(), "{} invalid_arguments permission_denied")
}

func TestBrokenArgumentsGoBackToTheModel(t *testing.T) {
	g := start(t, v1alpha1.ProviderOpenAI, setup{})
	g.expect(t, "final 2 3", calls("s_read", `{"n":`, "s_read", `{"n":1,"n":10}`, "s_read", `[]`))
	must.Equal(t, "results", g.results(), "invalid_arguments invalid_arguments invalid_arguments")
}

func TestArgumentsOfAnotherTypeAreNotTakenForNone(t *testing.T) {
	g := start(t, v1alpha1.ProviderOpenAI, setup{})
	var wishes []string
	for i, arguments := range []string{`[{"id":7}]`, `7`, `null`} {
		wishes = append(wishes, fmt.Sprintf(`{"id":"c%d","type":"function","function":{"name":"s_read","arguments":%s}}`, i, arguments))
	}
	g.expect(t, "final 2 3", mt.Reply{Body: `{"choices":[{"message":{"tool_calls":[` + strings.Join(wishes, ",") + `]}}]}`})
	must.Equal(t, "results", g.results(), "invalid_arguments invalid_arguments {}")
}

func TestBlankTextIsNotSentBack(t *testing.T) {
	g := start(t, v1alpha1.ProviderAnthropic, setup{})
	wish := calls("s_read", "{}")
	wish.Text = "\n"
	g.expect(t, "final 2 1", wish)
	must.Equal(t, g.model.Last().Body, strings.Contains(g.model.Last().Body, `"type":"text"`), false)
}

func TestARunEndsWhenItsClientHangsUp(t *testing.T) {
	g := start(t, v1alpha1.ProviderOpenAI, setup{profile: "cost: 2"})
	client := g.As("atlas")
	ctx, hangUp := context.WithCancel(t.Context())
	g.upstream.Script(func(turn *gt.Turn) bool {
		if turn.IsCall() {
			hangUp()
			<-turn.Request.Context().Done()
		}
		return false
	})
	g.model.Say(calls("s_read", "{}"))
	client.Context = ctx
	client.Do(t, http.MethodPost, runPath, hello)
	must.Eventually(t, "the run has ended", func() bool { return len(g.Audit(t)) == 3 })
	must.Equal(t, "model calls", len(g.model.Requests()), 1)
	must.Equal(t, "credits", g.As("atlas").Post(t, "usage_summary", "{}").Raw("data", "credits"), "2")
}
