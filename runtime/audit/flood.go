package audit

import (
	"maps"
	"time"

	"golang.org/x/time/rate"
)

// A caller's first refusals each get a record, and after those one in every
// interval does. The rest are counted, so a flood adds a few rows a minute.
const (
	refusalBurst    = 100
	summaryInterval = 10 * time.Second
)

type floodGate struct {
	budgets   map[string]*rate.Limiter
	summaries map[summaryKey]*Record
}

type summaryKey struct{ caller, outcome string }

// admit reports whether a refusal gets its own record. If not, it is counted.
func (g *floodGate) admit(record *Record) bool {
	if g.budgets == nil {
		g.budgets, g.summaries = map[string]*rate.Limiter{}, map[summaryKey]*Record{}
	}
	budget := g.budgets[record.Caller]
	if budget == nil {
		budget = rate.NewLimiter(rate.Every(summaryInterval), refusalBurst)
		g.budgets[record.Caller] = budget
	}
	if budget.AllowN(record.Time, 1) {
		return true
	}

	key := summaryKey{record.Caller, record.Outcome}
	summary := g.summaries[key]
	if summary == nil {
		summary = new(*record)
		g.summaries[key] = summary
	}
	summary.Count++
	keepIfSame(&summary.Token, record.Token)
	keepIfSame(&summary.Conversation, record.Conversation)
	keepIfSame(&summary.Owner, record.Owner)
	keepIfSame(&summary.Grant, record.Grant)
	keepIfSame(&summary.Server, record.Server)
	keepIfSame(&summary.Tool, record.Tool)
	keepIfSame(&summary.Via, record.Via)
	return false
}

func keepIfSame(field *string, value string) {
	if *field != value {
		*field = ""
	}
}

func (g *floodGate) appendSummaries(records []Record, now time.Time) []Record {
	for _, summary := range g.summaries {
		records = append(records, *summary)
	}
	clear(g.summaries)
	maps.DeleteFunc(g.budgets, func(_ string, budget *rate.Limiter) bool { return budget.TokensAt(now) >= refusalBurst })
	return records
}
