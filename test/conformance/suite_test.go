//go:build conformance

// Package conformance holds the gateway to MCP's own yardsticks: the official suite and the official schemas.
package conformance

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
)

var (
	suite   = flag.String("suite", "", "the official suite's command")
	fixture = flag.String("fixture", "", "the Go SDK's conformance server")
)

// frontFixture starts the suite's fixture behind a gateway. The suite sends no token and expects the fixture's own names.
func frontFixture(t *testing.T, stateless bool) *gatewaytest.Gateway {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	_ = free.Close()
	server := exec.CommandContext(t.Context(), *fixture, "-http", address, fmt.Sprint("-stateless=", stateless))
	if err := server.Start(); err != nil {
		t.Fatalf("run this by make conformance: %v", err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	must.Eventually(t, "the fixture listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return gatewaytest.Start(t, gatewaytest.Atlas+gatewaytest.Remote("fixture", "http://"+address, `prefix: "", access: Public`)+
		gatewaytest.Manifest("RateLimitPolicy", "roomy", "operations: [Call, List], subjects: [{kind: Anonymous}], limits: [{count: 100000, window: 1m}]"))
}

var (
	scenarioFolder = regexp.MustCompile(`^server-(.+)-\d{4}-\d\d-\d\dT`)
	notScored      = regexp.MustCompile(`(?m)^ +[✓✗] (\S+) \(`)
)

func TestTheOfficialSuitePassesThroughTheGateway(t *testing.T) {
	for _, run := range []struct {
		revision, selection string
		scenarios           int
	}{
		{"2026-07-28", "--requirements", 37},
		{"2025-11-25", "--requirements", 30},
		{"2025-06-18", "--suite all --spec-version", 27},
	} {
		t.Run(run.revision, func(t *testing.T) {
			g, results := frontFixture(t, run.revision == "2026-07-28"), t.TempDir()
			args := append([]string{"server", "--url", g.URL + "/mcp", "-o", results}, strings.Fields(run.selection+" "+run.revision)...)
			output, err := exec.CommandContext(t.Context(), *suite, args...).CombinedOutput()
			_, summary, _ := strings.Cut(string(output), "=== SUMMARY ===")

			scenarios := readResults(t, results)
			for _, match := range notScored.FindAllStringSubmatch(summary, -1) {
				delete(scenarios, match[1])
			}
			passed := 0
			for _, failures := range scenarios {
				if failures == 0 {
					passed++
				}
			}
			t.Logf("%d of %d scenarios pass", passed, len(scenarios))
			if err != nil || passed != run.scenarios {
				t.Fatalf("want %d; %v\n%s", run.scenarios, err, summary)
			}
		})
	}
}

// readResults counts each scenario's failed checks.
func readResults(t *testing.T, dir string) map[string]int {
	files, _ := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	scenarios := map[string]int{}
	for _, file := range files {
		var checks []struct{ ID, Status, ErrorMessage string }
		text, err := os.ReadFile(file)
		if err != nil || json.Unmarshal(text, &checks) != nil {
			t.Fatalf("can't read %s: %v", file, err)
		}
		name := scenarioFolder.FindStringSubmatch(filepath.Base(filepath.Dir(file)))[1]
		scenarios[name] = 0
		for _, check := range checks {
			switch check.Status {
			case "FAILURE":
				scenarios[name]++
			case "WARNING":
				t.Logf("warning from %s: %s", check.ID, check.ErrorMessage)
			}
		}
	}
	return scenarios
}
