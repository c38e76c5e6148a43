// Package dashboard is the web interface for owners and tenant admins.
package dashboard

import (
	"context"
	"time"

	"github.com/grantway/grantway/runtime/store"
)

// LinkLifetime is how long a link from NewLink waits for its one use.
const LinkLifetime = 15 * time.Minute

// NewLink returns a path, to follow the gateway's URL, that signs one browser in as an admin.
func NewLink(ctx context.Context, s *store.Store) (path string, err error) {
	code, err := s.AddPass(ctx, store.PassLink, "", nil, LinkLifetime)
	if err != nil {
		return "", err
	}
	return "/dashboard/link?code=" + code, nil
}
