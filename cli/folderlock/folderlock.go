// Package folderlock gives a data folder to one process at a time.
package folderlock

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Take makes the folder if needed, and holds it until release is called or the process ends, however it ends.
func Take(dir string) (release func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	switch taken, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock the data folder %s: %w", dir, err)
	case !taken:
		return nil, fmt.Errorf("another gateway is running on the data folder %s; stop it, or name another folder with --data", dir)
	}
	return func() { _ = lock.Unlock() }, nil
}
