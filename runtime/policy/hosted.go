package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/grantway/grantway/api/v1alpha1"
)

const (
	// HostedPrefix starts the names of the objects that run a hosted server.
	HostedPrefix = "grantway-mcp-"

	// A stdio server's sessions are processes, so it gets fewer than a remote one.
	defaultMaxProcesses = 32
	defaultProcessIdle  = "30m"
)

// Hosted is a hosted source, resolved.
type Hosted struct {
	*v1alpha1.HostedSource
	// Namespace is where its pod runs, or "" without a cluster.
	Namespace string
	// Variables are its env, in order.
	Variables []Variable
	// NeedsCluster, without a cluster, names the fields that keep it from being started.
	NeedsCluster []string
}

// Variable is one entry of a hosted server's env.
type Variable struct {
	Name, Value string
	Secret      bool
}

// String keeps the value out of logs.
func (v Variable) String() string { return v.Name + "=[hidden]" }

// HostedName names an McpServer's Deployment, Service, NetworkPolicy and Secret. It is
// a DNS label whatever the server's name, and the hash keeps similar names apart.
func HostedName(server string) string {
	sum := sha256.Sum256([]byte(server))
	return fmt.Sprintf("%s%.39s-%x", HostedPrefix, strings.ReplaceAll(server, ".", "-"), sum[:5])
}

// SourceOf resolves one hosted server as Compile does. It returns nil if a fault keeps the server from being reached.
func (r *Resources) SourceOf(server *v1alpha1.McpServer) *Source {
	return (&compilation{Compiler: &Compiler{}, Resources: *r, snapshot: &Snapshot{}}).resolveSource(&server.Spec, &Status{})
}

func (c *compilation) resolveHosted(spec *v1alpha1.McpServerSpec, status *Status) *Hosted {
	if spec.Hosted == nil {
		return nil
	}
	hosted := &Hosted{HostedSource: spec.Hosted, Variables: c.resolveEnv(spec.Hosted.Env, status, "spec.hosted.env")}
	if c.InCluster {
		hosted.Namespace = c.Tenant.TargetNamespace()
		c.checkPod(spec.Hosted, status)
		return hosted
	}
	// A warning and not a fault, because manifests that are meant for a cluster are validated from files too.
	hosted.NeedsCluster = podFields(spec.Hosted)
	for _, field := range hosted.NeedsCluster {
		status.warn(field, "only a cluster can enforce this, so without one the server is not started")
	}
	return hosted
}

func (c *compilation) resolveEnv(specs []v1alpha1.EnvVar, status *Status, list string) (variables []Variable) {
	for i, env := range specs {
		variable := Variable{Name: string(env.Name), Value: env.Value, Secret: env.ValueFrom != nil}
		if variable.Secret {
			variable.Value, _ = c.secret(&env.ValueFrom.SecretKeyRef, status, fmt.Sprintf("%s[%d].valueFrom.secretKeyRef", list, i))
		}
		variables = append(variables, variable)
	}
	return variables
}

func (c *compilation) checkPod(hosted *v1alpha1.HostedSource, status *Status) {
	if hosted.Image == "" {
		status.fault(ReasonInvalid, "spec.hosted.image", "a cluster needs the image that holds the command")
	}
	// The kubelet would put the bridge's credential there.
	if slices.ContainsFunc(slices.Concat(hosted.Command, hosted.Args), func(word string) bool { return strings.Contains(word, "$(GRANTWAY_BRIDGE_") }) {
		status.fault(ReasonInvalid, "spec.hosted", "command and args can't refer to the bridge's variables")
	}
	for i, mount := range hosted.Mounts {
		if mount.Secret != nil {
			c.wholeSecret(string(mount.Secret.SecretName), status, fmt.Sprintf("spec.hosted.mounts[%d].secret", i))
		}
	}
	for i, secret := range hosted.ImagePullSecrets {
		c.wholeSecret(string(secret.Name), status, fmt.Sprintf("spec.hosted.imagePullSecrets[%d]", i))
	}
}

// podFields returns the fields in use that a child process can't be held to.
func podFields(hosted *v1alpha1.HostedSource) (fields []string) {
	for field, set := range map[string]bool{
		"mounts":             len(hosted.Mounts) > 0,
		"resources":          hosted.Resources != nil,
		"runAsUser":          hosted.RunAsUser != 0,
		"serviceAccountName": hosted.ServiceAccountName != "",
		"transport":          hosted.Transport == v1alpha1.TransportHTTP, // any local program could reach its port
	} {
		if set {
			fields = append(fields, "spec.hosted."+field)
		}
	}
	slices.Sort(fields)
	return fields
}

// withDefaults fills in the bounds of a stdio server's processes, on which the gateway and the bridge must agree.
func (h *Hosted) withDefaults(sessions v1alpha1.Sessions) v1alpha1.Sessions {
	if h != nil && h.Transport != v1alpha1.TransportHTTP {
		sessions.MaxSessions = cmp.Or(sessions.MaxSessions, defaultMaxProcesses)
		sessions.IdleTimeout = cmp.Or(sessions.IdleTimeout, defaultProcessIdle)
	}
	return sessions
}

func hostedSecretNames(hosted *v1alpha1.HostedSource) (names []string) {
	if hosted == nil {
		return nil
	}
	for _, mount := range hosted.Mounts {
		if mount.Secret != nil {
			names = append(names, string(mount.Secret.SecretName))
		}
	}
	for _, secret := range hosted.ImagePullSecrets {
		names = append(names, string(secret.Name))
	}
	return names
}
