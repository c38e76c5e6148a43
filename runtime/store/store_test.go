package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
	testdb "github.com/grantway/grantway/test/postgres"
)

func open(t *testing.T, at Location) *Store {
	t.Helper()
	s, err := Open(t.Context(), at, "acme")
	must.Succeed(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestOnBothEngines(t *testing.T) {
	db := testdb.Start(t)
	for name, test := range map[string]func(*testing.T, Location){
		"it refuses another tenant and a newer format": refusesAnotherTenantAndANewerFormat,
		"audit records are kept whole until they end":  auditRecordsAreKeptWhole,
		"a crashed call is held and recorded once":     aCrashedCallIsHeld,
		"a search finds what a scan would":             searchFindsWhatAScanWould,
		"marks go with their records":                  marksGoWithTheirRecords,
		"traffic keeps its totals as it ages":          trafficKeepsItsTotalsAsItAges,
		"passes end, and are used once":                passesEndAndAreUsedOnce,
		"keys end, and the store's size levels off":    keysEndAndTheSizeLevelsOff,
	} {
		t.Run("SQLite/"+name, func(t *testing.T) { test(t, Location{Dir: filepath.Join(t.TempDir(), "odd ?#% name")}) })
		url := db.NewDatabase()
		t.Run("PostgreSQL/"+name, func(t *testing.T) {
			test(t, Location{Dir: t.TempDir(), Database: func() (string, error) { return url + "\n", nil }})
		})
	}

	t.Run("replicas start together", func(t *testing.T) {
		url, failures := db.NewDatabase(), make([]error, 8)
		var replicas sync.WaitGroup
		for i := range failures {
			replicas.Go(func() {
				var s *Store
				if s, failures[i] = Open(t.Context(), Location{Dir: t.TempDir(), Database: func() (string, error) { return url, nil }}, "acme"); s != nil {
					_ = s.Close()
				}
			})
		}
		replicas.Wait()
		must.Succeed(t, errors.Join(failures...))
	})
	t.Run("a bad URL is not quoted", func(t *testing.T) {
		_, err := Open(t.Context(), Location{Dir: t.TempDir(), Database: func() (string, error) { return "postgres://u:pass/word@host:x/db", nil }}, "acme")
		if err == nil || strings.Contains(err.Error(), "pass/word") {
			t.Fatal(err)
		}
	})
}

func refusesAnotherTenantAndANewerFormat(t *testing.T, at Location) {
	s := open(t, at)
	if _, err := Open(t.Context(), at, "globex"); err == nil || !strings.Contains(err.Error(), `"acme"`) {
		t.Fatalf("another tenant: %v", err)
	}
	exec(t, s, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
	if _, err := Open(t.Context(), at, "acme"); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Fatalf("a newer format: %v", err)
	}
}

func exec(t *testing.T, s *Store, statement string, args ...any) {
	t.Helper()
	must.Succeed(t, s.change(t.Context(), func(t *tx) { t.exec(statement, args...) }))
}

func number(t *testing.T, s *Store, query string) (n int64) {
	t.Helper()
	must.Succeed(t, s.reader.QueryRow(query).Scan(&n))
	return n
}

func auditRecordsAreKeptWhole(t *testing.T, at Location) {
	s, now := open(t, at), time.Now().UTC().Truncate(time.Microsecond)
	old := make([]audit.Record, pruneBatch+1)
	for i := range old {
		old[i] = audit.Record{Time: now.Add(-2 * time.Hour), Caller: "agent:old"}
	}
	recent := []audit.Record{
		{Time: now, RequestID: "r", Caller: "agent:a", Token: "t", Owner: "o", Grant: "g", Server: "s", Tool: "'; --", Via: "mcp", Outcome: "ok", DurationMS: 1.234, Credits: 5},
		{Time: now, Caller: "agent:b", Outcome: "rate_limited", Count: 7},
	}
	must.Succeed(t, s.AppendAudit(t.Context(), append(old, recent...)))
	expect := func(filter audit.Filter, want []audit.Record) {
		t.Helper()
		if got, err := s.Audit(t.Context(), filter); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v: got %+v, %v", filter, got, err)
		}
	}
	expect(audit.Filter{Limit: 2}, recent)
	expect(audit.Filter{Since: now}, recent)
	expect(audit.Filter{Tool: "'; --", Owner: "o", Grant: "g"}, recent[:1])

	must.Succeed(t, s.Prune(t.Context(), time.Hour))
	expect(audit.Filter{}, recent)
	if usage, err := s.Usage(t.Context(), "agent:old", now.AddDate(0, 0, -1)); err != nil || usage[0].Calls != pruneBatch+1 {
		t.Fatalf("usage outlives the records: got %v, %v", usage, err)
	}
}

func admit(t *testing.T, s *Store, id, key string, want Ruling) {
	t.Helper()
	verdict, err := s.Admit(&Admission{ID: id, Key: key, Fingerprint: "f", Timeout: time.Hour, Record: audit.Record{Caller: "agent:a", Server: "s", Tool: "t", Credits: 3}})
	if err != nil || verdict.Ruling != want {
		t.Fatalf("got %+v, %v; want %v", verdict, err, want)
	}
}

func aCrashedCallIsHeld(t *testing.T, at Location) {
	s, id := open(t, at), NewID(time.Now())
	admit(t, s, id, "key", Admitted)
	state := func(want string) {
		t.Helper()
		held, err := s.Held(t.Context())
		must.Succeed(t, err)
		progress, err := s.Progress(t.Context(), id)
		must.Succeed(t, err)
		got := fmt.Sprintf("held %d, running %v, unknown %v, records %d, spent %d",
			len(held), progress.Running, progress.Unknown, number(t, s, `SELECT count(*) FROM audit`), number(t, s, `SELECT total FROM balances`))
		if got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	state("held 0, running true, unknown false, records 0, spent 3")
	exec(t, s, `UPDATE ledger SET deadline = 1`)
	state("held 1, running false, unknown true, records 1, spent 3")

	// Its gateway was only cut off, and settles late, and then again for want of an answer.
	for range 2 {
		must.Succeed(t, s.Settle(Settlement{ID: id, Ending: Failed, Result: []byte("{}"), Record: &audit.Record{}}))
		state("held 0, running false, unknown false, records 1, spent 0")
	}
}

func keysEndAndTheSizeLevelsOff(t *testing.T, at Location) {
	s, longAgo := open(t, at), time.Now().Add(-2*KeyLifetime)
	for _, key := range []string{"one", "two"} {
		id := NewID(longAgo)
		admit(t, s, id, key, Admitted)
		must.Succeed(t, s.Settle(Settlement{ID: id, Result: []byte("result")}))
	}
	exec(t, s, `UPDATE balances SET stored = stored + $1`, ResultQuota)
	admit(t, s, "", "one", Repeated)
	admit(t, s, "", "three", OverQuota)
	exec(t, s, `UPDATE balances SET stored = stored - $1`, ResultQuota)

	exec(t, s, `UPDATE ledger SET time = $1`, longAgo.UnixMicro())
	admit(t, s, NewID(time.Now()), "one", Admitted)
	must.Succeed(t, s.Prune(t.Context(), time.Hour))
	if rows, stored, total := number(t, s, `SELECT count(*) FROM ledger`), number(t, s, `SELECT stored FROM balances`), number(t, s, `SELECT total FROM balances`); rows != 1 || stored != keyOverhead || total != 9 {
		t.Fatalf("%d rows are left, with %d bytes stored and %d credits spent", rows, stored, total)
	}
}

func TestAFullStoreAdmitsNothingAndRecovers(t *testing.T) {
	s := open(t, Location{Dir: t.TempDir()})
	limitPages := func(pages int) {
		_, err := s.writer.ExecContext(t.Context(), fmt.Sprint("PRAGMA max_page_count = ", pages))
		must.Succeed(t, err)
	}
	limitPages(1) // which keeps it at its present size
	admitted := int64(0)
	for ; admitted < 10_000; admitted++ {
		if _, err := s.Admit(&Admission{ID: NewID(time.Now()), Record: audit.Record{Caller: "agent:a", Credits: 1}}); err != nil {
			break
		}
	}
	if total := number(t, s, `SELECT total FROM balances`); total != admitted || admitted == 10_000 {
		t.Fatalf("%d were admitted and %d charged", admitted, total)
	}
	limitPages(1 << 20)
	admit(t, s, NewID(time.Now()), "", Admitted)
}

func TestCapsResetInUTC(t *testing.T) {
	var b balance
	lastDay := time.Date(2027, 1, 31, 23, 59, 59, 0, time.UTC)
	spent := func(at time.Time) string {
		var text []byte
		for _, resets := range []v1alpha1.Resets{v1alpha1.ResetsNever, v1alpha1.ResetsMonthly, v1alpha1.ResetsDaily} {
			text = fmt.Append(text, b.against(policy.Cap{Resets: resets}, at.In(time.FixedZone("east", 3*3600))).Spent)
		}
		return string(text)
	}
	b.add(4, lastDay.AddDate(0, 0, -1))
	b.add(1, lastDay)
	before := spent(lastDay)
	b.add(2, lastDay.Add(time.Second))
	b.add(-1, lastDay)
	if after := spent(lastDay.Add(time.Second)); before != "551" || after != "622" {
		t.Fatalf("ever, in the month and in the day: %s before midnight, and %s after it and a late refund", before, after)
	}
}
