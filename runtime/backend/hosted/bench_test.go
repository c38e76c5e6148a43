package hosted_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/protocol"
)

const echoCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"hello"}}}` + "\n"

// BenchmarkStdio makes one call at a time to the same server: over its pipes, and through
// a whole gateway. Both clients write prepared bytes, so the difference is the gateway's.
func BenchmarkStdio(b *testing.B) {
	b.Run("direct", func(b *testing.B) {
		server := exec.CommandContext(b.Context(), os.Args[0], "child", protocol.Rev20251125)
		input, _ := server.StdinPipe()
		stdout, _ := server.StdoutPipe()
		if err := server.Start(); err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = server.Wait() })
		output := bufio.NewReader(stdout)
		_, _ = io.WriteString(input, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`+"\n")
		_, _ = output.ReadString('\n')
		_, _ = io.WriteString(input, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
		measure(b, func() (string, error) {
			_, _ = io.WriteString(input, echoCall)
			return output.ReadString('\n')
		})
	})

	b.Run("gateway", func(b *testing.B) {
		g := gatewaytest.Start(b, child(protocol.Rev20251125, "", `prefix: ""`)+gatewaytest.Atlas)
		host := strings.TrimPrefix(g.URL, "http://")
		conn, err := net.Dial("tcp", host)
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close()
		replies := bufio.NewReader(conn)
		request := fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
			"Accept: application/json, text/event-stream\r\nMcp-Protocol-Version: 2025-11-25\r\nContent-Length: %d\r\n\r\n%s",
			host, gatewaytest.Token("atlas"), len(echoCall), echoCall)
		measure(b, func() (string, error) {
			_, _ = io.WriteString(conn, request)
			response, err := http.ReadResponse(replies, nil)
			if err != nil {
				return "", err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			return string(body), err
		})
	})
}

func measure(b *testing.B, call func() (string, error)) {
	checked := func() {
		if reply, err := call(); err != nil || !strings.Contains(reply, `"structuredContent":{"text":"hello"}`) {
			b.Fatal(reply, err)
		}
	}
	checked() // the first starts the process
	for b.Loop() {
		checked()
	}
}
