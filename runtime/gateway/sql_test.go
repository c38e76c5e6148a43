package gateway_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grantway/grantway/test/must"
)

const notesTable = `"CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT UNIQUE, caller TEXT, owner TEXT, day DATE)"`

func sqlServer(migrations string, tools ...string) string {
	return manifest("McpServer", "db", `prefix: "", sql: {migrations: [%s], tools: [%s]}, toolRules: [{match: "slow*", timeout: 200ms}]`, migrations, strings.Join(tools, ", "))
}

func sqlTool(name, statement string, readOnly bool) string {
	return fmt.Sprintf("{name: %s, statement: %q, readOnly: %v}", name, statement, readOnly)
}

func TestSQLBindsArgumentsAndTheCaller(t *testing.T) {
	client := start(t, atlas+sqlServer(notesTable,
		sqlTool("save", "INSERT INTO notes (body, caller, owner, day) VALUES (:body, @caller, @owner, '2027-01-02') RETURNING id; -- :done", false),
		sqlTool("list", "SELECT body, caller, owner, day FROM notes ORDER BY id DESC", true),
		sqlTool("echo", "SELECT :v AS v, :caller AS argument, @caller AS caller, @grant AS g, ':v;' AS text, x'00ff' AS blob, 1 AS v", true),
	)).As("atlas")

	saved := client.Call(t, "save", `{"body":"'); DROP TABLE notes; --","caller":"forged","owner":"forged"}`)
	must.Equal(t, "structured", saved.Raw("result", "structuredContent"), `{"rows":[{"id":1}]}`)
	must.Equal(t, "text", saved.Text("result", "content", "0", "text"), `{"rows":[{"id":1}]}`)
	client.Post(t, "save", `{"body":"b"}`).Expect(t, "ok")
	client.Post(t, "save", `{"body":"b"}`).Expect(t, "tool_failed", "UNIQUE")
	must.Equal(t, "rows", client.Get(t, "/api/v1/tools/list").Raw("data", "rows"), `[{"body":"b","caller":"agent:atlas","owner":"acme","day":"2027-01-02"},`+
		`{"body":"'); DROP TABLE notes; --","caller":"agent:atlas","owner":"acme","day":"2027-01-02"}]`)

	must.Equal(t, "row", client.Post(t, "echo", `{"caller":"forged"}`).Raw("data", "rows", "0"),
		`{"v":null,"argument":"forged","caller":"agent:atlas","g":"everything","text":":v;","blob":"AP8=","v:1":1}`)
	for value, want := range map[string]string{"9007199254740993": "9007199254740993", "2.0": "2", "0.1": "0.1", "true": "1", `"a\u0000b"`: `"a\u0000b"`, `[1,{"k":2}]`: `"[1,{\"k\":2}]"`} {
		must.Equal(t, value, client.Post(t, "echo", `{"v":`+value+`}`).Raw("data", "rows", "0", "v"), want)
	}
}

func TestSQLIsBounded(t *testing.T) {
	const counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
	client := start(t, atlas+sqlServer(notesTable,
		sqlTool("many", counting+"SELECT i FROM n", true),
		sqlTool("slow_second_row", counting+"SELECT i FROM n WHERE i = 1", true),
		sqlTool("slow_write", counting+"INSERT INTO notes (id) SELECT i FROM n WHERE i < 3", false),
		sqlTool("huge", "INSERT INTO notes (id) VALUES (1), (2), (3) RETURNING zeroblob(12000000)", false),
		sqlTool("count", "SELECT count(*) AS n FROM notes", false),
	)).As("atlas")

	many := client.Post(t, "many", "")
	must.Equal(t, "rows", fmt.Sprint(len(many.Names("data", "rows")), " ", many.Raw("data", "truncated")), "1000 true")
	client.Post(t, "slow_second_row", "").Expect(t, "upstream_timeout")
	client.Post(t, "slow_write", "").Expect(t, "upstream_timeout")
	client.Post(t, "huge", "").Expect(t, "upstream_unavailable", "32 MiB")
	must.Equal(t, "rows left by failed writes", client.Post(t, "count", "").Raw("data", "rows"), `[{"n":0}]`)
}

func TestSQLReachesNoOtherFile(t *testing.T) {
	other := filepath.Join(t.TempDir(), "other.db")
	g := start(t, atlas)
	for _, statement := range []string{
		"ATTACH '" + other + "' AS other", "VACUUM INTO '" + other + "'", "COMMIT; VACUUM INTO '" + other + "'",
		"PRAGMA temp_store_directory = '" + filepath.Dir(other) + "'", "SELECT load_extension('" + other + "')",
	} {
		g.Apply(t, atlas+sqlServer(fmt.Sprintf("%q", statement), sqlTool("run", "SELECT 1", true)))
		must.Equal(t, statement+" as a migration", strings.Contains(g.Observations(t).Catalog["db"].Problem, "spec.sql.migrations[0]"), true)
		g.Apply(t, atlas+sqlServer("", sqlTool("run", statement, false)))
		must.Equal(t, statement+" as a tool", g.As("atlas").Post(t, "run", "").Outcome() == "ok", false)
	}
	if _, err := os.Stat(other); !os.IsNotExist(err) {
		t.Fatalf("the other file: %v", err)
	}
}

func TestABadStatementIsWithheldAlone(t *testing.T) {
	g := start(t, atlas+tenant("builtinTools: []")+sqlServer(notesTable+`, "CREATE VIRTUAL TABLE search USING fts5(body); ALTER TABLE notes ADD n INTEGER CHECK (n > 0)"`,
		sqlTool("good", "SELECT body FROM search WHERE search MATCH :q ORDER BY rank", true),
		sqlTool("lying", "DELETE FROM notes", true),
		sqlTool("misspelt", "SELECT bdoy FROM notes", true),
		sqlTool("two", "SELECT 1; COMMIT", false),
		sqlTool("unbound", "SELECT @someone, ?", true),
		`{name: undeclared, statement: "SELECT :cdoe", inputSchema: {type: object, properties: {code: {}}}}`,
	))
	sameList(t, "tools", g.As("atlas").Tools(t), "good")
	must.Equal(t, "withheld", len(g.Observations(t).Catalog["db"].Withheld), 5)
	g.As("atlas").Post(t, "good", `{"q":"a"}`).Expect(t, "ok")
}

func TestMigrationsRunOnceAndDataOutlivesEverything(t *testing.T) {
	count, seed := sqlTool("count", "SELECT count(*) AS n FROM notes", true), `, "INSERT INTO notes DEFAULT VALUES"`
	g := start(t, atlas+sqlServer(notesTable+seed, count))
	g.Apply(t, atlas)
	g.Stop()

	g = start(t, atlas+sqlServer(notesTable+seed+`, "INSERT INTO notes DEFAULT VALUES; oops"`, count), g.SameData)
	g.As("atlas").Post(t, "count", "").Expect(t, "upstream_unavailable")
	g.Apply(t, atlas+sqlServer(notesTable+`, "DELETE FROM notes"`, count))
	must.Equal(t, "an edited migration is refused", strings.Contains(g.Observations(t).Catalog["db"].Problem, "has changed"), true)
	g.Apply(t, atlas+sqlServer(notesTable+seed+seed, count))
	must.Equal(t, "rows", g.As("atlas").Post(t, "count", "").Raw("data", "rows"), `[{"n":2}]`)
}
