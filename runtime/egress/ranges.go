package egress

import (
	"net/netip"
	"slices"
)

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
