package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/upstream"
)

const (
	// minResumeDelay keeps a server that hangs up at once from spinning the gateway.
	minResumeDelay = 100 * time.Millisecond

	// codeServerError is what the TypeScript SDK's servers give for a session that they don't know.
	codeServerError = -32000
)

var errStreamEnded = errors.New("the server's stream ended before its reply")

func (p *pending) answeredBy(m *protocol.Message) bool {
	return m.Method == "" && (bytes.Equal(m.ID, p.id) || m.ID == nil && m.Error != nil)
}

// statusError is an HTTP failure. It quotes no body, which could repeat a credential.
type statusError struct {
	status int
	// gone says that the server does not know the link's session or revision, and so never read the request.
	gone bool
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("the server answered HTTP %d %s", e.status, http.StatusText(e.status))
	switch e.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return text + "; check the credentials in spec.headers or spec.oauth, or the grant's"
	case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return text + "; put the address that it redirects to in the url"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return text + "; check that the url is its MCP endpoint"
	}
	return text
}

// Is counts as not run only what a server answers before it looks at a call. Tools answer 400, 404 and 422 themselves.
func (e *statusError) Is(target error) bool {
	return target == backend.ErrNotRun && (e.gone || slices.Contains([]int{
		http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotAcceptable,
		http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusTooManyRequests,
	}, e.status))
}

// turnedAway reports whether a request may be sent again, over a new link.
func turnedAway(err error) bool {
	failure, ok := errors.AsType[*statusError](err)
	return ok && failure.gone
}

func statusOf(err error) int {
	if failure, ok := errors.AsType[*statusError](err); ok {
		return failure.status
	}
	return 0
}

// receive reads the response to a request, as JSON or from a stream, and ends the exchange.
func (s *Server) receive(ctx context.Context, exchange *upstream.Exchange, p *pending) (*backend.Result, error) {
	buffer, status := rawjson.NewBuffer(), exchange.Status()
	var response protocol.Message
	var err error
	if status == http.StatusOK && exchange.HasMediaType(eventStream) {
		response, err = s.readStream(ctx, exchange, p, buffer)
	} else {
		response, err = readBody(exchange, p, buffer)
	}

	if status != http.StatusOK {
		err = s.judge(ctx, p, status, &response)
	}
	if err != nil {
		buffer.Release()
		return nil, err
	}
	return outcome(&response, buffer)
}

// outcome turns a response that lies in buffer into a result or an error.
func outcome(response *protocol.Message, buffer *rawjson.Buffer) (*backend.Result, error) {
	if response.Error != nil {
		buffer.Release()
		return nil, response.Error
	}
	return &backend.Result{Object: response.Result, Buffer: buffer}, nil
}

// judge returns nil if an HTTP failure carries the method's own response, as a modern server's may.
func (s *Server) judge(ctx context.Context, p *pending, status int, response *protocol.Message) error {
	failure := &statusError{status: status}
	own, code := bytes.Equal(response.ID, p.id), 0
	if response.Error != nil {
		code = response.Error.Code
	}
	aboutRequest := code == protocol.CodeHeaderMismatch || code == protocol.CodeUnsupportedVersion
	switch {
	case status == http.StatusNotFound && p.link.session != "", aboutRequest && status == http.StatusBadRequest:
		failure.gone = true
	case mayBeGone(status) && (!own || code == codeServerError || code == protocol.CodeInvalidRequest):
		// The reply could be the tool's. If a request that runs nothing is turned away too, it is not.
		failure.gone = slices.Contains([]string{"initialize", "ping", "server/discover"}, p.method) || s.isGone(ctx, p.link)
	}
	if own && status >= http.StatusBadRequest && status < http.StatusInternalServerError && !failure.Is(backend.ErrNotRun) {
		return nil
	}
	return failure
}

// mayBeGone holds for the statuses with which servers refuse a session or a revision.
func mayBeGone(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusNotFound
}

func (s *Server) isGone(ctx context.Context, l *link) bool {
	ctx, done := context.WithTimeout(ctx, courtesyTimeout)
	defer done()
	harmless := &request{method: "ping", call: &backend.Call{Identity: *l.asHolder()}}
	if protocol.Modern(l.revision) {
		harmless = &request{method: "server/discover"}
	}
	return turnedAway(s.command(ctx, l, harmless))
}

func readBody(exchange *upstream.Exchange, p *pending, buffer *rawjson.Buffer) (protocol.Message, error) {
	defer exchange.Close()
	if err := buffer.Fill(exchange, backend.MaxResultBytes); err != nil {
		return protocol.Message{}, err
	}
	response, err := parse(buffer)
	if err == nil && !p.answeredBy(&response) {
		err = protocol.ErrNotJSONRPC
	}
	return response, err
}

// readStream follows a stream to the response. If the server hangs up early
// and has numbered its events, it asks for the rest.
func (s *Server) readStream(ctx context.Context, exchange *upstream.Exchange, p *pending, buffer *rawjson.Buffer) (protocol.Message, error) {
	lastID, retry := "", minResumeDelay
	for {
		events := protocol.NewEventReader(exchange, backend.MaxResultBytes)
		events.LastID, events.Retry = lastID, retry
		response, err := s.awaitResponse(ctx, events, p, buffer)
		if err == nil {
			exchange.Drain()
			return response, nil
		}
		exchange.Close()
		lastID, retry = events.LastID, max(events.Retry, minResumeDelay)
		if _, ended := errors.AsType[*fault.Error](err); ended || errors.Is(err, rawjson.ErrTooLong) {
			return response, err
		}
		if lastID == "" || protocol.Modern(p.link.revision) {
			return response, errStreamEnded
		}

		select {
		case <-ctx.Done():
			return response, ctx.Err()
		case <-time.After(retry):
		}
		exchange = s.newExchange(http.MethodGet, p.link, p.identity())
		exchange.SetHeader("Last-Event-Id", lastID)
		if s.credentials.Send(ctx, exchange, &p.identity().Credentials, nil) != nil || exchange.Status() != http.StatusOK {
			exchange.Close()
			// The cause is left out on purpose: it would say that the call has not run.
			return response, errStreamEnded
		}
	}
}

func (s *Server) awaitResponse(ctx context.Context, events *protocol.EventReader, p *pending, buffer *rawjson.Buffer) (protocol.Message, error) {
	for {
		if _, err := events.Next(buffer); err != nil {
			return protocol.Message{}, err
		}
		message, err := parse(buffer)
		switch {
		case err != nil: // a keep-alive of the server's own making
		case p.answeredBy(&message):
			return message, nil
		case message.Method != "":
			if err := s.hear(ctx, p.link, p, &message); err != nil {
				return protocol.Message{}, err
			}
		}
	}
}

func parse(buffer *rawjson.Buffer) (protocol.Message, error) {
	if !utf8.Valid(buffer.Bytes) {
		buffer.Bytes = bytes.ToValidUTF8(buffer.Bytes, []byte("\uFFFD"))
	}
	return protocol.ParseMessage(buffer.Bytes)
}
