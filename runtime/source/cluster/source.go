// Package cluster reads a tenant's resources from the Kubernetes API, and follows
// their changes. It changes nothing. It uses a bare REST client, since a typed
// clientset would link every Kubernetes kind into each tenant's gateway.
package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/wake"
)

// burstPause follows each publish. A lone change goes out at once, and a burst in a few batches.
const burstPause = 5 * time.Millisecond

// Options say which tenant to follow.
type Options struct {
	Tenant    string
	Namespace string
	// TenantDefaults fill in what the Tenant leaves out.
	TenantDefaults v1alpha1.TenantSpec
	Log            logr.Logger
}

// Source follows one tenant in a cluster.
type Source struct {
	options     Options
	core        rest.Interface
	lostContact atomic.Pointer[time.Time]
	signals     *signals

	tenants  *mirror[*v1alpha1.Tenant]
	servers  *mirror[*v1alpha1.McpServer]
	agents   *mirror[*v1alpha1.Agent]
	grants   *mirror[*v1alpha1.ToolGrant]
	limits   *mirror[*v1alpha1.RateLimitPolicy]
	profiles *mirror[*v1alpha1.ModelProfile]
	services *mirror[*corev1.Service]
	watchers []*watcher // one for each mirror above

	secrets    *named[*corev1.Secret]
	configMaps *named[*corev1.ConfigMap]

	// published belongs to Run's goroutine. Its Tenant is nil until the first publish.
	published policy.Resources
}

// New returns a source that connects when it is run.
func New(config *rest.Config, options Options) (*Source, error) {
	grantway, core, err := newClients(config)
	if err != nil {
		return nil, err
	}
	signals := newSignals()
	s := &Source{
		options:  options,
		core:     core,
		signals:  signals,
		tenants:  newMirror(signals, trimTenant),
		servers:  newMirror(signals, trimServer),
		agents:   newMirror(signals, trimAgent),
		grants:   newMirror(signals, trimGrant),
		limits:   newMirror(signals, trimLimit),
		profiles: newMirror(signals, trimProfile),
		services: newMirror(signals, trimService),

		secrets:    newNamed(query{client: core, resource: "secrets", namespace: options.Namespace}, signals, trimSecret),
		configMaps: newNamed(query{client: core, resource: "configmaps", namespace: options.Namespace}, signals, trimConfigMap),
	}
	s.watchers = []*watcher{
		s.tenants.watcher(query{client: grantway, resource: "tenants", name: options.Tenant}),
		s.servers.watcher(query{client: grantway, resource: "mcpservers", namespace: options.Namespace}),
		s.agents.watcher(query{client: grantway, resource: "agents", namespace: options.Namespace}),
		s.grants.watcher(query{client: grantway, resource: "toolgrants", namespace: options.Namespace}),
		s.limits.watcher(query{client: grantway, resource: "ratelimitpolicies", namespace: options.Namespace}),
		s.profiles.watcher(query{client: grantway, resource: "modelprofiles", namespace: options.Namespace}),
		s.services.watcher(query{client: core, resource: "services", namespace: options.Namespace}),
	}
	s.setLostContact(time.Now())
	return s, nil
}

// LostContact is zero while every watch is open, and otherwise the time since
// which changes may have been missed.
func (s *Source) LostContact() time.Time { return *s.lostContact.Load() }

func (s *Source) setLostContact(since time.Time) { s.lostContact.Store(&since) }

// Run publishes the tenant's resources after the first full sync and after every
// change, until ctx ends. It retries for as long as the API server is away.
func (s *Source) Run(ctx context.Context, publish func(policy.Resources)) error {
	ctx = logr.NewContext(ctx, s.options.Log)
	var running sync.WaitGroup
	defer running.Wait()
	defer s.secrets.running.Wait()
	defer s.configMaps.running.Wait()
	for _, w := range s.watchers {
		running.Go(func() { w.run(ctx) })
	}

	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.signals.wake:
		}
		// Contact is read before the objects and stored after the publish,
		// so it is never reported for resources from before a gap.
		lost := earliestLoss(append(s.namedWatchers(), s.watchers...))
		if allAnswered(s.watchers) && s.signals.changed.Swap(false) {
			s.update(ctx, publish)
		}
		if s.published.Tenant != nil {
			s.setLostContact(lost)
		}
		time.Sleep(burstPause)
	}
}

func (s *Source) update(ctx context.Context, publish func(policy.Resources)) {
	resources := s.declared()
	secretNames, configMapNames := resources.SecretNames(), resources.ConfigMapNames()
	s.secrets.follow(ctx, secretNames)
	s.configMaps.follow(ctx, configMapNames)

	if s.published.Tenant == nil && !allAnswered(s.namedWatchers()) {
		return
	}
	if secrets, configMaps := s.secrets.awaited(), s.configMaps.awaited(); len(secrets)+len(configMaps) > 0 {
		deferEdits(&resources, s.published, secrets, configMaps)
	}
	s.secrets.keepOnly(append(secretNames, resources.SecretNames()...))
	s.configMaps.keepOnly(append(configMapNames, resources.ConfigMapNames()...))

	resources.Secrets, resources.ConfigMaps = map[string]map[string][]byte{}, map[string]map[string]string{}
	for _, secret := range s.secrets.list() {
		if policy.SecretAllowed(resources.Tenant, secret.Name, secret.Labels) {
			resources.Secrets[secret.Name] = secret.Data
		}
	}
	for _, configMap := range s.configMaps.list() {
		resources.ConfigMaps[configMap.Name] = configMap.Data
	}

	s.published = resources
	publish(resources)
}

func (s *Source) namedWatchers() []*watcher {
	return append(s.secrets.watchers(), s.configMaps.watchers()...)
}

// declared returns what the mirrors hold, without Secrets and ConfigMaps.
func (s *Source) declared() policy.Resources {
	tenants := s.tenants.list()
	// A Tenant that was made anew for another namespace is not this gateway's.
	if len(tenants) == 0 || tenants[0].TargetNamespace() != s.options.Namespace {
		return policy.Resources{Tenant: s.deletedTenant(), InCluster: true}
	}
	resources := policy.Resources{
		Tenant:    tenants[0].WithDefaults(s.options.TenantDefaults),
		Servers:   s.servers.list(),
		Agents:    s.agents.list(),
		Grants:    s.grants.list(),
		Limits:    s.limits.list(),
		Profiles:  s.profiles.list(),
		InCluster: true,
	}
	for _, service := range s.services.list() {
		resources.Services = append(resources.Services, policy.Service{Name: service.Name, ClusterIPs: service.Spec.ClusterIPs})
	}
	return resources
}

// deletedTenant keeps the last settings, so that losing the Tenant can't shorten the audit log's retention.
func (s *Source) deletedTenant() *v1alpha1.Tenant {
	if s.published.Tenant != nil {
		return s.published.Tenant
	}
	tenant := &v1alpha1.Tenant{
		ObjectMeta: metav1.ObjectMeta{Name: s.options.Tenant},
		Spec:       v1alpha1.TenantSpec{Namespace: s.options.Namespace},
	}
	return tenant.WithDefaults(s.options.TenantDefaults)
}

// signals is how watches reach Run. Neither method blocks.
type signals struct {
	wake    chan struct{}
	changed atomic.Bool
}

func newSignals() *signals { return &signals{wake: make(chan struct{}, 1)} }

func (s *signals) objectsChanged() {
	s.changed.Store(true)
	s.contactChanged()
}

func (s *signals) contactChanged() {
	wake.Up(s.wake)
}
