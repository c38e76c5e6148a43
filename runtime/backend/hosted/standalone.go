package hosted

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-logr/logr"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/runtime/policy"
)

// inherited is all that a child gets of the gateway's environment.
var inherited = []string{"PATH", "HOME"}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// startBridge runs a bridge on loopback, under a credential that never leaves this process.
func startBridge(source *policy.Source, log logr.Logger) (endpoint, error) {
	if fields := source.Hosted.NeedsCluster; len(fields) > 0 {
		return endpoint{}, fmt.Errorf("it is not started, because only a cluster can enforce %s", strings.Join(fields, ", "))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return endpoint{}, err
	}
	credential, stdio := rand.Text(), bridge.NewStdio(bridgeOptions(source, log))
	server := bridge.NewServer(credential, stdio)
	go func() { _ = server.Serve(listener) }() // it ends by stop
	return endpoint{host: listener.Addr().String(), credential: credential, stop: func() {
		_ = server.Close()
		stdio.Close()
	}}, nil
}

func bridgeOptions(source *policy.Source, log logr.Logger) bridge.Options {
	options := bridge.Options{
		Shared:       source.Sessions.Mode == v1alpha1.SessionsShared,
		MaxProcesses: int(source.Sessions.MaxSessions),
		IdleTimeout:  source.Sessions.IdleTimeout.Or(0),
		Log:          log,
	}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			options.Env = append(options.Env, name+"="+value)
		}
	}
	given := map[string]string{}
	for _, variable := range source.Hosted.Variables {
		if variable.Secret {
			options.Secrets = append(options.Secrets, variable.Value)
		} else {
			variable.Value = expand(variable.Value, given)
		}
		given[variable.Name] = variable.Value
		options.Env = append(options.Env, variable.Name+"="+variable.Value)
	}
	for _, word := range slices.Concat(source.Hosted.Command, source.Hosted.Args) {
		options.Command = append(options.Command, expand(word, given))
	}
	return options
}

// expand replaces $(NAME) and $$ as the kubelet does, so that a manifest means the same with and without a cluster.
func expand(text string, variables map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$$" {
			return "$"
		}
		if value, known := variables[found[2:len(found)-1]]; known {
			return value
		}
		return found
	})
}
