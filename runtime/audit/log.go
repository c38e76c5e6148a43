package audit

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

const (
	flushInterval = 100 * time.Millisecond
	writeTimeout  = 10 * time.Second
	// maxPending bounds memory while the store hangs. Past it, records go to the fallback.
	maxPending = 100_000
)

// Sink is where records are kept. It writes all of a batch or none.
type Sink interface {
	AppendAudit(ctx context.Context, records []Record) error
}

// Log gathers records and writes them in batches.
type Log struct {
	sink Sink
	log  logr.Logger

	mu       sync.Mutex // guards pending and refusals
	pending  []Record
	refusals floodGate

	flushing sync.Mutex // guards spare, and keeps batches in order
	spare    []Record

	spilling sync.Mutex
	fallback io.Writer
}

// NewLog returns a log that writes to sink, and as JSON lines to fallback when the sink fails.
func NewLog(sink Sink, fallback io.Writer, log logr.Logger) *Log {
	return &Log{sink: sink, fallback: fallback, log: log}
}

// Add records a call that reached its tool.
func (l *Log) Add(record *Record) { l.add(record, false) }

// AddRefusal records a call that did not. A flood of them is summarized.
func (l *Log) AddRefusal(record *Record) { l.add(record, true) }

func (l *Log) add(record *Record, refused bool) {
	var overflow []Record
	l.mu.Lock()
	if !refused || l.refusals.admit(record) {
		l.pending = append(l.pending, *record)
	}
	if len(l.pending) >= maxPending {
		overflow, l.pending = l.pending, nil
	}
	l.mu.Unlock()
	if overflow != nil {
		l.spill(overflow, context.DeadlineExceeded)
	}
}

// Run writes batches until ctx ends, and then all that is left.
func (l *Log) Run(ctx context.Context) {
	flushes, summaries := time.NewTicker(flushInterval), time.NewTicker(summaryInterval)
	defer flushes.Stop()
	defer summaries.Stop()
	for {
		select {
		case <-flushes.C:
			l.Flush(ctx)
		case <-summaries.C:
			l.summarize()
		case <-ctx.Done():
			l.summarize()
			l.Flush(ctx)
			return
		}
	}
}

func (l *Log) summarize() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = l.refusals.appendSummaries(l.pending, time.Now())
}

// Flush writes what has been added so far. The records are not only its caller's,
// so it goes on if ctx ends.
func (l *Log) Flush(ctx context.Context) {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	l.mu.Lock()
	batch := l.pending
	l.pending = l.spare[:0]
	l.mu.Unlock()
	if l.spare = batch; len(batch) == 0 {
		return
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	if err := l.sink.AppendAudit(ctx, batch); err != nil {
		l.spill(batch, err)
	}
}

func (l *Log) spill(records []Record, cause error) {
	l.spilling.Lock()
	defer l.spilling.Unlock()
	l.log.Error(cause, "The store did not take audit records, so they go to standard output", "records", len(records))
	out := bufio.NewWriter(l.fallback)
	encoder := json.NewEncoder(out)
	for _, record := range records {
		record.Time = record.Time.UTC()
		_ = encoder.Encode(record) // the writer keeps its error for Flush
	}
	if err := out.Flush(); err != nil {
		l.log.Error(err, "Audit records were lost", "records", len(records))
	}
}
