package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
	testdb "github.com/grantway/grantway/test/postgres"
)

func TestTotalsEndAfterAYear(t *testing.T) {
	url := testdb.Start(t).NewDatabase()
	for name, database := range map[string]func() (string, error){"SQLite": nil, "PostgreSQL": func() (string, error) { return url, nil }} {
		t.Run(name, func(t *testing.T) {
			s := open(t, Location{Dir: t.TempDir(), Database: database})
			must.Succeed(t, s.Prune(t.Context(), time.Hour))

			const callers = 2*keysTogether + 1
			var records []audit.Record
			for i := range callers {
				for _, age := range [][]int{{400, 300}, {400, 367}, {365}}[i%3] {
					name := fmt.Sprint(i)
					records = append(records, audit.Record{Time: time.Now().AddDate(0, 0, -age), Caller: name, Grant: name, Outcome: audit.OutcomeOK})
				}
			}
			must.Succeed(t, s.AppendAudit(t.Context(), records))
			must.Succeed(t, s.Prune(t.Context(), time.Hour))

			for i := range callers {
				usage, err := s.Usage(t.Context(), fmt.Sprint(i), time.Time{})
				must.Succeed(t, err)
				uses, err := s.GrantUses(t.Context(), []string{fmt.Sprint(i)})
				must.Succeed(t, err)
				if want := []int{1, 0, 1}[i%3]; len(usage) != want || len(uses) != want || want == 1 && usage[0].Calls != 1 {
					t.Fatalf("%d has the usage %v and the last uses %v", i, usage, uses)
				}
			}
		})
	}
}

func TestAnOwnerWithNoNewsTakesNoLock(t *testing.T) {
	s := open(t, Location{Dir: t.TempDir()})
	owner := policy.Person{Name: "user:sso/one", Groups: []string{"sso/b", "sso/a"}, Since: time.Unix(1000, 0)}
	must.Succeed(t, s.NoteOwner(t.Context(), owner))
	must.Succeed(t, s.writer.Close())
	must.Succeed(t, s.NoteOwner(t.Context(), owner))
	must.Succeed(t, s.NoteOwner(t.Context(), policy.Person{Name: owner.Name, Since: time.Unix(999, 0)}))
	if s.NoteOwner(t.Context(), policy.Person{Name: owner.Name, Since: owner.Since}) == nil {
		t.Error("a change of groups was not written")
	}
}

// BenchmarkPruneAYearOfUsage has nothing to delete, as on all but a day's first run.
func BenchmarkPruneAYearOfUsage(b *testing.B) {
	s, err := Open(b.Context(), Location{Dir: b.TempDir()}, "acme")
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	_, err = s.writer.ExecContext(b.Context(), `WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 364999)
		INSERT INTO usage SELECT 'agent:' || (i / 365), $1 - i % 365, 'tool', 1, 0, 0 FROM n`, dayOf(time.Now()))
	for err == nil && b.Loop() {
		err = s.Prune(b.Context(), time.Hour)
	}
	if err != nil {
		b.Fatal(err)
	}
}
