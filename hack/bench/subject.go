package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
  access_log off; keepalive_requests 100000000;
  client_body_buffer_size 256k; proxy_buffer_size 128k; proxy_buffers 4 128k; proxy_busy_buffers_size 256k;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  upstream up { server %s; keepalive 64; keepalive_requests 100000000; }
  server { listen %s; location / { proxy_pass http://up; proxy_http_version 1.1; proxy_set_header Connection ""; } }
}`

// subject is the process under measurement.
type subject struct {
	address string
	process *exec.Cmd
	logFile string
}

func startSubject(c benchCase, dir, upstream, database string) (*subject, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &subject{address: free.Addr().String(), logFile: filepath.Join(dir, "log")}
	_ = free.Close()

	config, text := filepath.Join(dir, "config.yaml"), c.manifests(upstream)
	command := []string{*gatewayBinary, "serve", "-f", config, "--listen", s.address, "--ops-listen", "127.0.0.1:0", "--data", filepath.Join(dir, "data"), "--database", database}
	switch c.path {
	case viaNginx:
		command, text = []string{"nginx", "-e", "stderr", "-p", dir, "-c", config}, fmt.Sprintf(nginxConfig, upstream, s.address)
	case viaGoProxy:
		command = []string{os.Args[0], "-proxy-for", upstream, s.address}
	}
	logFile, err := os.Create(s.logFile)
	if err := errors.Join(err, os.WriteFile(config, []byte(text), 0o600)); err != nil {
		return nil, err
	}
	defer logFile.Close()
	s.process = exec.Command("taskset", append([]string{"-c", *core}, command...)...)
	s.process.Stdout, s.process.Stderr = logFile, logFile
	if err := s.process.Start(); err != nil {
		return nil, err
	}

	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", s.address); err == nil {
			return s, conn.Close()
		}
	}
	s.stop()
	return nil, fmt.Errorf("it did not start: %s", s.output())
}

func (s *subject) stop() {
	_ = s.process.Process.Signal(syscall.SIGTERM)
	_ = s.process.Wait()
}

func (s *subject) output() string {
	text, _ := os.ReadFile(s.logFile)
	return string(text)
}

// usage returns the CPU time so far, in user and kernel mode, and the resident memory.
func (s *subject) usage() (cpu time.Duration, residentMiB float64, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.process.Process.Pid))
	if err != nil {
		return 0, 0, err
	}
	const tick = 10 * time.Millisecond
	var user, kernel, pages int
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	_, err = fmt.Sscan(fields[11]+" "+fields[12]+" "+fields[21], &user, &kernel, &pages)
	return time.Duration(user+kernel) * tick, float64(pages*os.Getpagesize()) / (1 << 20), err
}

func serveBlindProxy(address, upstream string) error {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: upstream})
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	return http.ListenAndServe(address, proxy)
}
