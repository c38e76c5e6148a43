package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/observe"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/policy"
)

// workers is how many namespaces are reconciled at once. They mostly wait on the API server.
const workers = 8

// NewScheme returns every kind that the operator reads or writes.
func NewScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), gatewayv1.Install(scheme))
}

// NewManager returns the operator, to be started with the same context.
// It sets the scheme and the cache of the options.
func NewManager(ctx context.Context, config *rest.Config, options manager.Options, settings render.Settings, ask observe.AskFunc) (manager.Manager, error) {
	var err error
	if options.Scheme, err = NewScheme(); err != nil {
		return nil, err
	}
	options.Cache.DefaultLabelSelector = labels.SelectorFromSet(labels.Set{owned.ManagedByLabel: owned.Manager})
	options.Cache.DefaultTransform = owned.Trim
	options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Pod{}: {Transform: trimPod}, &corev1.ServiceAccount{}: {Label: labels.Everything()}}
	for _, object := range append(namespacedResources(), &v1alpha1.Tenant{}, &corev1.Secret{}, &corev1.Namespace{}, &corev1.PersistentVolumeClaim{}) {
		options.Cache.ByObject[object] = cache.ByObject{Label: labels.Everything(), Transform: dropBookkeeping}
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}

	r := &reconciler{
		settings: settings,
		cached:   mgr.GetClient(),
		live:     mgr.GetAPIReader(),
		events:   mgr.GetEventRecorder(owned.Manager),
		lifetime: ctx,
	}
	r.keeper = &owned.Keeper{Client: r.cached, Live: r.live, Events: r.events}
	observed := make(chan event.TypedGenericEvent[string])
	r.gateways = &observe.Poller{Ask: ask, AdminToken: r.readAdminToken, Changed: func(namespace string) {
		select {
		case observed <- event.TypedGenericEvent[string]{Object: namespace}:
		case <-ctx.Done():
		}
	}}
	if err := r.indexTenants(ctx, mgr.GetFieldIndexer()); err != nil {
		return nil, err
	}
	return mgr, r.watch(mgr, observed)
}

func namespacedResources() []client.Object {
	return []client.Object{&v1alpha1.McpServer{}, &v1alpha1.Agent{}, &v1alpha1.ToolGrant{}, &v1alpha1.RateLimitPolicy{}, &v1alpha1.ModelProfile{}}
}

// dropBookkeeping is a cache transform. It saves memory, and on a Secret it
// matters more: kubectl's last-applied-configuration annotation holds the contents.
func dropBookkeeping(cached any) (any, error) {
	if object, ok := cached.(metav1.Object); ok {
		object.SetAnnotations(nil)
		object.SetManagedFields(nil)
	}
	return cached, nil
}

func (r *reconciler) indexTenants(ctx context.Context, indexer client.FieldIndexer) error {
	index := func(name string, keyOf func(*v1alpha1.Tenant) string) error {
		return indexer.IndexField(ctx, &v1alpha1.Tenant{}, name, func(object client.Object) []string {
			return []string{keyOf(r.settings.WithDefaults(object.(*v1alpha1.Tenant)))}
		})
	}
	return errors.Join(index(byNamespace, (*v1alpha1.Tenant).TargetNamespace), index(byHost, render.Host))
}

// watch maps every change that matters to the namespaces that it touches.
func (r *reconciler) watch(mgr manager.Manager, observed <-chan event.TypedGenericEvent[string]) error {
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	itsNamespace := handler.EnqueueRequestsFromMapFunc(r.namespaceOf)

	b := builder.ControllerManagedBy(mgr).
		Named("namespace").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			// The default backoff grows to 16 minutes, too long for a grant's expiry to go unreported.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](resumeInterval, time.Minute),
		}).
		Watches(&v1alpha1.Tenant{}, handler.EnqueueRequestsFromMapFunc(r.namespacesOfRivals), specChanged).
		Watches(&corev1.Pod{}, itsNamespace).
		Watches(&corev1.PersistentVolumeClaim{}, itsNamespace).
		Watches(owned.Metadata(secretKind), handler.EnqueueRequestsFromMapFunc(r.namespaceOfSecret)).
		Watches(owned.Metadata(namespaceKind), handler.EnqueueRequestsFromMapFunc(func(_ context.Context, namespace client.Object) []reconcile.Request {
			return requestFor(namespace.GetName())
		})).
		WatchesRawSource(source.Channel(observed, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, namespace string) []reconcile.Request {
			return requestFor(namespace)
		})))
	for _, resource := range namespacedResources() {
		b.Watches(resource, itsNamespace, specChanged)
	}
	for _, kind := range append(slices.Concat(namespacedKinds, clusterKinds), replicaSetKind) {
		b.Watches(owned.Metadata(kind), itsNamespace)
	}
	built, err := b.Build(r)
	if err != nil {
		return err
	}
	r.httpRoutes = &httpRoutes{mapper: mgr.GetRESTMapper(), startWatch: func() error {
		return built.Watch(source.Kind[client.Object](mgr.GetCache(), owned.Metadata(httpRouteKind), itsNamespace))
	}}
	return nil
}

func requestFor(namespace string) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: namespace}}}
}

// namespaceOf returns an object's namespace, or for a cluster-scoped one its Tenant's.
func (r *reconciler) namespaceOf(ctx context.Context, object client.Object) []reconcile.Request {
	if namespace := object.GetNamespace(); namespace != "" {
		return requestFor(namespace)
	}
	var tenant v1alpha1.Tenant
	if r.cached.Get(ctx, client.ObjectKey{Name: object.GetLabels()[owned.TenantLabel]}, &tenant) != nil {
		return nil
	}
	return requestFor(tenant.TargetNamespace())
}

func (r *reconciler) namespaceOfSecret(ctx context.Context, secret client.Object) []reconcile.Request {
	name := secret.GetName()
	if name == v1alpha1.AdminSecretName || strings.HasPrefix(name, policy.HostedPrefix) || secret.GetLabels()[v1alpha1.AllowLabel] != "" {
		return requestFor(secret.GetNamespace())
	}
	// The index is in memory, so this fails only at shutdown.
	tenants, _ := r.tenantsBy(ctx, byNamespace, secret.GetNamespace())
	for _, tenant := range tenants {
		if policy.SecretReserved(tenant, name) {
			return requestFor(secret.GetNamespace())
		}
	}
	return nil
}

// namespacesOfRivals returns a Tenant's namespace, and those of the Tenants that want its host.
func (r *reconciler) namespacesOfRivals(ctx context.Context, object client.Object) []reconcile.Request {
	tenant := r.settings.WithDefaults(object.(*v1alpha1.Tenant))
	requests := requestFor(tenant.TargetNamespace())
	if host := render.Host(tenant); host != "" {
		// The index is in memory, so this fails only at shutdown.
		rivals, _ := r.tenantsBy(ctx, byHost, host)
		for _, rival := range rivals {
			requests = append(requests, requestFor(rival.TargetNamespace())...)
		}
	}
	return requests
}
