//go:build !unix

package manifest

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do where a new file takes its folder's rights.
func keepOwner(*os.File, fs.FileInfo) error { return nil }
