package bridge

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// The test runs itself again as the starter, and kills it. The child and
// the grandchild hold a named pipe open, which ends only when both are gone.
func TestGroupEndsWhenItsStarterIsKilled(t *testing.T) {
	if pipe := os.Getenv("STARTER_PIPE"); pipe != "" {
		started, err := startChild([]string{"/bin/sh", "-c", `exec >"$0"; sleep 300 & read -r _; echo started; wait`, pipe}, os.Environ())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = started.stdin.WriteString("go on\n")
		<-started.exited
		return
	}

	path := filepath.Join(t.TempDir(), "pipe")
	starter := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	starter.Env = append(os.Environ(), "STARTER_PIPE="+path)
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := starter.Start(); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute))
	output := bufio.NewReader(pipe)
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}

	_ = starter.Process.Kill()
	_ = starter.Wait()
	if _, err := io.ReadAll(output); err != nil {
		t.Fatalf("the group outlived its starter: %v", err)
	}
}
