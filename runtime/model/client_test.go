package model_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/model"
	mt "github.com/grantway/grantway/runtime/model/modeltest"
	"github.com/grantway/grantway/runtime/policy"
)

type fixture struct {
	*mt.Server
	guard   egress.Guard
	client  *model.Client
	profile *policy.Profile
}

func start(t *testing.T, provider v1alpha1.Provider) *fixture {
	f := &fixture{Server: mt.New(t)}
	f.guard.Set(egress.NewPolicy(false))
	f.client, f.profile = model.NewClient(&f.guard), &policy.Profile{Provider: provider, Model: "m", BaseURL: f.URL, APIKey: "the-key", MaxOutputTokens: 77}
	return f
}

func onBoth(t *testing.T, test func(*testing.T, *fixture)) {
	for _, provider := range mt.Providers {
		t.Run(string(provider), func(t *testing.T) { test(t, start(t, provider)) })
	}
}

// ask returns the reply's text or the error, and how many requests it took.
func (f *fixture) ask(ctx context.Context, schema string, replies ...mt.Reply) string {
	f.Say(replies...)
	before := len(f.Requests())
	reply, err := f.client.Ask(ctx, f.profile, &model.Request{System: "Help.", Turns: []model.Turn{{Text: "Hello."}}, Schema: []byte(schema)})
	if took := len(f.Requests()) - before; err == nil {
		return fmt.Sprint(took, " ", reply.Text)
	} else if errors.Is(err, backend.ErrNotRun) {
		return fmt.Sprint(took, " ", err)
	}
	return "may have run: " + err.Error()
}

func expect(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in %q", part, got)
		}
	}
}

func failing(status int, header ...string) mt.Reply {
	reply := mt.Reply{Status: status, Header: http.Header{}}
	if header != nil {
		reply.Header.Set(header[0], header[1])
	}
	return reply
}

func TestOnlyABusyServerIsAskedAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		ctx, now := t.Context(), failing(429, "Retry-After", "0")
		expect(t, f.ask(ctx, "", now, failing(529, "Retry-After-Ms", "1")), "3 done")
		expect(t, f.ask(ctx, "", failing(503, "Retry-After", "Sun, 06 Nov 1994 08:49:37 GMT")), "2 done")
		expect(t, f.ask(ctx, "", failing(529)), "2 done")
		expect(t, f.ask(ctx, "", now, now, now), "3 upstream_unavailable", "busy (HTTP 429)")
		expect(t, f.ask(ctx, "", failing(429, "Retry-After", "1e30")), "1 upstream_unavailable", "Retry in 86400s")
		expect(t, f.ask(ctx, "", failing(529, "X-Should-Retry", "false")), "1 upstream_unavailable")
		expect(t, f.ask(ctx, "", mt.Reply{Status: 429, Code: "insufficient_quota"}), "1 upstream_unavailable")
		for _, status := range []int{400, 401, 413, 500, 504} {
			expect(t, f.ask(ctx, "", failing(status)), "1 upstream_unavailable", fmt.Sprint("HTTP ", status))
		}

		short, cancel := context.WithTimeout(ctx, 15*time.Second)
		defer cancel()
		expect(t, f.ask(short, "", failing(429, "Retry-After", "19")), "1 upstream_unavailable", "Retry in 19s")
	})
}

func TestWhatIsNoReplyIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		expect(t, f.ask(t.Context(), "", failing(307, "Location", f.URL+"/v1/messages")), "1 upstream_unavailable", "HTTP 307")
		for _, body := range []string{"<html>", "{}", `{"error":{"message":"x"}}`, `{"choices":[{}]}`, `{"content":[],"choices":[{"message":{"content":"a"}}]`} {
			expect(t, f.ask(t.Context(), "", mt.Reply{Body: body}), "1 upstream_unavailable", "no reply")
		}
		expect(t, f.ask(t.Context(), "", mt.Text(strings.Repeat("a", 8<<20))), "1 upstream_unavailable")
	})
}

func TestAnOpenConnectionDoesNotOutlastTheEgressPolicy(t *testing.T) {
	f := start(t, v1alpha1.ProviderOpenAI)
	expect(t, f.ask(t.Context(), ""), "1 done")
	f.guard.Set(egress.NewPolicy(true)) // which closes loopback
	expect(t, f.ask(t.Context(), ""), "0 upstream_unavailable")
}

func TestTheTokenLimitTakesTheNameThatTheServerWants(t *testing.T) {
	f := start(t, v1alpha1.ProviderOpenAI)
	f.Script(func(r *mt.Request) mt.Reply {
		if strings.Contains(r.Body, `"max_tokens":77`) {
			return mt.Reply{Status: 400, Code: "unsupported_parameter", Text: "'max_tokens' is not supported. Use 'max_completion_tokens'."}
		}
		return mt.Text("done")
	})
	expect(t, f.ask(t.Context(), ""), "2 done")
	expect(t, f.ask(t.Context(), ""), "1 done")
	expect(t, f.Last().Body, `"max_completion_tokens":77`)
}

func TestOutputIsConstrainedWhereTheProviderCan(t *testing.T) {
	const (
		whole = `{"type":"object","properties":{"minimum":{"type":"number","minimum":0},"b":{"oneOf":[{"const":1},{"type":"string","pattern":"a"}]}},"required":["minimum"]}`
		cut   = `{"type":"object","properties":{"minimum":{"type":"number"},"b":{"anyOf":[{"const":1},{"type":"string"}]}},"required":["minimum"],"additionalProperties":false}`
	)
	onBoth(t, func(t *testing.T, f *fixture) {
		f.ask(t.Context(), whole)
		expect(t, f.Last().Schema, cut)

		expect(t, f.ask(t.Context(), whole, failing(400)), "2 done")
		if f.Last().Schema != "" {
			t.Error("a schema that the server refused was sent again")
		}
		for _, open := range []string{`{}`, `{"type":"object"}`, `{"type":"array"}`, `{"properties":{},"additionalProperties":{"type":"string"}}`, `{"properties":{},"required":["a"]}`} {
			if f.ask(t.Context(), `{"type":"object","properties":{"a":`+open+`}}`); f.Last().Schema != "" {
				t.Errorf("%s was narrowed to %s", open, f.Last().Schema)
			}
		}
	})
}

func TestNoToolsSchemaFailsTheRequest(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		for _, c := range [][2]string{
			{`"oneOf":[{"properties":{"a":{"maximum":9007199254740993}}},{"properties":{"b":{}}}]`, `"properties":{"a":{"maximum":9007199254740993},"b":{}}`},
			{`"properties":{"a":{"anyOf":[{"type":"array"},true]}}`, `"properties":{"a":{"anyOf":[{"type":"array","items":{}},true]}}`},
			{
				`"properties":{"page[size]":{},"a":{}},"required":["a","page[size]"],"additionalProperties":false`,
				`"properties":{"a":{}},"required":["a","page[size]"],"description":"It also has these properties: {\"page[size]\":{}}"`,
			},
		} {
			tool := model.NewTool("t", "", []byte(`{"type":"object",`+c[0]+`}`))
			if _, err := f.client.Ask(t.Context(), f.profile, &model.Request{Turns: []model.Turn{{Text: "Hello."}}, Tools: []model.Tool{tool}}); err != nil {
				t.Fatal(err)
			}
			expect(t, f.Last().InputSchemas["t"], `{"type":"object",`+c[1]+`}`)
		}
	})
}

func TestACompatibleServersLibertiesAreTolerated(t *testing.T) {
	f := start(t, v1alpha1.ProviderOpenAI)
	f.Say(mt.Reply{Body: `{"choices":[{"finish_reason":"stop","message":{"content":[{"type":"text","text":"Hm."}],"tool_calls":[
		{"function":{"name":"a","arguments":{"n":9007199254740993}}},{"id":"","function":{"name":"b","arguments":""}}]}}]}`})
	reply, err := f.client.Ask(t.Context(), f.profile, &model.Request{Turns: []model.Turn{{Text: "Hello."}}})
	if err != nil || len(reply.Calls) != 2 {
		t.Fatalf("got %+v, %v", reply, err)
	}
	expect(t, fmt.Sprintf("%s %s %s", reply.Text, reply.Calls[0].Arguments, reply.Calls[1].Arguments), `Hm. {"n":9007199254740993} {}`)
	if reply.Tokens == 0 || reply.Calls[0].ID == reply.Calls[1].ID {
		t.Errorf("want an estimate of the tokens, and an id for each call, got %+v", reply)
	}
}

func TestAnthropicsOtherEndingsAreNotComplete(t *testing.T) {
	f := start(t, v1alpha1.ProviderAnthropic)
	for _, reason := range []string{"model_context_window_exceeded", "pause_turn", "schema_enforcement_failed"} {
		f.Say(mt.Reply{Body: `{"content":[],"stop_reason":"` + reason + `"}`})
		if reply, err := f.client.Ask(t.Context(), f.profile, &model.Request{Turns: []model.Turn{{Text: "Hello."}}}); err != nil || reply.Problem() == "" {
			t.Errorf("%s: got %+v, %v", reason, reply, err)
		}
	}
}
