package seal_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/seal"
)

// A sealed id opens only as it was given out, and only for its own caller and purpose.
func FuzzSealedIDs(f *testing.F) {
	sealer, err := seal.New(make([]byte, seal.KeySize))
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte("state"), "agent:atlas", "agent:scout", uint8(3), uint8(1), "A")
	f.Add([]byte{}, "", "session", uint8(0), uint8(255), "")
	f.Add([]byte{1}, "a", "a", uint8(255), uint8(0), "=")
	f.Add([]byte{1}, "a", "", uint8(7), uint8(0), "\n")
	f.Fuzz(func(t *testing.T, state []byte, caller, other string, at, cut uint8, inserted string) {
		id := sealer.Seal(state, "session", caller)
		if opened, ok := sealer.Open(id, "session", caller); !ok || !bytes.Equal(opened, state) {
			t.Fatalf("%q opened as %q, %t", id, opened, ok)
		}
		if strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("%q is not visible ASCII", id)
		}
		if _, ok := sealer.Open(id, "session", other); ok && other != caller {
			t.Fatalf("it opened for %q", other)
		}
		if _, ok := sealer.Open(id, other, caller); ok && other != "session" {
			t.Fatalf("it opened as a %q", other)
		}
		changed := id[:min(int(at), len(id))] + inserted + id[min(int(at)+int(cut), len(id)):]
		if _, ok := sealer.Open(changed, "session", caller); ok && changed != id {
			t.Fatalf("%q opened, though %q was given out", changed, id)
		}
	})
}
