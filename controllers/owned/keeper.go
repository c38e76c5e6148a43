// Package owned writes the objects that belong to a Tenant. It writes only when
// one differs from what is wanted, and never touches one that is someone else's.
package owned

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
)

const (
	// Manager is the operator's name as a field manager, and its value for ManagedByLabel.
	Manager = "grantway-operator"
	// ManagedByLabel selects the objects that the operator caches.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	// TenantLabel holds the name of the Tenant that an object serves.
	TenantLabel = "grantway.dev/tenant"
)

// ForeignError says that an object that the tenant needs exists, and is someone else's.
type ForeignError struct{ Kind, Name string }

func (e *ForeignError) Error() string {
	return fmt.Sprintf("%s %s exists and does not belong to this Tenant; rename or delete it", e.Kind, e.Name)
}

// By reports whether an object is the tenant's. It goes by name, so that a
// recreated Tenant gets back what its predecessor left.
func By(tenant *v1alpha1.Tenant, object metav1.Object) bool {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		return kind.Group == v1alpha1.GroupVersion.Group && kind.Kind == v1alpha1.KindTenant && owner.Name == tenant.Name
	}
	labels := object.GetLabels()
	return labels[ManagedByLabel] == Manager && labels[TenantLabel] == tenant.Name
}

// Metadata returns an empty object into which a kind's metadata can be read.
func Metadata(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

// Keeper keeps objects as they were rendered. It reads their metadata alone.
type Keeper struct {
	// Client reads from the cache, which lags and holds only labelled objects.
	Client client.Client
	// Live reads from the API server, and has the last word before a write.
	Live   client.Reader
	Events events.EventRecorder
}

// Apply creates, updates or repairs an object by server-side apply, and returns its metadata.
func (k *Keeper) Apply(ctx context.Context, tenant *v1alpha1.Tenant, object client.Object) (metav1.Object, error) {
	kind, err := k.Client.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	wanted, err := newIntent(kind, object)
	if err != nil {
		return nil, err
	}
	key := client.ObjectKeyFromObject(object)
	if cached := Metadata(kind); k.Client.Get(ctx, key, cached) == nil && wanted.holdsIn(cached) {
		return cached, nil
	}

	existing := Metadata(kind)
	options := []client.ApplyOption{client.FieldOwner(Manager)}
	action := "Created"
	switch err := k.Live.Get(ctx, key, existing); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return nil, fmt.Errorf("reading %s %s: %w", kind.Kind, key.Name, err)
	case !By(tenant, existing):
		return nil, &ForeignError{kind.Kind, key.Name}
	case wanted.holdsIn(existing):
		return existing, nil
	default:
		action = "Updated"
		if wanted.wasAppliedTo(existing) {
			action = "Repaired"
		}
		// The UID confines the force to the object that was just checked.
		wanted.SetUID(existing.UID)
		options = append(options, client.ForceOwnership)
	}
	if err := k.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(wanted.Unstructured), options...); err != nil {
		return nil, fmt.Errorf("applying %s %s: %w", kind.Kind, key.Name, err)
	}
	k.record(tenant, wanted.Unstructured, action)
	return wanted.Unstructured, nil
}

// Remove deletes an object if it exists and is the tenant's.
func (k *Keeper) Remove(ctx context.Context, tenant *v1alpha1.Tenant, kind schema.GroupVersionKind, key client.ObjectKey) error {
	object := Metadata(kind)
	if err := k.Client.Get(ctx, key, object); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !By(tenant, object) || object.DeletionTimestamp != nil {
		return nil
	}
	switch err := k.Client.Delete(ctx, object, client.Preconditions{UID: &object.UID}); {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err): // The cache is behind.
	case err != nil:
		return fmt.Errorf("deleting %s %s: %w", kind.Kind, key.Name, err)
	default:
		k.record(tenant, object, "Deleted")
	}
	return nil
}

// Create makes an object that is written once and never applied. If it exists,
// it is read into existing instead, whoever owns it, and created is false.
func (k *Keeper) Create(ctx context.Context, tenant *v1alpha1.Tenant, object, existing client.Object) (created bool, err error) {
	kind, err := k.Client.GroupVersionKindFor(object)
	if err != nil {
		return false, err
	}
	key := client.ObjectKeyFromObject(object)
	if k.Client.Get(ctx, key, existing) == nil {
		return false, nil
	}
	if err := k.Live.Get(ctx, key, existing); !apierrors.IsNotFound(err) {
		return false, err
	}
	if err := k.Client.Create(ctx, object, client.FieldOwner(Manager)); err != nil {
		return false, fmt.Errorf("creating %s %s: %w", kind.Kind, key.Name, err)
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	k.record(tenant, object, "Created")
	return true, nil
}

func (k *Keeper) record(tenant *v1alpha1.Tenant, object client.Object, action string) {
	kind := object.GetObjectKind().GroupVersionKind().Kind
	k.Events.Eventf(tenant, object, corev1.EventTypeNormal, action, "Reconcile", "%s %s %s", action, kind, object.GetName())
}
