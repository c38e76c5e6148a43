package bridge

import (
	"os"

	"golang.org/x/sys/unix"
)

// tieGroupToUs has the kernel kill a process group when the returned files are
// closed, as they are even if this process is killed. Pdeathsig would reach only
// the leader, which is often a wrapper such as npx.
//
// The files are the two ends of a pipe. Each asks for SIGKILL to be sent to the
// group on any event, and the only event that can come is the other's closing.
func tieGroupToUs(group int) (lifeline []*os.File) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return nil // the child still sees its input end
	}
	for _, end := range ends {
		for _, setting := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			_, _ = unix.FcntlInt(uintptr(end), setting[0], setting[1])
		}
		lifeline = append(lifeline, os.NewFile(uintptr(end), "lifeline"))
	}
	return lifeline
}

// HideFromChildren keeps processes of the same user from reading this one's environment and memory.
func HideFromChildren() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
