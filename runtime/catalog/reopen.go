package catalog

import (
	"context"

	"github.com/grantway/grantway/runtime/policy"
)

// ReopenSQL starts the sql sources anew, so that each runs the migrations that a restored database lacks.
func (c *Catalog) ReopenSQL(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, e := range c.entries {
		if e.source != nil && e.source.SQL != nil {
			c.reopen(ctx, e, &policy.Server{Name: name, Source: e.source})
		}
	}
	signal(c.changed)
}
