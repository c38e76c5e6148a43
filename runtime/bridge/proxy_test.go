package bridge_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/test/must"
)

func TestProxy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			http.Redirect(w, r, "http://"+r.Host+"/mcp/", http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprintf(w, "data: credential=%q authorization=%q\n\n", r.Header.Get(bridge.HeaderCredential), r.Header.Get("Authorization"))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	proxy := bridge.NewProxy(server.Listener.Addr().(*net.TCPAddr).Port)
	gateway := serve(t, proxy)

	gateway.with(bridge.HeaderCredential, "wrong").post("").expect(http.StatusUnauthorized)
	streaming, hangUp := gateway.with("Authorization", "the server's own").cancellable()
	streaming.post("").expectEvent(`credential="" authorization="the server's own"`)
	hangUp()
	if got := gateway.send(http.MethodDelete, "").header.Get("Location"); got != "/mcp/" {
		t.Errorf("the gateway is redirected to %q", got)
	}

	server.Close()
	must.Eventually(t, "the gateway hears that nothing ran", func() bool { return gateway.post("").status == http.StatusTooManyRequests })
	if got := proxy.Trouble(); !strings.Contains(got, "spec.hosted.port") {
		t.Errorf("the trouble is %q", got)
	}
}
