//go:build unix

package manifest

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAnEditKeepsTheFilesOwnerAndMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "agents.yaml")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_ = os.Chown(path, 1234, 1234) // only root can; for others the file stays their own
	rights := func() [3]uint32 {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		owner := info.Sys().(*syscall.Stat_t)
		return [3]uint32{owner.Uid, owner.Gid, uint32(info.Mode())}
	}
	before := rights()
	err := replaceFile(t.Context(), path, func([]byte) ([]byte, error) { return []byte("# edited\n"), nil })
	if after := rights(); err != nil || after != before {
		t.Errorf("the owner, group and mode went from %v to %v: %v", before, after, err)
	}
}
