package rig

import (
	"bytes"
	"fmt"
	"net"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/valyala/fasthttp"
)

const echoSchema = `{"type":"object","properties":{"text":{"type":"string"},"rows":{"type":"array","items":{"type":"object",` +
	`"properties":{"id":{"type":"integer"},"tags":{"type":"array","items":{"type":"string"}}},"required":["id"]}}},"required":["text"]}`

const apiDocument = `{"openapi":"3.1.0","info":{"title":"echo","version":"1"},"servers":[{"url":"/"}],"paths":{"/api":{"post":{"operationId":"echo",` +
	`"requestBody":{"required":true,"content":{"application/json":{"schema":` + echoSchema + `}}},"responses":{"200":{"description":"The body."}}}}}}`

// StartUpstream serves /<json or sse>/<number of tools>: a legacy MCP server whose tools give back their arguments.
// /api is an HTTP API that does the same, and /openapi.json describes it.
// It cuts requests up by position, so that it leaves the core to the load.
func StartUpstream() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	lists := map[string]func() string{}
	for _, size := range []int{1, 50, 5000} {
		lists[strconv.Itoa(size)] = sync.OnceValue(func() string { return toolList(size) })
	}
	server := &fasthttp.Server{Handler: func(ctx *fasthttp.RequestCtx) {
		switch ctx.SetContentType("application/json"); string(ctx.Path()) {
		case "/api":
			ctx.SetBody(ctx.PostBody())
			return
		case "/openapi.json":
			ctx.SetBodyString(apiDocument)
			return
		}
		if !ctx.IsPost() {
			ctx.SetStatusCode(fasthttp.StatusMethodNotAllowed)
			return
		}
		head, params, _ := bytes.Cut(ctx.PostBody(), []byte(`,"params":`))
		head, method, _ := bytes.Cut(head, []byte(`,"method":"`))
		method, _, _ = bytes.Cut(method, []byte(`"`))
		if bytes.HasPrefix(method, []byte("notifications/")) {
			ctx.SetStatusCode(fasthttp.StatusAccepted)
			return
		}
		streamed := bytes.HasPrefix(ctx.Path(), []byte("/sse"))
		write := func(parts ...string) {
			for _, part := range parts {
				ctx.Response.AppendBodyString(part)
			}
		}

		if streamed {
			ctx.SetContentType("text/event-stream")
			write("event: message\ndata: ")
			defer write("\n\n")
		}
		ctx.Response.AppendBody(head)
		switch string(method) {
		case "tools/call":
			_, arguments, _ := bytes.Cut(params, []byte(`"arguments":`))
			write(`,"result":{"content":[],"structuredContent":`)
			ctx.Response.AppendBody(arguments)
		case "tools/list":
			write(`,"result":{"tools":[`, lists[path.Base(string(ctx.Path()))](), "]}}")
		case "initialize":
			write(`,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}}`)
		default:
			write(`,"error":{"code":-32601,"message":"no such method"}}`)
		}
	}}
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), nil
}

func toolList(size int) string {
	verbs := strings.Fields("list create get update delete archive export watch")
	nouns := strings.Fields("invoices accounts orders tickets users pages files events reports teams projects comments labels")
	tools := []string{`{"name":"echo","description":"Give back the arguments.","inputSchema":` + echoSchema + `}`}
	for i := 1; i < size; i++ {
		verb, noun := verbs[i%len(verbs)], nouns[i%len(nouns)]
		tools = append(tools, fmt.Sprintf(`{"name":"%s_%s_%d","description":"%s the %s that belong to one of the %s.",`+
			`"inputSchema":{"type":"object","properties":{"id":{"type":"string","description":"Which one."}},"required":["id"]}}`,
			verb, noun, i, verb, noun, nouns[i/7%len(nouns)]))
	}
	return strings.Join(tools, ",")
}
