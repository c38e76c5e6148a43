package run_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
)

// BenchmarkRound reports the time of one round of a run: a model call, and the call of one of 20 SQL tools.
// The model answers at once from this process, so the figure includes its HTTP and the SQL, and is an upper bound.
func BenchmarkRound(b *testing.B) {
	const rounds = 8
	for provider, reply := range map[string]string{
		"OpenAI":    `{"choices":[{"message":{"tool_calls":[{"id":"c","type":"function","function":{"name":"db_t0","arguments":"{\"n\":%d}"}}]}}],"usage":{"prompt_tokens":1}}`,
		"Anthropic": `{"content":[{"type":"tool_use","id":"c","name":"db_t0","input":{"n":%d}}],"usage":{"input_tokens":1}}`,
	} {
		for _, cost := range []int{0, 1} {
			b.Run(fmt.Sprintf("%s/cost=%d", provider, cost), func(b *testing.B) {
				var serial atomic.Int64
				instant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					_, _ = fmt.Fprintf(w, reply, serial.Add(1))
				}))
				defer instant.Close()
				var tools strings.Builder
				for i := range 20 {
					fmt.Fprintf(&tools, `{name: t%d, description: Gives a number back., readOnly: true, statement: "SELECT :n AS n", inputSchema: {type: object, properties: {"n": {type: integer}}}}, `, i)
				}
				client := gt.Start(b, gt.Tenant("agentRun: {profile: main}")+gt.Atlas+gt.Manifest("McpServer", "db", "sql: {tools: [%s]}", &tools)+
					gt.Manifest("ModelProfile", "main", "provider: %s, model: m, baseURL: %q, cost: %d", provider, instant.URL, cost)+
					gt.Manifest("RateLimitPolicy", "runs", "operations: [Run], limits: [{count: 1000000, window: 1h}]")).As("atlas")

				for b.Loop() {
					if reply := client.Do(b, http.MethodPost, runPath, hello); reply.Raw("tool_calls") != fmt.Sprint(rounds) {
						b.Fatal(reply)
					}
				}
				b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*rounds), "ms/round")
				if usage := client.Post(b, "usage_summary", "{}"); usage.Raw("data", "failed") != "0" {
					b.Fatal(usage)
				}
			})
		}
	}
}
