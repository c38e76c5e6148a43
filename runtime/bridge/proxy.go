package bridge

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"time"
)

// Proxy passes requests to an HTTP server on localhost, and streams its replies.
type Proxy struct {
	httputil.ReverseProxy
	address string
}

// NewProxy returns the handler for a server that listens on a port.
func NewProxy(port int) *Proxy {
	p := &Proxy{address: net.JoinHostPort("localhost", strconv.Itoa(port))}
	p.ReverseProxy = httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			// Servers on loopback refuse any other Host, against DNS rebinding.
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = "http", p.address, p.address
		},
		// Node and uvicorn close an idle connection after 5 s, which a request must not cross.
		Transport:      &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: 4 * time.Second, DisableCompression: true},
		ModifyResponse: p.keepRedirectLocal,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
				w.WriteHeader(statusNotStarted)
				return
			}
			w.WriteHeader(http.StatusBadGateway)
		},
	}
	return p
}

// keepRedirectLocal lets the gateway follow a redirect such as /mcp to /mcp/.
func (p *Proxy) keepRedirectLocal(response *http.Response) error {
	if target, err := response.Location(); err == nil && target.Host == p.address {
		response.Header.Set("Location", target.RequestURI())
	}
	return nil
}

// Trouble says so if the server's port is closed.
func (p *Proxy) Trouble() string {
	conn, err := net.DialTimeout("tcp", p.address, time.Second)
	if err != nil {
		return "nothing listens on " + p.address + " in the server's pod; check spec.hosted.port"
	}
	_ = conn.Close()
	return ""
}

// AwaitServer returns once the server's port is open, or ctx ends.
func (p *Proxy) AwaitServer(ctx context.Context) {
	for p.Trouble() != "" && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
}
