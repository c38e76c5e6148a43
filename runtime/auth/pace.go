package auth

import (
	"net/netip"
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/grantway/grantway/runtime/policy"
)

// Pace bounds how often one stranger can make the gateway ask an issuer or the API server.
type Pace struct {
	perSecond rate.Limit
	burst     int

	mu       sync.Mutex
	networks *lru.Cache // netip.Prefix to *rate.Limiter
}

// NewPace allows each address a burst, and then some a second.
func NewPace(perSecond rate.Limit, burst int) *Pace {
	return &Pace{perSecond: perSecond, burst: burst, networks: lru.New(maxRemembered)}
}

// Allow reports whether an address has a turn left, and takes it.
func (p *Pace) Allow(address netip.Addr) bool {
	network := policy.NetworkOf(address)
	p.mu.Lock()
	defer p.mu.Unlock()
	own, known := p.networks.Get(network)
	if !known {
		own = rate.NewLimiter(p.perSecond, p.burst)
		p.networks.Add(network, own)
	}
	return own.(*rate.Limiter).Allow()
}
