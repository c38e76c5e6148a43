// Package audit keeps one record of every call, allowed or refused, off the call's own path.
package audit

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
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
	// Text selects the records in which one of the Searched fields is just that, or is the Agent of that name.
	Text string
	// Failed selects the calls that were refused or failed.
	Failed bool
	// A record's time is at or after Since, and before Until.
	Since, Until time.Time
	Limit        int
}

// Fields has a value for each field that records are found by.
type Fields [8]string

// OutcomeField is the outcome's place in Fields.
const OutcomeField = 0

// Searched returns the fields that the record is found by.
func (r *Record) Searched() Fields {
	return Fields{r.Outcome, r.Caller, r.Owner, r.Grant, r.Tool, r.Server, r.RequestID, r.Conversation}
}

// Wanted returns what the filter asks of each field.
func (f Filter) Wanted() Fields { return Fields{f.Outcome, f.Caller, f.Owner, f.Grant, f.Tool} }

// TextAsAgent is the caller that Text selects too.
func (f Filter) TextAsAgent() string { return "agent:" + f.Text }

// Failed reports whether an outcome is a refusal or a failure.
func Failed(outcome string) bool { return outcome != OutcomeOK && outcome != OutcomeInputRequired }

// Selects reports whether a record passes the filter.
func (f Filter) Selects(r *Record) bool {
	fields := r.Searched()
	for i, wanted := range f.Wanted() {
		if wanted != "" && fields[i] != wanted {
			return false
		}
	}
	return (f.Text == "" || slices.Contains(fields[:], f.Text) || r.Caller == f.TextAsAgent()) && (!f.Failed || Failed(r.Outcome)) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until))
}

// Size is the most records to give.
func (f Filter) Size() int { return min(cmp.Or(max(f.Limit, 0), DefaultLimit), MaxLimit) }

func (f *Filter) texts() map[string]*string {
	return map[string]*string{"caller": &f.Caller, "owner": &f.Owner, "grant": &f.Grant, "tool": &f.Tool, "outcome": &f.Outcome, "text": &f.Text}
}

// Query returns the filter as ParseFilter reads it.
func (f Filter) Query() url.Values {
	query := url.Values{
		"since": {f.Since.Format(time.RFC3339Nano)}, "until": {f.Until.Format(time.RFC3339Nano)},
		"failed": {strconv.FormatBool(f.Failed)}, "limit": {strconv.Itoa(f.Limit)},
	}
	for name, text := range f.texts() {
		query.Set(name, *text)
	}
	return query
}

// ErrBadFilter is ParseFilter's error.
var ErrBadFilter = errors.New("since and until must be RFC 3339 times, and limit a number")

// ParseFilter reads a filter from a URL's query.
func ParseFilter(query url.Values) (Filter, error) {
	f := Filter{Failed: query.Get("failed") == "true"}
	for name, text := range f.texts() {
		*text = query.Get(name)
	}
	var sinceErr, untilErr, limitErr error
	if query.Has("since") {
		f.Since, sinceErr = time.Parse(time.RFC3339Nano, query.Get("since"))
	}
	if query.Has("until") {
		f.Until, untilErr = time.Parse(time.RFC3339Nano, query.Get("until"))
	}
	if query.Has("limit") {
		f.Limit, limitErr = strconv.Atoi(query.Get("limit"))
	}
	if sinceErr != nil || untilErr != nil || limitErr != nil {
		return f, ErrBadFilter
	}
	return f, nil
}
