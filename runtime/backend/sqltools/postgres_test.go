package sqltools_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/backend/sqltools"
	"github.com/grantway/grantway/runtime/egress"
	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
	"github.com/grantway/grantway/test/postgres"
)

// open returns the backend of the one server in the manifests, or the faults that keep it from being made.
func open(t *testing.T, databaseURL, manifest string, guard *egress.Guard) (*sqltools.Server, error) {
	t.Helper()
	snapshot, report := new(policy.Compiler).Compile(gt.Parse(t, gt.Secret("db", databaseURL)+manifest), nil, time.Now())
	for _, status := range report.Statuses {
		if len(status.Faults) > 0 {
			return nil, fmt.Errorf("%v", status.Faults)
		}
	}
	server, err := sqltools.New(snapshot.Servers[0].Name, snapshot.Servers[0].Source.SQL, t.TempDir(), guard)
	if err == nil {
		t.Cleanup(server.Close)
	}
	return server, err
}

func mustOpen(t *testing.T, databaseURL, manifest string, guard *egress.Guard) *sqltools.Server {
	t.Helper()
	server, err := open(t, databaseURL, manifest, guard)
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func call(t *testing.T, server *sqltools.Server, tool string) (string, error) {
	result, err := server.Call(t.Context(), &backend.Call{Tool: &tooldef.Definition{Name: tool}, Arguments: rawjson.Arguments{Raw: []byte("{}")}})
	if err != nil {
		return "", err
	}
	return result.Message(), nil
}

func guardOf(policy *egress.Policy) *egress.Guard {
	guard := new(egress.Guard)
	guard.Set(policy)
	return guard
}

func TestARefusedURLIsNotQuoted(t *testing.T) {
	const base = "postgres://tester:hunter2@127.0.0.1/db"
	refused := map[string]string{
		base + "?sslmode=hunter2":                 "sslmode is not valid",
		"postgres://tester:hunter2@a:99999/db":    "must be postgres://",
		base + "?sslmode=disable&sslmode=require": "more than once",
		base + "?connect_timeout=hunter2":         "not valid",
		base + "?sslmode=%hunter2":                "must be postgres://",
		"postgres://tester:hunter2@a,b/db":        "one host",
		"postgres://tester:hunter2@/db":           "one host",
		"postgres://tester:hunter2#@a/db":         "percent-encoded",
		"host=/tmp user=tester password=hunter2":  "must be postgres://",
	}
	for _, option := range []string{"host", "hostaddr", "port", "passfile", "service", "servicefile", "sslcert", "sslkey", "sslrootcert", "SSLMODE", "pool_max_conns"} {
		refused[base+"?"+option+"=hunter2"] = "only these options"
	}
	for text, want := range refused {
		_, err := open(t, text, server("db", onPostgres, "SELECT 1", "get", "SELECT 1"), new(egress.Guard))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestEgressRulesHoldForNewAndOpenConnections(t *testing.T) {
	db := postgres.Start(t)
	address, _ := url.Parse(db.URL)
	closed, allowed := egress.NewPolicy(true), egress.NewPolicy(true)
	allowed.Allow(address.Hostname())
	guard := guardOf(closed)
	source := mustOpen(t, db.URL+"?application_name=mine", server("db", onPostgres, "SELECT 1", "get", "SELECT current_setting('application_name')"), guard)
	for _, rules := range []*egress.Policy{closed, allowed, closed} {
		guard.Set(rules)
		got, err := call(t, source, "get")
		if rules == allowed && !strings.Contains(got, `"mine"`) {
			t.Errorf("where it is allowed: %s, %v", got, err)
		}
		if text := fmt.Sprint(err); rules == closed && (!errors.Is(err, backend.ErrNotRun) || !strings.Contains(text, "egress.allow") || strings.Contains(text, address.Hostname())) {
			t.Errorf("where it is not allowed: %s, %v", got, err)
		}
	}
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	db, guard := postgres.Start(t), guardOf(egress.NewPolicy(false))
	// The sleep keeps the first migration open while the others arrive.
	const migration = "CREATE TABLE IF NOT EXISTS runs (n int); INSERT INTO runs VALUES (1); SELECT pg_sleep(0.2)"
	var replicas sync.WaitGroup
	var source *sqltools.Server
	for i := range 8 {
		replica := mustOpen(t, db.URL, server(fmt.Sprint("db", i%2), onPostgres, migration, "get", "SELECT count(*) AS n FROM runs"), guard)
		source = replica
		replicas.Go(func() {
			if listing, err := replica.Discover(t.Context()); err != nil || len(listing.Withheld) > 0 {
				t.Errorf("replica %d: %v, %v", i, listing.Withheld, err)
			}
		})
	}
	replicas.Wait()
	if got, err := call(t, source, "get"); got != `{"rows":[{"n":2}]}` {
		t.Errorf("want one run for each of two servers, got %s, %v", got, err)
	}
}

func TestAWriteWhoseCommitIsCutOffMayHaveRun(t *testing.T) {
	const migration = `CREATE TABLE t (n int);
		CREATE FUNCTION quit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION quit()`
	source := mustOpen(t, postgres.Start(t).URL, server("db", onPostgres, migration,
		"commit", "INSERT INTO t VALUES (1)", "statement", "SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(60)"), guardOf(egress.NewPolicy(false)))
	for tool, notRun := range map[string]bool{"commit": false, "statement": true} {
		if _, err := call(t, source, tool); err == nil || errors.Is(err, backend.ErrNotRun) != notRun {
			t.Errorf("cut off in the %s: %v", tool, err)
		}
	}
}
