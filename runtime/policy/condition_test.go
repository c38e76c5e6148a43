package policy

import (
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/rawjson"
)

func TestAConditionIsStoppedBeforeItDoesTooMuch(t *testing.T) {
	args, err := rawjson.ParseArguments([]byte(`{"big":"` + strings.Repeat("a", 4<<20) + `","path":"/a/b","n":2,"deep":{"tags":["x","y"]},` +
		`"many":[[` + strings.Repeat("1,", 200_000) + `1]]}`))
	if err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]bool{
		`args.path.matches("^(/[a-z]{1,20}){1,30}$") && size(args.big) > 1`:             true,
		`args.big.startsWith("a") && args.path.split("/")[1] == "a"`:                    true,
		`"x" in args.deep.tags && args["deep"].tags[args.n - 1] == "y"`:                 true,
		`args.deep.tags.all(t, t in ["x", "y"]) && has(args.deep.tags)`:                 true,
		`args.?nothing.orValue("z") == "z" && (args.n > 1 ? args.path : "") != ""`:      true,
		`args.deep.?tags[?5].or(args.?path).value() == "/a/b" && int("2") == args.n`:    true,
		`[args.n][0] == 2 && args[args.n == 2 ? "path" : ""].size() == 4`:               true,
		`args.path.indexOf("b") == 3 && {"k": args.n}.k == 2 && args.many == args.many`: true,

		`!args.big.matches("(a|aa){500}b")`:                                                      false,
		`args.big.indexOf("` + strings.Repeat("a", 2000) + `b") < 0`:                             false,
		`size(args.big.split("")) > 0`:                                                           false,
		`size(` + strings.Repeat("args.big + ", 100) + `"") > 0`:                                 false,
		`[` + strings.Repeat("args.many, ", 100) + `1] != [` + strings.Repeat("1, ", 100) + `1]`: false,
		`["aa"].map(s, s+s+s+s)` + strings.Repeat(".map(s, s+s+s+s)", 20) + `.size() == 1`:       false,
	} {
		compiled, err := compileCondition(source)
		if err != nil {
			t.Fatalf("%.80s: %v", source, err)
		}
		known := &facts{args: args.Values}
		if got := compiled.holds(known); got != want || !want && known.steps <= conditionSteps {
			t.Errorf("%.80s: got %v after %d steps, want %v", source, got, known.steps, want)
		}
	}
	for _, source := range []string{`args.a.replace("a", args.a) == ""`, `args.l.join(args.a) == ""`, `"%s".format([1]) == ""`, `args.a.matches(args.b)`, `matches(args.a, args.b)`,
		`args.a.matches("` + strings.Repeat("a{1000}", 9) + `")`} {
		if CheckCondition(source) == nil {
			t.Errorf("%s was accepted", source)
		}
	}
}
