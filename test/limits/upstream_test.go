//go:build limits

package limits_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/test/must"
)

// sized answers a call with a message of the size that its arguments ask for, in an event if the tool is "stream".
func sized(turn *gatewaytest.Turn) bool {
	size, err := strconv.Atoi(string(turn.Params.Object("arguments").Get("size")))
	if err != nil {
		return false
	}
	before, after, _ := strings.Cut(turn.Response(`{"content":[{"type":"text","text":"…"}]}`), "…")
	contentType := "application/json"
	if turn.Params.Text("name") == "stream" {
		contentType, before = "text/event-stream", "data: "+before
		defer func() { _, _ = io.WriteString(turn, "\n\n") }()
	}
	turn.Reply(http.StatusOK, contentType, before)
	filler := []byte(strings.Repeat("x", 64*kib))
	for left := size - len(before) - len(after); left > 0 && err == nil; left -= len(filler) {
		_, err = turn.Write(filler[:min(left, len(filler))])
	}
	_, _ = io.WriteString(turn, after)
	return true
}

func TestResultSize(t *testing.T) {
	for _, tool := range []string{"run", "stream"} {
		t.Run(tool, func(t *testing.T) {
			g := serveTools(t, small, quietUpstream(t, sized, tool), "")
			around(32*mib, func(size int, within bool) {
				expect(t, g.Call(t, "s_"+tool, fmt.Sprintf(`{"size":%d}`, size)), within, "upstream_unavailable", "32 MiB")
			})
		})
	}
}

// expectListRefused waits for the log to name a limit.
func (g gateway) expectListRefused(t *testing.T, naming string) {
	t.Helper()
	must.Eventually(t, "the log names "+naming, func() bool { return strings.Contains(g.output.String(), naming) })
	if tools := g.serverTools(t); len(tools) > 0 {
		t.Fatalf("%d tools are served", len(tools))
	}
}

func TestToolsOfATenant(t *testing.T) {
	around(10_000, func(count int, within bool) {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			up := quietUpstream(t, nil, numbered(`{"name":"t#","inputSchema":{"type":"object"}}`, count))
			if !within {
				serve(t, small, up, "").expectListRefused(t, "10000 entries")
				return
			}
			g := serveTools(t, small, up, "")
			if got := len(g.Tools(t)); got != count { // the built-in ones count too
				t.Fatalf("%d tools are served", got)
			}
			g.Call(t, "s_t9000", "{}").Expect(t, "ok")
		})
	})
}

func TestTheSizeOfAList(t *testing.T) {
	// Pages of about 1 MB, with one tool each. The last list has no end.
	for pages, within := range map[int]bool{33: true, 34: false, -1: false} {
		t.Run(fmt.Sprint(pages), func(t *testing.T) {
			up := quietUpstream(t, func(turn *gatewaytest.Turn) bool {
				page, _ := strconv.Atoi(turn.Params.Text("cursor"))
				next := fmt.Sprintf(`,"nextCursor":"%d"`, page+1)
				if page+1 == pages {
					next = ""
				}
				tool := fmt.Sprintf(`{"name":"t%d","description":"…","inputSchema":{"type":"object"}}`, page)
				return turn.Method == "tools/list" && turn.Result(`{"tools":[`+padded(tool, 1_000_000)+`]`+next+`}`)
			})
			if !within {
				serve(t, small, up, "").expectListRefused(t, "32 MiB")
			} else if got := len(serveTools(t, large, up, "").serverTools(t)); got != pages {
				t.Fatalf("%d tools are served", got)
			}
		})
	}
}

func TestAToolsDefinition(t *testing.T) {
	var tools []string
	around(mib, func(size int, _ bool) {
		tools = append(tools, padded(fmt.Sprintf(`{"name":"bytes%d","description":"…","inputSchema":{"type":"object"}}`, size), size))
	})
	around(10_000, func(objects int, _ bool) {
		properties := numbered(`"#":{}`, min(objects-2, 90_000)) // as many as a definition can hold
		tools = append(tools, fmt.Sprintf(`{"name":"objects%d","inputSchema":{"type":"object","properties":{%s}}}`, objects, properties))
	})
	g := serveTools(t, small, quietUpstream(t, nil, tools...), "")
	if got := g.serverTools(t); !slices.Equal(got, []string{"s_bytes1048576", "s_objects10000"}) {
		t.Fatalf("the tools are %v", got)
	}
}

// offering makes an upstream offer resources, and subscriptions to them.
func offering(resources, templates string) func(*gatewaytest.Turn) bool {
	results := map[string]string{
		"initialize":               `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{"subscribe":true}},"serverInfo":{"name":"s","version":"1"}}`,
		"resources/list":           `{"resources":[` + resources + `]}`,
		"resources/templates/list": `{"resourceTemplates":[` + templates + `]}`,
		"resources/subscribe":      `{}`,
	}
	return func(turn *gatewaytest.Turn) bool {
		return results[turn.Method] != "" && turn.Result(results[turn.Method])
	}
}

func TestResourcesAndTemplates(t *testing.T) {
	var resources []string
	around(1024, func(size int, _ bool) {
		resources = append(resources, fmt.Sprintf(`{"name":"%d","uri":%q}`, size, padded("file:///…", size)))
	})
	around(256, func(count int, _ bool) {
		g := serveTools(t, small, quietUpstream(t, offering(strings.Join(resources, ","), numbered(`{"name":"#","uriTemplate":"db://#/{id}"}`, count)), "run"), "")
		listed := g.RPC(t, "resources/list", "").Names("result", "resources")
		templates := g.RPC(t, "resources/templates/list", "").Names("result", "resourceTemplates")
		if !slices.Equal(listed, []string{"1024"}) || len(templates) != 256 {
			t.Fatalf("of %d templates %d are served, with the resources %v", count, len(templates), listed)
		}
	})
}
