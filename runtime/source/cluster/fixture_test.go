package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/apiserver"
)

var tenantCount atomic.Int32

// fixture is one tenant, whose source reaches the API server through a proxy, with a gateway's rights.
type fixture struct {
	t      *testing.T
	admin  client.Client
	name   string
	tenant *v1alpha1.Tenant
	role   *rbacv1.Role
	config *rest.Config
	proxy  *proxy
	source *Source

	mu        sync.Mutex
	published []policy.Resources
}

func newFixture(t *testing.T, server *apiserver.Server) *fixture {
	f := &fixture{t: t, admin: server.Admin, name: fmt.Sprintf("tenant-%d", tenantCount.Add(1))}
	read, group := []string{"get", "list", "watch"}, []string{v1alpha1.GroupVersion.Group}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: f.name}}
	clusterWide := metav1.ObjectMeta{Name: f.name}
	f.tenant = &v1alpha1.Tenant{ObjectMeta: clusterWide}
	f.role = &rbacv1.Role{ObjectMeta: f.meta("gateway"), Rules: []rbacv1.PolicyRule{
		{Verbs: read, APIGroups: group, Resources: []string{"mcpservers", "agents", "toolgrants", "ratelimitpolicies", "modelprofiles"}},
		{Verbs: read, APIGroups: []string{""}, Resources: []string{"configmaps", "services"}},
		{Verbs: read, APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"none"}},
	}}
	f.create(&corev1.Namespace{ObjectMeta: clusterWide}, f.tenant, f.role,
		&rbacv1.RoleBinding{ObjectMeta: f.meta("gateway"), Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "gateway"}},
		&rbacv1.ClusterRole{ObjectMeta: clusterWide, Rules: []rbacv1.PolicyRule{
			{Verbs: read, APIGroups: group, Resources: []string{"tenants"}, ResourceNames: []string{f.name}},
		}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: clusterWide, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: f.name}},
	)

	user, err := server.AddUser(envtest.User{Name: f.name}, nil)
	f.must(err)
	f.config = rest.CopyConfig(user.Config())
	target, err := url.Parse(f.config.Host)
	f.must(err)
	f.proxy = newProxy(t, target.Host)
	f.config.Host = "https://" + f.proxy.listener.Addr().String()
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: f.name}
}

func (f *fixture) create(objects ...client.Object) {
	f.t.Helper()
	for _, object := range objects {
		f.must(f.admin.Create(f.t.Context(), object))
	}
}

func (f *fixture) update(object client.Object) {
	f.t.Helper()
	f.must(f.admin.Update(f.t.Context(), object))
}

func (f *fixture) delete(object client.Object) {
	f.t.Helper()
	f.must(f.admin.Delete(f.t.Context(), object))
}

func (f *fixture) grant(name string) *v1alpha1.ToolGrant {
	return &v1alpha1.ToolGrant{ObjectMeta: f.meta(name), Spec: v1alpha1.ToolGrantSpec{
		Subjects:    []v1alpha1.Subject{{Kind: v1alpha1.SubjectAgent, Name: "atlas"}},
		Permissions: []v1alpha1.Permission{"links:*"},
	}}
}

// agent has a token in each of the Secrets.
func (f *fixture) agent(name string, secrets ...string) *v1alpha1.Agent {
	agent := &v1alpha1.Agent{ObjectMeta: f.meta(name)}
	for _, secret := range secrets {
		agent.Spec.Tokens = append(agent.Spec.Tokens, v1alpha1.Token{Name: secret, SecretKeyRef: &v1alpha1.SecretKeyRef{Name: secret, Key: "token"}})
	}
	return agent
}

func (f *fixture) secret(name string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: f.meta(name), Data: map[string][]byte{"token": []byte("value-of-" + name)}}
	secret.Labels = map[string]string{v1alpha1.AllowLabel: "true"}
	return secret
}

// permitSecrets sets the Secrets that the Role lists, and waits until the API server enforces that.
func (f *fixture) permitSecrets(names ...string) {
	f.t.Helper()
	f.role.Rules[2].ResourceNames = names
	f.update(f.role)
	eventually(f.t, "the Role is in force", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               f.name,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: f.name, Verb: "list", Resource: "secrets", Name: names[0]},
		}}
		f.create(review)
		return review.Status.Allowed
	})
}

func (f *fixture) start() {
	var err error
	f.source, err = New(f.config, Options{
		Tenant: f.name, Namespace: f.name, TenantDefaults: v1alpha1.TenantSpec{MaxStaleness: "5m"}, Log: testr.New(f.t),
	})
	f.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() {
		done <- f.source.Run(ctx, func(resources policy.Resources) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.published = append(f.published, resources)
		})
	}()
	f.t.Cleanup(func() {
		cancel()
		f.must(<-done)
	})
}

func (f *fixture) history() []policy.Resources {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.published)
}

// await returns the latest resources, once they are as described.
func (f *fixture) await(what string, holds func(policy.Resources) bool) (latest policy.Resources) {
	f.t.Helper()
	eventually(f.t, what, func() bool {
		history := f.history()
		if len(history) == 0 {
			return false
		}
		latest = history[len(history)-1]
		return holds(latest)
	})
	return latest
}

func (f *fixture) awaitGrants(want ...string) policy.Resources {
	f.t.Helper()
	return f.await(fmt.Sprint("the grants are ", want), func(r policy.Resources) bool {
		return slices.EqualFunc(r.Grants, want, func(g *v1alpha1.ToolGrant, name string) bool { return g.Name == name })
	})
}

func (f *fixture) awaitSecret(name, want string) {
	f.t.Helper()
	f.await(fmt.Sprintf("the Secret %s is %q", name, want), func(r policy.Resources) bool { return string(r.Secrets[name]["token"]) == want })
}

func (f *fixture) awaitContact() {
	f.t.Helper()
	eventually(f.t, "the source is in contact", func() bool { return f.source.LostContact().IsZero() })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// proxy passes TCP on. While it is cut, it accepts connections and closes them,
// as a load balancer with no backend does.
type proxy struct {
	listener net.Listener
	refused  atomic.Int32

	mu    sync.Mutex
	isCut bool
	open  []net.Conn
}

func newProxy(t *testing.T, target string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{listener: listener}
	t.Cleanup(func() {
		listener.Close()
		p.setCut(true)
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.pass(conn, target)
		}
	}()
	return p
}

func (p *proxy) pass(from net.Conn, target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isCut {
		p.refused.Add(1)
		go func() {
			// Closing with the greeting read gives the client an EOF, which client-go hides.
			_, _ = from.Read(make([]byte, 1<<16))
			from.Close()
		}()
		return
	}
	to, err := net.Dial("tcp", target)
	if err != nil {
		from.Close()
		return
	}
	p.open = append(p.open, from, to)
	relay := func(dst, src net.Conn) {
		_, _ = io.Copy(dst, src)
		dst.Close()
	}
	go relay(to, from)
	go relay(from, to)
}

func (p *proxy) setCut(cut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = cut
	for _, conn := range p.open {
		conn.Close()
	}
	p.open = nil
}
