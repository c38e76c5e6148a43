// Package audit keeps one record of every call, allowed or refused, off the call's own path.
package audit

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"
	"time"
)

// The outcomes that are not an error's code.
const (
	OutcomeOK = "ok"
	// OutcomeInputRequired is a round of a call that has more to come, and does not count as a call.
	OutcomeInputRequired = "input_required"
)

// How many records one query gives.
const (
	DefaultLimit = 100
	MaxLimit     = 100_000
)

// Record is one call. It never holds arguments, results or secrets.
type Record struct {
	Time      time.Time `json:"time"`
	RequestID string    `json:"request_id"`
	Caller    string    `json:"caller"`
	// Token is the token's name.
	Token      string  `json:"token"`
	Owner      string  `json:"owner"`
	Grant      string  `json:"grant"`
	Server     string  `json:"server"`
	Tool       string  `json:"tool"`
	Via        string  `json:"via"`
	Outcome    string  `json:"outcome"`
	DurationMS float64 `json:"duration_ms"`
	Credits    int64   `json:"credits"`
	// Conversation is the tag that an agent run was given.
	Conversation string `json:"conversation_id"`
	// Count is set on a summary of that many refusals. The time and request id
	// are the first one's, and a field in which they differ is empty.
	Count int64 `json:"count,omitempty"`
}

// Filter selects records. An empty field selects all.
type Filter struct {
	Caller, Owner, Grant, Tool, Outcome string
	Since                               time.Time
	Limit                               int
}

// Size is the most records to give.
func (f Filter) Size() int { return min(cmp.Or(max(f.Limit, 0), DefaultLimit), MaxLimit) }

func (f *Filter) texts() map[string]*string {
	return map[string]*string{"caller": &f.Caller, "owner": &f.Owner, "grant": &f.Grant, "tool": &f.Tool, "outcome": &f.Outcome}
}

// Query returns the filter as ParseFilter reads it.
func (f Filter) Query() url.Values {
	query := url.Values{"since": {f.Since.Format(time.RFC3339Nano)}, "limit": {strconv.Itoa(f.Limit)}}
	for name, text := range f.texts() {
		query.Set(name, *text)
	}
	return query
}

// ErrBadFilter is ParseFilter's error.
var ErrBadFilter = errors.New("since must be an RFC 3339 time, and limit a number")

// ParseFilter reads a filter from a URL's query.
func ParseFilter(query url.Values) (Filter, error) {
	var f Filter
	for name, text := range f.texts() {
		*text = query.Get(name)
	}
	var sinceErr, limitErr error
	if query.Has("since") {
		f.Since, sinceErr = time.Parse(time.RFC3339Nano, query.Get("since"))
	}
	if query.Has("limit") {
		f.Limit, limitErr = strconv.Atoi(query.Get("limit"))
	}
	if sinceErr != nil || limitErr != nil {
		return f, ErrBadFilter
	}
	return f, nil
}
