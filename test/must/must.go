// Package must has the checks that the tests of many packages share. Each ends the test if it fails.
package must

import "time"

// T is the part of testing.TB that property tests have too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Succeed checks that there was no error.
func Succeed(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Equal checks that a value is the one wanted.
func Equal[V comparable](t T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// Eventually waits for a condition, with a limit far above what any machine needs.
func Eventually(t T, what string, holds func() bool) {
	t.Helper()
	pause := 100 * time.Microsecond
	for deadline := time.Now().Add(time.Minute); !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
