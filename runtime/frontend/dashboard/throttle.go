package dashboard

import (
	"net/netip"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// Sign-ins a second and at once, from one address and from all.
const (
	addressRate, addressBurst = 1, 30
	totalRate, totalBurst     = 20, 200

	maxAddresses = 4096
)

// throttle bounds what strangers can make the gateway ask of the issuer.
type throttle struct {
	total     *rate.Limiter
	addresses *lru.Cache
}

func newThrottle() *throttle {
	return &throttle{rate.NewLimiter(totalRate, totalBurst), lru.New(maxAddresses)}
}

func (t *throttle) allow(address netip.Addr) bool {
	network, _ := address.Prefix(min(address.BitLen(), 64)) // an IPv6 client has a whole /64
	own, known := t.addresses.Get(network)
	if !known {
		own = rate.NewLimiter(addressRate, addressBurst)
		t.addresses.Add(network, own)
	}
	return own.(*rate.Limiter).Allow() && t.total.Allow()
}
