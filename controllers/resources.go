package controllers

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/runtime/policy"
)

// maxSecrets bounds the names in a gateway's Role.
const maxSecrets = 1000

// listResources returns the namespace's resources. They share memory with the cache.
func (p *pass) listResources(ctx context.Context) (policy.Resources, error) {
	var (
		servers  v1alpha1.McpServerList
		agents   v1alpha1.AgentList
		grants   v1alpha1.ToolGrantList
		limits   v1alpha1.RateLimitPolicyList
		profiles v1alpha1.ModelProfileList
	)
	for _, list := range []client.ObjectList{&servers, &agents, &grants, &limits, &profiles} {
		if err := p.cached.List(ctx, list, client.InNamespace(p.namespace), client.UnsafeDisableDeepCopy); err != nil {
			return policy.Resources{}, err
		}
	}
	return policy.Resources{
		Servers:   pointersTo(servers.Items),
		Agents:    pointersTo(agents.Items),
		Grants:    pointersTo(grants.Items),
		Limits:    pointersTo(limits.Items),
		Profiles:  pointersTo(profiles.Items),
		InCluster: true,
	}, nil
}

func pointersTo[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

// allowedSecrets are the Secrets that a gateway may read.
type allowedSecrets struct {
	names []string
	// inUse holds the resourceVersions of those that a resource names.
	inUse map[string]string
	// leftOut counts those past maxSecrets.
	leftOut int
}

func (p *pass) allowedSecrets(ctx context.Context, resources policy.Resources) (allowedSecrets, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(secretKind.GroupVersion().WithKind("SecretList"))
	if err := p.cached.List(ctx, &list, client.InNamespace(p.namespace), client.UnsafeDisableDeepCopy); err != nil {
		return allowedSecrets{}, err
	}
	versions := map[string]string{}
	for _, secret := range list.Items {
		if policy.SecretAllowed(resources.Tenant, secret.Name, secret.Labels) {
			versions[secret.Name] = secret.ResourceVersion
		}
	}

	// Those in use come first, so that the limit cuts off idle ones.
	allowed := allowedSecrets{inUse: map[string]string{}, leftOut: max(0, len(versions)-maxSecrets)}
	for _, name := range resources.SecretNames() {
		if version, found := versions[name]; found && len(allowed.names) < maxSecrets {
			allowed.names = append(allowed.names, name)
			allowed.inUse[name] = version
			delete(versions, name)
		}
	}
	idle := slices.Sorted(maps.Keys(versions))
	allowed.names = append(allowed.names, idle[:len(idle)-allowed.leftOut]...)
	return allowed, nil
}

// readSecrets reads from the API server, since the cache holds no Secret's contents.
func (p *pass) readSecrets(ctx context.Context, resources policy.Resources, allowed allowedSecrets) (map[string]map[string][]byte, error) {
	contents := map[string]map[string][]byte{}
	for name := range allowed.inUse {
		var secret corev1.Secret
		switch err := p.live.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: name}, &secret); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, fmt.Errorf("reading Secret %s: %w", name, err)
		case policy.SecretAllowed(resources.Tenant, name, secret.Labels):
			contents[name] = secret.Data
		}
	}
	return contents, nil
}

// catalogInputs digests what makes a gateway check its servers again.
func catalogInputs(resources policy.Resources, secrets allowedSecrets, hosted hostedServers) (string, error) {
	generations := map[string]int64{string(resources.Tenant.UID): resources.Tenant.Generation}
	for _, server := range resources.Servers {
		generations[string(server.UID)] = server.Generation
	}
	for _, profile := range resources.Profiles {
		generations[string(profile.UID)] = profile.Generation
	}
	return owned.Digest([]any{generations, secrets.inUse, hosted.ready()})
}
