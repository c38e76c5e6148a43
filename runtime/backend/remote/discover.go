package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/rawjson"
)

// Discover lists all that the server offers.
func (s *Server) Discover(ctx context.Context) (found backend.Listing, err error) {
	err = s.withLink(ctx, nil, func(l *link) (err error) {
		if l.offers.ListChanged {
			s.listen(ctx, l) // first, so that no change falls between the two
		}
		found = backend.Listing{Revision: l.revision, Offers: l.offers}
		for _, list := range []struct {
			offered     bool
			method, key string
			entries     *[]jsontext.Value
		}{
			{true, "tools/list", "tools", &found.Tools},
			{l.offers.Prompts, "prompts/list", "prompts", &found.Prompts},
			{l.offers.Resources, "resources/list", "resources", &found.Resources},
			{l.offers.Resources, "resources/templates/list", "resourceTemplates", &found.Templates},
		} {
			if !list.offered {
				continue
			}
			*list.entries, err = s.list(ctx, l, list.method, list.key)
			if own := asRPCError(err); own != nil && own.Code == protocol.CodeMethodNotFound {
				continue
			}
			// A fault in the other lists must not cost the server its tools.
			if err != nil && list.key != "tools" && (asRPCError(err) != nil || errors.Is(err, errLongList)) {
				found.Withheld = append(found.Withheld, v1alpha1.WithheldTool{Name: list.method, Reason: err.Error()})
			} else if err != nil {
				return fmt.Errorf("%s: %w", list.method, err)
			}
		}
		return nil
	})
	// A server that has been replaced by one of the other era shows only as a failure.
	if spoken := s.dialect.value.Load(); asRPCError(err) != nil && spoken != nil {
		s.renegotiate(spoken)
	}
	return found, err
}

var errLongList = fmt.Errorf("the list is past the limit of %d entries and %d MiB", policy.MaxTools, backend.MaxResultBytes>>20)

// list reads every page of a list. A cursor that comes twice ends it.
func (s *Server) list(ctx context.Context, l *link, method, key string) ([]jsontext.Value, error) {
	var entries []jsontext.Value
	var params rawjson.Object
	cursors, size := map[string]bool{}, 0
	for {
		page, err := s.send(ctx, l, &request{method: method, params: params})
		if err != nil {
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
			return nil, errLongList
		case cursor.Kind() != '"' || cursors[string(cursor)]:
			return entries, nil
		}
		cursors[string(cursor)] = true
		params = rawjson.Object{{Key: "cursor", Value: cursor}}
	}
}
