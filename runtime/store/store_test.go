package store

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/audit"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir, "acme")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestAStoreRefusesAnotherTenantAndAnOlderRelease(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	s := open(t, dir)
	if _, err := Open(t.Context(), dir, "globex"); err == nil || !strings.Contains(err.Error(), `"acme"`) {
		t.Fatalf("another tenant: %v", err)
	}
	if _, err := s.writer.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), dir, "acme"); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Fatalf("a newer format: %v", err)
	}
}

func TestAuditRecordsAreKeptWholeUntilTheirRetentionEnds(t *testing.T) {
	s, now := open(t, t.TempDir()), time.Date(2027, 1, 2, 3, 4, 5, 6000, time.UTC)
	old := make([]audit.Record, pruneBatch+1)
	for i := range old {
		old[i] = audit.Record{Time: now.Add(-2 * time.Hour), Caller: "agent:old"}
	}
	recent := []audit.Record{
		{Time: now, RequestID: "r", Caller: "agent:a", Token: "t", Owner: "o", Grant: "g", Server: "s", Tool: "'; --", Via: "mcp", Outcome: "ok", DurationMS: 1.234, Credits: 5},
		{Time: now, Caller: "agent:b", Outcome: "rate_limited", Count: 7},
	}
	if err := s.AppendAudit(t.Context(), append(old, recent...)); err != nil {
		t.Fatal(err)
	}
	expect := func(filter audit.Filter, want []audit.Record) {
		t.Helper()
		if got, err := s.Audit(t.Context(), filter); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v: got %+v, %v", filter, got, err)
		}
	}
	expect(audit.Filter{Limit: 2}, recent)
	expect(audit.Filter{Since: now}, recent)
	expect(audit.Filter{Tool: "'; --", Owner: "o", Grant: "g"}, recent[:1])

	if err := s.Prune(t.Context(), now, time.Hour); err != nil {
		t.Fatal(err)
	}
	expect(audit.Filter{}, recent)
	if usage, err := s.Usage(t.Context(), "agent:old", now); err != nil || usage[0].Calls != pruneBatch+1 {
		t.Fatalf("usage outlives the records: got %v, %v", usage, err)
	}
}
