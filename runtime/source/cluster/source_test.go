package cluster

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/apiserver"
)

func TestSource(t *testing.T) {
	server := apiserver.Start(t)
	for name, test := range map[string]func(*testing.T, *fixture){
		"the first publish is complete":              firstPublishIsComplete,
		"only changes that matter are published":     onlyChangesThatMatterArePublished,
		"a finalizer does not delay a revocation":    finalizerDoesNotDelayRevocation,
		"a deleted Tenant serves nothing":            deletedTenantServesNothing,
		"a Secret follows its label and the Role":    secretFollowsLabelAndRole,
		"an edit waits for the Secret that it names": editWaitsForItsSecret,
		"a stuck read holds back no revocation":      stuckReadHoldsBackNoRevocation,
		"a revocation during a cut arrives":          revocationDuringCutArrives,
		"nothing is published without a first sync":  nothingIsPublishedWithoutFirstSync,
		"a watch that ends is opened again":          endedWatchIsOpenedAgain,
		"a thousand Secrets":                         thousandSecrets,
		"a named ConfigMap is followed":              namedConfigMapIsFollowed,
	} {
		t.Run(name, func(t *testing.T) { test(t, newFixture(t, server)) })
	}
}

func firstPublishIsComplete(t *testing.T, f *fixture) {
	service := func(name string, spec corev1.ServiceSpec) *corev1.Service {
		spec.Ports = []corev1.ServicePort{{Port: 80}}
		return &corev1.Service{ObjectMeta: f.meta(name), Spec: spec}
	}
	selector := map[string]string{"app": "links"}
	own := service("own", corev1.ServiceSpec{Selector: selector})
	unlabelled, foreign := f.secret("unlabelled"), f.grant("foreign")
	unlabelled.Labels, foreign.Namespace = nil, "default"
	f.create(own, unlabelled, foreign, f.grant("reads"),
		service("headless", corev1.ServiceSpec{Selector: selector, ClusterIP: corev1.ClusterIPNone}),
		service("no-selector", corev1.ServiceSpec{}),
		service("alias", corev1.ServiceSpec{Selector: selector, Type: corev1.ServiceTypeExternalName, ExternalName: "example.com"}),
		f.secret("good"), f.secret("forbidden"), f.secret("unnamed"), f.secret(v1alpha1.AdminSecretName),
		f.agent("atlas", "good", "forbidden", "missing", "unlabelled", v1alpha1.AdminSecretName),
		&v1alpha1.McpServer{ObjectMeta: f.meta("links"), Spec: v1alpha1.McpServerSpec{Remote: &v1alpha1.RemoteSource{URL: "http://own/mcp"}}},
		&v1alpha1.RateLimitPolicy{ObjectMeta: f.meta("slow"), Spec: v1alpha1.RateLimitPolicySpec{Limits: []v1alpha1.Limit{{Count: 1, Window: "1m"}}}},
	)
	f.permitSecrets("good", "missing", "unlabelled", "unnamed", v1alpha1.AdminSecretName)
	f.start()
	f.awaitContact()

	first := f.history()[0]
	if !first.InCluster || first.Tenant.Name != f.name || first.Tenant.Spec.MaxStaleness != "5m" {
		t.Errorf("got the tenant %+v, want %s with its defaults", first.Tenant, f.name)
	}
	if got := []int{len(first.Servers), len(first.Agents), len(first.Grants), len(first.Limits)}; !slices.Equal(got, []int{1, 1, 1, 1}) {
		t.Errorf("got %v servers, agents, grants and limits, want one of each", got)
	}
	if got := slices.Sorted(maps.Keys(first.Secrets)); !slices.Equal(got, []string{"good"}) {
		t.Errorf("got the Secrets %v, want only good", got)
	}
	if got, want := fmt.Sprint(first.Services), fmt.Sprintf("[{headless []} {own [%s]}]", own.Spec.ClusterIP); got != want {
		t.Errorf("got the Services %s, want %s", got, want)
	}
}

func onlyChangesThatMatterArePublished(t *testing.T, f *fixture) {
	grant := f.grant("a")
	f.create(grant)
	f.start()
	before := f.awaitGrants("a")
	publishes := len(f.history())

	grant.Annotations = map[string]string{"note": "seen"}
	f.update(grant)
	grant.Status.Owner = "marketing"
	f.must(f.admin.Status().Update(t.Context(), grant))
	f.create(f.grant("b")) // on the same watch, so it arrives after the two edits
	after := f.awaitGrants("a", "b")
	if got := len(f.history()) - publishes; got != 1 || after.Grants[0] != before.Grants[0] {
		t.Errorf("got %d publishes and the grant %+v, want one publish and the same grant", got, after.Grants[0])
	}

	grant.Spec.Revoked = true
	f.update(grant)
	f.await("the grant is revoked", func(r policy.Resources) bool { return r.Grants[0].Spec.Revoked })
	f.delete(grant)
	f.awaitGrants("b")
	if len(after.Grants) != 2 || after.Grants[0].Name != "a" || after.Grants[0].Spec.Revoked {
		t.Error("resources changed after they were published")
	}
}

func finalizerDoesNotDelayRevocation(_ *testing.T, f *fixture) {
	grant := f.grant("held")
	grant.Finalizers = []string{"example.com/backup"}
	f.create(grant)
	f.start()
	f.awaitGrants("held")
	f.delete(grant)
	f.awaitGrants()
}

func deletedTenantServesNothing(t *testing.T, f *fixture) {
	f.create(f.grant("reads"), f.agent("atlas"))
	f.start()
	f.awaitGrants("reads")

	f.delete(f.tenant)
	if got := f.awaitGrants(); got.Tenant.Name != f.name || len(got.Agents) > 0 {
		t.Errorf("got %+v, want only the tenant", got)
	}
	f.tenant.ResourceVersion = ""
	f.create(f.tenant)
	f.awaitGrants("reads")
}

func secretFollowsLabelAndRole(_ *testing.T, f *fixture) {
	secret := f.secret("key")
	f.create(secret, f.agent("atlas", "key"))
	f.start()
	f.awaitContact() // a refusal is an answer
	f.awaitSecret("key", "")

	f.permitSecrets("key")
	f.awaitSecret("key", "value-of-key")

	secret.Data["token"] = []byte("rotated")
	f.update(secret)
	f.awaitSecret("key", "rotated")

	labels := secret.Labels
	secret.Labels = nil
	f.update(secret)
	f.awaitSecret("key", "")
	secret.Labels = labels
	f.update(secret)
	f.awaitSecret("key", "rotated")

	// The API server checks RBAC only when a watch opens.
	f.permitSecrets("another")
	f.proxy.setCut(false)
	f.awaitSecret("key", "")
	f.awaitContact()

	f.permitSecrets("key")
	f.awaitSecret("key", "rotated")
	f.delete(secret)
	f.awaitSecret("key", "")
}

func editWaitsForItsSecret(t *testing.T, f *fixture) {
	agent := f.agent("atlas", "old")
	f.create(agent, f.secret("old"), f.secret("new"))
	f.permitSecrets("old", "new")
	f.start()
	f.awaitSecret("old", "value-of-old")

	agent.Spec = f.agent("atlas", "new").Spec
	f.update(agent)
	f.awaitSecret("new", "value-of-new")
	f.awaitSecret("old", "")
	for i, resources := range f.history() {
		if name := resources.SecretNames()[0]; resources.Secrets[name] == nil {
			t.Errorf("publish %d names the Secret %s and lacks it", i, name)
		}
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// onRequest lets a test see and change each of the source's requests.
func (f *fixture) onRequest(visit func(*http.Request)) {
	f.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(request *http.Request) (*http.Response, error) {
			request = request.Clone(request.Context())
			visit(request)
			return next.RoundTrip(request)
		})
	})
}

func stuckReadHoldsBackNoRevocation(_ *testing.T, f *fixture) {
	stuck := make(chan struct{}, 1)
	f.onRequest(func(request *http.Request) {
		if strings.Contains(request.URL.RawQuery, "stuck") && request.Context().Err() == nil {
			stuck <- struct{}{}
			<-request.Context().Done()
		}
	})
	agent, grant := f.agent("atlas"), f.grant("reads")
	f.create(agent, grant)
	f.start()
	f.awaitGrants("reads")

	agent.Spec = f.agent("atlas", "stuck").Spec
	f.update(agent)
	<-stuck
	f.delete(grant)
	f.awaitGrants()
	f.await("the edit goes out without its Secret", func(r policy.Resources) bool { return len(r.Agents[0].Spec.Tokens) == 1 })
}

func revocationDuringCutArrives(t *testing.T, f *fixture) {
	revoked := f.grant("revoked")
	f.create(revoked, f.grant("stays"), f.agent("atlas", "key"), f.secret("key"))
	f.permitSecrets("key")
	f.start()
	f.awaitContact()

	f.proxy.setCut(true)
	eventually(t, "every watch has tried again", func() bool { return f.proxy.refused.Load() > 14 && !f.source.LostContact().IsZero() })
	since := f.source.LostContact()
	f.delete(revoked)
	refused := f.proxy.refused.Load()
	eventually(t, "more tries have failed", func() bool {
		if got := f.source.LostContact(); !got.Equal(since) {
			t.Fatalf("during the cut, the loss moved from %v to %v", since, got)
		}
		return f.proxy.refused.Load() > refused+14
	})
	if during := f.awaitGrants("revoked", "stays"); during.Secrets["key"] == nil {
		t.Error("the cut dropped a Secret")
	}

	f.proxy.setCut(false)
	f.awaitContact()
	history := f.history()
	if got := history[len(history)-1].Grants; len(got) != 1 {
		t.Errorf("contact is back with %d grants, before the revocation was published", len(got))
	}
}

func nothingIsPublishedWithoutFirstSync(t *testing.T, f *fixture) {
	f.create(f.grant("reads"))
	f.proxy.setCut(true)
	f.start()
	eventually(t, "every watch has tried again", func() bool { return f.proxy.refused.Load() > 12 })
	if len(f.history()) > 0 || f.source.LostContact().IsZero() {
		t.Fatal("the source has published, or claims contact")
	}
	f.proxy.setCut(false)
	f.awaitGrants("reads")
}

func endedWatchIsOpenedAgain(t *testing.T, f *fixture) {
	var lists, watches atomic.Int32
	f.onRequest(func(request *http.Request) {
		switch query := request.URL.Query(); {
		case !strings.HasSuffix(request.URL.Path, "/toolgrants"):
		case query.Has("watch"):
			watches.Add(1)
			query.Set("timeoutSeconds", "2")
			request.URL.RawQuery = query.Encode()
		default:
			lists.Add(1)
		}
	})
	f.start()
	f.awaitContact()
	listed, watched := lists.Load(), watches.Load()

	eventually(t, "the watch has ended", func() bool { return watches.Load() > watched })
	f.awaitContact()
	if lists.Load() != listed {
		t.Error("a watch that ended normally was treated as an outage")
	}
	f.create(f.grant("later"))
	f.awaitGrants("later")
}

func thousandSecrets(t *testing.T, f *fixture) {
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprintf("key-%d", i))
		f.create(f.secret(names[i]))
	}
	for some := range slices.Chunk(names, 50) {
		f.create(f.agent(some[0], some...))
	}
	f.permitSecrets(names...)
	f.start()
	f.awaitContact()
	if got := len(f.history()[0].Secrets); got != len(names) {
		t.Errorf("the first publish has %d Secrets, want %d", got, len(names))
	}
}

func namedConfigMapIsFollowed(t *testing.T, f *fixture) {
	document := &corev1.ConfigMap{ObjectMeta: f.meta("api"), Data: map[string]string{"k": "first"}}
	source := &v1alpha1.OpenAPISource{ConfigMapKeyRef: &v1alpha1.ConfigMapKeyRef{Name: "api", Key: "k"}}
	f.create(document, &corev1.ConfigMap{ObjectMeta: f.meta("unnamed")},
		&v1alpha1.McpServer{ObjectMeta: f.meta("pets"), Spec: v1alpha1.McpServerSpec{OpenAPI: source}})
	f.start()
	f.await("the document is read", func(r policy.Resources) bool { return r.ConfigMaps["api"]["k"] == "first" })
	document.Data["k"] = "second"
	f.update(document)
	latest := f.await("the edit is read", func(r policy.Resources) bool { return r.ConfigMaps["api"]["k"] == "second" })
	if len(latest.ConfigMaps) != 1 {
		t.Errorf("want only the named ConfigMap, got %v", latest.ConfigMaps)
	}
}
