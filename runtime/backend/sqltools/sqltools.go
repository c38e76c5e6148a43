// Package sqltools serves SQL statements as tools, from a SQLite file that belongs to one McpServer.
package sqltools

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/store"
)

const (
	readConnections = 4
	maxFileName     = 200
)

// Server is the backend of a sql source.
type Server struct {
	spec           *v1alpha1.SQLSource
	writer, reader *database

	preparing sync.Mutex
	prepared  atomic.Pointer[plan]
}

// New returns the backend of a sql source, whose file is in the gateway's data folder.
func New(name string, spec *v1alpha1.SQLSource, dataDir string) (*Server, error) {
	dir := filepath.Join(dataDir, "sql")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if len(name) > maxFileName {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	file := filepath.Join(dir, name+".db")
	return &Server{
		spec:   spec,
		writer: openDatabase(store.SQLiteURI(file, writerOptions), 1),
		reader: openDatabase(store.SQLiteURI(file, readerOptions), readConnections),
	}, nil
}

// Close closes the file.
func (s *Server) Close() {
	_ = s.reader.Close()
	_ = s.writer.Close()
}

// Discover runs the migrations, and withholds the tools whose statements don't compile.
func (s *Server) Discover(ctx context.Context) (backend.Listing, error) {
	plan, err := s.plan(ctx)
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

func (s *Server) plan(ctx context.Context) (*plan, error) {
	if ready := s.prepared.Load(); ready != nil {
		return ready, nil
	}
	s.preparing.Lock()
	defer s.preparing.Unlock()
	if ready := s.prepared.Load(); ready != nil {
		return ready, nil
	}
	ready, err := prepare(ctx, s.writer, s.spec)
	s.prepared.Store(ready)
	return ready, err
}

// Call runs a tool's statement. A write that fails, or whose result can't be given, changes nothing.
func (s *Server) Call(ctx context.Context, call *backend.Call) (*backend.Result, error) {
	plan, err := s.plan(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", backend.ErrNotRun, err)
	}
	tool, ok := plan.tools[call.Tool.Name]
	if !ok {
		return nil, fmt.Errorf("%w: %s", backend.ErrNotRun, plan.problems[call.Tool.Name])
	}

	db := s.writer
	if tool.readOnly {
		db = s.reader
	}
	rows, err := run(ctx, db, tool, tool.bind(call))
	if message, ok := statementFault(err); ok {
		return backend.Failure(message), nil
	} else if err != nil {
		return nil, err
	}
	return backend.Structured(rows), nil
}

func run(ctx context.Context, db *database, tool preparedTool, values []any) (jsontext.Value, error) {
	conn, err := db.conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", backend.ErrNotRun, err)
	}
	defer func() { _ = conn.Close() }()
	if tool.isQuery {
		return query(ctx, conn.QueryContext, tool.sql, values)
	}

	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", backend.ErrNotRun, err)
	}
	rows, err := query(ctx, tx.QueryContext, tool.sql, values)
	if err != nil {
		_ = tx.Rollback()
		return nil, errors.Join(backend.ErrNotRun, err)
	}
	return rows, tx.Commit()
}

func query(ctx context.Context, start func(context.Context, string, ...any) (*sql.Rows, error), text string, values []any) (jsontext.Value, error) {
	rows, err := start(ctx, text, values...)
	if err != nil {
		return nil, err
	}
	return encodeRows(rows)
}
