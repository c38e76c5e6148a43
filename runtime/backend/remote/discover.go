package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// Discover lists the server's tools.
func (s *Server) Discover(ctx context.Context) (backend.Listing, error) {
	spoken, err := s.dialect.get(ctx, s.negotiate)
	if err != nil {
		return backend.Listing{}, notRun(err)
	}
	tools, err := s.list(ctx, "tools/list", "tools")
	if err != nil {
		s.dialect.forget(spoken)
		return backend.Listing{}, fmt.Errorf("tools/list: %w", err)
	}
	if current := s.dialect.value.Load(); current != nil {
		spoken = current
	}
	return backend.Listing{Revision: spoken.revision, Tools: tools}, nil
}

// list reads every page of a list. A cursor that comes twice ends it.
func (s *Server) list(ctx context.Context, method, key string) ([]jsontext.Value, error) {
	var entries []jsontext.Value
	var params rawjson.Object
	cursors, size := map[string]bool{}, 0
	for {
		page, err := s.do(ctx, &request{method: method, params: params})
		if rpcErr, ok := errors.AsType[*protocol.Error](err); ok && rpcErr.Code == protocol.CodeMethodNotFound {
			return entries, nil // the server has none of these
		} else if err != nil {
			return nil, err
		}
		for _, entry := range page.Array(key) {
			entries = append(entries, entry.Clone())
		}
		cursor := page.Get("nextCursor").Clone()
		size += len(page.Get(key)) + len(cursor)
		page.Release()

		switch {
		case len(entries) > policy.MaxTools, len(cursors) > policy.MaxTools, size > backend.MaxResultBytes:
			return nil, fmt.Errorf("the list is past the limit of %d entries and %d MiB", policy.MaxTools, backend.MaxResultBytes>>20)
		case cursor.Kind() != '"' || cursors[string(cursor)]:
			return entries, nil
		}
		cursors[string(cursor)] = true
		params = rawjson.Object{{Key: "cursor", Value: cursor}}
	}
}
