package upstream

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/protocol"
)

const (
	// What is left of a reply is read this far, and no further, to save its connection.
	drainBytes   = 64 << 10
	drainTimeout = time.Second
)

var userAgent = "grantway/" + protocol.Version

// Exchange is one request and its reply. After Send, it reads as the reply's body.
type Exchange struct {
	client   *Client
	request  fasthttp.Request
	response fasthttp.Response

	conn    *conn
	unwatch func() bool
	body    io.Reader
	drained bool
	// ctx is Send's, and read counts the body's bytes.
	ctx  context.Context
	read int
}

var exchanges = sync.Pool{New: func() any { return new(Exchange) }}

// NewExchange starts a request for a path and query, which go out as they are. It must be closed.
func (c *Client) NewExchange(method, target string) *Exchange {
	e := exchanges.Get().(*Exchange)
	e.client = c
	header := &e.request.Header
	header.SetMethod(method)
	header.SetRequestURI(target)
	header.SetHost(c.origin.Host)
	header.SetUserAgent(userAgent)
	header.SetNoDefaultContentType(true)
	for _, h := range c.headers {
		header.Set(h.Name, h.Value)
	}
	return e
}

// SetHeader sets a header of the request.
func (e *Exchange) SetHeader(name, value string) { e.request.Header.Set(name, value) }

// Send sends the request and reads the reply's headers. Until Close, the end of
// ctx interrupts it. An error wraps backend.ErrNotRun if nothing was sent.
func (e *Exchange) Send(ctx context.Context, body []byte) error {
	e.request.SetBodyRaw(body)
	if err := e.roundTrip(ctx); err != nil {
		return err
	}
	if target, ok := e.slashRedirect(); ok {
		e.request.Header.SetRequestURI(target)
		e.finish()
		if err := e.roundTrip(ctx); err != nil {
			return err
		}
	}

	if bytes.EqualFold(e.response.Header.ContentEncoding(), []byte("gzip")) {
		unzipped, err := gzip.NewReader(e.body)
		if err != nil {
			return fmt.Errorf("reading the compressed reply: %w", err)
		}
		e.body = unzipped
	}
	return nil
}

// slashRedirect reports whether a router only wants the path with or without its trailing slash, as Python's do.
// Any other redirect may come from a handler that has acted, so it is the reply.
func (e *Exchange) slashRedirect() (target string, ok bool) {
	if status := e.Status(); status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect {
		return "", false
	}
	bare := func(target string) string {
		path, query, _ := strings.Cut(target, "?")
		return strings.TrimSuffix(path, "/") + "?" + query
	}
	sent := string(e.request.Header.RequestURI())
	target, err := e.client.Resolve(sent, e.Header("Location"))
	return target, err == nil && target != sent && bare(target) == bare(sent)
}

// Resolve returns the path and query of a reference that the server gave at base.
// It refuses another origin, which would be handed this one's credentials.
func (c *Client) Resolve(base, reference string) (string, error) {
	from, err := c.origin.Parse(base)
	var to *url.URL
	if err == nil {
		to, err = from.Parse(reference)
	}
	if err != nil {
		return "", errors.New("to a malformed URL")
	}
	if !SameOrigin(to, c.origin) {
		return "", fmt.Errorf("to another origin, %.100q; if it is the right one, put it in the url", to.Scheme+"://"+to.Host)
	}
	return to.RequestURI(), nil
}

func (e *Exchange) roundTrip(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		e.conn, err = e.client.acquire(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", backend.ErrNotRun, err)
	}
	conn := e.conn
	e.ctx = ctx
	e.unwatch = context.AfterFunc(ctx, func() { _ = conn.tcp.Close() })

	writeErr := e.request.Write(conn.writer)
	// Under load, yielding lets other requests catch up, so that their writes go out back to back
	// and the reply is often there when it is first asked for. Alone, a request loses nothing by it.
	if runtime.Gosched(); writeErr == nil {
		writeErr = conn.writer.Flush()
	}
	runtime.Gosched()
	// A server that refuses a request may answer and hang up before it has read it all.
	e.response.StreamBody = true
	e.response.SkipBody = e.request.Header.IsHead()
	if err := e.response.Read(conn.reader); err != nil {
		// The parser's and the socket's errors quote the reply and name ephemeral ports.
		return errors.New("the connection ended without a valid HTTP reply")
	}
	if writeErr != nil {
		e.response.SetConnectionClose()
	}
	e.body = e.response.BodyStream()
	if e.drained = e.body == nil || e.response.Header.ContentLength() == 0; e.drained {
		e.body = http.NoBody
	}
	return nil
}

// Status is the reply's status code.
func (e *Exchange) Status() int { return e.response.StatusCode() }

// Header returns a header of the reply, or "".
func (e *Exchange) Header(name string) string { return string(e.response.Header.Peek(name)) }

// HasMediaType reports whether the reply's Content-Type starts with a type, in any case.
func (e *Exchange) HasMediaType(mediaType string) bool {
	got := e.response.Header.ContentType()
	return len(got) >= len(mediaType) && bytes.EqualFold(got[:len(mediaType)], []byte(mediaType))
}

func (e *Exchange) Read(p []byte) (int, error) {
	if e.read > largeReply {
		if err := awaitTurn(e.ctx); err != nil {
			return 0, err
		}
	}
	n, err := e.body.Read(p)
	e.read += n
	e.drained = errors.Is(err, io.EOF)
	if err != nil && !e.drained {
		err = errors.New("the reply broke off")
	}
	return n, err
}

// Close ends the exchange, and keeps the connection if the reply was read to its end.
func (e *Exchange) Close() {
	e.finish()
	e.request.Reset()
	e.client = nil
	exchanges.Put(e)
}

// Drain is Close for a reply whose end is expected any moment. It does not wait.
func (e *Exchange) Drain() {
	if e.drained || !e.unwatch() {
		e.Close()
		return
	}
	conn := e.conn
	e.unwatch = time.AfterFunc(drainTimeout, func() { _ = conn.tcp.Close() }).Stop
	go func() {
		defer e.Close()
		_, _ = io.CopyN(io.Discard, e, drainBytes)
	}()
}

func (e *Exchange) finish() {
	if e.conn != nil {
		if e.unwatch() && e.drained && !e.response.ConnectionClose() {
			e.client.release(e.conn)
		} else {
			_ = e.conn.tcp.Close()
		}
	}
	e.response.Reset()
	e.conn, e.ctx, e.unwatch, e.body, e.drained, e.read = nil, nil, nil, nil, false, 0
}

// RemoveHeader takes a header off the request, such as one of the source's own.
func (e *Exchange) RemoveHeader(name string) { e.request.Header.Del(name) }
