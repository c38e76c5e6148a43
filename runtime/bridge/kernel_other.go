//go:build !linux

package bridge

import (
	"errors"
	"os"
)

// tieGroupToUs has no means here. If this process is killed, a child only sees its input end.
func tieGroupToUs(int) []*os.File { return nil }

// HideFromChildren is needed only in a pod, and works only on Linux.
func HideFromChildren() error { return errors.ErrUnsupported }
