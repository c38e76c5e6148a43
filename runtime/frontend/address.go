package frontend

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// forwardingMemory is how long one untrusted X-Forwarded-For is reported.
const forwardingMemory = time.Hour

// clientAddress is the nearest address that is not a trusted proxy's. Anything further left, the client could have written.
func (e *Edge) clientAddress(r *http.Request) netip.Addr {
	address, _ := parseHop(r.RemoteAddr)
	forwarded := r.Header["X-Forwarded-For"]
	if len(forwarded) == 0 {
		return address
	}
	if !e.trusts(address) {
		e.lastUntrustedForward.Store(time.Now().Unix())
		return address
	}
	for _, text := range slices.Backward(strings.Split(strings.Join(forwarded, ","), ",")) {
		hop, ok := parseHop(strings.TrimSpace(text))
		if !ok {
			break
		}
		if address = hop; !e.trusts(address) {
			break
		}
	}
	return address
}

func parseHop(text string) (netip.Addr, bool) {
	withPort, err := netip.ParseAddrPort(text)
	address := withPort.Addr()
	if err != nil {
		address, err = netip.ParseAddr(text)
	}
	return address.Unmap().WithZone(""), err == nil
}

func (e *Edge) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(e.TrustedProxies, func(proxies netip.Prefix) bool { return proxies.Contains(address) })
}

// UntrustedForwarding reports whether X-Forwarded-For has lately been ignored,
// in which case every client behind that proxy counts as one address.
func (e *Edge) UntrustedForwarding() bool {
	return time.Since(time.Unix(e.lastUntrustedForward.Load(), 0)) < forwardingMemory
}
