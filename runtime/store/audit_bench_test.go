package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/grantway/grantway/runtime/audit"
)

// BenchmarkAppendAudit writes what a busy gateway gathers between two flushes.
func BenchmarkAppendAudit(b *testing.B) {
	s, err := Open(b.Context(), Location{Dir: b.TempDir()}, "acme")
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	batch := make([]audit.Record, 2000)
	for i := range batch {
		batch[i] = audit.Record{
			Time: time.Now(), RequestID: fmt.Sprintf("%032x", i), Caller: "agent:atlas", Token: "laptop", Owner: "acme", Grant: "atlas-reads",
			Server: "links", Tool: "links_resolve", Via: "mcp", Outcome: audit.OutcomeOK, DurationMS: 0.3 + float64(i%10)/10,
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		if err := s.AppendAudit(b.Context(), batch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(batch)), "ns/record")
}
