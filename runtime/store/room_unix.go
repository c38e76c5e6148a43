//go:build unix

package store

import "golang.org/x/sys/unix"

func volumeOf(dir string) (free, size uint64, err error) {
	var volume unix.Statfs_t
	err = unix.Statfs(dir, &volume)
	return volume.Bavail * uint64(volume.Bsize), volume.Blocks * uint64(volume.Bsize), err
}
