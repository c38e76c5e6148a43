// Package postgres starts a real PostgreSQL server on loopback, for tests.
package postgres

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// nobody runs the server for root, as whom PostgreSQL refuses to run.
const nobody = 65534

// T is the part of testing.TB that a server needs, which a benchmark program can have too.
type T interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
}

// Server is a PostgreSQL server that lasts until the test ends.
type Server struct {
	// URL is the superuser's.
	URL string

	t         T
	databases int
	dir, port string
}

// Start returns a running server. It takes a second or two, so subtests should share one.
func Start(t T) *Server {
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
	dir, err := os.MkdirTemp("", "postgres") // Another user can't enter t.TempDir.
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
	s.run("pg_ctl", "start", "--log=log", "-o", "-h 127.0.0.1 -c unix_socket_directories= -p "+s.port)
}

// Down stops the server, and ends its connections.
func (s *Server) Down() { s.run("pg_ctl", "stop", "--mode=fast") }

// Crash stops the server as a power cut would, so that its next start replays its log.
func (s *Server) Crash() { s.run("pg_ctl", "stop", "--mode=immediate") }

// NewDatabase returns the URL of an empty database.
func (s *Server) NewDatabase() string {
	s.databases++
	name := "test" + strconv.Itoa(s.databases)
	s.run("createdb", "--host=127.0.0.1", "--port="+s.port, "--username=tester", name)
	return strings.TrimSuffix(s.URL, "postgres") + name
}

func (s *Server) run(program string, args ...string) {
	cmd := exec.Command(filepath.Join(os.Getenv("POSTGRES_BIN"), program), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PGDATA=" + filepath.Join(s.dir, "data"), "PATH=" + os.Getenv("PATH")}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatal(program, ": ", err, "\n", string(output))
	}
}
