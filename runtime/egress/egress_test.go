package egress_test

import (
	"net"
	"net/netip"
	"testing"

	"github.com/grantway/grantway/runtime/egress"
)

// These cases ask the policy only; nothing is dialled.
func TestWhatIsOpenByDefault(t *testing.T) {
	for address, want := range map[string]struct{ cluster, standalone bool }{
		"93.184.216.34": {true, true}, "2606:4700::1": {true, true}, "64:ff9b::5db8:d822": {true, true},
		"10.0.0.1": {false, true}, "172.16.0.1": {false, true}, "192.168.0.1": {false, true}, "100.64.0.1": {false, true},
		"127.0.0.1": {false, true}, "::1": {false, true}, "0.0.0.0": {false, true}, "::": {false, true}, "fd12::1": {false, true},
		"::ffff:10.0.0.1": {false, true}, "64:ff9b::a00:1": {false, true}, "224.0.0.1": {false, true},
		"169.254.1.1": {}, "::ffff:169.254.1.1": {}, "fe80::1%eth0": {},
	} {
		addr := netip.MustParseAddr(address)
		cluster, standalone := egress.NewPolicy(true).Check("host", addr) == nil, egress.NewPolicy(false).Check("host", addr) == nil
		if cluster != want.cluster || standalone != want.standalone {
			t.Errorf("%s: open in a cluster %v, standalone %v; want %+v", address, cluster, standalone, want)
		}
	}
}

func TestAllowOpensOnlyWhatItNames(t *testing.T) {
	policy := egress.NewPolicy(true)
	for _, entry := range []string{"10.1.0.0/16", "10.2.0.1", "db.internal", "*.corp.example"} {
		policy.Allow(entry)
	}
	for _, c := range []struct {
		host, address string
		open          bool
	}{
		{"a", "10.1.2.3", true}, {"a", "10.2.0.1", true}, {"a", "10.2.0.2", false},
		{"DB.internal.", "10.9.9.9", true}, {"db.internal.example", "10.9.9.9", false}, {"x.db.internal", "10.9.9.9", false},
		{"a.b.corp.example", "10.9.9.9", true}, {"notcorp.example", "10.9.9.9", false},
	} {
		if err := policy.Check(c.host, netip.MustParseAddr(c.address)); (err == nil) != c.open {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestANameIsCheckedByWhatItResolvesTo(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())

	var guard egress.Guard
	for _, policy := range []*egress.Policy{nil, egress.NewPolicy(true)} {
		guard.Set(policy)
		if _, err := guard.Dial(t.Context(), "tcp4", "localhost:"+port); err == nil {
			t.Fatal("loopback was dialled")
		}
	}
	guard.Set(egress.NewPolicy(false))
	conn, err := guard.Dial(t.Context(), "tcp4", "localhost:"+port)
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
}
