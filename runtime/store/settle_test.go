package store

import (
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/test/must"
)

func TestASettlementWaitsForTheNextCommitOrAsksForOne(t *testing.T) {
	s := open(t, Location{Dir: t.TempDir()})
	admit := func() string {
		now := time.Now()
		admission := &Admission{ID: NewID(now), Record: audit.Record{Time: now, Caller: "agent:atlas", Credits: 1}, Timeout: time.Hour}
		_, err := s.Admit(admission)
		must.Succeed(t, err)
		return admission.ID
	}
	wantRunning := func(when, id string, want bool) {
		t.Helper()
		if progress, err := s.Progress(t.Context(), id); err != nil || progress.Running != want {
			t.Errorf("%s: got %+v, %v", when, progress, err)
		}
	}

	first := admit()
	for busy := true; busy; time.Sleep(time.Millisecond) { // a committer that is still awake would take it at once
		s.mu.Lock()
		busy = s.committing
		s.mu.Unlock()
	}
	commit := s.SettleWithNext(Settlement{ID: first})
	wantRunning("before any commit", first, true)
	second := admit()
	wantRunning("after the next admission", first, false)
	must.Succeed(t, commit())

	must.Succeed(t, s.SettleWithNext(Settlement{ID: second})())
	wantRunning("with no other change", second, false)

	must.Succeed(t, s.Close())
	if s.SettleWithNext(Settlement{ID: second})() == nil {
		t.Error("a closed store reported a commit")
	}
}
