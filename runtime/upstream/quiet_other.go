//go:build !unix

package upstream

import "time"

// quiet can't ask the socket here, so it trusts only a connection that was used a moment ago.
func (c *conn) quiet() bool { return time.Since(c.idleSince) < 100*time.Millisecond }
