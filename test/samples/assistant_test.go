package samples_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/grantway/grantway/api/v1alpha1"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/model/modeltest"
	"github.com/grantway/grantway/test/must"
)

var assistantTools = []string{"kb_search", "memory_search", "memory_save", "skill_read", "usage_summary"}

func (c caller) run(t *testing.T, message string) gt.Reply {
	t.Helper()
	return c.Do(t, http.MethodPost, "/api/v1/agent/run", fmt.Sprintf(`{"message":%q}`, message))
}

func TestTheAssistantsToolsNeedNoModel(t *testing.T) {
	for _, via := range bothWays {
		t.Run(via, func(t *testing.T) {
			s := assistant.serve(t, assistant.read(t, ""))
			desk, kiosk := s.as("desk", via), s.as("kiosk", via)
			desk.wantTools(t, assistantTools...)
			kiosk.wantTools(t, "kb_search", "usage_summary")
			kiosk.try(t, "skill_read", `{}`).Expect(t, "permission_denied")
			s.as("", via).try(t, "kb_search", `{"query":"deploy"}`).Expect(t, "unauthenticated")

			desk.call(t, "kb_search", `{"query":"deploy"}`, "Monday to Thursday")
			desk.call(t, "memory_save", `{"topic":"editor","text":"Prefers tabs."}`, `"topic":"editor"`)
			desk.call(t, "memory_search", `{"query":"tab"}`, "Prefers tabs.")
			must.Equal(t, "the skills", column(desk.call(t, "skill_read", `{}`), "name"), `["code-review" "handover" "incident-update" "postmortem"]`)
			desk.call(t, "skill_read", `{"name":"postmortem"}`, "timeline")
			desk.try(t, "skill_read", `{"name":"juggling"}`).Expect(t, "tool_failed", "code-review, handover")
			desk.call(t, "usage_summary", `{}`, `"calls":6,"failed":1,"credits":1`)
			s.wantWalked(t, via, assistantTools)
		})
	}
}

func TestTheHandbookRanksPlainQuestions(t *testing.T) {
	desk := assistant.serve(t, assistant.read(t, "")).as("desk", "rest")
	for question, title := range map[string]string{
		"May I deploy on a Friday?":             "Deploying to production",
		"undo a bad release":                    "Rolling back a release",
		`I've leaked an API "key - what now?`:   "A leaked password, key or token",
		"how many vacation days do I get":       "Holidays and sick leave",
		"restoring yesterday's backup":          "Backups and restores",
		"title: NEAR(wi-fi* AND NOT) ^password": "Visitors and guest Wi-Fi",
		"zebras":                                "",
		"???":                                   "",
	} {
		must.Equal(t, question, desk.call(t, "kb_search", fmt.Sprintf(`{"query":%q}`, question)).Text("rows", "0", "title"), title)
	}
}

func TestEachCallerHasItsOwnMemories(t *testing.T) {
	resources := assistant.read(t, "")
	resources.Agents = append(resources.Agents, gt.Parse(t, gt.Agent("colleague", `"*"`, "groups: [staff]")).Agents...)
	for _, server := range resources.Servers {
		if server.Name == "memory" {
			server.Spec.SQL.Migrations = append(server.Spec.SQL.Migrations, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 999)
				INSERT INTO memories (caller, topic, text) SELECT 'agent:colleague', i, 'filler' FROM n`)
		}
	}
	s := assistant.serve(t, resources)
	desk, colleague := s.as("desk", "mcp"), s.as("colleague", "rest")
	texts := func(c caller, arguments string) string { return column(c.call(t, "memory_search", arguments), "text") }

	desk.call(t, "memory_save", `{"topic":"drink","text":"green tea"}`)
	desk.call(t, "memory_save", `{"topic":"lunch","text":"soup"}`)
	must.Equal(t, "another's", texts(colleague, `{"query":"tea"}`), "[]")
	colleague.call(t, "memory_save", `{"topic":"drink","text":"black tea"}`)
	must.Equal(t, "desk's", texts(desk, `{"query":"tea"}`), `["green tea"]`)
	must.Equal(t, "the colleague's", texts(colleague, `{"query":"tea"}`), `["black tea"]`)
	colleague.try(t, "memory_search", `{"caller":"agent:desk"}`).Expect(t, "invalid_arguments")

	desk.call(t, "memory_save", `{"topic":"Drink","text":"coffee"}`)
	must.Equal(t, "replaced", texts(desk, `{"query":"tea"}`), "[]")
	must.Equal(t, "newest first", texts(desk, `{}`), `["coffee" "soup"]`)
	desk.call(t, "memory_save", `{"topic":"drink","text":""}`)
	must.Equal(t, "forgotten", texts(desk, `{}`), `["soup"]`)
	must.Equal(t, "not forgotten", texts(colleague, `{"query":"drink"}`), `["black tea"]`)

	colleague.try(t, "memory_save", `{"topic":"one more","text":"x"}`).Expect(t, "tool_failed", "1,000 memories")
	colleague.call(t, "memory_save", `{"topic":"drink","text":"water"}`)
}

func TestTheOrderOfMemoriesSaysNothingOfAnothers(t *testing.T) {
	resources := assistant.read(t, "")
	resources.Agents = append(resources.Agents, gt.Parse(t, gt.Agent("colleague", `"*"`, "groups: [staff]")).Agents...)
	s := assistant.serve(t, resources)
	desk, colleague := s.as("desk", "mcp"), s.as("colleague", "rest")
	for i, text := range []string{"a merger of apples", "apple", "merger", "w", "x", "y", "z", "v", "u"} {
		desk.call(t, "memory_save", fmt.Sprintf(`{"topic":"%d","text":%q}`, i, text))
	}
	for _, word := range []string{"nothing", "merger", "apple"} {
		colleague.call(t, "memory_save", `{"topic":"plan","text":"`+word+`"}`)
		must.Equal(t, "beside "+word, column(desk.call(t, "memory_search", `{"query":"apple merger"}`), "text"), `["a merger of apples" "merger" "apple"]`)
	}
	// SQLite's NOCASE stops at a NUL, so two such topics would replace each other.
	desk.try(t, "memory_save", `{"topic":"a\u0000b","text":"x"}`).Expect(t, "invalid_arguments", "topic")
}

func TestTheAssistantCutsResultsAt8000Characters(t *testing.T) {
	resources := assistant.read(t, "")
	for _, server := range resources.Servers {
		must.Equal(t, server.Name+"'s cut", *server.Spec.MaxResultChars, 8000)
	}
	desk := assistant.serve(t, resources).as("desk", "mcp")
	for i := range 3 {
		desk.call(t, "memory_save", fmt.Sprintf(`{"topic":"%d","text":%q}`, i, strings.Repeat("é", 4000)))
	}
	reply := desk.try(t, "memory_search", `{}`).Expect(t, "ok")
	kept, note, _ := strings.Cut(reply.Text("result", "content", "0", "text"), "\n")
	must.Equal(t, "characters kept", utf8.RuneCountInString(kept), 8000)
	must.Equal(t, "it says so", strings.Contains(note, "cut"), true)
	must.Equal(t, "the structured result is whole", strings.Count(reply.Raw("result", "structuredContent"), "é"), 12000)
}

func TestTheAssistantsLimitAndCreditsSpanMCPAndREST(t *testing.T) {
	resources := assistant.read(t, "")
	limit := &limitsOf(resources, "requests")[0]
	must.Equal(t, "the limit", *limit, v1alpha1.Limit{Count: 300, Window: "1m"})
	limit.Window = "1h" // so that it outlasts the test on any machine
	s := assistant.serve(t, resources)

	s.as("kiosk", "mcp").wantRoomFor(t, 100, "insufficient_credits", calling(t, "kb_search", `{"query":"visitors"}`))
	s.as("desk", "mcp").wantRoomFor(t, 300, "rate_limited", func(c caller, i int) gt.Reply {
		if i%3 == 0 {
			return c.list(t)
		}
		return c.try(t, "skill_read", `{}`)
	})
}

func TestTheAssistantsLoop(t *testing.T) {
	model := modeltest.New(t)
	resources := assistant.read(t, model.URL)
	limit := &limitsOf(resources, "runs")[0]
	must.Equal(t, "the limit", *limit, v1alpha1.Limit{Count: 5, Window: "1m"})
	limit.Window = "1h" // so that it outlasts the test on any machine
	s := assistant.serve(t, resources)
	desk, kiosk := s.as("desk", "rest"), s.as("kiosk", "rest")

	useTools := modeltest.Calls(
		modeltest.Call{Name: "kb_search", Arguments: `{"query":"deploy on a Friday"}`},
		modeltest.Call{Name: "memory_save", Arguments: `{"topic":"plans","text":"Deploys on Friday."}`})
	model.Say(useTools, modeltest.Text("Ask the engineer on call."))
	reply := desk.run(t, "May I deploy on a Friday? Remember that I want to.")
	must.Equal(t, reply.String(), reply.Text("stopped_by")+": "+reply.Text("text"), "final: Ask the engineer on call.")
	must.Equal(t, "the model has the instructions", strings.Contains(model.Last().System, "Search the handbook"), true)
	must.Equal(t, "the model has the article", strings.Contains(model.Last().Results()[0].Text, "Monday to Thursday"), true)
	desk.call(t, "memory_search", `{}`, "Deploys on Friday.")
	desk.call(t, "usage_summary", `{}`, `"credits":11`)

	model.Say(useTools, modeltest.Text("I have no memory."))
	kiosk.run(t, "Remember that I deploy on Fridays.")
	results := model.Last().Results()
	must.Equal(t, "a guest's calls that failed", fmt.Sprint(results[0].Failed, results[1].Failed), "false true")

	for range 4 {
		must.Equal(t, "a run", desk.run(t, "Hello.").Text("stopped_by"), "final")
	}
	desk.run(t, "Hello.").Expect(t, "rate_limited")

	s.ApplyResources(t, assistant.read(t, ""))
	kiosk.run(t, "Hello.").Expect(t, "agent_run_disabled")
}
