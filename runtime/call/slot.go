package call

import (
	"sync/atomic"

	"github.com/grantway/grantway/runtime/catalog"
	"github.com/grantway/grantway/runtime/fault"
)

// The most calls in flight, and apart from them the most subscriptions. One caller
// can't use up a server's share, and one hung server can't use up the gateway.
const (
	MaxPerCaller = 256
	MaxPerServer = 1024
)

// callerLoad is what one caller has going on.
type callerLoad struct{ calls, subscriptions atomic.Int64 }

// slot is a place among those of a caller and of a server. The second may be nil.
type slot struct{ caller, server *atomic.Int64 }

func (r *Request) load() *callerLoad {
	load, ok := r.pipeline.loads.Load(r.Caller.Name)
	if !ok {
		load, _ = r.pipeline.loads.LoadOrStore(r.Caller.Name, new(callerLoad))
	}
	return load.(*callerLoad)
}

func (r *Request) callSlot(handle *catalog.Handle) (slot, error) {
	s := slot{caller: &r.load().calls}
	if handle != nil {
		s.server = &handle.InFlight
	}
	return s, s.enter("calls in flight")
}

func (r *Request) subscriptionSlot(handle *catalog.Handle) (slot, error) {
	s := slot{&r.load().subscriptions, &handle.Subscriptions}
	return s, s.enter("subscriptions")
}

func (s slot) enter(what string) (err error) {
	if s.caller.Add(1) > MaxPerCaller {
		err = fault.Busy("A caller may have %d %s.", MaxPerCaller, what)
	}
	if s.server != nil && s.server.Add(1) > MaxPerServer {
		err = fault.Busy("A server may have %d %s.", MaxPerServer, what)
	}
	if err != nil {
		s.leave()
	}
	return err
}

func (s slot) leave() {
	s.caller.Add(-1)
	if s.server != nil {
		s.server.Add(-1)
	}
}
