package rawjson

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
)

// maxPooled keeps one huge message from pinning its memory.
const maxPooled = 1 << 20

// ErrTooLong is returned by Fill for input past its limit.
var ErrTooLong = errors.New("too long")

// Buffer is reusable memory for one message.
type Buffer struct{ Bytes []byte }

var buffers = sync.Pool{New: func() any { return new(Buffer) }}

// NewBuffer returns an empty buffer.
func NewBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Release recycles the buffer. Nothing that points into it may be used afterwards.
func (b *Buffer) Release() {
	if b != nil && cap(b.Bytes) <= maxPooled {
		b.Bytes = b.Bytes[:0]
		buffers.Put(b)
	}
}

// Fill appends all of r. Memory grows with what arrives, never with what a peer announces.
func (b *Buffer) Fill(r io.Reader, limit int) error {
	for {
		if cap(b.Bytes) == len(b.Bytes) {
			b.Bytes = slices.Grow(b.Bytes, max(bytes.MinRead, min(len(b.Bytes), limit+1-len(b.Bytes))))
		}
		n, err := r.Read(b.Bytes[len(b.Bytes):cap(b.Bytes)])
		b.Bytes = b.Bytes[:len(b.Bytes)+n]
		switch {
		case len(b.Bytes) > limit:
			return ErrTooLong
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		}
	}
}
