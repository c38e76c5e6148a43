package dashboard

import (
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
)

var functions = template.FuncMap{
	"asset":           assetPath,
	"under":           frontend.Under,
	"segment":         url.PathEscape,
	"number":          number,
	"counted":         counted,
	"relative":        relative,
	"duration":        duration,
	"short":           shortName,
	"words":           words,
	"tone":            tone,
	"clip":            clip,
	"credentialField": credentialField,
	"list":            func(values ...any) []any { return values },
}

func number(integer any) string { return humanize.Comma(reflect.ValueOf(integer).Int()) }

// counted gives "1 call" or "2,000 calls".
func counted(integer any, noun string) string {
	if number(integer) != "1" {
		noun += "s"
	}
	return number(integer) + " " + noun
}

// relative gives "5 minutes ago" or "in 7 days".
func relative(t time.Time) string {
	switch until := time.Until(t); {
	case until > 0:
		return "in " + span(until)
	case until > -5*time.Second:
		return "just now"
	default:
		return span(-until) + " ago"
	}
}

// span rounds, so that a grant of a week does not start out with six days.
func span(d time.Duration) string {
	unit, name := time.Second, "second"
	switch {
	case d >= 36*time.Hour:
		unit, name = day, "day"
	case d >= 59*time.Minute:
		unit, name = time.Hour, "hour"
	case d >= time.Minute:
		unit, name = time.Minute, "minute"
	}
	return counted(d.Round(unit)/unit, name)
}

func duration(ms float64) string {
	switch {
	case ms >= 1000:
		return humanize.FtoaWithDigits(ms/1000, 1) + " s"
	case ms >= 10:
		return fmt.Sprintf("%.0f ms", ms)
	default:
		return humanize.FtoaWithDigits(ms, 2) + " ms"
	}
}

// shortName leaves the kind out of an Agent's name. Others keep theirs, so none can pass for another.
func shortName(caller string) string {
	if name := strings.TrimPrefix(caller, policy.AgentPrefix); name != policy.AnonymousName {
		return name
	}
	return caller
}

// words gives "Not yet valid" for NotYetValid, and "Rate limited" for rate_limited.
func words(code string) string {
	if code == audit.OutcomeOK {
		return "OK"
	}
	var text strings.Builder
	for i, r := range strings.ReplaceAll(code, "_", " ") {
		if i == 0 {
			r = unicode.ToUpper(r)
		} else if unicode.IsUpper(r) {
			text.WriteByte(' ')
			r = unicode.ToLower(r)
		}
		text.WriteRune(r)
	}
	return text.String()
}

// failure tells the outcomes in which something broke from those in which the gateway said no.
func failure(outcome string) bool {
	code := fault.Code(outcome)
	return code == fault.ToolFailed || code == fault.OutcomeUnknown || code.Status() >= 499
}

// tone is the colour of a state or an outcome.
func tone(code string) string {
	switch code {
	case audit.OutcomeOK, policy.StateActive, policy.ReasonReady, "approved":
		return "good"
	case audit.OutcomeInputRequired, policy.ReasonRevoked, policy.ReasonExpired, policy.ReasonDisabled, policy.ReasonNotYetValid, policy.ReasonPending:
		return "plain"
	case policy.ReasonNoTokens, policy.ReasonNotDelegated, "pending", reasonWarning:
		return "warn"
	}
	if fault.Code(code).Status() != 0 && !failure(code) {
		return "warn"
	}
	return "bad"
}

// clip is for prose, which a server may make as long as it likes.
func clip(most int, text string) string {
	if clipped := fmt.Sprintf("%.*s", most, text); len(clipped) < len(text) {
		return clipped + "…"
	}
	return text
}
