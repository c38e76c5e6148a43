package rest

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/tooldef"
)

// A query gives one argument for each key and no other, and text stays as it was sent.
func FuzzQuery(f *testing.F) {
	tool, err := tooldef.Parse([]byte(`{"name":"t","inputSchema":{"type":"object","properties":{
		"s":{"type":"string"}, "n":{"type":["number","boolean","null"]}, "o":{"type":"object"},
		"list":{"type":"array","items":{"type":"string"}}, "numbers":{"type":"array","items":{"type":"integer"}}}}}`))
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{
		`s=007&n=9007199254740993&o={"a":[1]}`, `list=a&list=1&numbers=1&numbers=x`, `numbers=[1,2]`, `n=1,"s":"x"`, `s=","n":"1`,
		`n=+true+`, `n=1e999`, `s=a&s=b`, `s=%ff`, `s=%zz`, `a;b`, `=&other`, `o={"a":1,"a":2}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rawQuery string) {
		args, err := fromQuery(rawQuery, tool)
		if err != nil {
			if code := fault.From(err).Code; code != fault.InvalidRequest && code != fault.InvalidArguments {
				t.Fatalf("refused with %v", err)
			}
			return
		}
		var got map[string]json.RawMessage
		query, _ := url.ParseQuery(rawQuery)
		if err := json.Unmarshal(args.Raw, &got); err != nil || len(got) != len(query) {
			t.Fatalf("the arguments are %s (%v)", args.Raw, err)
		}
		for name, texts := range query {
			var text string
			var list []string
			var elements []json.RawMessage
			value := got[name]
			switch {
			case len(texts) == 1 && json.Unmarshal(value, &text) == nil && value[0] == '"' && text == texts[0]:
			case len(texts) == 1 && name != "s" && string(value) == strings.Trim(texts[0], " \t\r\n"):
			case name == "list" && json.Unmarshal(value, &list) == nil && slices.Equal(list, texts):
			case name == "numbers" && json.Unmarshal(value, &elements) == nil && len(elements) == len(texts):
			default:
				t.Fatalf("%q = %q became %s", name, texts, value)
			}
		}
	})
}
