package manifest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/cli/yamltext"
)

// fieldManager is this program's name in the objects that it changes. GitOps tools leave another manager's fields alone.
const fieldManager = "grantway-cli"

// conflictBackoff leaves room for a script that makes many tokens at once.
var conflictBackoff = wait.Backoff{Steps: 30, Duration: 50 * time.Millisecond, Jitter: 3}

// Cluster is a tenant's namespace.
type Cluster struct {
	Config    *rest.Config
	Namespace string
}

// Apply makes a change, or for a dry run only works it out.
func (c Cluster) Apply(ctx context.Context, change Change, dryRun bool) (result Result, err error) {
	// An untyped client keeps the fields that a newer cluster knows and this program does not.
	client, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return result, err
	}
	resources := client.Resource(v1alpha1.GroupVersion.WithResource(strings.ToLower(change.Kind) + "s")).Namespace(c.Namespace)
	result.Where = "namespace " + c.Namespace

	var object *unstructured.Unstructured
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(conflictBackoff, raced, func() (err error) {
		if object, err = c.changed(ctx, resources, change); err != nil || dryRun {
			return err
		}
		// A field that the cluster's CRDs lack must be an error: a revocation would be dropped in silence.
		if object.GetResourceVersion() == "" {
			_, err = resources.Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
		} else { // the update carries the version that was read, so another's edit in between is a conflict
			_, err = resources.Update(ctx, object, metav1.UpdateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return result, fmt.Errorf("%w; is Grantway installed, and is %s a tenant's namespace?", err, c.Namespace)
	} else if err != nil {
		return result, err
	}
	result.Manifest, err = Node(declared(object))
	return result, err
}

// changed returns the resource as it is to be.
func (c Cluster) changed(ctx context.Context, resources dynamic.ResourceInterface, change Change) (*unstructured.Unstructured, error) {
	current, err := resources.Get(ctx, change.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) && change.New != nil:
		return objectOf(change.New)
	case apierrors.IsNotFound(err):
		return nil, change.missing("namespace " + c.Namespace)
	case err != nil:
		return nil, err
	}
	node, err := Node(current.Object)
	if err == nil {
		err = change.edit(node)
	}
	if err != nil {
		return nil, err
	}
	return objectOf(node)
}

func objectOf(node *yaml.Node) (*unstructured.Unstructured, error) {
	text, err := yamltext.Encode(node)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, kubeyaml.Unmarshal(text, object)
}

// declared leaves out what the cluster adds, so that the rest can be kept in Git.
func declared(object *unstructured.Unstructured) map[string]any {
	bare := &unstructured.Unstructured{Object: map[string]any{"spec": object.Object["spec"]}}
	bare.SetGroupVersionKind(object.GroupVersionKind())
	bare.SetName(object.GetName())
	bare.SetNamespace(object.GetNamespace())
	bare.SetLabels(object.GetLabels())
	annotations := object.GetAnnotations()
	if delete(annotations, corev1.LastAppliedConfigAnnotation); len(annotations) > 0 {
		bare.SetAnnotations(annotations)
	}
	return bare.Object
}
