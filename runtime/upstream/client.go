// Package upstream is the HTTP/1.1 client for tool sources. It dials through the
// egress guard, and never sends a request twice: net/http's and fasthttp's clients
// both may. It uses fasthttp's codec on the caller's goroutine, which costs far
// less CPU than net/http's two goroutines for each connection.
package upstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	bufferSize = 16 << 10 // also the most that a reply's headers may take
	maxIdle    = 256

	// A request that crosses the server's close of an idle connection can't be sent again,
	// so ours close first: Node and uvicorn wait 5 s, and proxies that end TLS 60 s or more.
	idleTimeoutPlain = 4 * time.Second
	idleTimeoutTLS   = 50 * time.Second
)

// Client talks to one origin, and to no other.
type Client struct {
	origin      *url.URL
	address     string
	tls         *tls.Config // nil for http
	headers     []policy.Header
	guard       *egress.Guard
	idleTimeout time.Duration

	mu     sync.Mutex
	idle   []*conn // longest idle first
	reaper *time.Timer
	closed bool
}

type conn struct {
	net.Conn
	tcp       *net.TCPConn
	reader    *bufio.Reader
	writer    *bufio.Writer
	idleSince time.Time
	allowedBy *egress.Policy
}

// NewClient returns a client for the origin of a URL, with a source's headers and CA.
func NewClient(origin *url.URL, source *policy.Source, guard *egress.Guard) *Client {
	c := &Client{origin: origin, address: hostPort(origin), headers: source.Headers, guard: guard, idleTimeout: idleTimeoutPlain}
	if origin.Scheme == "https" {
		c.idleTimeout = idleTimeoutTLS
		c.tls = &tls.Config{ServerName: origin.Hostname(), MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
		if source.CABundle != "" {
			c.tls.RootCAs = x509.NewCertPool()
			c.tls.RootCAs.AppendCertsFromPEM([]byte(source.CABundle))
		}
	}
	return c
}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

// Close ends the idle connections, and each busy one when its exchange ends.
func (c *Client) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.reap()
}

func (c *Client) acquire(ctx context.Context) (*conn, error) {
	for idle := c.takeIdle(); idle != nil; idle = c.takeIdle() {
		if c.reusable(idle) {
			return idle, nil
		}
		_ = idle.tcp.Close()
	}

	allowedBy := c.guard.Policy()
	raw, err := c.guard.Dial(ctx, "tcp", c.address)
	if err != nil {
		return nil, err
	}
	fresh := &conn{Conn: raw, tcp: raw.(*net.TCPConn), allowedBy: allowedBy}
	if c.tls != nil {
		secure := tls.Client(raw, c.tls)
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = raw.Close()
			return nil, err
		}
		fresh.Conn = secure
	}
	fresh.reader, fresh.writer = bufio.NewReaderSize(fresh.Conn, bufferSize), bufio.NewWriter(fresh.Conn)
	return fresh, nil
}

func (c *Client) takeIdle() *conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.idle) - 1
	if last < 0 {
		return nil
	}
	newest := c.idle[last]
	c.idle = slices.Delete(c.idle, last, last+1)
	return newest
}

// reusable reports whether an idle connection is still open, and still allowed.
func (c *Client) reusable(idle *conn) bool {
	if current := c.guard.Policy(); current != idle.allowedBy {
		idle.allowedBy = current
		if current.Check(c.origin.Hostname(), idle.tcp.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()) != nil {
			return false
		}
	}
	return idle.reader.Buffered() == 0 && idle.quiet()
}

func (c *Client) release(done *conn) {
	done.idleSince = time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || len(c.idle) == maxIdle {
		_ = done.tcp.Close()
		return
	}
	c.idle = append(c.idle, done)
	if c.reaper == nil {
		c.reaper = time.AfterFunc(c.idleTimeout, c.reap)
	}
}

// reap closes the connections that have been idle too long, and comes back for the rest.
func (c *Client) reap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = slices.DeleteFunc(c.idle, func(idle *conn) bool {
		expired := c.closed || time.Since(idle.idleSince) >= c.idleTimeout
		if expired {
			_ = idle.tcp.Close()
		}
		return expired
	})
	c.reaper = nil
	if len(c.idle) > 0 {
		c.reaper = time.AfterFunc(c.idleTimeout-time.Since(c.idle[0].idleSince), c.reap)
	}
}

// SameOrigin reports whether two URLs have one scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(hostPort(a), hostPort(b))
}
