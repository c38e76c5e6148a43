//go:build !unix

package bridge

import (
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return nil }

// signalGroup can only kill here, and only the leader.
func signalGroup(leader *os.Process, _ syscall.Signal) { _ = leader.Kill() }
