package frontend

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// eventTimeout is how long a client that has stopped reading can hold up whoever sends.
const eventTimeout = 10 * time.Second

// Stream is a reply of server-sent events. It starts with the first, so a reply
// that needs none can still be plain JSON. It is safe for concurrent use.
type Stream struct {
	writer http.ResponseWriter

	mu              sync.Mutex
	started, closed bool
}

// NewStream returns nil if the client or the tenant takes no streams.
func (x *Exchange) NewStream() *Stream {
	if accept := x.Header("Accept"); !x.State.Settings.Streaming || !strings.Contains(strings.ToLower(accept), "text/event-stream") {
		return nil
	}
	return &Stream{writer: x.Writer}
}

// Send sends a message, unless the stream is closed.
func (s *Stream) Send(message *protocol.Message) {
	event := rawjson.NewBuffer()
	defer event.Release()
	const head = "event: message\ndata: "
	event.Bytes = message.Append(append(event.Bytes, head...))
	rawjson.OneLine(event.Bytes[len(head):])
	s.write(append(event.Bytes, "\n\n"...))
}

// KeepAlive starts the stream, or keeps proxies from taking it for idle.
func (s *Stream) KeepAlive() { s.write([]byte(":\n\n")) }

func (s *Stream) write(event []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if !s.started {
		header := s.writer.Header()
		header["Cache-Control"], header["X-Content-Type-Options"] = noStore, noSniff
		header.Set("Content-Type", "text/event-stream")
		header.Set("X-Accel-Buffering", "no")
		s.started = true
	}
	control := http.NewResponseController(s.writer)
	_ = control.SetWriteDeadline(time.Now().Add(eventTimeout))
	_, err := s.writer.Write(event)
	s.closed = err != nil || control.Flush() != nil
}

// Close must come before the handler returns. It reports whether the reply is a stream,
// and if so ends it with last, which may be nil. A nil Stream is none.
func (s *Stream) Close(last *protocol.Message) (started bool) {
	if s == nil {
		return false
	}
	s.mu.Lock()
	started = s.started
	s.closed = s.closed || !started
	s.mu.Unlock()
	if started && last != nil {
		s.Send(last)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; started {
		_ = http.NewResponseController(s.writer).SetWriteDeadline(time.Now().Add(eventTimeout))
	}
	return started
}
