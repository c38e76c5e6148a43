package bridge

import (
	"errors"
	"sync"
	"time"
)

const (
	// maxOwnProcesses bounds those that serve the gateway itself: one, and some for gateways that it replaced.
	maxOwnProcesses = 4

	// After a process fails to start, the next waits for a time that doubles.
	firstBackoff = 100 * time.Millisecond
	lastBackoff  = 5 * time.Second
)

var errNotStarted = errors.New("the server's process can't be started")

// slot is a process's place in the pool.
type slot struct {
	*process
	key string
	own bool

	// The pool's mutex guards the rest.
	users int
	// listeners are those of the users that only wait for changes. They keep a process from expiry, and not from eviction.
	listeners int
	lastUsed  time.Time
	expiry    *time.Timer
}

// pool starts processes, bounds them and ends the idle ones. It does not count
// on the gateway for any of that, because a killed gateway says no goodbye.
type pool struct {
	options Options
	log     *childLog
	ended   sync.WaitGroup

	mu    sync.Mutex
	slots map[string]*slot
	// spare has started and has served nobody.
	spare *process
	// running also counts those that are on their way out.
	running   int
	closed    bool
	trouble   string
	backoff   time.Duration
	nextStart time.Time
}

// find returns the process under a key, or nil. It must be released.
func (p *pool) find(key string) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.use(key)
}

// findOrStart is find that starts the process if need be.
func (p *pool) findOrStart(key string, own bool, changes Changes) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.use(key); s != nil {
		return s, nil
	}
	evicted, err := p.roomFor(own)
	if err != nil {
		return nil, err
	}
	started, err := p.start(changes)
	if err != nil {
		return nil, err
	}
	if evicted != nil {
		p.drop(evicted)
	}
	s := &slot{process: started, key: key, own: own, users: 1}
	s.expiry = time.AfterFunc(p.options.IdleTimeout, func() { p.expire(s) })
	p.slots[key] = s
	return s, nil
}

func (p *pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users, s.lastUsed = s.users-1, time.Now()
}

// listen counts a user as a listener for as long as wait runs.
func (p *pool) listen(s *slot, wait func()) {
	count := func(change int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.listeners += change
	}
	count(1)
	defer count(-1)
	wait()
}

// retire ends a process.
func (p *pool) retire(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(s)
}

// recycle frees a slot, and keeps its process for whoever next needs one.
func (p *pool) recycle(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots[s.key] != s || p.spare != nil {
		p.drop(s)
		return
	}
	delete(p.slots, s.key)
	p.spare = s.process
}

func (p *pool) expire(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch left := p.options.IdleTimeout - time.Since(s.lastUsed); {
	case p.slots[s.key] != s:
	case s.users > 0:
		s.expiry.Reset(p.options.IdleTimeout)
	case left > 0:
		s.expiry.Reset(left)
	default:
		p.drop(s)
	}
}

// noteStart records whether a new process got as far as its first reply.
func (p *pool) noteStart(answered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if answered {
		p.backoff, p.trouble = 0, ""
	} else {
		p.delayStarts()
	}
}

func (p *pool) lastTrouble() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.trouble
}

// close returns when every process is gone.
func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	for _, s := range p.slots {
		p.drop(s)
	}
	if p.spare != nil {
		p.spare.end("")
	}
	p.mu.Unlock()
	p.ended.Wait()
}

// bury waits for a process to end, and forgets it.
func (p *pool) bury(dead *process) {
	<-dead.done
	if dead.failure != "" {
		p.log.Info("A process of the server failed", "pid", dead.pid(), "reason", dead.failure)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running--
	if dead.failure != "" && !dead.ownersEnv {
		p.trouble = dead.failure + "; the log has what it wrote"
	}
	for _, s := range p.slots {
		if s.process == dead {
			p.drop(s)
		}
	}
}

// The methods below need the mutex.

func (p *pool) use(key string) *slot {
	s := p.slots[key]
	if s == nil {
		return nil
	}
	if !s.alive() {
		p.drop(s)
		return nil
	}
	s.users++
	return s
}

// roomFor returns the process that must end for another to start, if one must.
func (p *pool) roomFor(own bool) (longestIdle *slot, err error) {
	room := p.options.MaxProcesses
	if own {
		room = maxOwnProcesses
	}
	for _, s := range p.slots {
		if s.own != own {
			continue
		}
		if room--; s.users == s.listeners && (longestIdle == nil || s.lastUsed.Before(longestIdle.lastUsed)) {
			longestIdle = s
		}
	}
	switch {
	case p.running/2 >= p.options.MaxProcesses+maxOwnProcesses, room <= 0 && longestIdle == nil:
		return nil, errBusy
	case room > 0:
		return nil, nil
	default:
		return longestIdle, nil
	}
}

func (p *pool) start(changes Changes) (*process, error) {
	if spare := p.spare; spare != nil && changes == nil {
		if p.spare = nil; spare.alive() {
			return spare, nil
		}
	}
	if p.closed || time.Now().Before(p.nextStart) {
		return nil, errNotStarted
	}
	env, secrets := changes.apply(p.options.Env)
	started, err := startProcess(p.options.Command, env, p.log.hiding(append(secrets, p.options.Secrets...)))
	if err != nil {
		if changes == nil {
			p.trouble = "the command can't be started: " + p.log.blank(err.Error())
			p.delayStarts()
		}
		return nil, errNotStarted
	}
	started.ownersEnv = changes != nil
	p.running++
	p.ended.Go(func() { p.bury(started) })
	return started, nil
}

func (p *pool) delayStarts() {
	p.backoff = min(max(2*p.backoff, firstBackoff), lastBackoff)
	p.nextStart = time.Now().Add(p.backoff)
}

func (p *pool) drop(s *slot) {
	if p.slots[s.key] == s {
		delete(p.slots, s.key)
	}
	s.expiry.Stop()
	s.end("")
}
