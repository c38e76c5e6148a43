package protocol

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"time"

	"github.com/grantway/grantway/runtime/rawjson"
)

// EventReader reads a stream of server-sent events.
type EventReader struct {
	// LastID and Retry are the stream's latest word on how to resume it.
	LastID string
	Retry  time.Duration

	stream  *bufio.Reader
	limit   int
	afterCR bool
}

// NewEventReader reads events of up to limit bytes each.
func NewEventReader(stream io.Reader, limit int) *EventReader {
	return &EventReader{stream: bufio.NewReader(stream), limit: limit}
}

// Next replaces data with that of the next event that has any, and returns the
// event's name. It gives rawjson.ErrTooLong for an event past the limit.
func (r *EventReader) Next(data *rawjson.Buffer) (name string, err error) {
	data.Bytes = data.Bytes[:0]
	for {
		start := len(data.Bytes)
		if err := r.appendLine(data); err != nil {
			return "", err
		}
		line := data.Bytes[start:]
		data.Bytes = data.Bytes[:start]
		if len(line) == 0 {
			if len(bytes.TrimSpace(data.Bytes)) > 0 {
				data.Bytes = data.Bytes[:start-1] // the last line's break is not data
				return name, nil
			}
			data.Bytes, name = data.Bytes[:0], ""
			continue
		}

		field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			data.Bytes = append(append(data.Bytes, value...), '\n')
		case "event":
			name = string(value)
		case "id":
			r.LastID = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// appendLine appends one line without its ending, which is LF, CR or CRLF.
func (r *EventReader) appendLine(dst *rawjson.Buffer) error {
	for {
		if _, err := r.stream.Peek(1); err != nil {
			return err
		}
		chunk, _ := r.stream.Peek(r.stream.Buffered())
		if wasCR := r.afterCR; wasCR {
			if r.afterCR = false; chunk[0] == '\n' {
				_, _ = r.stream.Discard(1)
				continue
			}
		}
		end := len(chunk)
		for _, ending := range []byte{'\n', '\r'} {
			if i := bytes.IndexByte(chunk[:end], ending); i >= 0 {
				end = i
			}
		}
		if dst.Bytes = append(dst.Bytes, chunk[:end]...); len(dst.Bytes) > r.limit {
			return rawjson.ErrTooLong
		}
		_, _ = r.stream.Discard(min(end+1, len(chunk)))
		if end < len(chunk) {
			r.afterCR = chunk[end] == '\r'
			return nil
		}
	}
}
