// Package delegation is what people and agents do to the policy through the gateway itself: owners
// issue and revoke grants and decide approvals, and agents register. The REST API and the
// dashboard only translate for it. Every error that it returns is a *fault.Error.
package delegation

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/grantway/grantway/runtime/call"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/seal"
	"github.com/grantway/grantway/runtime/store"
)

const (
	// pollInterval is how soon another replica's change is seen.
	pollInterval = 250 * time.Millisecond
	loadTimeout  = 5 * time.Second
)

// Parts are what a service works with.
type Parts struct {
	Store *store.Store
	// Vault seals owners' credentials, under a key that the store does not hold.
	Vault *seal.Sealer
	// State returns the state in force.
	State func() *call.State
	// Changed is called when Issued has something new to compile.
	Changed func()
	Log     logr.Logger
}

// Service serves one tenant.
type Service struct {
	Parts

	loading sync.Mutex
	issued  atomic.Pointer[policy.Issued]
	lost    atomic.Pointer[time.Time]
}

// New returns a service that has read what the store holds.
func New(ctx context.Context, parts Parts) (*Service, error) {
	s := &Service{Parts: parts}
	return s, s.load(ctx)
}

// Issued returns what was last read from the store.
func (s *Service) Issued() policy.Issued { return *s.issued.Load() }

// LostContact returns the time since which a revocation in the store may have been missed, or zero.
func (s *Service) LostContact() time.Time {
	if since := s.lost.Load(); since != nil {
		return *since
	}
	return time.Time{}
}

// Run follows the changes of other replicas and of the CLI, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for tick := time.Tick(pollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case started := <-tick:
			switch issued, err := s.Issued(), s.load(ctx); {
			case err == nil:
				s.lost.Store(nil)
			case len(issued.Grants)+len(issued.Agents) > 0 && ctx.Err() == nil && s.lost.CompareAndSwap(nil, &started):
				s.Log.Error(err, "Can't read the issued grants, so those last read stay in force until maxStaleness")
			}
		}
	}
}

func (s *Service) load(ctx context.Context) error {
	s.loading.Lock()
	defer s.loading.Unlock()
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()

	// The version is read first, so a change between the reads is read again.
	version, err := s.Store.IssuedVersion(ctx)
	if known := s.issued.Load(); err != nil || known != nil && known.Version == version {
		return err
	}
	issued := &policy.Issued{Version: version}
	if issued.Agents, err = s.Store.IssuedAgents(ctx); err != nil {
		return err
	}
	grants, err := s.Store.IssuedGrants(ctx)
	if err != nil {
		return err
	}
	for _, grant := range grants {
		issued.Grants = append(issued.Grants, s.unseal(grant))
	}
	s.issued.Store(issued)
	s.Changed()
	return nil
}

// commit takes the outcome of a change to the store, and returns once this replica enforces it.
func (s *Service) commit(ctx context.Context, err error) error {
	if err == nil {
		err = s.load(ctx)
	}
	if err != nil {
		return storeFault(err)
	}
	for version := s.Issued().Version; ; {
		state := s.State()
		if state.Issued.Version >= version {
			return nil
		}
		select {
		case <-state.Replaced():
		case <-ctx.Done():
			return fault.New(fault.Cancelled, "The change has been stored, and is about to take effect.")
		}
	}
}

func storeFault(err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	return fault.New(fault.StoreUnavailable, "The gateway can't reach its store. If you asked for a change, check whether it was made.").Because(err)
}

// Arrive notes a person's groups, by which their grants are judged from now on. Call it at each sign-in.
func (s *Service) Arrive(ctx context.Context, person policy.Person) error {
	if person.Name == "" {
		return nil
	}
	return s.commit(ctx, s.Store.NoteOwner(ctx, person))
}

// reach is the owner whose grants and agents a person may end, or "" for everybody's.
func reach(person policy.Person) string {
	if person.Admin {
		return ""
	}
	// A person with neither a name nor the right matches nothing.
	if person.Name == "" {
		return policy.AnonymousName
	}
	return person.Name
}

// actor is a person as the log names them.
func actor(person policy.Person) string {
	if person.Name == "" {
		return "an admin"
	}
	return person.Name
}
