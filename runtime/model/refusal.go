package model

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	// statusOverloaded is Anthropic's own.
	statusOverloaded = 529

	firstWait = 500 * time.Millisecond
	// A server that asks for more than longestWait is not waited for.
	longestWait = 20 * time.Second
)

// refusal is a reply other than 200. Both providers describe it under the key "error".
type refusal struct {
	status        int
	code, message string
	header        http.Header
}

func newRefusal(response *http.Response, body []byte, key policy.Secret) *refusal {
	members, _ := rawjson.ParseObject(body)
	described := members.Object("error")
	r := &refusal{status: response.StatusCode, header: response.Header, code: scrub(cmp.Or(described.Text("code"), described.Text("type")), key)}
	if !r.badKey() { // OpenAI quotes a part of it
		r.message = scrub(cmp.Or(described.Text("message"), members.Text("error"), members.Text("message")), key)
	}
	return r
}

func scrub(text string, key policy.Secret) string {
	if key == "" {
		return text
	}
	return strings.ReplaceAll(text, string(key), key.String())
}

// Error is for the log alone.
func (r *refusal) Error() string {
	return fmt.Sprintf("the model's server answered HTTP %d %.100q %.500q", r.status, r.code, r.message)
}

func (r *refusal) badKey() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

func (r *refusal) malformed() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity
}

func (r *refusal) wantsCompletionTokens() bool {
	return r.malformed() && strings.Contains(r.message, "max_tokens") && strings.Contains(r.message, "max_completion_tokens") && r.code == "unsupported_parameter"
}

// busy reports whether the request was turned away unread, and may get through later.
func (r *refusal) busy() bool {
	return slices.Contains([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable, statusOverloaded}, r.status) &&
		r.code != "insufficient_quota" && r.header.Get("X-Should-Retry") != "false"
}

// retryAfter returns the wait that the server asks for, if it does.
func (r *refusal) retryAfter() (time.Duration, bool) {
	bounded := func(seconds float64) time.Duration {
		return time.Duration(min(seconds, 24*3600) * float64(time.Second))
	}
	if ms, err := strconv.ParseFloat(r.header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return bounded(ms / 1000), true
	}
	if seconds, err := strconv.ParseFloat(r.header.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		return bounded(seconds), true
	}
	at, err := http.ParseTime(r.header.Get("Retry-After"))
	return max(time.Until(at), 0), err == nil
}

// waitOut waits until a retry is due, or reports at once that it would come too late.
func (r *refusal) waitOut(ctx context.Context, retries int) bool {
	wait, asked := r.retryAfter()
	if !asked {
		wait = firstWait << retries
		wait -= rand.N(wait / 4)
	}
	if deadline, ok := ctx.Deadline(); wait > longestWait || ok && time.Until(deadline) < wait {
		return false
	}
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

// fault has none of the server's own words, which may name an account or an address.
func (r *refusal) fault() error {
	wait, asked := r.retryAfter()
	switch {
	case r.busy() && asked:
		return unavailable(r, "The model's server is busy (HTTP %d). Retry in %.0fs.", r.status, max(math.Ceil(wait.Seconds()), 1))
	case r.busy() || r.status >= http.StatusInternalServerError:
		return unavailable(r, "The model's server is busy or failing (HTTP %d). Retry later.", r.status)
	case r.badKey():
		return unavailable(r, "The model's server refused the gateway's key (HTTP %d). Tell the tenant's admin.", r.status)
	case r.malformed() || r.status == http.StatusRequestEntityTooLarge:
		return unavailable(r, "The model's server refused the request (HTTP %d), which may be too long for it. The gateway's log has the reason.", r.status)
	default:
		return unavailable(r, "The model's server answered HTTP %d. The gateway's log has the reason.", r.status)
	}
}

// unavailable counts as not run, and so is refunded, since asking a model changes nothing.
func unavailable(cause error, format string, args ...any) error {
	return fault.New(fault.UpstreamUnavailable, format, args...).Because(fmt.Errorf("%w: %w", backend.ErrNotRun, cause))
}
