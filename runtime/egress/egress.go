// Package egress decides which addresses a gateway may dial, so that a tenant
// can't use its gateway to reach what belongs to another tenant or to the node.
package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const dialTimeout = 10 * time.Second

// Policy says what may be dialled. Fill it before use, and don't change it after.
type Policy struct {
	inCluster bool
	hosts     []string
	ranges    []netip.Prefix
}

// NewPolicy opens public addresses in a cluster, and all but link-local ones outside.
func NewPolicy(inCluster bool) *Policy { return &Policy{inCluster: inCluster} }

// Allow opens an address, a CIDR or a host name, in which a leading "*." matches subdomains.
func (p *Policy) Allow(entry string) {
	if cidr, ok := ParseRange(entry); ok {
		p.ranges = append(p.ranges, cidr)
	} else {
		p.hosts = append(p.hosts, entry)
	}
}

// Check returns an error unless addr, which host resolved to, may be dialled.
func (p *Policy) Check(host string, addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	if nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	open := !within(metadata, addr)
	if p.inCluster {
		open = open && addr.IsGlobalUnicast() && !addr.IsPrivate() && !within(reserved, addr)
	}
	if open || within(p.ranges, addr) || p.listed(host) {
		return nil
	}
	return fmt.Errorf("the gateway may not dial %s; the cluster admin can list it in the Tenant's egress.allow", host)
}

func (p *Policy) listed(host string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return slices.ContainsFunc(p.hosts, func(entry string) bool {
		suffix, wild := strings.CutPrefix(entry, "*")
		return entry == host || wild && strings.HasSuffix(host, suffix)
	})
}

// Guard dials under whichever policy is current. Until it has one, it refuses everything.
type Guard struct{ policy atomic.Pointer[Policy] }

// Set replaces the policy.
func (g *Guard) Set(policy *Policy) { g.policy.Store(policy) }

// Policy returns the current policy, so that a pool can tell when to check its connections again.
func (g *Guard) Policy() *Policy { return g.policy.Load() }

// Dial checks each address after the name is resolved and before any packet is
// sent to it, so a name that changes its answer gains nothing.
func (g *Guard) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		policy := g.Policy()
		if err != nil || policy == nil {
			return fmt.Errorf("the gateway may not dial %s", host)
		}
		return policy.Check(host, target.Addr())
	}}
	return dialer.DialContext(ctx, network, address)
}
