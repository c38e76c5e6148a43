package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/store"
	"github.com/grantway/grantway/test/must"
)

// archiveOf gives each file the same text, which is sound for backup.json.
func archiveOf(t *testing.T, names ...string) []byte {
	const text = `{"tenant": "acme"}`
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, name := range names {
		must.Succeed(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		must.Succeed(t, err)
	}
	must.Succeed(t, errors.Join(archive.Close(), compressed.Close()))
	return out.Bytes()
}

func TestABadArchiveChangesNothing(t *testing.T) {
	dir, scratch := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	s, err := store.Open(t.Context(), store.Location{Dir: dir}, "acme")
	must.Succeed(t, err)
	defer s.Close()
	var whole bytes.Buffer
	must.Succeed(t, Write(t.Context(), &whole, s, dir))
	flipped := bytes.Clone(whole.Bytes())
	flipped[len(flipped)-6] ^= 1

	for name, bad := range map[string]struct {
		archive []byte
		want    string
	}{
		"empty":               {nil, "not a whole"},
		"cut short":           {whole.Bytes()[:whole.Len()/2], "unexpected EOF"},
		"a wrong checksum":    {flipped, "checksum"},
		"no store":            {archiveOf(t, contentsFile), "not a whole"},
		"a store that is not": {archiveOf(t, contentsFile, storeFile, "sql/s.db"), "not a database"},
		"a file outside":      {archiveOf(t, contentsFile, "sql/../../outside.db"), "it holds"},
		"a key":               {archiveOf(t, contentsFile, storeFile, "credentials.key"), "it holds"},
	} {
		if _, err := Restore(t.Context(), bytes.NewReader(bad.archive), s, dir, true); err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("%s: got %v, want %q", name, err, bad.want)
		}
	}
	version, err := s.IssuedVersion(t.Context())
	if left, _ := os.ReadDir(scratch); err != nil || version != 0 || HasSQLFiles(dir) || len(left) > 0 {
		t.Errorf("the store is at version %d (%v), and %v is left behind", version, err, left)
	}
	_, err = Restore(t.Context(), &whole, s, dir, true)
	must.Succeed(t, err)
}
