package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/grantway/grantway/hack/rig"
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

// vmcpConfig has no authentication, and no telemetry.
const vmcpConfig = `name: bench
groupRef: bench
incomingAuth: {type: anonymous}
outgoingAuth: {source: inline, default: {type: unauthenticated}}
aggregation: {conflictResolution: prefix, conflictResolutionConfig: {prefixFormat: "{workload}_"}}
backends: [{name: up, url: "http://%s%s", transport: streamable-http}]
`

// subject is a case that is ready to be measured.
type subject struct {
	benchCase
	dir, database string
	load          rig.Load
	// process is nil for bare commits.
	process *rig.Process
	runs    []rig.Measurement
}

func (s *surroundings) start(c benchCase) (*subject, error) {
	dir, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		return nil, err
	}
	started := &subject{benchCase: c, dir: dir, database: s.databaseFor(c)}
	address, err := rig.FreeAddress()
	if err != nil || c.path == viaCommits {
		return started, err
	}
	started.load = rig.Load{
		Client: clients[c.path], Address: address, Path: "/mcp", Token: token,
		Tool: c.tool, Arguments: c.arguments, Keyed: c.charged, Expect: c.expect, Connections: c.connections,
	}

	config, text := filepath.Join(dir, "config.yaml"), c.manifests(s.upstream, s.issuer.URL)
	command := []string{*gatewayBinary, "serve", "-f", config, "--listen", address, "--ops-listen", "127.0.0.1:0", "--data", filepath.Join(dir, "data"), "--database", started.database}
	switch c.path {
	case viaJWT:
		started.load.Token = s.issuer.Token(s, "load", "http://"+address, "up:*")
	case viaNginx:
		command, text = []string{"nginx", "-e", "stderr", "-p", dir, "-c", config}, fmt.Sprintf(nginxConfig, s.upstream, address)
		started.load.Path = c.upstream
	case viaGoProxy, viaFloor:
		command, started.load.Path = []string{os.Args[0], "-proxy-for", s.upstream, address, c.path}, c.upstream
	case viaVMCP:
		text = fmt.Sprintf(vmcpConfig, s.upstream, c.upstream)
		command = []string{
			"env", "HOME=" + dir, "TOOLHIVE_SKIP_UPDATE_CHECK=true", "TOOLHIVE_USAGE_METRICS_ENABLED=false",
			*vmcpBinary, "serve", "--config", config, "--host", "127.0.0.1", "--port", (&url.URL{Host: address}).Port(),
		}
	}
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		return nil, err
	}
	if started.process, err = rig.Start(*core, dir, command...); err != nil {
		return nil, err
	}
	return started, started.process.AwaitListening(address, 20*time.Second)
}

func (s *subject) measure(length time.Duration) (rig.Measurement, error) {
	if s.process == nil {
		return measureCommits(s.dir, s.database, length)
	}
	return s.load.Measure(s.process, length)
}
