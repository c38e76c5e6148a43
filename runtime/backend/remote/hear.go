package remote

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// maxQuestions bounds what one call remembers of the server's requests.
const maxQuestions = 1000

// pending is a request that awaits its response.
type pending struct {
	*request
	id     jsontext.Value
	serial int64
	link   *link

	// These are set while the link is listening: abort ends the call, and response takes a reply over HTTP+SSE.
	abort    context.CancelCauseFunc
	response chan protocol.Message

	mu    sync.Mutex
	asked map[string]jsontext.Value // the server's id to the client's
}

// hear handles a request or notification from the server. It came on the stream of
// origin, or on the server's own if that is nil. An error ends origin's call.
func (s *Server) hear(ctx context.Context, l *link, origin *pending, m *protocol.Message) (err error) {
	if origin != nil && origin.notified != nil {
		origin.notified(m)
	}
	switch m.Method {
	case "notifications/tools/list_changed", "notifications/prompts/list_changed", "notifications/resources/list_changed":
		s.changed()
		return nil
	case "notifications/resources/updated":
		l.tellSubscribers(m.Params.Text("uri"))
		return nil
	}

	p := origin
	if p == nil && m.Method == "notifications/progress" {
		p = l.call(m.Params.Get("progressToken"))
	} else if p == nil {
		p = l.likelyCall()
	}
	if m.ID == nil {
		p.passOn(m)
		return nil
	}
	if err = s.ask(ctx, l, p, m); err != nil && origin == nil {
		p.abort(err)
	}
	return err
}

// passOn sends the client those notifications that it has asked for.
func (p *pending) passOn(m *protocol.Message) {
	client := p.client()
	if client.Stream == nil {
		return
	}
	switch m.Method {
	case "notifications/progress":
		if client.ProgressToken == nil || string(m.Params.Get("progressToken")) != string(p.id) {
			return
		}
		m.Params.Set("progressToken", client.ProgressToken)
	case "notifications/message":
		if client.Modern && client.LogLevel == "" || protocol.Severity(m.Params.Text("level")) < max(0, protocol.Severity(client.LogLevel)) {
			return
		}
	case "notifications/cancelled":
		p.mu.Lock()
		id := p.asked[string(m.Params.Get("requestId"))]
		p.mu.Unlock()
		if id == nil {
			return
		}
		m.Params.Set("requestId", id)
	case "notifications/elicitation/complete":
		if client.Modern || client.Abilities&protocol.ElicitationURL == 0 {
			return
		}
	default:
		return
	}
	client.Stream.Send(m)
}

// ask passes the server's own request to the client of a call, which may be nil. What
// can't be passed on is answered at once, so that the server does not wait for it.
func (s *Server) ask(ctx context.Context, l *link, p *pending, m *protocol.Message) (err error) {
	needs := map[string]protocol.Abilities{"sampling/createMessage": protocol.Sampling, "elicitation/create": protocol.Elicitation}[m.Method]
	if needs&legacyAbilities(p.client()) != 0 && !protocol.Modern(l.revision) {
		p.forward(m)
		return nil
	}

	reply, identity := protocol.Message{ID: m.ID}, l.asHolder()
	if m.Method != "ping" {
		reply.Error = &protocol.Error{Code: protocol.CodeMethodNotFound, Message: "The client can't be asked this."}
	}
	if p != nil && p.call != nil {
		if identity = p.identity(); needs != 0 {
			err = unsupported(m.Method).Because(backend.ErrInterrupted)
		}
	}
	_ = s.tell(ctx, l, identity, &reply) // if it is lost, the call times out
	return err
}

func (p *pending) forward(m *protocol.Message) {
	client := p.client()
	id := client.Address(&backend.Question{ID: m.ID, Revision: p.link.revision, Session: p.link.session, Target: p.link.target, Identity: *p.identity()})
	p.mu.Lock()
	if p.asked == nil || len(p.asked) == maxQuestions {
		p.asked = map[string]jsontext.Value{}
	}
	p.asked[string(m.ID)] = id
	p.mu.Unlock()
	client.Stream.Send(&protocol.Message{ID: id, Method: m.Method, Params: m.Params})
}

// Answer implements backend.Relay.
func (s *Server) Answer(ctx context.Context, q *backend.Question, response *protocol.Message) error {
	response.ID = q.ID
	return s.tell(ctx, &link{revision: q.Revision, session: q.Session, target: q.Target}, &q.Identity, response)
}

// legacyAbilities is what a legacy server may ask of a client. Roots are left out: a session outlives
// a call, and servers such as the official filesystem one take roots for leave to read their own files.
func legacyAbilities(client *backend.Client) protocol.Abilities {
	if client.Modern || client.Stream == nil {
		return 0
	}
	return client.Abilities &^ protocol.Roots
}

func unsupported(need string) *fault.Error {
	return fault.New(fault.ClientUnsupported, "The tool needs an exchange with the client (%s) that can't be carried here, so the call was ended. "+
		"It takes an MCP client that declares the capability, and that is on the same side of revision %s as the tool's server.", need, protocol.Rev20260728)
}

// checkOutcome refuses what a modern server says only to a modern client.
func checkOutcome(result *backend.Result, err error, client *backend.Client) error {
	if err != nil {
		if own := asRPCError(err); own != nil && own.Code == protocol.CodeMissingCapability && !client.Modern {
			data, _ := rawjson.ParseObject(own.Data)
			return unsupported(string(data.Object("requiredCapabilities").JSON()))
		}
		return err
	}
	switch kind := result.Text("resultType"); {
	case result.NeedsInput() && !client.Modern:
		return unsupported("several round trips")
	case !slices.Contains([]string{"", "complete", "input_required"}, kind):
		return fault.New(fault.UpstreamUnavailable, "The server answered with a result of type %.40q, which the gateway does not relay.", kind)
	}
	return nil
}

// client is the zero Client for a request of the gateway's own, or for none.
func (p *pending) client() *backend.Client {
	if p == nil {
		return &backend.Client{}
	}
	return p.request.client()
}
