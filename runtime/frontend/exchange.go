package frontend

import (
	"bytes"
	"errors"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/tooldef"
)

const (
	// MaxRequestBytes is the largest request body.
	MaxRequestBytes = 8 << 20

	// A reply too large for the socket's buffer must be read within this time, and sooner when memory is short.
	writeTimeout   = time.Minute
	hurriedTimeout = 3 * time.Second
	smallReply     = 16 << 10
)

// Header values that every reply shares.
var (
	jsonType = []string{"application/json"}
	noStore  = []string{"no-store"}
	noSniff  = []string{"nosniff"}
)

// Exchange is one HTTP request on its way through an interface.
type Exchange struct {
	call.Request
	HTTP   *http.Request
	Writer http.ResponseWriter

	body  *rawjson.Buffer
	turn  call.Turn
	brake *brake
	// held is its part of the memory for large requests, which counts as holder's.
	memory *memory
	holder string
	held   int
}

func (x *Exchange) release() {
	x.turn.End()
	if x.body.Release(); x.held > 0 {
		_ = x.hold(0) // less always fits
	}
}

// Header returns a request header by its canonical name. Repeats are joined, so they can't match any one value.
func (x *Exchange) Header(name string) string { return strings.Join(x.HTTP.Header[name], ", ") }

// GrantID is the grant that the request's header picks, or "".
func (x *Exchange) GrantID() string { return x.Header("Grantway-Grant") }

// Key is the idempotency key in the request's header, or "". The header's draft standard has it quoted.
func (x *Exchange) Key() string { return strings.Trim(x.Header("Idempotency-Key"), `"`) }

// Body reads up to limit bytes of the request, which last as long as the exchange.
func (x *Exchange) Body(limit int) ([]byte, error) {
	x.body = rawjson.NewBuffer()
	err := rawjson.ErrTooLong
	if x.HTTP.ContentLength <= int64(limit) {
		err = x.body.Fill(x.HTTP.Body, min(limit, smallRequest))
		if errors.Is(err, rawjson.ErrTooLong) && limit > smallRequest {
			err = x.readLarge(limit)
		}
		if size := decodedSize(x.body.Bytes); err == nil && (size > freeMemory || x.held > 0) {
			err = x.hold(size)
		}
	}
	switch {
	case err == nil:
		return bytes.TrimPrefix(x.body.Bytes, []byte("\ufeff")), nil
	case errors.Is(err, rawjson.ErrTooLong):
		return nil, fault.New(fault.TooLarge, "This request may be %d KiB at most, and none over %d MiB.", limit>>10, MaxRequestBytes>>20)
	case fault.From(err).Code == fault.RateLimited:
		return nil, err
	default:
		return nil, fault.New(fault.InvalidRequest, "The request's body broke off, or came too slowly.")
	}
}

// readLarge reads the rest of a body, within the memory that large requests share.
func (x *Exchange) readLarge(limit int) error {
	announced := int(x.HTTP.ContentLength)
	if announced < 0 {
		announced = limit
	}
	if err := x.hold(announced); err != nil {
		return err
	}
	return x.body.Fill(x.HTTP.Body, limit)
}

// Reply sends the JSON that write appends.
func (x *Exchange) Reply(status int, write func([]byte) []byte) {
	if status == http.StatusTooManyRequests && x.Caller != nil {
		x.brake.wait(x.HTTP.Context(), x.Caller.Name)
	}
	reply := rawjson.NewBuffer()
	defer reply.Release()
	reply.Bytes = write(reply.Bytes)

	header := x.Writer.Header()
	header["Content-Type"], header["Cache-Control"], header["X-Content-Type-Options"] = jsonType, noStore, noSniff
	header["Content-Length"] = []string{strconv.Itoa(len(reply.Bytes))}
	if len(reply.Bytes) > smallReply {
		timeout := writeTimeout
		if size := copies * len(reply.Bytes); size > freeMemory && x.hold(x.held+size) != nil {
			timeout = hurriedTimeout // the call has run, so it is too late to refuse it
		} else {
			x.turn.End() // the budget has taken over
		}
		_ = http.NewResponseController(x.Writer).SetWriteDeadline(time.Now().Add(timeout))
	}
	x.Writer.WriteHeader(status)
	_, _ = x.Writer.Write(reply.Bytes) // a client that has left needs no answer
	// net/http sends it when the handler returns. Replies that go out back to back cost less CPU time.
	runtime.Gosched()
}

// SetErrorHeaders sets the headers that go with an error.
func (x *Exchange) SetErrorHeaders(failure *fault.Error) {
	header := x.Writer.Header()
	switch failure.Code {
	case fault.Unauthenticated, fault.InvalidToken, fault.InsufficientScope:
		header.Set("WWW-Authenticate", x.challenge(failure))
	case fault.RateLimited:
		header.Set("Retry-After", strconv.Itoa(failure.RetrySeconds()))
	default:
	}
}

// Describe returns the members that every interface gives an error.
func Describe(failure *fault.Error) rawjson.Object {
	described := rawjson.Object{
		{Key: "code", Value: rawjson.String(failure.Code)},
		{Key: "status", Value: rawjson.Marshal(failure.Code.Status())},
	}
	if failure.ApprovalID != "" {
		described.Set("approval_id", rawjson.String(failure.ApprovalID))
	}
	return described
}

// AppendTools appends tools, as every list of them shows them.
func AppendTools(dst []byte, tools []*policy.Tool, style tooldef.Style) []byte {
	return rawjson.AppendArray(dst, tools, func(dst []byte, tool *policy.Tool) []byte { return append(dst, tool.JSON(style)...) })
}

// Unreadable is the error for a body that is not the JSON that it should be.
func Unreadable(err error) *fault.Error {
	return fault.New(fault.InvalidRequest, "The request can't be read: %.300s.", strings.TrimPrefix(err.Error(), "jsontext: "))
}
