package dashboard

import (
	"context"
	"time"

	"github.com/grantway/grantway/runtime/fault"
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
	return linkPath + "?code=" + code, nil
}

// offerLink only asks, since mail filters and chat previews fetch every link that they see.
func (v *visit) offerLink() error {
	code := v.query.Get("code")
	if valid, err := v.Store.Pass(v.ctx, store.PassLink, code, new(any)); !valid {
		return linkFault(err)
	}
	return v.show("link", "Sign in", code)
}

func (v *visit) useLink() error {
	if valid, err := v.Store.EndPass(v.ctx, store.PassLink, v.form.Get("code")); !valid {
		return linkFault(err)
	}
	return v.startSession(session{Link: true}, Path)
}

func linkFault(err error) error {
	if err != nil {
		return fault.StoreDown(err)
	}
	return fault.New(fault.InvalidToken, "This link has been used, or has expired. Get a new one with: grantway dashboard")
}
