package store

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
	testdb "github.com/grantway/grantway/test/postgres"
)

func TestBackupAndRestore(t *testing.T) {
	db := testdb.Start(t)
	engines := map[string]func(*testing.T) *Store{
		"SQLite": func(t *testing.T) *Store { return open(t, Location{Dir: t.TempDir()}) },
		"PostgreSQL": func(t *testing.T) *Store {
			url := db.NewDatabase()
			return open(t, Location{Dir: t.TempDir(), Database: func() (string, error) { return url, nil }})
		},
	}
	for from, source := range engines {
		t.Run(from+" is copied as of one moment", func(t *testing.T) { backupIsOfOneMoment(t, source(t)) })
		t.Run(from+" is rolled back", func(t *testing.T) { rollBackKeepsWhatHasEnded(t, source(t)) })
		for to, target := range engines {
			t.Run(from+" to a new "+to, func(t *testing.T) { restoreIntoNewStore(t, source(t), target(t)) })
		}
	}
}

func backUp(t *testing.T, s *Store) (dir string, contents Contents) {
	t.Helper()
	dir = t.TempDir()
	contents, err := s.Backup(t.Context(), dir)
	must.Succeed(t, err)
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Fatalf("the backup is spread over %v", files)
	}
	return dir, contents
}

func restore(t *testing.T, s *Store, dir string, keepAccess bool, want Restored) {
	t.Helper()
	got, err := s.Restore(t.Context(), dir, keepAccess)
	if must.Succeed(t, err); !reflect.DeepEqual(got, want) {
		t.Fatalf("in force: got %+v, want %+v", got, want)
	}
}

// charge runs a call that costs a credit, and whose tool and key are both name.
func charge(s *Store, name string) (Ruling, error) {
	a := &Admission{ID: NewID(time.Now()), Key: name, Timeout: time.Minute, Record: audit.Record{Time: time.Now(), Caller: "agent:a", Tool: name, Outcome: audit.OutcomeOK, Credits: 1, Count: 1}}
	verdict, err := s.Admit(a)
	if err != nil || verdict.Ruling != Admitted {
		return verdict.Ruling, err
	}
	return Admitted, s.Settle(Settlement{ID: a.ID, Record: &a.Record, Result: []byte("{}")})
}

func expectCharge(t *testing.T, s *Store, name string, want Ruling) {
	t.Helper()
	got, err := charge(s, name)
	if must.Succeed(t, err); got != want {
		t.Fatalf("%s: got the ruling %d, want %d", name, got, want)
	}
}

func expectLog(t *testing.T, s *Store, want ...string) {
	t.Helper()
	records, err := s.Audit(t.Context(), audit.Filter{Limit: audit.MaxLimit})
	must.Succeed(t, err)
	var got []string
	for _, record := range records {
		got = append(got, record.Tool)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the audit log has %q, want %q", got, want)
	}
}

// issueAccess gives each name to a grant with credentials, and to an agent.
func issueAccess(t *testing.T, s *Store, names ...string) {
	t.Helper()
	must.Succeed(t, s.NoteOwner(t.Context(), policy.Person{Name: "user:sso/owner", Groups: []string{"sso/staff"}, Since: time.Now()}))
	for _, name := range names {
		spec := v1alpha1.ToolGrantSpec{Owner: "user:sso/owner", ExpiresAt: new(metav1.NewTime(time.Now().Add(time.Hour)))}
		must.Succeed(t, s.IssueGrant(t.Context(), IssuedGrant{Name: name, Time: time.Now(), Spec: spec, Credentials: map[string]string{"s": "sealed"}}))
		must.Succeed(t, s.AddAgent(t.Context(), policy.IssuedAgent{ID: name, Time: time.Now()}, len(names)))
	}
}

func backupIsOfOneMoment(t *testing.T, s *Store) {
	var charging sync.WaitGroup
	defer charging.Wait()
	done := make(chan struct{})
	defer close(done)
	charging.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			default:
			}
			if _, err := charge(s, fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		}
	})
	for seen := map[int64]bool{}; len(seen) < 5 && !t.Failed(); {
		dir, _ := backUp(t, s)
		backup := open(t, Location{Dir: dir})
		entries := number(t, backup, `SELECT count(*) FROM ledger`)
		spent, settled := number(t, backup, `SELECT COALESCE(SUM(total), 0) FROM balances`), number(t, backup, `SELECT count(*) FROM ledger WHERE state = 'done'`)
		if records := number(t, backup, `SELECT count(*) FROM audit`); spent != entries || records != settled {
			t.Fatalf("%d credits were spent on %d calls, and %d settled calls have %d records", spent, entries, settled, records)
		}
		seen[entries] = true
	}
}

func restoreIntoNewStore(t *testing.T, lost, fresh *Store) {
	issueAccess(t, lost, "one")
	var older []string
	for i := range blockSize + 1 {
		older = append(older, fmt.Sprint("old", i))
		must.Succeed(t, lost.AppendAudit(t.Context(), []audit.Record{{Time: time.Now(), Tool: older[i]}}))
	}
	expectCharge(t, lost, "before", Admitted)
	dir, contents := backUp(t, lost)
	if want := (Contents{Tenant: "acme", Time: contents.Time, Grants: 1, Sealed: 1, Agents: 1}); contents != want {
		t.Errorf("got %+v, want %+v", contents, want)
	}
	expectCharge(t, fresh, "since", Admitted)

	for range 2 { // The second time adds nothing.
		restore(t, fresh, dir, true, Restored{Grants: []string{"one"}, Agents: []string{"one"}})
		expectCharge(t, fresh, "before", Repeated)
	}
	expectCharge(t, fresh, "after", Admitted)
	expectLog(t, fresh, append(older, "before", "since", "after")...)
	if spent := number(t, fresh, `SELECT total FROM balances`); spent != 2 {
		t.Errorf("%d credits are spent, want the backup's one and one more", spent)
	}
	want, err := lost.IssuedGrants(t.Context())
	must.Succeed(t, err)
	got, err := fresh.IssuedGrants(t.Context())
	if must.Succeed(t, err); !reflect.DeepEqual(got, want) {
		t.Errorf("got the grants %+v, want %+v", got, want)
	}
	restore(t, fresh, dir, false, Restored{})
}

func rollBackKeepsWhatHasEnded(t *testing.T, s *Store) {
	ctx := t.Context()
	issueAccess(t, s, "ended", "kept")
	session, err := s.AddPass(ctx, PassSession, "owner", "", time.Hour)
	must.Succeed(t, err)
	approved := &Admission{ID: NewID(time.Now()), Timeout: time.Minute, Record: audit.Record{Caller: "agent:a", Tool: "running"}, Approval: &ApprovalRequest{Arguments: []byte("{}"), TTL: time.Hour}}
	pending, err := s.Admit(approved)
	must.Succeed(t, err)
	_, err = s.Decide(ctx, pending.ID, true)
	must.Succeed(t, err)
	expectCharge(t, s, "before", Admitted)
	dir, _ := backUp(t, s)

	must.Succeed(t, s.RevokeGrant(ctx, "ended", ""))
	_, err = s.DisableAgent(ctx, "ended", "")
	must.Succeed(t, err)
	must.Succeed(t, s.NoteOwner(ctx, policy.Person{Name: "user:sso/owner", Groups: []string{"sso/alumni"}, Since: time.Now()}))
	_, err = s.EndPass(ctx, PassSession, session)
	must.Succeed(t, err)
	expectCharge(t, s, "since", Admitted)
	_, err = s.Admit(approved)
	must.Succeed(t, err)
	version, err := s.IssuedVersion(ctx)
	must.Succeed(t, err)

	restore(t, s, dir, true, Restored{Grants: []string{"kept"}, Agents: []string{"kept"}})
	expectLog(t, s, "before", "since", "running")
	grants, err := s.IssuedGrants(ctx)
	if must.Succeed(t, err); grants[0].Credentials != nil || !slices.Equal(grants[1].OwnerGroups, []string{"sso/alumni"}) {
		t.Errorf("got the grants %+v", grants)
	}
	if signedIn, _ := s.Pass(ctx, PassSession, session, new(any)); signedIn {
		t.Error("a session that had ended is back")
	}
	if again, _ := s.Admit(approved); again.Ruling != ApprovalPending {
		t.Errorf("an approval that was used gives the ruling %d", again.Ruling)
	}
	if now, _ := s.IssuedVersion(ctx); now <= version {
		t.Error("running gateways would not notice the restore")
	}
}

func TestAnotherTenantsBackupIsRefused(t *testing.T) {
	other, err := Open(t.Context(), Location{Dir: t.TempDir()}, "globex")
	must.Succeed(t, err)
	defer other.Close()
	dir, _ := backUp(t, other)
	s := open(t, Location{Dir: t.TempDir()})
	expectCharge(t, s, "own", Admitted)
	if _, err := s.Restore(t.Context(), dir, true); err == nil || !strings.Contains(err.Error(), `"globex"`) {
		t.Fatalf("got %v", err)
	}
	expectCharge(t, s, "own", Repeated)
}

func TestAStoreThatMayNotGrowStillRevokesAndPrunes(t *testing.T) {
	s := open(t, Location{Dir: t.TempDir()})
	issueAccess(t, s, "one")
	must.Succeed(t, s.LimitGrowth(t.Context(), 1<<20))
	record := audit.Record{Time: time.Now().Add(-2 * time.Hour), Tool: strings.Repeat("x", 200)}
	batches := 0
	for ; s.AppendAudit(t.Context(), slices.Repeat([]audit.Record{record}, 100)) == nil; batches++ {
		if batches > 100 {
			t.Fatal("the store grew past its limit")
		}
	}
	must.Succeed(t, s.RevokeGrant(t.Context(), "one", ""))
	must.Succeed(t, s.Prune(t.Context(), time.Hour))
	must.Succeed(t, s.AppendAudit(t.Context(), slices.Repeat([]audit.Record{record}, 100*batches/2)))
}
