package dashboard

import (
	"encoding/csv"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/visible"
)

const (
	exportBatch = 5000
	// fieldTime is how a browser sends a datetime-local.
	fieldTime = "2006-01-02T15:04"
)

type auditPage struct {
	Records []audit.Record
	// Older is where the next page starts, or "".
	Older    string
	Filtered bool
}

// records is the one way from these pages to the audit log. It keeps an owner to the calls on their own behalf.
func (v *visit) records(filter audit.Filter, from int64) ([]audit.Record, int64, error) {
	if !v.person.Admin {
		filter.Owner = v.person.Name
	}
	v.Audit.Flush(v.ctx) // so that a page has the last call
	records, next, err := v.Store.AuditPage(v.ctx, filter, from)
	if err != nil {
		return nil, 0, fault.StoreDown(err)
	}
	return records, next, nil
}

func (v *visit) auditFilter() (audit.Filter, error) {
	filter := audit.Filter{
		Text: v.param("q"), Caller: v.param("caller"), Owner: v.param("owner"), Grant: v.param("grant"), Tool: v.param("tool"), Outcome: v.param("outcome"),
	}
	// The pages write an Agent without its kind, so people do too.
	if _, written := policy.SubjectOf(filter.Caller); !written && filter.Caller != "" && filter.Caller != policy.AnonymousName {
		filter.Caller = policy.AgentPrefix + filter.Caller
	}
	if filter.Outcome == "failed" {
		filter.Outcome, filter.Failed = "", true
	}
	for name, into := range map[string]*time.Time{"since": &filter.Since, "until": &filter.Until} {
		if text := v.param(name); text != "" {
			var err error
			if *into, err = time.Parse(fieldTime, text); err != nil {
				return filter, fault.New(fault.InvalidRequest, "%s must be a time in UTC, such as 2027-01-31T09:30.", name)
			}
		}
	}
	return filter, nil
}

func (v *visit) showAudit() error {
	filter, err := v.auditFilter()
	if err != nil {
		return err
	}
	page := auditPage{Filtered: filter != audit.Filter{}}
	from, _ := strconv.ParseInt(v.param("from"), 10, 64) // anything else starts at the newest
	filter.Limit = pageSize
	if page.Records, from, err = v.records(filter, from); err != nil {
		return err
	}
	if from != 0 {
		page.Older = strconv.FormatInt(from, 10)
	}
	if v.person.Admin {
		return v.show("audit", "Audit log", page)
	}
	return v.show("audit", "Activity", page)
}

var csvHeader = []string{
	"time", "request_id", "caller", "token", "owner", "grant", "server", "tool", "via", "outcome", "duration_ms", "credits", "conversation_id", "count",
}

// exportAudit sends every record that passes the filter, a batch at a time.
func (v *visit) exportAudit() error {
	filter, err := v.auditFilter()
	if err != nil {
		return err
	}
	filter.Limit = exportBatch
	records, next, err := v.records(filter, 0)
	if err != nil {
		return err
	}
	v.Writer.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.Writer.Header().Set("Content-Disposition", `attachment; filename="audit-`+time.Now().UTC().Format("20060102-150405")+`.csv"`)
	out := csv.NewWriter(v.Writer)
	_ = out.Write(csvHeader) // the writer keeps its error for Flush
	for {
		v.allowWrite()
		for i := range records {
			_ = out.Write(csvRow(&records[i]))
		}
		if out.Flush(); next == 0 || out.Error() != nil || v.HTTP.Method == http.MethodHead {
			return nil
		}
		if records, next, err = v.records(filter, next); err != nil {
			v.Log.Error(fault.From(err).Cause, "An export broke off", "request_id", v.ID)
			panic(http.ErrAbortHandler) // a file that ended here would pass for the whole log
		}
	}
}

func csvRow(r *audit.Record) []string {
	return []string{
		r.Time.Format(time.RFC3339Nano), r.RequestID, cell(r.Caller), cell(r.Token), cell(r.Owner), cell(r.Grant), cell(r.Server), cell(r.Tool), r.Via, r.Outcome,
		strconv.FormatFloat(r.DurationMS, 'f', -1, 64), strconv.FormatInt(r.Credits, 10), cell(r.Conversation), strconv.FormatInt(max(r.Count, 1), 10),
	}
}

const formulaSigns = "=+-@＝＋－＠"

// formula finds where a spreadsheet could start one. In many countries, they split cells at semicolons.
var formula = regexp.MustCompile(`(^|;)([\p{Z}"]*[=+\-@＝＋－＠])`)

// cell keeps a text from being run as a formula.
func cell(text string) string {
	if text = visible.Line(text); strings.ContainsAny(text, formulaSigns) {
		return formula.ReplaceAllString(text, "$1'$2")
	}
	return text
}
