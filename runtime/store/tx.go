package store

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// commitTimeout bounds a shared commit, and so how long a call waits to learn that the store is down.
	commitTimeout = 5 * time.Second
	maxShared     = 256
)

var errMoved = errors.New("it has been carried over to PostgreSQL, so it can be used only with that database")

type scanner interface{ Scan(...any) error }

// tx is a change to the store, under its lock. After its first error it does
// nothing more and commits nothing, so that code in it need not check each step.
type tx struct {
	*sql.Tx
	ctx    context.Context
	db     *sql.DB
	conn   *sql.Conn
	engine engine
	// afterwards is run once the connection is free again.
	afterwards []func()
	// now is the store's clock, which all replicas share.
	now time.Time
	err error

	// What has been read, to be written once at the end.
	entries  map[string]*entry
	keys     map[string]*entry
	balances map[policy.Account]*balance
	records  []audit.Record
}

// step runs a statement for each list of arguments. If it is a query, scan gets each row that it finds.
type step struct {
	statement string
	arguments [][]any
	scan      func(scanner) error
}

func (t *tx) run(steps ...step) {
	steps = slices.DeleteFunc(steps, func(s step) bool { return len(s.arguments) == 0 })
	if t.err == nil && len(steps) > 0 {
		t.err = t.engine.run(t, steps)
	}
}

func (t *tx) each(statement string, arguments [][]any, scan func(scanner) error) {
	t.run(step{statement, arguments, scan})
}

func (t *tx) exec(statement string, arguments ...any) { t.each(statement, [][]any{arguments}, nil) }

// get scans a query's row, and reports whether there was one.
func (t *tx) get(query string, arguments []any, into ...any) (found bool) {
	t.each(query, [][]any{arguments}, func(row scanner) error {
		found = true
		return row.Scan(into...)
	})
	return found
}

// change runs work in a transaction of its own. After an error it may or may not have been committed.
func (s *Store) change(ctx context.Context, work func(*tx)) error {
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return err
	}
	t := &tx{ctx: ctx, db: s.writer, conn: conn, engine: s.engine, entries: map[string]*entry{}, keys: map[string]*entry{}, balances: map[policy.Account]*balance{}}
	defer func() {
		_ = conn.Close()
		for _, do := range t.afterwards {
			do()
		}
	}()
	if t.Tx, err = conn.BeginTx(ctx, nil); err != nil {
		return err
	}
	defer func() { _ = t.Rollback() }()

	var moved bool
	// The clock is read outside the subquery, and so after any wait for the lock.
	begin := `SELECT ` + s.engine.clock() + `, moved FROM (SELECT moved FROM tenant ` + s.engine.lock() + `) AS locked`
	if found := t.get(begin, nil, micros{&t.now}, &moved); t.err != nil {
		return t.err
	} else if moved || !found {
		return errMoved
	}
	work(t)
	t.writeEntries()
	t.writeBalances()
	t.writeAudit()
	if t.err != nil {
		return t.err
	}
	return t.Commit()
}

// job is a change that can share its commit. It names the ledger entries
// that it will read, so that those of all jobs are fetched at once.
type job struct {
	id, key string
	work    func(*tx)
	done    chan error
}

// share runs a job with whichever others are waiting, and returns once it has been committed.
func (s *Store) share(j *job) error {
	j.done = make(chan error, 1)
	s.mu.Lock()
	s.waiting = append(s.waiting, j)
	idle := !s.committing
	s.committing = true
	s.mu.Unlock()
	if idle {
		go s.commitWaiting()
	}
	return <-j.done
}

func (s *Store) commitWaiting() {
	for more := true; more; {
		s.gather()
		var jobs []*job
		ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
		// The jobs are taken once the lock is held, so that all who came while it was awaited share this commit.
		err := s.change(ctx, func(t *tx) {
			jobs = s.take(maxShared)
			t.fetchEntries(jobs)
			for _, j := range jobs {
				j.work(t)
			}
		})
		cancel()
		if err != nil && jobs == nil {
			jobs = s.take(-1) // the store is out of reach, for one as for all
		}
		for _, j := range jobs {
			j.done <- err
		}

		s.mu.Lock()
		more = len(s.waiting) > 0
		s.committing = more
		s.mu.Unlock()
	}
}

// gather gives the requests that are ready their turn, for as long as that brings more jobs.
// On one core, each would otherwise have a commit to itself.
func (s *Store) gather() {
	for seen, waiting := -1, 0; waiting > seen && waiting < maxShared; {
		runtime.Gosched()
		s.mu.Lock()
		seen, waiting = waiting, len(s.waiting)
		s.mu.Unlock()
	}
}

// take returns up to limit waiting jobs, or for -1 all of them.
func (s *Store) take(limit int) []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit < 0 || limit > len(s.waiting) {
		limit = len(s.waiting)
	}
	jobs := s.waiting[:limit:limit]
	s.waiting = s.waiting[limit:]
	return jobs
}
