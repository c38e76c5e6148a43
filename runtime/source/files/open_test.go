package files

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"golang.org/x/text/encoding/unicode"

	"github.com/grantway/grantway/test/must"
)

func TestEverySpellingOfAFileMeansTheSame(t *testing.T) {
	const clean = `apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata:
  name: reads
spec:
  owner: équipe 😀
  subjects: [{kind: Agent, name: atlas}]
  permissions: [links_read]
  expiresAt: "2030-01-01T00:00:00Z"
  revoked: true
  condition: |
    caller != ""
`
	const asJSON = `{
	"apiVersion": "grantway.dev/v1alpha1", "kind": "ToolGrant", "metadata": {"name": "reads"},
	"spec": {
		"owner": "\u00e9quipe \ud83d\ude00", "subjects": [{"kind": "Agent", "name": "atlas"}], "permissions": ["links_read"],
		"expiresAt": "2030-01-01T00:00:00Z", "revoked": true, "condition": "caller != \"\"\n"
	}
}`
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		must.Succeed(t, err)
		return text
	}
	read := func(t *testing.T, text string) string {
		grants := mustOpen(t, tree{"a.yaml": text}).Initial().Grants
		if len(grants) != 1 {
			t.Fatalf("got %d grants", len(grants))
		}
		spec, err := json.Marshal(grants[0].Spec)
		must.Succeed(t, err)
		return string(spec)
	}

	want := read(t, clean)
	for name, text := range map[string]string{
		"UTF-8 BOM":       "\ufeff" + clean,
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"empty documents": "# title\n---\n---\n# nothing\n--- # the grant\n" + clean + "...\n---\n",
		"bare time":       strings.Replace(clean, `"2030-01-01T00:00:00Z"`, "2030-01-01T01:00:00+01:00", 1),
		"yes for true":    strings.Replace(clean, "true", "yes", 1),
		"merge key":       strings.Replace(clean, "  owner:", "  <<: {owner: other}\n  owner:", 1),
		"with status":     clean + "status: {owner: other}\n",
		"JSON":            asJSON,
		"List":            `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON + `]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if got := read(t, text); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestOpenAccepts(t *testing.T) {
	for name, test := range map[string]struct {
		files tree
		want  string
	}{
		"no Tenant":           {tree{"a.yaml": agent("atlas")}, "default: atlas"},
		"a namespace as name": {tree{"a.yaml": agent("atlas") + agent("scout, namespace: acme")}, "acme: atlas scout"},
		"a Tenant's namespace": {
			tree{"a.yaml": agent("atlas, namespace: apps"), "b.yml": resource("Tenant", "acme", "namespace: apps")}, "acme: atlas",
		},
		"folders, without leftovers": {tree{
			"a.YAML": agent("a"), "team/b.yml": agent("b"), "kustomization.yaml": "resources: [a.yaml]", "README.md": "# Notes",
			"a.yaml~": "{", ".a.yaml.swp": "{", "#a.yaml#": "{", "a.yaml.orig": "{", ".git/c.yaml": "{",
		}, "default: a b"},
		"other programs' kinds": {tree{"a.yaml": agent("atlas") +
			"---\n{apiVersion: v1, kind: Namespace, metadata: {name: acme}}\n" +
			"---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: other}}\n"}, "default: atlas"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := names(mustOpen(t, test.files).Initial()); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestOpenRefuses(t *testing.T) {
	one := func(text string) tree { return tree{"a.yaml": text} }
	password := func(value string) tree {
		return one(strings.Replace(secret("key"), "hunter2-hunter2-hunter2", value, 1))
	}
	for name, test := range map[string]struct {
		files tree
		want  string
	}{
		"no files":            {tree{"notes.txt": ""}, ".: error: holds no .yaml"},
		"a tab":               {one("kind: Agent\nspec:\n\ttokens: []"), "not tabs"},
		"not UTF-8":           {one(agent("atlas") + "# caf\xe9 au lait\n"), "UTF-8"},
		"a duplicate key":     {one(agent("atlas") + "spec: {disabled: true}\n"), `a.yaml:6: error: invalid YAML: mapping key "spec" already defined`},
		"two JSON values":     {one("{\"kind\": \"List\", \"items\": []}\n{\"kind\": \"Agent\"}"), "invalid YAML"},
		"plain text":          {one("hunter2"), "a.yaml:1: error: not a manifest"},
		"a misspelt kind":     {one(resource("Toolgrant", "a", "")), "a.yaml:2: error: Toolgrant/a: kind: must be one of"},
		"a misspelt Secret":   {one(strings.Replace(secret("a"), "Secret", "Secrets", 1)), "Secrets/a: kind:"},
		"a misspelt group":    {one(strings.Replace(limit("a"), "grantway", "grantwey", 1)), "RateLimitPolicy/a: apiVersion: must be grantway.dev/v1alpha1"},
		"a later document":    {one(agent("a") + resource("Agent", "b", "disable: true")), "a.yaml:7: error: Agent/b: spec.disable: unknown field"},
		"a duplicate":         {tree{"a.yaml": grant("g"), "b.yaml": grant("g")}, "b.yaml:2: error: ToolGrant/g: metadata.name: also defined at a.yaml:2"},
		"two Tenants":         {one(tenant("acme") + tenant("other")), "Tenant/other: metadata.name: a gateway serves one tenant"},
		"another namespace":   {one(tenant("acme") + agent("a, namespace: other")), `Agent/a: metadata.namespace: must be "acme"`},
		"a missing Secret":    {one(agentWithSecret("a", "key")), "Agent/a: spec.tokens[0].secretKeyRef:"},
		"a bad condition":     {one(strings.Replace(grant("g"), "permissions", `condition: "1 +", permissions`, 1)), "ToolGrant/g: spec.condition:"},
		"a window in days":    {one(strings.Replace(limit("l"), "1m", "1d", 1)), "write a duration as"},
		"a date alone":        {one(strings.Replace(grant("g"), "permissions", "expiresAt: 2030-01-31, permissions", 1)), "write a time as"},
		"a bad statement":     {one(sqlServer("s", "SELECT * FROM missing")), "McpServer/s: spec.sql.tools[0].statement:"},
		"a password as alias": {password("*hunter2"), "needs quotes"},
		"a password as map":   {password("{{hunter2}}"), "needs quotes"},
		"a password with tag": {password("!!int hunter2"), "needs quotes"},
		"a password in a key": {password("a, token:hunter2"), "Secret/key: stringData:"},
	} {
		t.Run(name, func(t *testing.T) {
			source, findings := open(t, test.files)
			if got := fmt.Sprint(findings); source != nil || !strings.Contains(got, test.want) || strings.Contains(got, "hunter2") {
				t.Errorf("got %s, want a fault with %q and no password", got, test.want)
			}
		})
	}
}

func TestOneRunShowsEveryFault(t *testing.T) {
	_, findings := open(t, tree{
		"a.yaml": resource("Agent", "a", "one: 1, two: 2") + agentWithSecret("b", "missing"),
		"b.yaml": "{",
	})
	if got := findings.Count(Fault); got != 4 {
		t.Errorf("got %d faults, want 4: %v", got, findings)
	}
}

func TestAnEmptyFileDrawsAWarning(t *testing.T) {
	source, findings := open(t, tree{"a.yaml": ""})
	if got := fmt.Sprint(findings); source == nil || got != "[a.yaml: warning: holds no resources]" {
		t.Errorf("got %s", got)
	}
}

func TestSchemaDefaultsAndSecretDataAreApplied(t *testing.T) {
	got := mustOpen(t, tree{"a.yaml": limit("slow") + secret("key") + "data: {token: b2xk, other: a2VwdA==}\n"}).Initial()
	if per := got.Limits[0].Spec.Per; per != "Caller" {
		t.Errorf("got per %q, want Caller", per)
	}
	if data := fmt.Sprintf("%s", got.Secrets["key"]); data != "map[other:kept token:hunter2-hunter2-hunter2]" {
		t.Errorf("got the Secret %s", data)
	}
}

func TestAFileIsReadOnceHoweverItIsReached(t *testing.T) {
	t.Chdir(t.TempDir())
	tree{"team/a.yaml": agent("atlas")}.write(t)
	must.Succeed(t, os.Symlink("..", "team/loop"))
	must.Succeed(t, os.Symlink("team/a.yaml", "b.yaml"))
	if source, findings := Open(t.Context(), []string{"team/a.yaml", ".", "team/"}, logr.Discard()); source == nil {
		t.Error(findings)
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, count := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint(count, " grants"), func(b *testing.B) {
			var text strings.Builder
			for i := range count {
				text.WriteString(grant(fmt.Sprint("grant-", i)))
			}
			b.Chdir(b.TempDir())
			tree{"a.yaml": server("links") + agent("atlas") + text.String()}.write(b)
			b.ReportAllocs()
			for b.Loop() {
				if source, findings := Open(b.Context(), []string{"."}, logr.Discard()); source == nil {
					b.Fatal(findings)
				}
			}
		})
	}
}
