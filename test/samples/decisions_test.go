package samples_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/grantway/grantway/api/v1alpha1"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/model/modeltest"
	"github.com/grantway/grantway/test/must"
)

// questions has, for each tool, its arguments without braces, the answers that it may give, and some that it may not.
var questions = map[string]struct {
	arguments     string
	cost          int
	valid, faulty []string
}{
	"guard_tool_call": {
		`"goal":"Tidy up","tool":"shell","arguments":"rm -r build"`, 1,
		answers(`{"decision":%q,"reason":"Because."}`, "allow", "confirm", "review", "deny"), []string{`{"decision":"accept","reason":"Because."}`},
	},
	"route_model": {
		`"task":"Sum up a page","candidates":[{"id":"small","description":"cheap"},{"id":"large","description":"dear"}]`, 1,
		answers(`{"model":%q,"reason":"Because."}`, "small", "large"), []string{`{"model":"medium","reason":"Because."}`},
	},
	"route_task": {
		`"task":"Fix a typo"`, 1,
		answers(`{"decision":%q,"reason":"Because."}`, "proceed_fast", "deep_review", "split_task", "block"), []string{"Go ahead."},
	},
	"check_research": {
		`"claim":"It rains","evidence":[{"source":"window","excerpt":"wet"}]`, 2,
		answers(`{"decision":%q,"reason":"Because."}`, "accept", "verify_more", "reject"), []string{`{"decision":"accept"}`},
	},
	"review_completion": {
		`"task":"Add a test","work":"Added one"`, 2,
		answers(`{"decision":%q,"reason":"Because.","remaining":[]}`, "complete", "verify_more", "incomplete"),
		[]string{`{"decision":"done","reason":"Because.","remaining":[]}`},
	},
	"decide": {
		`"situation":"A refund is asked for","questions":[{"id":"team","type":"choice","question":"Whose?","options":["sales","billing"]},
			{"id":"tone","type":"choice","question":"How?","options":["warm","formal"]},
			{"id":"urgent","type":"yes_no","question":"Urgent?"},{"id":"anger","type":"score","question":"Angry?"}]`, 3,
		[]string{`{"answers":{"team":"billing","tone":"warm","urgent":false,"anger":0.25}}`},
		[]string{
			`{"answers":{"team":"warm","tone":"warm","urgent":false,"anger":0.25}}`,
			`{"answers":{"team":"sales","tone":"warm","urgent":"maybe","anger":0.25}}`,
			`{"answers":{"team":"sales","tone":"warm","urgent":true,"anger":7}}`,
			`{"answers":{"team":"sales","tone":"warm","urgent":true}}`,
		},
	},
}

func answers(format string, decisions ...string) (all []string) {
	for _, decision := range decisions {
		all = append(all, fmt.Sprintf(format, decision))
	}
	return all
}

// keyed returns a tool's arguments with the nth request_id.
func keyed(tool string, n int) string {
	return fmt.Sprintf(`{"request_id":"request-%s-%d",%s}`, tool, n, questions[tool].arguments)
}

// spent is what the audit log says was charged.
func (s service) spent(t *testing.T) (credits int) {
	t.Helper()
	for _, record := range s.Audit(t) {
		credits += int(record.Credits)
	}
	return credits
}

func TestEachDecisionIsOneThatItsToolAllows(t *testing.T) {
	tools := slices.Collect(maps.Keys(questions))
	for _, provider := range modeltest.Providers {
		for _, via := range bothWays {
			t.Run(string(provider)+"/"+via, func(t *testing.T) {
				model := modeltest.New(t)
				resources := decisions.read(t, model.URL)
				resources.Profiles[0].Spec.Provider = provider
				s := decisions.serve(t, resources)
				planner, due := s.as("planner", via), 0
				planner.wantTools(t, tools...)

				for tool, question := range questions {
					asked := len(model.Requests())
					planner.try(t, tool, "{"+question.arguments+"}").Expect(t, "invalid_arguments", "request_id")
					planner.try(t, tool, `{"request_id":"says-nothing"}`).Expect(t, "invalid_arguments")
					must.Equal(t, "what bad arguments asked of the model", len(model.Requests()), asked)

					for i, answer := range question.valid {
						model.Say(modeltest.Text(answer))
						must.Equal(t, tool, planner.call(t, tool, keyed(tool, i)).Body, answer)
						must.Equal(t, "the tools that the model could use", len(model.Last().Tools), 0)
						due += question.cost
					}
					for i, answer := range question.faulty {
						model.Say(modeltest.Text(answer), modeltest.Text(answer))
						planner.try(t, tool, keyed(tool, -1-i)).Expect(t, "tool_failed")
					}
				}
				planner.try(t, "decide", `{"request_id":"no-options","situation":"s","questions":[{"id":"a","type":"choice","question":"Which?"}]}`).
					Expect(t, "invalid_arguments")
				s.wantWalked(t, via, tools)
				must.Equal(t, "credits", s.spent(t), due)
			})
		}
	}
}

func TestDecisionsKeysCreditsAndListsSpanMCPAndREST(t *testing.T) {
	model := modeltest.New(t)
	resources := decisions.read(t, model.URL)
	limit := &limitsOf(resources, "lists")[0]
	must.Equal(t, "the limit", *limit, v1alpha1.Limit{Count: 120, Window: "1m"})
	limit.Window = "1h" // so that it outlasts the test on any machine
	trial := decisions.serve(t, resources).as("trial", "mcp")

	trial.wantRoomFor(t, 120, "rate_limited", func(c caller, _ int) gt.Reply { return c.list(t) })
	trial.wantRoomFor(t, 10, "insufficient_credits", func(c caller, i int) gt.Reply {
		return c.try(t, "check_research", keyed("check_research", i))
	})

	// With no credits left, each call is replayed over the interface that did not make it.
	for i := range 10 {
		trial.inTurn(i+1).call(t, "check_research", keyed("check_research", i), `"decision"`)
	}
	trial.try(t, "check_research", strings.Replace(keyed("check_research", 1), "rains", "snows", 1)).Expect(t, "request_conflict")
	must.Equal(t, "the model's calls", len(model.Requests()), 10)
}

func TestDecisionsTakesNoBatch(t *testing.T) {
	planner := decisions.serve(t, decisions.read(t, "")).as("planner", "mcp")
	for _, revision := range []string{"", decisions.revision} {
		reply := planner.With("MCP-Protocol-Version", revision).Do(t, http.MethodPost, planner.endpoint, `[{"jsonrpc":"2.0","id":1,"method":"ping"}]`)
		must.Equal(t, reply.String(), reply.Raw("error", "code"), "-32600")
	}
}

func TestDecisionsWithoutAModelChargesNothing(t *testing.T) {
	s := decisions.serve(t, decisions.read(t, ""))
	trial := s.as("trial", "rest")
	trial.wantTools(t, slices.Collect(maps.Keys(questions))...)
	trial.try(t, "decide", keyed("decide", 0)).Expect(t, "upstream_unavailable")
	must.Equal(t, "credits", s.spent(t), 0)

	// The key is still good once there is one.
	s.ApplyResources(t, decisions.read(t, modeltest.New(t).URL))
	trial.call(t, "decide", keyed("decide", 0), `"team":"sales"`)
	must.Equal(t, "credits", s.spent(t), 3)
}
