package store

import (
	"context"
	"fmt"
	"math"
)

// reserve is the part of a volume that is left free, or a quarter of a small one. SQLite needs
// room for its log to commit anything at all: a revocation, a deletion, or the start of a gateway.
const reserve = 32 << 20

// Room returns how many more bytes may be stored in a data folder. Its volume counts as full at zero.
func Room(dir string) (int64, error) {
	free, size, err := volumeOf(dir)
	return max(0, int64(free)-min(reserve, int64(size/4))), err
}

// LimitGrowth lets a SQLite store grow by that many bytes and no more. Space that it frees is its own to use again.
func (s *Store) LimitGrowth(ctx context.Context, bytes int64) error {
	var pages, pageSize int64
	if err := s.writer.QueryRowContext(ctx, `SELECT * FROM pragma_page_count(), pragma_page_size()`).Scan(&pages, &pageSize); err != nil {
		return err
	}
	_, err := s.writer.ExecContext(ctx, fmt.Sprint(`PRAGMA max_page_count = `, min(pages+bytes/pageSize, math.MaxInt32)))
	return err
}
