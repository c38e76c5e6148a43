package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/grantway/grantway/test/must"
)

func TestRESTEnvelopes(t *testing.T) {
	up := upstream(t, "text", "fails", "errs")
	up.Script(func(turn *turn) bool {
		switch turn.Params.Text("name") {
		case "text":
			return turn.Result(`{"content":[{"type":"text","text":"hi"}]}`)
		case "fails":
			return turn.Result(`{"content":[{"type":"text","text":"no such page"}],"isError":true}`)
		case "errs":
			return turn.Reply(200, "application/json", `{"jsonrpc":"2.0","id":`+string(turn.ID)+`,"error":{"code":-32001,"message":"own words","data":[1]}}`)
		}
		return false
	})
	client := start(t, atlas+remote("s", up.URL, "")).As("atlas")

	reply := client.Post(t, "s_text", "")
	must.Equal(t, "success", reply.Raw(), `{"ok":true,"data":{"content":[{"type":"text","text":"hi"}]},"meta":{"request_id":"`+reply.Header.Get("X-Request-Id")+`"}}`)
	reply = client.Post(t, "s_fails", "{}")
	must.Equal(t, "failure", reply.Raw(), `{"ok":false,"error":{"code":"tool_failed","status":422,"message":"no such page"},"meta":{"request_id":"`+reply.Header.Get("X-Request-Id")+`"}}`)
	must.Equal(t, "status", reply.Status, http.StatusUnprocessableEntity)
	client.Post(t, "s_errs", "{}").Expect(t, "tool_failed", "own words")
	must.Equal(t, "over MCP it is unchanged", client.Call(t, "s_errs", "{}").Raw("error"), `{"code":-32001,"message":"own words","data":[1]}`)

	client.Get(t, "/nowhere").Expect(t, "not_found")
	client.Get(t, "/metrics").Expect(t, "not_found")
	client.Do(t, http.MethodPost, "/api/v1/tools", "").Expect(t, "method_not_allowed")
	for _, body := range []string{"[]", "{", `{"a":1,"a":2}`, "a=1"} {
		client.Post(t, "s_text", body).Expect(t, "invalid_request")
	}
	client.Post(t, "s_text", strings.Repeat(" ", 8<<20+1)).Expect(t, "too_large", "8 MiB")
}

func TestAQueryIsTypedByTheSchema(t *testing.T) {
	const schema = `{"type":"object","$defs":{"n":{"type":"integer"}},"properties":{"s":{"type":"string"},"n":{"$ref":"#/$defs/n"},` +
		`"b":{"anyOf":[{"type":"boolean"},{"type":"null"}]},"l":{"type":"array","items":{"type":"number"}},"o":{"type":"object"}}}`
	up := upstream(t, `{"name":"find","inputSchema":`+schema+`}`, `{"name":"hinted","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`)
	client := start(t, atlas+remote("s", up.URL, "toolRules: [{match: find, readOnly: true}]")).As("atlas")

	for query, want := range map[string]string{
		"s=007&n=9007199254740993&b=false": `{"b":false,"n":9007199254740993,"s":"007"}`,
		"s=%22%2C%22n%22%3A1":              `{"s":"\",\"n\":1"}`,
		"l=1":                              `{"l":[1]}`,
		"l=1&l=2.5&other=1":                `{"l":[1,2.5],"other":"1"}`,
		`l=[1,2]&o={"k":1}`:                `{"l":[1,2],"o":{"k":1}}`,
		"grant_id=everything":              `{}`,
	} {
		must.Equal(t, query, client.Get(t, "/api/v1/tools/s_find?"+query).Raw("data"), want)
	}
	for _, query := range []string{"n=x", "n=1,2", "s=a&s=b", "s=%ff", "b=yes"} {
		client.Get(t, "/api/v1/tools/s_find?"+query).Expect(t, "invalid_arguments")
	}
	must.Equal(t, "allowed", client.Get(t, "/api/v1/tools/s_hinted").Expect(t, "method_not_allowed").Header.Get("Allow"), "POST")
}

func TestOpenAPISchemasResolveInTheirDocument(t *testing.T) {
	up := upstream(t, `{"name":"run","inputSchema":{"type":"object","$defs":{"n":{"type":"integer"}},"properties":{"n":{"$ref":"#/$defs/n"},"next":{"$ref":"#"}}}}`)
	reply := start(t, atlas+remote("s", up.URL, "")).As("atlas").Get(t, "/api/v1/openapi.json")
	must.Equal(t, "version", reply.Text("openapi"), "3.1.0")

	document, err := jsonschema.UnmarshalJSON(strings.NewReader(reply.Body))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("urn:document", document) != nil {
		t.Fatal(reply)
	}
	body := compiler.MustCompile("urn:document#/paths/~1api~1v1~1tools~1s_run/post/requestBody/content/application~1json/schema")
	must.Equal(t, "a good body passes", body.Validate(map[string]any{"next": map[string]any{"n": 1}}), nil)
	must.Equal(t, "a bad body fails", body.Validate(map[string]any{"next": map[string]any{"n": "1"}}) != nil, true)
}
