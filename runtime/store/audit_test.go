package store

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/test/must"
)

func searchFindsWhatAScanWould(t *testing.T, at Location) {
	s, now, random := open(t, at), time.Now().UTC().Truncate(time.Second), rand.New(rand.NewPCG(1, 2))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	twin := "agent:0"
	for i := 0; hashOf(twin) != hashOf("agent:a"); i++ {
		twin = fmt.Sprint("agent:", i)
	}
	var all []audit.Record
	for _, size := range []int{1, blockSize - 1, rowsTogether, 3*blockSize + 7, blockSize * blocksAtOnce, 5} {
		batch := make([]audit.Record, size)
		for i := range batch {
			n := len(all) + i
			batch[i] = audit.Record{
				Time: now.Add(time.Duration(n+random.IntN(300)) * time.Second), RequestID: fmt.Sprint("r", n), Caller: pick("agent:a", twin, "agent:b"),
				Owner: pick("", "ok", "owner"), Tool: fmt.Sprint("t", random.IntN(200)), Outcome: pick("ok", "input_required", "rate_limited"),
			}
		}
		must.Succeed(t, s.AppendAudit(t.Context(), batch))
		all = append(all, batch...)
	}
	slices.Reverse(all)

	for _, filter := range []audit.Filter{
		{Text: "r0"}, {Text: "r100"}, {Text: "none\x00\xff"}, {Text: "t7", Failed: true}, {Text: "b", Tool: "t2"}, {Text: "ok", Tool: "t1"},
		{Caller: "agent:a", Tool: "t3"}, {Caller: twin, Owner: "owner", Outcome: "ok", Tool: "t9"},
		{Until: now.Add(500 * time.Second)}, {Since: now.Add(9000 * time.Second), Until: now.Add(9100 * time.Second)},
	} {
		want := slices.DeleteFunc(slices.Clone(all), func(r audit.Record) bool { return !filter.Selects(&r) })
		got := []audit.Record{}
		filter.Limit = 30
		for from, more := int64(0), true; more; more = from != 0 {
			page, next, err := s.AuditPage(t.Context(), filter, from)
			must.Succeed(t, err)
			got, from = append(got, page...), next
		}
		if !reflect.DeepEqual(got, want) || (len(want) == 0) != (filter.Text == "none\x00\xff") {
			t.Errorf("%+v: got %d records, want %d", filter, len(got), len(want))
		}
	}
}

func marksGoWithTheirRecords(t *testing.T, at Location) {
	s, old := open(t, at), audit.Record{Time: time.Now().Add(-2 * time.Hour), Caller: "agent:a"}
	for range 2 {
		must.Succeed(t, s.AppendAudit(t.Context(), slices.Repeat([]audit.Record{old}, 5*blockSize/2)))
		must.Succeed(t, s.Prune(t.Context(), time.Hour))
	}
	must.Succeed(t, s.AppendAudit(t.Context(), []audit.Record{{Time: time.Now(), Caller: "agent:a"}}))
	must.Succeed(t, s.Prune(t.Context(), time.Hour))
	found, err := s.Audit(t.Context(), audit.Filter{Caller: "agent:a"})
	if blocks, id := number(t, s, `SELECT count(*) FROM audit_marks`), number(t, s, `SELECT id FROM audit`); err != nil || len(found) != 1 || blocks != 1 || id != 5*blockSize+1 {
		t.Fatalf("%d records and %d blocks are left, and the last id is %d: %v", len(found), blocks, id, err)
	}
}

func trafficKeepsItsTotalsAsItAges(t *testing.T, at Location) {
	s, now := open(t, at), time.Now()
	var records []audit.Record
	for minutes := 0; minutes < 30*minutesInDay; minutes += 20 {
		then := now.Add(-time.Duration(minutes) * time.Minute)
		records = append(records,
			audit.Record{Time: then, Outcome: audit.OutcomeOK, DurationMS: 40, Credits: 2},
			audit.Record{Time: then, Outcome: "rate_limited", Count: 9},
		)
	}
	must.Succeed(t, s.AppendAudit(t.Context(), records))
	must.Succeed(t, s.Prune(t.Context(), time.Hour))
	traffic, err := s.Traffic(t.Context(), now.AddDate(0, 0, -32))
	must.Succeed(t, err)
	var calls, credits int
	for _, row := range traffic {
		calls, credits = calls+int(row.Calls), credits+int(row.Credits)
		if from, to := row.Speed.Milliseconds(0), row.Speed.Milliseconds(1); row.Outcome == audit.OutcomeOK && (from > 40 || to < 40) {
			t.Fatalf("40 ms is given as %v to %v", from, to)
		}
	}
	if calls != 5*len(records) || credits != len(records) || len(traffic) > 2*(7+8*24+24) {
		t.Fatalf("%d rows have %d calls and %d credits, of %d records", len(traffic), calls, credits, len(records))
	}
}

func passesEndAndAreUsedOnce(t *testing.T, at Location) {
	s := open(t, at)
	add := func(holder string, lasting time.Duration) string {
		secret, err := s.AddPass(t.Context(), PassLink, holder, nil, lasting)
		must.Succeed(t, err)
		return secret
	}
	end := func(kind PassKind, secret string, want bool) {
		t.Helper()
		if ended, err := s.EndPass(t.Context(), kind, secret); ended != want || err != nil {
			t.Fatalf("got %v, %v", ended, err)
		}
	}
	expired, oldest, other := add("late", -time.Second), add("busy", time.Minute), add("other", time.Minute)
	for range maxPasses {
		add("busy", time.Hour)
	}
	end(PassLink, expired, false)
	end(PassLink, oldest, false)
	end(PassSession, other, false)
	end(PassLink, other, true)
	end(PassLink, other, false)
	must.Succeed(t, s.Prune(t.Context(), time.Hour))
	if left := number(t, s, `SELECT count(*) FROM passes`); left != maxPasses {
		t.Fatalf("%d passes are left", left)
	}
}
