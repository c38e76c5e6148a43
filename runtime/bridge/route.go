package bridge

import (
	"maps"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/protocol"
)

// route takes a message from the child to the one reader that may have it.
// A notification that has none, or whose reader is too far behind, is dropped.
func (p *process) route(m message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case m.method == "":
		p.routeReply(m)
	case m.isRequest():
		p.routeQuestion(m)
	case m.method == "notifications/progress":
		if c := p.callBy(m.get("params", "progressToken")); c != nil && c.theirToken != nil {
			m.set(c.theirToken, "params", "progressToken")
			c.stream.put(m.line())
		}
	default:
		p.routeNotice(m)
	}
}

func (p *process) routeReply(m message) {
	c := p.callBy(m.id)
	if c == nil {
		return
	}
	m.set(c.theirID, "id")
	if c.method == methodListen && m.get("result", "_meta", metaSubscription) != nil {
		m.set(c.theirID, "result", "_meta", metaSubscription)
	}
	c.reply, c.refused = m.line(), m.get("result").Kind() != '{'
	p.finish(c)
}

// routeQuestion passes on the child's own request, or answers it at once so that the child does not wait.
func (p *process) routeQuestion(m message) {
	answer := protocol.Message{ID: m.id}
	if m.method != "ping" { // a server that pings ends its session on an error, also between calls
		if c := p.soleAudience(); c != nil && c.takesQuestions && c.stream.put(m.line()) {
			return
		}
		answer.Error = &protocol.Error{Code: protocol.CodeInternal, Message: "The gateway can't tell which caller this request is for."}
	}
	p.input.put(ownLine(answer))
}

func (p *process) routeNotice(m message) {
	if subscription := m.get("params", "_meta", metaSubscription); subscription != nil {
		if c := p.callBy(subscription); c != nil && c.method == methodListen {
			m.set(c.theirID, "params", "_meta", metaSubscription)
			c.stream.put(m.line())
		}
	} else if c := p.callBy(m.get("params", "requestId")); m.method == methodCancelled && c != nil && c.method == methodListen {
		p.finish(c)
	} else if announcesChange(m.method) {
		p.changes.put(m.line())
	} else if c := p.soleAudience(); c != nil {
		c.stream.put(m.line())
	}
}

func (p *process) callBy(id jsontext.Value) *call {
	number, _ := strconv.ParseInt(string(id), 10, 64) // no call has the id 0
	return p.calls[number]
}

// soleAudience returns the newest call, if all that the child is working on is one
// party's. Stdio does not say which call a log line or a question belongs to.
// The gateway's own requests don't count: they only list.
func (p *process) soleAudience() (newest *call) {
	for _, c := range p.calls {
		switch {
		case c.party == "" || c.method == methodListen:
		case newest != nil && c.party != newest.party:
			return nil
		case newest == nil || c.id > newest.id:
			newest = c
		}
	}
	p.forgetLingering()
	for party := range p.lingering {
		if newest != nil && party != newest.party {
			return nil
		}
	}
	return newest
}

func (p *process) forgetLingering() {
	maps.DeleteFunc(p.lingering, func(_ string, until time.Time) bool { return time.Now().After(until) })
}
