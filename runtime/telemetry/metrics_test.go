package telemetry_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

func scrape(t *testing.T, g *gatewaytest.Gateway) string {
	return gatewaytest.Client{URL: g.OpsURL}.Get(t, "/metrics").Body
}

func awaitSeries(t *testing.T, g *gatewaytest.Gateway, lines ...string) {
	t.Helper()
	for _, line := range lines {
		must.Eventually(t, "the metrics have "+line, func() bool { return strings.Contains(scrape(t, g), "\n"+line+"\n") })
	}
}

func TestMetricsFollowCallsAndTakeNoLabelFromACaller(t *testing.T) {
	g, up := startGateway(t, "cost: 3")
	client := g.As("atlas")
	for range 2 {
		client.Post(t, "s_run", `{"request_id":"key-0001"}`).Expect(t, "ok")
	}
	client.Post(t, "s_fails", "").Expect(t, "tool_failed")
	client.Call(t, "private", "{}").Expect(t, "unknown_tool")
	awaitSeries(t, g, `grantway_calls_total{outcome="ok",server="s",via="rest"} 2`, `grantway_calls_total{outcome="unknown_tool",server="",via="mcp"} 1`,
		`grantway_credits_total{server="s"} 3`, `grantway_call_duration_seconds_count{server="s"} 2`, `grantway_server_up{server="s"} 1`)
	must.Equal(t, "a caller's text is a label", strings.Contains(scrape(t, g), "private"), false)

	release, done := make(chan struct{}), make(chan struct{})
	up.Script(func(*gatewaytest.Turn) bool {
		<-release
		return false
	})
	go func() {
		defer close(done)
		client.Post(t, "s_run", "")
	}()
	awaitSeries(t, g, `grantway_calls_in_flight{server="s"} 1`)
	close(release)
	<-done

	g.Apply(t, gatewaytest.Atlas+gatewaytest.Grant("broken", "atlas", `"*"`, "condition: '1 +'"))
	awaitSeries(t, g, `grantway_faulty_resources{kind="ToolGrant"} 1`)
	must.Eventually(t, "a deleted server's series are gone", func() bool { return !strings.Contains(scrape(t, g), `server="s"`) })
}

func TestMetricsShowTrouble(t *testing.T) {
	db, up := postgres.Start(t), gatewaytest.NewUpstream(t, "run")
	g := gatewaytest.Start(t, gatewaytest.Atlas+gatewaytest.Remote("s", up.URL, ""), gatewaytest.OnDatabase(db.NewDatabase()))
	awaitSeries(t, g, "grantway_store_up 1", "grantway_audit_spilled_total 0", "grantway_policy_stale_seconds 0")

	db.Down()
	g.As("atlas").Post(t, "s_run", "").Expect(t, "ok")
	awaitSeries(t, g, "grantway_store_up 0", "grantway_audit_spilled_total 1")
	db.Up()
	awaitSeries(t, g, "grantway_store_up 1")

	g.LoseContact(time.Now().Add(-1000 * time.Hour))
	must.Equal(t, "stale", strings.Contains(scrape(t, g), "\ngrantway_policy_stale_seconds 3.6"), true)
}

var (
	metricName = regexp.MustCompile(`\b(?:grantway|process|go)_[a-z_]+`)
	outcomes   = regexp.MustCompile(`outcome(?:=|=~|!~)\\?"([a-z_|]+)`)
	// grouping matches "by (labels) (" and the first metric after it.
	grouping = regexp.MustCompile(`by \(([a-z, ]+)\) \((?:rate\(|increase\()?(grantway_[a-z_]+)`)
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheChartAndTheDocsNameOnlyWhatExists(t *testing.T) {
	g, _ := startGateway(t, "")
	g.As("atlas").Call(t, "s_run", "{}").Expect(t, "ok")
	labels := map[string]string{}
	for _, series := range regexp.MustCompile(`(?m)^([a-z_]+)(\{.*\})? `).FindAllStringSubmatch(scrape(t, g), -1) {
		labels[series[1]] += series[2] + " tenant=" // which the ServiceMonitor adds
	}

	alerts, dashboard, docs := read(t, "charts/grantway/monitoring/alerts.yaml"), read(t, "charts/grantway/monitoring/dashboard.json"), read(t, "docs/telemetry.md")
	must.Equal(t, "the dashboard is JSON", json.Valid([]byte(dashboard)), true)
	for _, text := range []string{alerts, dashboard} {
		names, groupings, lists := metricName.FindAllString(text, -1), grouping.FindAllStringSubmatch(text, -1), outcomes.FindAllStringSubmatch(text, -1)
		must.Equal(t, "something is checked", min(len(names), len(groupings), len(lists)) > 0, true)
		for _, name := range names {
			must.Equal(t, name+" exists", labels[name] != "", true)
		}
		for _, match := range groupings {
			for label := range strings.SplitSeq(match[1], ", ") {
				must.Equal(t, match[2]+" has the label "+label, strings.Contains(labels[match[2]], label+"="), true)
			}
		}
		for _, list := range lists {
			for outcome := range strings.SplitSeq(list[1], "|") {
				must.Equal(t, outcome+" is an outcome", fault.Code(outcome).Status() != 0 || slices.Contains([]string{"ok", "input_required"}, outcome), true)
			}
		}
	}

	for _, family := range regexp.MustCompile(`# TYPE (grantway_\w+)`).FindAllStringSubmatch(scrape(t, g), -1) {
		must.Equal(t, family[1]+" is in the docs", strings.Contains(docs, fmt.Sprintf("`%s`", family[1])), true)
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(alerts, -1) {
		must.Equal(t, alert[1]+" is in the docs", strings.Contains(docs, alert[1]), true)
	}
}
