package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/audit"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/apiserver"
	"github.com/grantway/grantway/test/must"
)

func TestInACluster(t *testing.T) {
	server := apiserver.Start(t)
	must.Succeed(t, server.Admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "acme"}}))
	t.Run("token create", func(t *testing.T) { tokensMadeAtOnceAreAllKept(t, server) })
	t.Run("revocations", func(t *testing.T) { revocationsSurviveAReapply(t, server) })
	t.Run("audit", func(t *testing.T) { auditAsksTheGatewaysPod(t, server) })
}

func useKubeconfig(t *testing.T, text []byte) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must.Succeed(t, os.WriteFile(path, text, 0o600))
	t.Setenv("KUBECONFIG", path)
}

func wantFailure(t *testing.T, want string, args ...string) {
	t.Helper()
	printed, err := exec.CommandContext(t.Context(), "grantway", args...).CombinedOutput()
	if wantText(t, string(printed), want); err == nil || tokenPattern.Match(printed) {
		t.Errorf("grantway %v succeeded or showed a token", args)
	}
}

func tokensMadeAtOnceAreAllKept(t *testing.T, server *apiserver.Server) {
	useKubeconfig(t, server.KubeConfig)
	want := make([]string, 6)
	var commands sync.WaitGroup
	for i := range want {
		commands.Go(func() {
			want[i] = hashOf(run(t, "grantway", "token", "create", "atlas", "--scope", "links:*", "--name", fmt.Sprint("t", i), "-n", "acme"))
		})
	}
	commands.Wait()
	wantFailure(t, `already has a token named "t0"`, "token", "create", "atlas", "--scope", "*", "--name", "t0", "-n", "acme")
	wantFailure(t, "is typo a tenant's namespace?", "token", "create", "atlas", "--scope", "*", "-n", "typo")
	// Applying a dry run's output must not drop what the Agent has.
	wantText(t, run(t, "grantway", "token", "create", "atlas", "--scope", "*", "--name", "new", "-n", "acme", "--dry-run"), "name: t0", "name: new")

	var agent v1alpha1.Agent
	must.Succeed(t, server.Admin.Get(t.Context(), client.ObjectKey{Namespace: "acme", Name: "atlas"}, &agent))
	var got []string
	for _, token := range agent.Spec.Tokens {
		got = append(got, token.SHA256)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the Agent has the hashes %v, want %v", got, want)
	}
}

// original says outright what a revocation changes, as a template would.
const original = `
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata: {name: %[1]s}
spec:
  tokens: [{name: laptop, sha256: %[2]q}, {name: ci, sha256: %[3]q}]
  revokedTokens: {older: "2020-01-01T00:00:00Z"}
---
apiVersion: grantway.dev/v1alpha1
kind: Agent
metadata: {name: %[1]s-off}
spec: {disabled: false, tokens: [{name: main, sha256: %[4]q}]}
---
apiVersion: grantway.dev/v1alpha1
kind: ToolGrant
metadata: {name: %[1]s}
spec: {revoked: false, subjects: [{kind: Agent, name: %[1]s}], permissions: ["*"]}
`

func revocationsSurviveAReapply(t *testing.T, server *apiserver.Server) {
	useKubeconfig(t, server.KubeConfig)
	kubectl := filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl")
	run(t, kubectl, "apply", "-f", "../config/rbac/tenant_roles.yaml")
	run(t, kubectl, "create", "rolebinding", "admin", "--clusterrole", "grantway-tenant-admin", "--user", "admin-of-acme", "-n", "acme")
	user, err := server.AddUser(envtest.User{Name: "admin-of-acme"}, nil)
	must.Succeed(t, err)
	kubeconfig, err := user.KubeConfig()
	must.Succeed(t, err)
	useKubeconfig(t, kubeconfig)

	for name, how := range map[string][]string{"client-side": nil, "server-side": {"--server-side", "--force-conflicts"}} {
		path := filepath.Join(t.TempDir(), "original.yaml")
		must.Succeed(t, os.WriteFile(path, fmt.Appendf(nil, original, name, hashOf(name+"laptop"), hashOf(name+"ci"), hashOf(name+"main")), 0o600))
		apply := append([]string{"apply", "-n", "acme", "-f", path}, how...)
		inForce := func() string {
			snapshot := compileNamespace(t, server)
			works := func(token string) bool {
				_, err := snapshot.Authenticate(policy.CredentialOf(name+token), time.Now())
				return err == nil
			}
			return fmt.Sprint(works("laptop"), works("ci"), works("main"), " ", snapshot.Grant(name).State(time.Now()))
		}
		run(t, kubectl, apply...)
		printed := run(t, "grantway", "grant", "revoke", name, "-n", "acme", "--dry-run", "-o", "yaml")
		if wantText(t, printed, "revoked: true", "namespace: acme"); regexp.MustCompile(`resourceVersion|managedFields|last-applied`).MatchString(printed) {
			t.Errorf("a dry run printed what the cluster adds:\n%s", printed)
		}
		wantText(t, inForce(), "true true true Active")

		run(t, "grantway", "token", "revoke", name, "laptop", "-n", "acme")
		run(t, "grantway", "agent", "disable", name+"-off", "-n", "acme")
		run(t, kubectl, "grantway", "grant", "revoke", name, "-n", "acme")
		wantText(t, inForce(), "false true false Revoked")
		run(t, kubectl, apply...)
		wantText(t, inForce(), "false true false Revoked")
	}

	run(t, "grantway", "grant", "create", "reads", "--to", "atlas", "--permission", "links:*", "-n", "acme")
	wantFailure(t, "exists already", "grant", "create", "reads", "--to", "atlas", "--permission", "*", "-n", "acme")
	wantFailure(t, "there is no ToolGrant typo in namespace acme", "grant", "revoke", "typo", "-n", "acme")
	wantFailure(t, "forbidden", "grant", "revoke", "reads", "-n", "default")
	wantText(t, fmt.Sprint(compileNamespace(t, server).Grant("reads").Spec.Permissions), "[links:*]")
}

func compileNamespace(t *testing.T, server *apiserver.Server) *policy.Snapshot {
	var agents v1alpha1.AgentList
	var grants v1alpha1.ToolGrantList
	must.Succeed(t, errors.Join(server.Admin.List(t.Context(), &agents), server.Admin.List(t.Context(), &grants)))
	resources := policy.Resources{Tenant: &v1alpha1.Tenant{}}
	for i := range agents.Items {
		resources.Agents = append(resources.Agents, &agents.Items[i])
	}
	for i := range grants.Items {
		resources.Grants = append(resources.Grants, &grants.Items[i])
	}
	snapshot, _ := new(policy.Compiler).Compile(resources, nil, time.Now())
	return snapshot
}

func auditAsksTheGatewaysPod(t *testing.T, server *apiserver.Server) {
	useKubeconfig(t, withKubelet(t, server.Config, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/admin/audit" || r.Header.Get("Authorization") != "Bearer open-sesame" {
			http.Error(w, "wrong route or token", http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode([]audit.Record{{Caller: "agent:atlas", Owner: r.URL.Query().Get("owner"), Outcome: "rate_limited", Count: 7}})
	}))
	wantFailure(t, "no gateway is running in the namespace acme", "audit", "-n", "acme")

	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "acme", Name: "gateway", Labels: map[string]string{"app.kubernetes.io/name": "grantway-gateway"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "gateway", Image: "gateway"}}},
	}
	must.Succeed(t, server.Admin.Create(t.Context(), pod))
	pod.Status.Phase = corev1.PodRunning
	must.Succeed(t, server.Admin.Status().Update(t.Context(), pod))
	wantFailure(t, "read the gateway's admin token", "audit", "-n", "acme")

	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "acme", Name: v1alpha1.AdminSecretName},
		StringData: map[string]string{v1alpha1.AdminTokenKey: "stale"},
	}
	must.Succeed(t, server.Admin.Create(t.Context(), secret))
	wantFailure(t, "answered 401", "audit", "-n", "acme")

	secret.Data[v1alpha1.AdminTokenKey] = []byte("open-sesame")
	must.Succeed(t, server.Admin.Update(t.Context(), secret))
	wantText(t, run(t, "grantway", "audit", "-n", "acme", "--owner", "marketing"), "agent:atlas  marketing", "rate_limited (7 times)")
}

// withKubelet returns a kubeconfig for the API server, in which port 9090 of the pod acme/gateway leads to ops.
func withKubelet(t *testing.T, config *rest.Config, ops http.HandlerFunc) []byte {
	pod := httptest.NewServer(ops)
	t.Cleanup(pod.Close)
	target, err := url.Parse(config.Host)
	must.Succeed(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	must.Succeed(t, err)

	mux := http.NewServeMux()
	mux.Handle("/", proxy)
	mux.HandleFunc("/api/v1/namespaces/acme/pods/gateway/portforward", func(w http.ResponseWriter, r *http.Request) {
		if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
			return
		}
		connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replySent <-chan struct{}) error {
			if headers := stream.Headers(); headers.Get(corev1.StreamType) == corev1.StreamTypeData && headers.Get(corev1.PortHeader) == "9090" {
				go relay(stream, replySent, pod.Listener.Addr())
			}
			return nil
		})
		if connection != nil {
			<-connection.CloseChan()
		}
	})
	front := httptest.NewServer(mux)
	t.Cleanup(front.Close)
	return fmt.Appendf(nil, `{"current-context": "test", "contexts": [{"name": "test", "context": {"cluster": "test"}}],
		"clusters": [{"name": "test", "cluster": {"server": %q}}]}`, front.URL)
}

func relay(stream httpstream.Stream, replySent <-chan struct{}, to net.Addr) {
	<-replySent
	defer stream.Close()
	conn, err := net.Dial("tcp", to.String())
	if err != nil {
		return
	}
	defer conn.Close()
	go func() { _, _ = io.Copy(stream, conn) }()
	_, _ = io.Copy(conn, stream)
}
