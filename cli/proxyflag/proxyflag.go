// Package proxyflag is the --trusted-proxies flag, which `grantway serve` and the gateway's pod share.
package proxyflag

import (
	"fmt"
	"net/netip"
	"strings"
)

// Usage is the flag's help text.
const Usage = "comma-separated `CIDRs` of the proxies whose X-Forwarded-For counts"

// Prefixes is a flag value for both the flag and the pflag package.
type Prefixes []netip.Prefix

// Set adds a comma-separated list, which may be empty.
func (p *Prefixes) Set(list string) error {
	for text := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return fmt.Errorf("%q is not a CIDR, such as 10.0.0.0/8 or 10.1.2.3/32", text)
		}
		*p = append(*p, prefix.Masked())
	}
	return nil
}

func (p *Prefixes) String() string { return strings.Trim(fmt.Sprint(*p), "[]") }

// Type names the value in pflag's help.
func (*Prefixes) Type() string { return "CIDRs" }
