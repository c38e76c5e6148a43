package bridge

import (
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// A legacy process is kept under its session id, and a modern one under its party.
const sessionPrefix, partyPrefix = "session-", "party-"

// Options describe a stdio server.
type Options struct {
	// Command is the program and its arguments, and Env its whole environment.
	Command, Env []string
	// Secrets are blanked in what is logged.
	Secrets []string

	// Shared gives one process to all parties that bring no variables of their own.
	Shared bool
	// MaxProcesses bounds those that serve parties.
	MaxProcesses int
	IdleTimeout  time.Duration

	Log logr.Logger
}

// Stdio serves a stdio server of either era over Streamable HTTP. It starts processes only when asked.
type Stdio struct {
	pool *pool
	era  atomic.Pointer[probe]
}

// NewStdio returns the handler of a stdio server. It must be closed.
func NewStdio(options Options) *Stdio {
	return &Stdio{pool: &pool{options: options, log: newChildLog(options.Log, options.Secrets), slots: map[string]*slot{}}}
}

// Close ends every process, and waits until they are gone.
func (s *Stdio) Close() { s.pool.close() }

// Trouble says why a process last failed, or "" if one has started since.
func (s *Stdio) Trouble() string { return s.pool.lastTrouble() }

func newSessionKey() string { return sessionPrefix + rand.Text() }

func (s *Stdio) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var m message
	if r.Method == http.MethodPost {
		body := rawjson.NewBuffer()
		defer body.Release()
		ok := body.Fill(r.Body, MaxLineBytes) == nil
		if ok {
			m, ok = parseMessage(body.Bytes)
		}
		if !ok {
			http.Error(w, "the body is not one JSON-RPC message", http.StatusBadRequest)
			return
		}
	}

	var err error
	switch session := r.Header.Get(protocol.HeaderSession); {
	case session != "":
		err = s.serveSession(w, r, session, m)
	case !m.isRequest():
		http.Error(w, "this needs a session", http.StatusBadRequest)
	case m.method == methodInitialize:
		err = s.openSession(w, r, m)
	default:
		err = s.serveModern(w, r, m)
	}
	switch {
	case err == nil:
	case errors.Is(err, errGone):
		http.Error(w, err.Error(), http.StatusNotFound)
	default:
		http.Error(w, err.Error(), statusNotStarted)
	}
}

// partyOf returns whose process serves a request, or "" for the gateway's own.
func (s *Stdio) partyOf(r *http.Request) string {
	if s.pool.options.Shared && r.Header.Get(HeaderEnv) == "" {
		return ""
	}
	return r.Header.Get(HeaderParty)
}

// processFor returns the process under a key, which it starts with the request's variables if need be. It must be released.
func (s *Stdio) processFor(r *http.Request, key string) (*slot, error) {
	changes, err := changesOf(r)
	own := s.partyOf(r) == ""
	if err != nil || own && changes != nil {
		return nil, errBadEnv
	}
	return s.pool.findOrStart(key, own, changes)
}

func (s *Stdio) openSession(w http.ResponseWriter, r *http.Request, initialize message) error {
	held, err := s.processFor(r, newSessionKey())
	if err != nil {
		return err
	}
	defer s.pool.release(held)
	w.Header().Set(protocol.HeaderSession, held.key)
	outcome, err := s.relay(w, r, held, initialize, true)
	if outcome != succeeded {
		s.pool.retire(held)
	}
	if outcome == refused && !held.ownersEnv {
		s.era.Store(nil) // the program may have been replaced
	}
	return withoutSession(err)
}

// withoutSession is for a request that names no session, where a 404 would not say that nothing ran.
func withoutSession(err error) error {
	if errors.Is(err, errGone) {
		return errNotStarted
	}
	return err
}

func (s *Stdio) serveSession(w http.ResponseWriter, r *http.Request, session string, m message) error {
	if !strings.HasPrefix(session, sessionPrefix) {
		return errGone
	}
	held := s.pool.find(session)
	if held == nil {
		return errGone
	}
	defer s.pool.release(held)
	switch {
	case r.Method == http.MethodGet:
		s.pool.listen(held, func() { streamChanges(w, r, held.changes) })
	case r.Method == http.MethodDelete:
		s.pool.retire(held)
		w.WriteHeader(http.StatusNoContent)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.isRequest():
		_, err := s.relay(w, r, held, m, true)
		return err
	case m.method == methodCancelled:
		held.cancelByID(r.Header.Get(HeaderParty), m.get("params", "requestId"))
		w.WriteHeader(http.StatusAccepted)
	case held.input.put(m.line()):
		w.WriteHeader(http.StatusAccepted)
	default:
		return errBusy
	}
	return nil
}

func (s *Stdio) serveModern(w http.ResponseWriter, r *http.Request, request message) error {
	modern, err := s.speaksModern(r.Context())
	if err != nil {
		return err
	}
	if !modern || !protocol.Modern(r.Header.Get(protocol.HeaderVersion)) {
		http.Error(w, "this needs a session", http.StatusBadRequest)
		return nil
	}
	party := s.partyOf(r)
	held, err := s.processFor(r, partyPrefix+party)
	if err != nil {
		return err
	}
	defer s.pool.release(held)
	if party != "" && r.Header.Get(HeaderOnce) != "" {
		defer s.pool.retire(held)
	}
	outcome, err := s.relay(w, r, held, request, false)
	if outcome == refused && request.method == methodDiscover {
		s.era.Store(nil) // the program may have been replaced
	}
	return withoutSession(err)
}

// relay runs one request, and answers it unless there is an error.
func (s *Stdio) relay(w http.ResponseWriter, r *http.Request, held *slot, request message, takesQuestions bool) (outcome, error) {
	// An exit on a party's call, or over an owner's variables, says nothing of the next start, and must not hold up other parties.
	opening := request.method == methodInitialize || request.method == methodDiscover
	result := lost
	c, err := held.begin(request, r.Header.Get(HeaderParty), takesQuestions)
	if err == nil {
		if result = streamCall(w, r, c); result == abandoned {
			held.cancel(c)
		}
	}
	if opening && result != abandoned && !held.ownersEnv {
		s.pool.noteStart(result != lost)
	}
	return result, err
}
