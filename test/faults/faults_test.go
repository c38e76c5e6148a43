package faults_test

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

var (
	calls = flag.Int("calls", 600, "keyed calls on each engine")
	seed  = flag.Uint64("seed", 20270102, "picks the faults, though not the moments at which they land")
)

const (
	cost    = 3
	workers = 24
	// A fault strikes each time that this many more keys have been tried.
	faultEvery = 150
)

var agents = []string{"capped", "roomy"}

// capOf lets the capped agent run out about half way.
func capOf() int { return *calls * cost / 4 }

func TestOnPostgreSQL(t *testing.T) {
	db := postgres.Start(t)
	checks, err := sql.Open("pgx", db.URL+"?search_path=grantway")
	must.Succeed(t, err)
	defer checks.Close()
	checks.SetMaxIdleConns(0)
	r := newRun(t, db.URL, 3)
	r.drive(t,
		r.killOne,
		func() { db.Crash(); db.Up() },
		r.killOne,
		func() {
			_, err := checks.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND backend_type = 'client backend'`)
			must.Succeed(t, err)
		})
	r.check(t, checks)
}

func TestOnSQLite(t *testing.T) {
	r := newRun(t, "", 1)
	r.drive(t, r.killOne, r.upstream.CloseClientConnections)
	checks, err := sql.Open("sqlite", store.SQLiteURI(filepath.Join(r.replicas[0].dataDir, "store.db"), "_busy_timeout=10000&mode=ro"))
	must.Succeed(t, err)
	defer checks.Close()
	r.check(t, checks)
}

type run struct {
	upstream *gatewaytest.Upstream
	replicas []*replica
	random   *rand.Rand // the faults'

	// By key: how often the upstream ran it, and its final reply.
	ran      []atomic.Int32
	outcomes []gatewaytest.Reply
	attempts atomic.Int64
}

func newRun(t *testing.T, database string, replicas int) *run {
	r := &run{upstream: gatewaytest.NewUpstream(t, "pay"), random: rand.New(rand.NewPCG(*seed, 0)), ran: make([]atomic.Int32, *calls), outcomes: make([]gatewaytest.Reply, *calls)}
	r.upstream.Script(func(turn *gatewaytest.Turn) bool {
		if !turn.IsCall() {
			return false
		}
		n, _ := strconv.Atoi(string(turn.Params.Object("arguments").Get("n")))
		r.ran[n].Add(1)
		time.Sleep(time.Duration(n%5) * time.Millisecond)
		if n%97 == 0 {
			panic(http.ErrAbortHandler)
		}
		return n%10 == 0 && turn.Result(`{"content":[],"isError":true}`)
	})

	var manifests strings.Builder
	add := func(kind, name, spec string, args ...any) {
		fmt.Fprintf(&manifests, "---\napiVersion: grantway.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, fmt.Sprintf(spec, args...))
	}
	add("McpServer", "s", "remote: {url: %q}, cost: %d, idempotency: Required, timeout: 500ms", r.upstream.URL, cost)
	add("ToolGrant", "g", `subjects: [{kind: Group, name: all}], permissions: ["*"]`)
	add("RateLimitPolicy", "l", "per: Tenant, limits: [{count: 10000000, window: 1h}]")
	for i, name := range agents {
		add("Agent", name, `groups: [all], credits: {limit: %d}, tokens: [{name: t, scopes: ["*"], sha256: "%x"}]`, capOf()*(1+9*i), policy.CredentialOf(gatewaytest.Token(name)))
	}
	file := filepath.Join(t.TempDir(), "tenant.yaml")
	must.Succeed(t, os.WriteFile(file, []byte(manifests.String()), 0o600))
	for range replicas {
		r.replicas = append(r.replicas, startReplica(t, file, database))
	}
	for _, replica := range r.replicas {
		must.Eventually(t, "it serves", func() bool { return len(client(replica, 0).Tools(t)) == 3 })
	}
	return r
}

func (r *run) killOne() { r.replicas[r.random.IntN(len(r.replicas))].kill() }

func client(to *replica, key int) gatewaytest.Client {
	return gatewaytest.Client{URL: "http://" + to.address}.With("Authorization", "Bearer "+gatewaytest.Token(agents[key%2]))
}

// try sends a key once, over either interface to any replica, and now and then hangs up early.
func (r *run) try(t *testing.T, key int, random *rand.Rand) (reply gatewaytest.Reply, final bool) {
	r.attempts.Add(1)
	patience := 10 * time.Second
	if random.IntN(10) == 0 {
		patience = time.Duration(random.IntN(4000)) * time.Microsecond
	}
	c := client(r.replicas[random.IntN(len(r.replicas))], key)
	var hangUp func()
	c.Context, hangUp = context.WithTimeout(t.Context(), patience)
	defer hangUp()
	if random.IntN(2) == 0 {
		reply = c.Call(t, "s_pay", fmt.Sprintf(`{"n":%d,"request_id":"key-%06d"}`, key, key))
	} else {
		reply = c.With("Idempotency-Key", fmt.Sprintf("key-%06d", key)).Post(t, "s_pay", fmt.Sprintf(`{"n":%d}`, key))
	}
	switch reply.Outcome() {
	case "ok", "tool_failed", "outcome_unknown", "insufficient_credits":
		return reply, true
	case "store_unavailable", "request_in_progress", "upstream_unavailable", "upstream_timeout":
	default:
		if reply.Status != 0 {
			t.Errorf("key %d: %s", key, reply)
			return reply, true
		}
	}
	return reply, false
}

// drive retries every key until it has a final outcome, while the faults strike in turn.
func (r *run) drive(t *testing.T, faults ...func()) {
	queue, strike := make(chan int, *calls), make(chan struct{})
	for key := range *calls {
		queue <- key
	}
	var finished atomic.Int64
	var working sync.WaitGroup
	deadline := time.Now().Add(10 * time.Minute)
	for worker := range workers {
		random := rand.New(rand.NewPCG(*seed, uint64(worker+1)))
		working.Go(func() {
			for key := range queue {
				var final bool
				if r.outcomes[key], final = r.try(t, key, random); !final && time.Now().Before(deadline) {
					time.Sleep(20 * time.Millisecond)
					queue <- key
				} else if done := finished.Add(1); done == int64(*calls) {
					close(queue)
				} else if done%faultEvery == faultEvery/2 {
					strike <- struct{}{}
				}
			}
		})
	}
	go func() {
		working.Wait()
		close(strike)
	}()
	struck := 0
	for range strike {
		faults[struck%len(faults)]()
		struck++
	}
	t.Logf("%d keys took %d attempts, through %d faults", *calls, r.attempts.Load(), struck)
}

func (r *run) finalReply(t *testing.T, key int, random *rand.Rand) (reply gatewaytest.Reply) {
	must.Eventually(t, "a retry is answered", func() (final bool) {
		reply, final = r.try(t, key, random)
		return final
	})
	return reply
}

func (r *run) check(t *testing.T, db *sql.DB) {
	counts, random := map[string]int{}, rand.New(rand.NewPCG(*seed, 0))
	// A gateway that was cut off from the store for long may have settled an unknown outcome since.
	for key := range r.outcomes {
		if r.outcomes[key].Outcome() == "outcome_unknown" {
			r.outcomes[key] = r.finalReply(t, key, random)
		}
	}
	for key, reply := range r.outcomes {
		outcome, ran := reply.Outcome(), r.ran[key].Load()
		counts[outcome]++
		right := map[string]bool{
			"ok":                   ran == 1 && strings.Contains(reply.Body, fmt.Sprintf(`{"n":%d}`, key)),
			"tool_failed":          ran == 1,
			"outcome_unknown":      ran <= 1,
			"insufficient_credits": ran == 0,
		}[outcome]
		if !right {
			t.Errorf("key %d ran %d times, and ended in %s", key, ran, reply)
		}
		// What was acknowledged has outlasted every fault since.
		if key%7 == 0 && (outcome == "ok" || outcome == "tool_failed") {
			if again := r.finalReply(t, key, random); again.Outcome() != outcome || r.ran[key].Load() != 1 {
				t.Errorf("key %d was %s, and is now %s", key, outcome, again)
			}
		}
	}
	t.Log(counts)
	if counts["ok"] < *calls/3 || counts["insufficient_credits"] == 0 || counts["outcome_unknown"] == 0 {
		t.Fatalf("the run shows too little: %v", counts)
	}

	// Listing the held charges has the store give up on the calls of killed gateways.
	ledger, err := store.OpenExisting(t.Context(), r.replicas[0].dataDir)
	must.Succeed(t, err)
	defer ledger.Close()
	held, err := ledger.Held(t.Context())
	must.Succeed(t, err)

	for what, c := range map[string]struct {
		query string
		want  int
	}{
		"calls that are still running": {`SELECT count(*) FROM ledger WHERE state = 'running'`, 0},
		"balances that differ from their ledger": {`SELECT count(*) FROM balances b WHERE total <> (SELECT COALESCE(SUM(credits), 0) FROM ledger l
			WHERE NOT refunded AND b.caller IN ('', l.caller) AND b.grant_name IN ('', l.grant_name))`, 0},
		"balances over their cap": {fmt.Sprint(`SELECT count(*) FROM balances WHERE caller = 'agent:capped' AND total > `, capOf()), 0},
		"charges with exactly one record": {`SELECT count(*) FROM ledger l JOIN (SELECT request_id, count(*) AS n, SUM(credits) AS credits FROM audit GROUP BY request_id) a
			ON a.request_id = l.request_id WHERE NOT refunded AND a.n = 1 AND a.credits = l.credits`, counts["ok"] + len(held)},
		"credits spent": {`SELECT total FROM balances WHERE caller = '' AND grant_name = 'g'`, cost * (counts["ok"] + len(held))},
	} {
		var got int
		if must.Succeed(t, db.QueryRow(c.query).Scan(&got)); got != c.want {
			t.Errorf("%s: got %d, want %d", what, got, c.want)
		}
	}
	if len(held) != counts["outcome_unknown"] {
		t.Errorf("%d charges are held for %d unknown outcomes", len(held), counts["outcome_unknown"])
	}
}
