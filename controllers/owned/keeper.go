// Package owned writes the objects that belong to a Tenant or an McpServer. It writes
// only when one differs from what is wanted, and never touches one that is someone else's.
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
	"github.com/grantway/grantway/runtime/policy"
)

const (
	// Manager is the operator's name as a field manager, and its value for ManagedByLabel.
	Manager = "grantway-operator"
	// ManagedByLabel selects the objects that the operator caches.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	// TenantLabel holds the name of the Tenant that an object serves.
	TenantLabel = "grantway.dev/tenant"
	// ServerLabel is on a hosted server's objects and pods, and holds the name that the objects share.
	ServerLabel = "grantway.dev/server"
)

// ForeignError says that an object that an owner needs exists, and is someone else's.
type ForeignError struct{ Kind, Name string }

func (e *ForeignError) Error() string {
	return fmt.Sprintf("%s %s exists and is someone else's; rename or delete it", e.Kind, e.Name)
}

// By reports whether an object is that of a Tenant or an McpServer. It goes by name,
// so that a recreated owner gets back what its predecessor left.
func By(owner client.Object, object metav1.Object) bool {
	if _, isServer := owner.(*v1alpha1.McpServer); isServer {
		return BySomeServer(object) && object.GetName() == policy.HostedName(owner.GetName())
	}
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return isKind(controller, v1alpha1.KindTenant) && controller.Name == owner.GetName()
	}
	labels := object.GetLabels()
	return labels[ManagedByLabel] == Manager && labels[TenantLabel] == owner.GetName()
}

// BySomeServer reports whether an object was made for a hosted server, which may be gone.
func BySomeServer(object metav1.Object) bool {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return isKind(controller, v1alpha1.KindMcpServer) && object.GetName() == policy.HostedName(controller.Name)
	}
	labels := object.GetLabels()
	return labels[ManagedByLabel] == Manager && labels[ServerLabel] == object.GetName()
}

func isKind(reference *metav1.OwnerReference, kind string) bool {
	return schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind() == v1alpha1.GroupVersion.WithKind(kind).GroupKind()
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
func (k *Keeper) Apply(ctx context.Context, owner, object client.Object) (metav1.Object, error) {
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
	case !By(owner, existing):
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
	k.record(owner, wanted.Unstructured, action)
	return wanted.Unstructured, nil
}

// Remove deletes an object if it exists and is the owner's.
func (k *Keeper) Remove(ctx context.Context, owner client.Object, kind schema.GroupVersionKind, key client.ObjectKey) error {
	object := Metadata(kind)
	if err := k.Client.Get(ctx, key, object); err != nil || !By(owner, object) {
		return client.IgnoreNotFound(err)
	}
	return k.Delete(ctx, owner, object)
}

// Delete deletes the very object that was read, and records it in an Event regarding another, or itself.
func (k *Keeper) Delete(ctx context.Context, regarding client.Object, object *metav1.PartialObjectMetadata) error {
	if object.DeletionTimestamp != nil {
		return nil
	}
	switch err := k.Client.Delete(ctx, object, client.Preconditions{UID: &object.UID}); {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err): // The cache is behind.
	case err != nil:
		return fmt.Errorf("deleting %s %s: %w", object.Kind, object.Name, err)
	default:
		k.record(regarding, object, "Deleted")
	}
	return nil
}

// Create makes an object that is written once and never applied. If it exists,
// it is read into existing instead, whoever owns it, and created is false.
func (k *Keeper) Create(ctx context.Context, owner, object, existing client.Object) (created bool, err error) {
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
	k.record(owner, object, "Created")
	return true, nil
}

func (k *Keeper) record(owner, object client.Object, action string) {
	kind := object.GetObjectKind().GroupVersionKind().Kind
	k.Events.Eventf(owner, object, corev1.EventTypeNormal, action, "Reconcile", "%s %s %s", action, kind, object.GetName())
}
