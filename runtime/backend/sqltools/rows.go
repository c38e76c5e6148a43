package sqltools

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/rawjson"
)

// MaxRows is the most rows that a result holds. One that had more says "truncated": true.
const MaxRows = 1000

// rowWriter builds {"rows": [...]}.
type rowWriter struct {
	keys  []string
	out   []byte
	count int
}

// newRowWriter numbers columns that share a name, as SQLite does in a subquery, so that none is lost.
func newRowWriter(columns []string) *rowWriter {
	keys := make([]string, len(columns))
	taken := map[string]bool{}
	for i, name := range columns {
		keys[i] = name
		for n := 1; taken[keys[i]]; n++ {
			keys[i] = name + ":" + strconv.Itoa(n)
		}
		taken[keys[i]] = true
	}
	return &rowWriter{keys: keys, out: []byte(`{"rows":[`)}
}

// add writes a row, or past MaxRows only counts it.
func (w *rowWriter) add(appendValue func(out []byte, column int) []byte) error {
	if w.count++; w.truncated() {
		return nil
	}
	if w.count > 1 {
		w.out = append(w.out, ',')
	}
	w.out = append(w.out, '{')
	for i, key := range w.keys {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.out = appendValue(append(rawjson.AppendString(w.out, key), ':'), i)
		if len(w.out) > backend.MaxResultBytes {
			return rawjson.ErrTooLong
		}
	}
	w.out = append(w.out, '}')
	return nil
}

func (w *rowWriter) truncated() bool { return w.count > MaxRows }

func (w *rowWriter) result() jsontext.Value {
	if w.truncated() {
		return append(w.out, `],"truncated":true}`...)
	}
	return append(w.out, "]}"...)
}
