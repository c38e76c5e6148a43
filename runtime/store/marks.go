package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/grantway/grantway/runtime/audit"
)

// Each audit record has a mark: a two-byte hash of each field that it is found by. A search reads
// marks, 16 MB for a million records, and then only the rows that may pass. Unlike indexes, marks
// cost a call next to nothing, and serve any mix of fields.
const (
	markSize = 2 * len(audit.Fields{})
	// blockSize keeps a block under the size at which PostgreSQL would try to compress it.
	blockSize    = 100
	blocksAtOnce = 250

	markColumns = `first_id, oldest, newest, marks`
)

var saveBlock = insertInto("audit_marks", markColumns) +
	` ON CONFLICT (first_id) DO UPDATE SET oldest = excluded.oldest, newest = excluded.newest, marks = excluded.marks`

// block has the marks of the records whose ids follow on from firstID, and the span of their times.
type block struct {
	firstID, oldest, newest int64
	marks                   []byte
}

func (b *block) row() []any { return []any{b.firstID, b.oldest, b.newest, b.marks} }

func (b *block) nextID() int64 { return b.firstID + int64(len(b.marks)/markSize) }

// The hashes that no other text has.
const (
	hashOfNothing = iota
	hashOfOK
	reservedHashes
)

func hashOf(text string) uint16 {
	switch text {
	case "":
		return hashOfNothing
	case audit.OutcomeOK:
		return hashOfOK
	default:
		return max(uint16(xxhash.Sum64String(text)), reservedHashes)
	}
}

// mark gives records their ids, and returns the first with the blocks that are to be saved.
func (t *tx) mark(records []audit.Record) (firstID int64, blocks [][]any) {
	b := block{firstID: 1, oldest: math.MaxInt64}
	t.get(`SELECT `+markColumns+` FROM audit_marks ORDER BY first_id DESC LIMIT 1`, nil, &b.firstID, &b.oldest, &b.newest, &b.marks)
	firstID = b.nextID()
	for i := range records {
		if len(b.marks) == blockSize*markSize {
			b = block{firstID: b.nextID(), oldest: math.MaxInt64, marks: make([]byte, 0, blockSize*markSize)}
		}
		at := records[i].Time.UnixMicro()
		b.oldest, b.newest = min(b.oldest, at), max(b.newest, at)
		for _, text := range records[i].Searched() {
			b.marks = binary.LittleEndian.AppendUint16(b.marks, hashOf(text))
		}
		if len(b.marks) == blockSize*markSize || i == len(records)-1 {
			blocks = append(blocks, b.row())
		}
	}
	return firstID, blocks
}

// pruneMarks always keeps the last block, which knows the next id.
func (t *tx) pruneMarks() {
	t.exec(`DELETE FROM audit_marks WHERE first_id <= COALESCE((SELECT MIN(id) FROM audit), (SELECT MAX(first_id) FROM audit_marks)) - $1`, blockSize)
}

// candidates yields, in falling order from an id or for 0 from the last, those of all records that may pass a filter.
func (s *Store) candidates(ctx context.Context, filter audit.Filter, from int64) iter.Seq2[[]int64, error] {
	mayPass, until := sieve(filter), int64(math.MaxInt64)
	if !filter.Until.IsZero() {
		until = filter.Until.UnixMicro()
	}
	return func(yield func([]int64, error) bool) {
		for last := cmp.Or(from, math.MaxInt64); ; {
			// With the times in its WHERE, PostgreSQL might sort the whole table for each few blocks.
			blocks, err := collect(ctx, s.reader, func(b *block) []any { return []any{&b.firstID, &b.marks} },
				`SELECT first_id, CASE WHEN newest >= $2 AND oldest <= $3 THEN marks END FROM audit_marks WHERE first_id <= $1 ORDER BY first_id DESC LIMIT $4`,
				last, filter.Since.UnixMicro(), until, blocksAtOnce)
			var ids []int64
			for _, b := range blocks {
				for id := min(b.nextID()-1, last); id >= b.firstID; id-- {
					if mayPass((*[markSize]byte)(b.marks[int(id-b.firstID)*markSize:])) {
						ids = append(ids, id)
					}
				}
				last = b.firstID - 1
			}
			if !yield(ids, err) || err != nil || len(blocks) < blocksAtOnce {
				return
			}
		}
	}
}

// sieve returns a test that the mark of every record that passes a filter passes too.
func sieve(filter audit.Filter) func(*[markSize]byte) bool {
	text, agent := hashOf(filter.Text), hashOf(filter.TextAsAgent())
	var fields []int
	var hashes [len(audit.Fields{})]uint16
	for i, value := range filter.Wanted() {
		if hashes[i] = hashOf(value); value != "" {
			fields = append(fields, i)
		}
	}
	return func(mark *[markSize]byte) bool {
		field := func(i int) uint16 { return binary.LittleEndian.Uint16(mark[2*i:]) }
		for _, i := range fields {
			if field(i) != hashes[i] {
				return false
			}
		}
		found := text == hashOfNothing
		for i := 0; !found && i < len(hashes); i++ {
			found = field(i) == text || field(i) == agent
		}
		return found && (!filter.Failed || field(audit.OutcomeField) != hashOfOK)
	}
}
