package sqltools_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	gt "github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/test/must"
	"github.com/grantway/grantway/test/postgres"
)

const onPostgres = "database: {secretKeyRef: {name: db, key: value}}, "

// server takes tools as names and statements in turn. A name that starts with "get" is readOnly.
func server(name, database, migration string, tools ...string) string {
	var list []string
	for i := 0; i < len(tools); i += 2 {
		list = append(list, fmt.Sprintf("{name: %s, statement: %q, readOnly: %v}", tools[i], tools[i+1], strings.HasPrefix(tools[i], "get")))
	}
	return gt.Manifest("McpServer", name, `prefix: "", sql: {%smigrations: [%q], tools: [%s]}, toolRules: [{match: slow, timeout: 300ms}]`,
		database, migration, strings.Join(list, ", "))
}

func TestBothEnginesBehaveAlike(t *testing.T) {
	secret := gt.Secret("db", postgres.Start(t).URL)
	for engine, database := range map[string]string{"sqlite": "", "postgres": onPostgres} {
		t.Run(engine, func(t *testing.T) {
			const counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
			g := gt.Start(t, gt.Atlas+secret+server("db", database, "CREATE TABLE notes (body TEXT UNIQUE, who TEXT); INSERT INTO notes VALUES ('a', 'seed')",
				"save", "INSERT INTO notes VALUES (:body, @caller) RETURNING body, who",
				"get_count", "SELECT count(*) AS n FROM notes", "get_many", counting+"SELECT i FROM n",
				"slow", counting+"INSERT INTO notes (body) SELECT i FROM n WHERE i < 3",
				"rename", "DELETE FROM notes WHERE body = :old; -- ;\n INSERT INTO notes VALUES (:new, ';');; SELECT body FROM notes ORDER BY body;",
				"get_last", "SELECT 1 AS one; SELECT 2 AS two",
				"get_lying", "SELECT 1; DELETE FROM notes", "two", "SELECT 1; COMMIT", "misspelt", "SELECT bdoy FROM notes"))
			client := g.As("atlas")
			client.Post(t, "save", `{"body":"'); --","caller":"forged"}`).Expect(t, "ok", `[{"body":"'); --","who":"agent:atlas"}]`)
			client.Post(t, "save", `{"body":"a"}`).Expect(t, "tool_failed")
			client.Post(t, "get_many", "").Expect(t, "ok", `{"i":1000}],"truncated":true`)
			client.Post(t, "slow", "").Expect(t, "upstream_timeout")
			client.Post(t, "get_count", "").Expect(t, "ok", `[{"n":2}]`)
			client.Post(t, "rename", `{"old":"'); --","new":"b"}`).Expect(t, "ok", `[{"body":"a"},{"body":"b"}]`)
			client.Post(t, "rename", `{"old":"b","new":"a"}`).Expect(t, "tool_failed")
			client.Post(t, "get_count", "").Expect(t, "ok", `[{"n":2}]`)
			client.Post(t, "get_last", "").Expect(t, "ok", `[{"two":2}]`)
			if withheld := g.Observations(t).Catalog["db"].Withheld; len(withheld) != 3 {
				t.Errorf("want three withheld, got %v", withheld)
			}
		})
	}
}

func TestSQLitesAddedFunctions(t *testing.T) {
	client := gt.Start(t, gt.Atlas+server("db", "",
		"CREATE VIRTUAL TABLE pages USING fts5(body); INSERT INTO pages VALUES ('near the café'), ('the body')",
		"wipe", "DELETE FROM pages; SELECT fail(:why) WHERE :why IS NOT NULL",
		"get_pages", "SELECT body FROM pages(fts_any(:text)) ORDER BY body",
		"get_inside", "SELECT inet_contains(:network, :address) AS inside")).As("atlas")

	if got := client.Post(t, "wipe", `{"why":"Not now: try (2)"}`).Expect(t, "tool_failed").Text("error", "message"); got != "Not now: try (2)" {
		t.Errorf("fail said %q", got)
	}
	for text, want := range map[string]string{
		`"NEAR(cafe"`: `[{"body":"near the café"}]`, `"the \"body: * -"`: `[{"body":"the body"}]`,
		`"the"`: `[{"body":"near the café"},{"body":"the body"}]`, `"?!"`: `[]`, `null`: `[]`,
	} {
		client.Post(t, "get_pages", `{"text":`+text+`}`).Expect(t, "ok", want)
	}
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{`"`, "*", " AND ", " NOT ", "NEAR(", "body:", "\x00", "\u0301"}))
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		client.Post(t, "get_pages", `{"text":`+string(rawjson.String(text))+`}`).Expect(t, "ok")
	})
	for _, test := range []struct{ network, address, outcome, want string }{
		{`"10.0.0.0/8"`, `"10.255.255.255"`, "ok", `"inside":1`},
		{`"10.0.0.0/8"`, `"11.0.0.0"`, "ok", `"inside":0`},
		{`"::/0"`, `"10.0.0.1"`, "ok", `"inside":0`},
		{`"fe80::/10"`, `"FE80::1%eth0"`, "ok", `"inside":1`},
		{`"10.0.0.0/8"`, `null`, "ok", `"inside":null`},
		{`"10.0.0.0/8"`, `"010.0.0.1"`, "tool_failed", "is not an IP address"},
		{`"10.0.0.0/8"`, `7`, "tool_failed", "is not an IP address"},
		{`"10.0.0.0"`, `"10.0.0.1"`, "tool_failed", "is not a network"},
	} {
		client.Post(t, "get_inside", `{"network":`+test.network+`,"address":`+test.address+`}`).Expect(t, test.outcome, test.want)
	}
}

func TestPostgres(t *testing.T) {
	db := postgres.Start(t)
	t.Setenv("PGOPTIONS", "-c default_transaction_read_only=on")
	t.Setenv("PGSSLMODE", "verify-full")
	base := gt.Atlas + gt.Secret("db", db.URL)
	g := gt.Start(t, base+server("other", onPostgres, "CREATE TABLE u (n int)", "get_other", "SELECT * FROM u")+
		server("db", onPostgres, "CREATE SEQUENCE s; CREATE TABLE t (n int)",
			"get_types", `SELECT :n::numeric AS n, :j::jsonb AS j, :a::text[] AS a, :b::bytea AS b, '2027-01-02 03:04:05+01'::timestamptz AS t, 'NaN'::float8 AS f`,
			"get_syntax", `SELECT $q$:a;$q$ || E'\':b' AS s /* /* :c */ ; */, '{"k":1}'::jsonb ? 'k' AS k, (ARRAY[1,2,:n])[2:i] AS a, ARRAY[1] <@ARRAY[1] AS c FROM (SELECT 3 AS i) x`,
			"get_next", "SELECT nextval('s')", "slow", "SELECT pg_sleep(600)",
			"get_sleepers", "SELECT count(*) AS n FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
			"set", "SELECT current_setting('a.b', true) = 'leak' IS TRUE AS leaked, set_config('a.b', 'leak', false)",
			"huge", "INSERT INTO t VALUES (1), (2), (3) RETURNING repeat('x', 12000000)", "get_count", "SELECT count(*) AS n FROM t"))
	client := g.As("atlas")
	const values = `{"n":9007199254740993.10,"j":{"k":[1]},"a":["x,\"y\\",null,"NULL",""],"b":"AP8="`
	client.Post(t, "get_types", values+"}").Expect(t, "ok", values+`,"t":"2027-01-02T02:04:05Z","f":"NaN"}`)
	client.Post(t, "get_syntax", `{"n":7}`).Expect(t, "ok", `{"s":":a;':b","k":true,"a":[2,7],"c":true}`)
	client.Post(t, "get_other", "").Expect(t, "ok")
	client.Post(t, "get_next", "").Expect(t, "tool_failed", "read-only")
	for range 20 {
		client.Post(t, "set", "").Expect(t, "ok", `"leaked":false`)
	}
	client.Post(t, "slow", "").Expect(t, "upstream_timeout")
	must.Eventually(t, "the statement has ended", func() bool { return client.Post(t, "get_sleepers", "").Raw("data", "rows", "0", "n") == "0" })
	client.Post(t, "huge", "").Expect(t, "upstream_unavailable", "32 MiB")
	client.Post(t, "get_count", "").Expect(t, "ok", `[{"n":0}]`)

	problem := func() string { return g.Observations(t).Catalog["late"].Problem }
	g.Apply(t, base+server("late", onPostgres, "COMMIT", "get_one", "SELECT 1"))
	if !strings.Contains(problem(), "migrations[0]") {
		t.Errorf("a script that commits: %q", problem())
	}
	db.Down()
	g.Apply(t, base+server("late", onPostgres, "CREATE TABLE late ()", "get_one", "SELECT 1"))
	down := problem()
	db.Up()
	if all := down + g.Output.String(); !strings.Contains(down, "can't be reached") || strings.Contains(all, "hunter2") || strings.Contains(all, "tester") {
		t.Errorf("a database that is down: %s", all)
	}
	must.Eventually(t, "it recovers", func() bool { return problem() == "" })
	client.Post(t, "get_one", "").Expect(t, "ok")
}
