package bridge

import (
	"bytes"
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	// probePatience is how long a probe waits before it also tries initialize, and after that is answered.
	probePatience = 2 * time.Second
	// probeTimeout leaves time for a first start that downloads the server.
	probeTimeout = 5 * time.Minute
)

// probe finds a server's era. It outlasts the request that began it, so a slow start is never cut short.
type probe struct {
	// done is closed once the rest is set.
	done   chan struct{}
	modern bool
	err    error
}

// speaksModern probes the server once, and remembers the answer.
func (s *Stdio) speaksModern(ctx context.Context) (bool, error) {
	current := s.era.Load()
	for ; current == nil; current = s.era.Load() {
		if fresh := (&probe{done: make(chan struct{})}); s.era.CompareAndSwap(nil, fresh) {
			go func() {
				fresh.modern, fresh.err = s.probe()
				close(fresh.done)
			}()
		}
	}
	select {
	case <-current.done:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if current.err != nil {
		s.era.CompareAndSwap(current, nil)
	}
	return current.modern, current.err
}

// probe takes an error or an exit for the legacy era. Silence may be a slow start,
// so it counts only once the process has answered a request that was sent later.
func (s *Stdio) probe() (modern bool, err error) {
	held, err := s.pool.findOrStart(newSessionKey(), true, nil)
	if err != nil {
		return false, err
	}
	discovery, err := held.begin(ownRequest(methodDiscover, rawjson.Object{{Key: "_meta", Value: rawjson.Object{
		{Key: protocol.MetaVersion, Value: rawjson.String(protocol.Rev20260728)},
		{Key: protocol.MetaCapabilities, Value: jsontext.Value("{}")},
		{Key: protocol.MetaClientInfo, Value: protocol.Implementation},
	}.JSON()}}), "", false)
	if err != nil {
		s.pool.retire(held)
		return false, nil // it has exited already
	}
	// Nothing is streamed to the gateway's own calls, so the first sign of one is its end.
	select {
	case <-discovery.stream.ready:
		s.pool.recycle(held)
		return offersModern(discovery), nil
	case <-time.After(probePatience):
	}

	defer s.pool.retire(held) // it will have seen both eras
	var greeted <-chan struct{}
	if greeting, err := held.begin(ownRequest(methodInitialize, rawjson.Object{
		{Key: "protocolVersion", Value: rawjson.String(protocol.Rev20251125)},
		{Key: "capabilities", Value: jsontext.Value("{}")},
		{Key: "clientInfo", Value: protocol.Implementation},
	}), "", false); err == nil {
		greeted = greeting.stream.ready
	}
	for giveUp, err := time.After(probeTimeout), errNotStarted; ; {
		select {
		case <-discovery.stream.ready:
			return offersModern(discovery), nil
		case <-greeted:
			giveUp, err = time.After(probePatience), nil
		case <-giveUp:
			return false, err
		}
	}
}

func offersModern(discovery *call) bool {
	reply, _ := parseMessage(discovery.reply)
	return bytes.Contains(reply.get("result", "supportedVersions"), rawjson.String(protocol.Rev20260728))
}
