package bridge

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A child that is to end gets the end of its input, then SIGTERM, then SIGKILL.
const (
	graceAfterEOF  = 500 * time.Millisecond
	graceAfterTerm = 2 * time.Second
	// drainTimeout ends the reading of a dead child's pipes, which a daemon of its making may hold open.
	drainTimeout = time.Second
)

// child is a running command, and whatever it starts in its process group.
type child struct {
	command               *exec.Cmd
	stdin, stdout, stderr *os.File
	// exited is closed when the command and its group are gone.
	exited chan struct{}
}

func startChild(argv, env []string) (*child, error) {
	// Unlike exec's own pipes, these can still be read after Wait.
	theirStdin, stdin, errIn := os.Pipe()
	stdout, theirStdout, errOut := os.Pipe()
	stderr, theirStderr, errErr := os.Pipe()
	defer closeAll(theirStdin, theirStdout, theirStderr)

	command := exec.Command(argv[0], argv[1:]...)
	command.Env = append([]string{}, env...) // nil would mean the bridge's own
	command.Stdin, command.Stdout, command.Stderr = theirStdin, theirStdout, theirStderr
	command.SysProcAttr = ownGroup()
	err := errors.Join(errIn, errOut, errErr)
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}

	c := &child{command: command, stdin: stdin, stdout: stdout, stderr: stderr, exited: make(chan struct{})}
	lifeline := tieGroupToUs(c.pid())
	go func() {
		_ = command.Wait() // ProcessState has the outcome
		signalGroup(command.Process, syscall.SIGKILL)
		closeAll(lifeline...)
		time.AfterFunc(drainTimeout, func() { closeAll(stdout, stderr) })
		close(c.exited)
	}()
	return c, nil
}

func (c *child) pid() int { return c.command.Process.Pid }

// terminate returns once the child is gone.
func (c *child) terminate() {
	_ = c.stdin.Close()
	if !c.exitsWithin(graceAfterEOF) {
		signalGroup(c.command.Process, syscall.SIGTERM)
	}
	if !c.exitsWithin(graceAfterTerm) {
		signalGroup(c.command.Process, syscall.SIGKILL)
	}
	<-c.exited
}

func (c *child) exitsWithin(grace time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
