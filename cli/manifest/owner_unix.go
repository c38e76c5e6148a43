//go:build unix

package manifest

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// keepOwner leaves a file readable by the gateway when another user, such as root, edits it.
func keepOwner(next *os.File, old fs.FileInfo) error {
	const readableByAll = 0o004
	owner := old.Sys().(*syscall.Stat_t)
	if err := next.Chown(int(owner.Uid), int(owner.Gid)); err != nil && old.Mode()&readableByAll == 0 {
		return fmt.Errorf("%s would get another owner or group, and the gateway might not be able to read it; run this as its owner or as root", old.Name())
	}
	return nil
}
