package egress

import (
	"net/netip"
	"slices"
)

// metadata holds the link-local ranges, and the cloud metadata services that live outside them.
var metadata = prefixes("169.254.0.0/16", "fe80::/10", "fd00:ec2::254/128", "100.100.100.200/32", "168.63.129.16/32")

// reserved holds what is neither public nor covered by netip's own tests.
// Clusters take pod and Service addresses from several of these.
var reserved = prefixes(
	"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "198.18.0.0/15", "198.51.100.0/24",
	"203.0.113.0/24", "240.0.0.0/4",
	"34.118.224.0/20", // GKE's default range for Services
	"::/96", "64:ff9b:1::/48", "2001::/32", "2001:db8::/32", "2002::/16", "fec0::/10",
)

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

var private = prefixes("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")

// ClosedRanges returns what a gateway in a cluster does not dial unless it is allowed to,
// for a NetworkPolicy that holds other pods to the same rule.
func ClosedRanges() []netip.Prefix { return slices.Concat(private, metadata, reserved) }

// ParseRange reads an address or a CIDR. It reports false for a host name.
func ParseRange(entry string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(entry); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	cidr, err := netip.ParsePrefix(entry)
	return cidr, err == nil
}

func within(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(addr) })
}

func prefixes(cidrs ...string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(cidrs))
	for i, cidr := range cidrs {
		parsed[i] = netip.MustParsePrefix(cidr)
	}
	return parsed
}
