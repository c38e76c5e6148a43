//go:build !linux

package files

import "os"

// readWhole can't tell here whether a file is still being written.
func readWhole(path string) ([]byte, error) { return os.ReadFile(path) }
