//go:build conformance

package conformance

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/grantway/grantway/runtime/protocol"
)

var schemas = flag.String("schemas", "", "a folder with MCP's official schemas, named <revision>.json")

func TestRepliesFitEachRevisionsSchema(t *testing.T) {
	for _, stateless := range []bool{true, false} {
		g := frontFixture(t, stateless)
		for _, revision := range protocol.Revisions {
			compiler, definitions, errorType := jsonschema.NewCompiler(), "#/$defs/", "JSONRPCErrorResponse"
			if revision < protocol.Rev20251125 {
				definitions, errorType = "#/definitions/", "JSONRPCError"
			}
			fits := func(text, typeName string) {
				t.Helper()
				schema, err := compiler.Compile(filepath.Join(*schemas, revision+".json") + definitions + typeName)
				if err != nil {
					t.Fatalf("set MCP_SCHEMAS to the folder of the official schemas: %v", err)
				}
				value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
				if err == nil {
					err = schema.Validate(value)
				}
				if err != nil {
					t.Errorf("%s, %s: %v\n%.500s", revision, typeName, err, text)
				}
			}

			greeting := [3]string{"initialize", `"protocolVersion":"` + revision + `"`, "InitializeResult"}
			if protocol.Modern(revision) {
				greeting = [3]string{"server/discover", "", "DiscoverResult"}
			}
			client := g.As("atlas").Speaking(revision)
			for _, c := range [][3]string{
				greeting,
				{"tools/list", "", "ListToolsResult"},
				{"tools/call", `"name":"test_multiple_content_types"`, "CallToolResult"},
				{"tools/call", `"name":"test_error_handling"`, "CallToolResult"},
				{"tools/call", `"name":"test_tool_with_progress","_meta":{"progressToken":1}`, "CallToolResult"},
				{"tools/call", `"name":"owner_grants_list"`, "CallToolResult"},
				{"tools/call", `"name":"usage_summary","arguments":{"days":0}`, "CallToolResult"},
				{"resources/list", "", "ListResourcesResult"},
				{"resources/templates/list", "", "ListResourceTemplatesResult"},
				{"resources/read", `"uri":"test://template/7/data"`, "ReadResourceResult"},
				{"prompts/list", "", "ListPromptsResult"},
				{"prompts/get", `"name":"test_prompt_with_image"`, "GetPromptResult"},
				{"completion/complete", `"ref":{"type":"ref/prompt","name":"test_simple_prompt"},"argument":{"name":"a","value":""}`, "CompleteResult"},
			} {
				reply := client.RPC(t, c[0], c[1])
				fits(reply.Body, "JSONRPCResponse")
				fits(reply.Raw("result"), c[2])
				for _, notification := range reply.Earlier {
					fits(notification, "ServerNotification")
				}
			}
			fits(client.Call(t, "missing", "{}").Body, errorType)
			fits(client.RPC(t, "resources/read", `"uri":"missing://"`).Body, errorType)
			fits(client.RPC(t, "missing", "").Body, errorType)
			fits(g.As("unknown").Speaking(revision).RPC(t, "tools/list", "").Body, errorType)
		}
	}
}
