package call

import "net/netip"

// Address is the client's, as far as trusted proxies vouch for it.
func (r *Request) Address() netip.Addr { return r.address }
