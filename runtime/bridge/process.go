package bridge

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

const (
	// MaxLineBytes is the longest message in either direction.
	MaxLineBytes = 32 << 20

	// What may wait for one process, and for the reader of one stream.
	maxCalls       = 1024
	maxInputBytes  = 16 << 20
	maxStreamBytes = 4 << 20

	// stallTimeout is how long a process may leave its input unread with nothing else to do.
	stallTimeout = 30 * time.Second
	// lingerTime is how long a process is taken to work on a call that was cancelled.
	lingerTime = 30 * time.Second
)

// Neither error leaves anything sent.
var (
	errBusy = errors.New("the server is too busy")
	errGone = errors.New("the process has ended")
)

// process carries many calls over one child's standard input and output.
type process struct {
	*child
	log *childLog
	// ownersEnv marks a process with an owner's variables, whose failures say nothing about the server.
	ownersEnv bool
	input     *mailbox
	// changes has what a legacy child announces outside any call.
	changes *mailbox
	// done is closed when the child is gone and its calls have ended.
	done chan struct{}

	mu     sync.Mutex
	lastID int64
	calls  map[int64]*call
	// lingering has the time until which each party's cancelled calls may still be running.
	lingering map[string]time.Time
	ending    bool
	failure   string // why it ended, unless it was told to
}

// call is a request that awaits its reply.
type call struct {
	// id is what the child knows the request, its progress and its subscription by.
	id                  int64
	theirID, theirToken jsontext.Value
	method, party       string
	started             time.Time
	// takesQuestions is false in the modern era, which has no requests from servers.
	takesQuestions bool

	// stream has what comes before the reply, and is closed when the call ends.
	stream *mailbox
	// Once it is closed, reply is nil if none came, and refused is true if it is an error.
	reply   []byte
	refused bool
}

func startProcess(argv, env []string, log *childLog) (*process, error) {
	started, err := startChild(argv, env)
	if err != nil {
		return nil, err
	}
	p := &process{
		child: started, log: log, input: newMailbox(maxInputBytes), changes: newMailbox(maxStreamBytes),
		done: make(chan struct{}), calls: map[int64]*call{}, lingering: map[string]time.Time{},
	}
	go p.run()
	return p, nil
}

func (p *process) run() {
	var pipes sync.WaitGroup
	pipes.Go(p.writeInput)
	pipes.Go(func() { p.log.follow(p.pid(), p.stderr) })
	failure := p.readOutput()
	unasked := p.end(failure)

	<-p.exited
	p.mu.Lock()
	if unasked && failure == "" {
		p.failure = fmt.Sprintf("the server's process ended (%s)", p.command.ProcessState)
	}
	for _, c := range p.calls {
		p.finish(c)
	}
	p.mu.Unlock()
	p.changes.close()
	pipes.Wait()
	close(p.done)
}

// end has the child terminated, and reports whether it is the first to ask. It does not wait.
func (p *process) end(failure string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ending {
		return false
	}
	p.ending, p.failure = true, failure
	p.input.close()
	go p.terminate()
	return true
}

func (p *process) alive() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.ending
}

// readOutput returns when the output ends, or with the reason why it can't be read on.
func (p *process) readOutput() (failure string) {
	reader := bufio.NewReaderSize(p.stdout, 64<<10)
	var long []byte
	for {
		line, err := reader.ReadSlice('\n')
		unfinished := errors.Is(err, bufio.ErrBufferFull)
		if long != nil || unfinished {
			long = append(long, line...)
			line = long
		}
		if len(line) > MaxLineBytes {
			// Which call it answers is unknown, and the line may never end.
			return fmt.Sprintf("the server's process wrote a line of more than %d MiB", MaxLineBytes>>20)
		}
		if unfinished {
			continue
		}
		if m, ok := parseMessage(line); ok {
			p.route(m)
		} else {
			p.log.line(p.pid(), "stdout", line)
		}
		if long = nil; err != nil {
			return ""
		}
	}
}

func (p *process) writeInput() {
	for range p.input.ready {
		lines, closed := p.input.take()
		if closed {
			return
		}
		for _, line := range lines {
			if err := p.write(line); err != nil {
				if !p.exitsWithin(graceAfterEOF) { // an exit's status says more
					p.end("the server's process stopped reading its input")
				}
				return
			}
		}
	}
}

// write waits for as long as the child may be busy with an earlier call.
func (p *process) write(line []byte) error {
	for began := time.Now(); ; {
		_ = p.stdin.SetWriteDeadline(time.Now().Add(stallTimeout)) // Windows has no deadlines on pipes
		n, err := p.stdin.Write(line)
		if line = line[n:]; !errors.Is(err, os.ErrDeadlineExceeded) || !p.hasCallFrom(began) {
			return err
		}
	}
}

func (p *process) hasCallFrom(before time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.calls {
		if c.method != methodListen && !c.started.After(before) {
			return true
		}
	}
	return false
}

// begin sends a request under an id and a progress token that no other call has.
func (p *process) begin(request message, party string, takesQuestions bool) (*call, error) {
	c := &call{
		theirID: request.id.Clone(), method: request.method, party: party, started: time.Now(),
		takesQuestions: takesQuestions, stream: newMailbox(maxStreamBytes),
	}
	p.mu.Lock()
	p.lastID++
	c.id = p.lastID
	p.mu.Unlock()

	request.set(c.ourID(), "id")
	if bytes.Contains(request.get("params"), []byte("progressToken")) {
		if c.theirToken = request.get("params", "_meta", "progressToken").Clone(); c.theirToken != nil {
			request.set(c.ourID(), "params", "_meta", "progressToken")
		}
	}
	line := request.line()

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.ending:
		return nil, errGone
	case len(p.calls) >= maxCalls || !p.input.put(line):
		return nil, errBusy
	}
	p.calls[c.id] = c
	return c, nil
}

func (c *call) ourID() jsontext.Value { return strconv.AppendInt(nil, c.id, 10) }

// cancel tells the child to give up a call, unless it has ended.
func (p *process) cancel(c *call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.abandon(c)
}

// cancelByID cancels the call that a party knows by an id.
func (p *process) cancelByID(party string, theirID jsontext.Value) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.calls {
		if c.party == party && bytes.Equal(c.theirID, theirID) {
			p.abandon(c)
		}
	}
}

// The methods below need the mutex.

func (p *process) abandon(c *call) {
	if p.calls[c.id] == nil {
		return
	}
	p.finish(c)
	if c.method != methodInitialize {
		p.input.put(ownLine(protocol.Message{Method: methodCancelled, Params: rawjson.Object{{Key: "requestId", Value: c.ourID()}}}))
	}
	if c.party != "" && c.method != methodListen {
		p.forgetLingering()
		p.lingering[c.party] = time.Now().Add(lingerTime)
	}
}

func (p *process) finish(c *call) {
	delete(p.calls, c.id)
	c.stream.close()
}
