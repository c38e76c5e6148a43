package store

import (
	"context"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/fault"
)

// GrantedCalls counts the calls of one tool that ran under one grant.
type GrantedCalls struct {
	Grant, Owner, Server, Tool string
	Calls                      int64
}

// GrantedCalls returns what a caller has run under grants since a time, by grant. A refused call is no use of a tool.
func (s *Store) GrantedCalls(ctx context.Context, caller string, since time.Time) ([]GrantedCalls, error) {
	return collect(ctx, s.reader, func(c *GrantedCalls) []any { return []any{&c.Grant, &c.Owner, &c.Server, &c.Tool, &c.Calls} },
		`SELECT grant_name, owner, server, tool, count(*) FROM audit WHERE caller = $1 AND time >= $2 AND grant_name <> '' AND outcome IN ($3, $4, $5, $6)
		GROUP BY grant_name, owner, server, tool ORDER BY grant_name, owner, server, tool`,
		caller, since.UnixMicro(), audit.OutcomeOK, string(fault.ToolFailed), string(fault.UpstreamTimeout), string(fault.UpstreamUnavailable))
}
