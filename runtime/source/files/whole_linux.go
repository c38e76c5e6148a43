package files

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// readWhole reads a file that nobody is writing. The first half of a file can be valid, and
// allow more than the whole: a grant's condition or its revocation may be yet to come.
func readWhole(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for deadline := time.Now().Add(maxSettleTime); beingWritten(file); time.Sleep(settleTime / 10) {
		if time.Now().After(deadline) {
			return nil, errors.New("a program has it open for writing, so it may be only half there")
		}
	}
	return io.ReadAll(file)
}

// beingWritten asks for a read lease, which is refused while there is a writer, and holds new ones
// off until the file is closed. Only root and the file's owner may ask; for others this reports false.
func beingWritten(file *os.File) bool {
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); !errors.Is(err, unix.EAGAIN) {
		return false
	}
	// These also refuse a lease that their server has not granted.
	var mount unix.Statfs_t
	_ = unix.Fstatfs(int(file.Fd()), &mount)
	switch uint32(mount.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false
	}
	return true
}
