package bridge

import (
	"net/http"
	"strconv"

	"github.com/grantway/grantway/runtime/wake"
)

// outcome is how a call ended.
type outcome int

const (
	succeeded outcome = iota
	refused           // with a JSON-RPC error
	lost              // with no reply
	abandoned         // by the gateway's hanging up
)

// streamCall answers with plain JSON, unless the child sends something before its reply.
func streamCall(w http.ResponseWriter, r *http.Request, c *call) outcome {
	events := eventWriter{ResponseWriter: w}
	for {
		select {
		case <-r.Context().Done():
			return abandoned
		case <-c.stream.ready:
		}
		lines, ended := c.stream.take()
		events.write(lines...)
		switch {
		case !ended:
			events.flush()
			continue
		case c.reply == nil:
			if !events.begun {
				http.Error(w, "the call ended without a reply", http.StatusBadGateway)
			}
			return lost
		case events.begun:
			events.write(c.reply)
		default:
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Length", strconv.Itoa(len(c.reply)))
			_, _ = w.Write(c.reply)
		}
		if c.refused {
			return refused
		}
		return succeeded
	}
}

// streamChanges serves a legacy session's GET stream, until the process ends.
func streamChanges(w http.ResponseWriter, r *http.Request, changes *mailbox) {
	events := eventWriter{ResponseWriter: w}
	events.begin()
	defer wake.Up(changes.ready) // for the stream that follows this one
	for {
		lines, ended := changes.take()
		events.write(lines...)
		if events.flush(); ended {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-changes.ready:
		}
	}
}

// eventWriter writes server-sent events. It ignores errors, since a broken connection ends the request's context.
type eventWriter struct {
	http.ResponseWriter
	begun bool
}

func (e *eventWriter) begin() {
	if !e.begun {
		e.begun = true
		e.Header().Set("Content-Type", "text/event-stream")
	}
}

func (e *eventWriter) write(lines ...[]byte) {
	for _, line := range lines {
		e.begin()
		for _, part := range [][]byte{[]byte("data: "), line, []byte("\n")} {
			_, _ = e.Write(part)
		}
	}
}

func (e *eventWriter) flush() {
	if e.begun {
		_ = http.NewResponseController(e.ResponseWriter).Flush()
	}
}
