// Package postgres starts a real PostgreSQL server on loopback, for tests.
package postgres

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// nobody runs the server for root, as whom PostgreSQL refuses to run.
const nobody = 65534

// Server is a PostgreSQL server that lasts until the test ends.
type Server struct {
	// URL is the superuser's.
	URL string

	t         testing.TB
	dir, port string
}

// Start returns a running server. It takes a second or two, so subtests should share one.
func Start(t testing.TB) *Server {
	t.Helper()
	if os.Getenv("POSTGRES_BIN") == "" {
		t.Fatal("POSTGRES_BIN must name a folder with initdb and pg_ctl; `make test` finds or fetches them and sets it")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "postgres") //nolint:usetesting // Another user can't enter t.TempDir.
	must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Getuid() == 0 {
		must(os.Chown(dir, nobody, nobody))
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	must(free.Close())

	s := &Server{URL: "postgres://tester:hunter2@" + free.Addr().String() + "/postgres", t: t, dir: dir}
	_, s.port, _ = net.SplitHostPort(free.Addr().String())
	s.run("initdb", "--no-sync", "--auth=trust", "--username=tester", "--encoding=UTF8", "--locale=C")
	s.Up()
	t.Cleanup(s.Down)
	return s
}

// Up starts the server again after Down.
func (s *Server) Up() {
	s.run("pg_ctl", "start", "--log=log", "-o", "-F -h 127.0.0.1 -c unix_socket_directories= -p "+s.port)
}

// Down stops the server, and ends its connections.
func (s *Server) Down() { s.run("pg_ctl", "stop", "--mode=fast") }

func (s *Server) run(program string, args ...string) {
	cmd := exec.Command(filepath.Join(os.Getenv("POSTGRES_BIN"), program), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PGDATA=" + filepath.Join(s.dir, "data"), "PATH=" + os.Getenv("PATH")}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}
