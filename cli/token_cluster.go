package cli

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/grantway/grantway/api/v1alpha1"
)

// conflictBackoff leaves room for a script that makes many tokens at once.
var conflictBackoff = wait.Backoff{Steps: 30, Duration: 50 * time.Millisecond, Jitter: 3}

// addTokenInCluster adds the agent's one token to the Agent of its name, and says where that is.
func addTokenInCluster(ctx context.Context, flags clusterFlags, agent *v1alpha1.Agent) (string, error) {
	config, namespace, err := flags.load("use -f FILE or --dry-run")
	if err != nil {
		return "", err
	}
	// An untyped client keeps the fields that a newer cluster knows and this program does not.
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return "", err
	}
	agents := client.Resource(v1alpha1.GroupVersion.WithResource("agents")).Namespace(namespace)

	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(conflictBackoff, raced, func() error { return createOrAddToken(ctx, agents, agent) })
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w; is Grantway installed, and is %s a tenant's namespace?", err, namespace)
	}
	return "namespace " + namespace, err
}

func createOrAddToken(ctx context.Context, agents dynamic.ResourceInterface, agent *v1alpha1.Agent) error {
	fresh, err := runtime.DefaultUnstructuredConverter.ToUnstructured(agent)
	if err != nil {
		return err
	}
	current, err := agents.Get(ctx, agent.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = agents.Create(ctx, &unstructured.Unstructured{Object: fresh}, metav1.CreateOptions{FieldManager: fieldManager})
		return err
	}
	if err != nil {
		return err
	}

	tokens := tokensOf(current.Object)
	for _, token := range tokens {
		if entry, _ := token.(map[string]any); entry["name"] == agent.Spec.Tokens[0].Name {
			return tokenNameTaken(agent)
		}
	}
	if err := unstructured.SetNestedSlice(current.Object, append(tokens, tokensOf(fresh)...), "spec", "tokens"); err != nil {
		return err
	}
	// The update carries the version that was read, so another's edit in between is a conflict.
	_, err = agents.Update(ctx, current, metav1.UpdateOptions{FieldManager: fieldManager})
	return err
}

func tokensOf(agent map[string]any) []any {
	tokens, _, _ := unstructured.NestedSlice(agent, "spec", "tokens") // the schema makes it a list
	return tokens
}
