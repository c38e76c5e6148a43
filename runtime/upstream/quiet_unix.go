//go:build unix

package upstream

import (
	"errors"
	"syscall"
)

// quiet reports whether an idle connection has nothing to read. If it has, the server has closed it or is about to.
func (c *conn) quiet() bool {
	raw, err := c.tcp.SyscallConn()
	if err != nil {
		return false
	}
	var readErr error
	err = raw.Control(func(fd uintptr) {
		_, readErr = syscall.Read(int(fd), make([]byte, 1)) // Go's sockets never block
	})
	return err == nil && errors.Is(readErr, syscall.EAGAIN)
}
