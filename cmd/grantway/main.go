// Command grantway runs a gateway from files, and manages one in a cluster.
// Installed as kubectl-grantway, it also runs as `kubectl grantway`.
package main

import (
	"os"

	"github.com/grantway/grantway/cli"
)

func main() {
	os.Exit(cli.Main())
}
