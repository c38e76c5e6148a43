// Package rig is what the benchmarks measure with: a trivial upstream, a pinned process, and a load on loopback.
package rig

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Process is a program under measurement.
type Process struct {
	command *exec.Cmd
	logFile string
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() (string, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return free.Addr().String(), free.Close()
}

// Start runs a command on some cores, with its output in a file of dir.
func Start(cores, dir string, command ...string) (*Process, error) {
	logFile, err := os.CreateTemp(dir, "log")
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	p := &Process{exec.Command("taskset", append([]string{"-c", cores}, command...)...), logFile.Name()}
	p.command.Stdout, p.command.Stderr = logFile, logFile
	return p, p.command.Start()
}

// AwaitListening stops the process if it does not take connections in time.
func (p *Process) AwaitListening(address string, patience time.Duration) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
	}
	p.Stop()
	return fmt.Errorf("it did not start: %s", p.Output())
}

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Stop ends the process gracefully.
func (p *Process) Stop() {
	_ = p.command.Process.Signal(syscall.SIGTERM)
	_ = p.command.Wait()
}

// Output is all that the process has written.
func (p *Process) Output() string {
	text, _ := os.ReadFile(p.logFile)
	return strings.TrimSpace(string(text))
}

// CPU is the time that the process's threads have run so far, in user and kernel mode.
func (p *Process) CPU() (total time.Duration, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID()))
	if len(threads) == 0 {
		return 0, fmt.Errorf("the process has ended: %s", p.Output())
	}
	for _, file := range threads {
		var nanoseconds int64
		text, _ := os.ReadFile(file)
		if _, err := fmt.Sscan(string(text), &nanoseconds); err != nil {
			return 0, fmt.Errorf("read %s: %w", file, err)
		}
		total += time.Duration(nanoseconds)
	}
	return total, nil
}

// MiB returns a figure of the process's memory: VmRSS is all that is resident, VmHWM its peak, and RssAnon its private part.
func (p *Process) MiB(figure string) (float64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		return 0, err
	}
	var kib float64
	_, value, _ := strings.Cut(string(text), "\n"+figure+":")
	_, err = fmt.Sscan(value, &kib)
	return kib / 1024, err
}
