// Package sqltools serves SQL statements as tools, from PostgreSQL or from a
// SQLite file that belongs to one McpServer. What differs between them is behind engine.
package sqltools

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/policy"
)

// engine is a database. Its methods return a refusal where the tenant's SQL or the caller's values are to blame.
type engine interface {
	// ping checks that the database is there.
	ping(ctx context.Context) error
	// migrateOnce runs a script and records its digest, in one transaction, unless a digest
	// is recorded at its position. It returns the digest that is recorded there in the end.
	migrateOnce(ctx context.Context, position int, digest, script string) (recorded string, _ error)
	// compile checks a statement against the schema, without running it.
	compile(ctx context.Context, sql string) (valueTypes, error)
	// limit returns a query that ends after the given number of rows. It compiles only if query does not write.
	limit(query string, rows int) string
	// run returns the result of a tool's last statement, and keeps the changes of all or of none.
	// If it has changed nothing, an error wraps backend.ErrNotRun.
	run(ctx context.Context, tool preparedTool, from bindings) (jsontext.Value, error)
	close()
}

// refusal is a complaint about a statement or its values, as opposed to a failure of the disk, the network or a deadline.
type refusal string

func (r refusal) Error() string { return string(r) }

// Server is the backend of a sql source.
type Server struct {
	spec   *v1alpha1.SQLSource
	engine engine

	// preparing is a lock that a caller can give up on.
	preparing chan struct{}
	prepared  atomic.Pointer[plan]
}

// New returns the backend of a sql source. A SQLite file goes in the gateway's data folder.
func New(name string, source *policy.SQL, dataDir string, guard *egress.Guard) (_ *Server, err error) {
	s := &Server{spec: source.SQLSource, preparing: make(chan struct{}, 1)}
	if source.Postgres != nil {
		s.engine, err = openPostgres(name, source.Postgres, guard)
	} else {
		s.engine, err = openSQLite(name, dataDir)
	}
	return s, err
}

// Close closes the database.
func (s *Server) Close() { s.engine.close() }

// Discover runs the migrations, and withholds the tools whose statements don't compile.
func (s *Server) Discover(ctx context.Context) (backend.Listing, error) {
	plan, err := s.plan(ctx, true)
	if err != nil {
		return backend.Listing{}, err
	}
	var listing backend.Listing
	for _, tool := range s.spec.Tools {
		if problem := plan.problems[tool.Name]; problem != "" {
			listing.Withheld = append(listing.Withheld, v1alpha1.WithheldTool{Name: tool.Name, Reason: "statement: " + problem})
		}
	}
	return listing, nil
}

// plan makes a plan if there is none. A refresh makes one anyway, since others may change a PostgreSQL schema.
func (s *Server) plan(ctx context.Context, refresh bool) (*plan, error) {
	if known := s.prepared.Load(); known != nil && !refresh {
		return known, nil
	}
	select {
	case s.preparing <- struct{}{}:
		defer func() { <-s.preparing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	known := s.prepared.Load()
	if known != nil && !refresh {
		return known, nil
	}
	// Statements that have stopped compiling may mean a database that was made anew.
	if known == nil || len(known.problems) > 0 {
		if err := migrate(ctx, s.engine, s.spec.Migrations); err != nil {
			return nil, err
		}
	}
	fresh, err := prepare(ctx, s.engine, s.spec)
	if err == nil {
		s.prepared.Store(fresh)
	}
	return fresh, err
}

// Call runs a tool's statements. A write that fails, or whose result can't be given, changes nothing.
func (s *Server) Call(ctx context.Context, call *backend.Call) (*backend.Result, error) {
	plan, err := s.plan(ctx, false)
	if err != nil {
		return nil, notRun(err)
	}
	tool, ok := plan.tools[call.Tool.Name]
	if !ok {
		return nil, notRun(errors.New(plan.problems[call.Tool.Name]))
	}
	rows, err := s.engine.run(ctx, tool, bindingsOf(call))
	if refused, ok := errors.AsType[refusal](err); ok {
		return backend.Failure(refused.Error()), nil
	} else if err != nil {
		return nil, err
	}
	return backend.Structured(rows), nil
}

func notRun(err error) error { return fmt.Errorf("%w: %w", backend.ErrNotRun, err) }
