// Package rawjson reads JSON once and keeps it as bytes, so that large
// integers, explicit falses and unknown fields pass through unchanged.
package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply a caller's JSON may nest.
const MaxDepth = 128

const maxInterned = 48

var seed = maphash.MakeSeed()

// ErrLimit marks JSON that is well formed and past a limit.
var ErrLimit = errors.New("limit exceeded")

var errTooDeep = fmt.Errorf("%w: JSON may nest %d levels deep", ErrLimit, MaxDepth)

// KindError reports well-formed JSON with the wrong kind of value in one place.
type KindError struct {
	At   jsontext.Pointer
	Want string
}

func (e *KindError) Error() string {
	if e.At == "" {
		return "expected " + e.Want
	}
	return fmt.Sprintf("%.200q must be %s", string(e.At), e.Want)
}

// Reader walks one JSON text. What it returns points into that text.
type Reader struct {
	decoder jsontext.Decoder
	input   bytes.Buffer // the decoder reads a bytes.Buffer in place
	text    []byte
	values  int // how many have been decoded
	// recent holds short strings by their hash, since keys and names repeat.
	recent [256]string
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// Read has visit consume the one value in text. It refuses duplicate keys and
// broken Unicode, on which the gateway and an upstream might disagree.
func Read(text []byte, visit func(*Reader) error) error {
	return read(text, nil, visit)
}

// ReadLenient is Read for text that no decision rests on, such as an upstream's result.
func ReadLenient(text []byte, visit func(*Reader) error) error {
	return read(text, lenient, visit)
}

func read(text []byte, options []jsontext.Options, visit func(*Reader) error) error {
	r := readers.Get().(*Reader)
	r.text, r.input, r.values = text, *bytes.NewBuffer(text), 0
	r.decoder.Reset(&r.input, options...)

	err := visit(r)
	if err == nil && len(bytes.TrimLeft(text[r.decoder.InputOffset():], " \t\r\n")) > 0 {
		err = errors.New("unexpected text after the JSON value")
	}

	r.text, r.input = nil, bytes.Buffer{}
	r.decoder.Reset(&r.input)
	readers.Put(r)
	return err
}

// Kind is the kind of the next value: one of n, f, t, ", 0, { and [.
func (r *Reader) Kind() jsontext.Kind { return r.decoder.PeekKind() }

// Object calls member for each key of the next value. It must consume the key's value.
func (r *Reader) Object(member func(key []byte) error) error {
	return r.container('{', '}', "an object", func() error {
		quoted, err := r.decoder.ReadValue()
		if err != nil {
			return err
		}
		return member(unquote(quoted))
	})
}

// Array calls element for each element of the next value. It must consume the element.
func (r *Reader) Array(element func() error) error {
	return r.container('[', ']', "an array", element)
}

func (r *Reader) container(open, end jsontext.Kind, want string, next func() error) error {
	if r.Kind() != open {
		return r.mismatch(want)
	}
	if r.decoder.StackDepth() >= MaxDepth {
		return errTooDeep
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return err
	}
	for r.Kind() != end {
		if err := next(); err != nil {
			return err
		}
	}
	_, err := r.decoder.ReadToken()
	return err
}

// String reads a string.
func (r *Reader) String() (string, error) {
	if r.Kind() != '"' {
		return "", r.mismatch("a string")
	}
	quoted, err := r.decoder.ReadValue() // a token's String would scan it a second time
	if err != nil {
		return "", err
	}
	return r.intern(unquote(quoted)), nil
}

func (r *Reader) intern(text []byte) string {
	if len(text) > maxInterned {
		return string(text)
	}
	known := &r.recent[uint8(maphash.Bytes(seed, text))]
	if *known != string(text) {
		*known = string(text)
	}
	return *known
}

// Raw reads any value, as it was written.
func (r *Reader) Raw() (jsontext.Value, error) { return r.decoder.ReadValue() }

// Skip passes over a value, holding it to MaxDepth.
func (r *Reader) Skip() error {
	switch r.Kind() {
	case '{':
		return r.Object(func([]byte) error { return r.Skip() })
	case '[':
		return r.Array(r.Skip)
	default:
		return r.decoder.SkipValue()
	}
}

// Capture returns the text of the value that consume reads.
func (r *Reader) Capture(consume func() error) (jsontext.Value, error) {
	start := r.decoder.InputOffset()
	if err := consume(); err != nil {
		return nil, err
	}
	return bytes.TrimLeft(r.text[start:r.decoder.InputOffset()], " \t\r\n:,"), nil
}

// mismatch consumes the value, so that broken syntax is reported as such.
func (r *Reader) mismatch(want string) error {
	if err := r.decoder.SkipValue(); err != nil {
		return err
	}
	return &KindError{At: r.decoder.StackPointer(), Want: want}
}

// unquote returns the text of a valid JSON string, without a copy if it has no escapes.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // broken Unicode becomes U+FFFD
	return text
}

// Text returns the text of a value that is a string, and "" for any other.
func Text(value jsontext.Value) string {
	if len(value) == 0 || value[0] != '"' {
		return ""
	}
	return string(unquote(value))
}

// AppendString appends s as a JSON string.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // broken Unicode becomes U+FFFD
	return dst
}

// String returns s as a JSON string.
func String[S ~string | ~[]byte](s S) jsontext.Value { return AppendString(nil, s) }
