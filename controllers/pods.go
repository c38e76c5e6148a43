package controllers

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/controllers/render"
)

// readyPodIP returns the address of a Ready pod of the Deployment's current
// revision, or an obstacle that says why there is none. It is the only address
// that the operator dials, so labels, which anyone can copy, are not enough.
func (p *pass) readyPodIP(ctx context.Context, tenant *v1alpha1.Tenant, deployment types.UID, revision string) (string, error) {
	var pods corev1.PodList
	if err := p.cached.List(ctx, &pods, client.InNamespace(p.namespace), client.MatchingLabels(render.PodSelector(tenant))); err != nil {
		return "", err
	}
	why := "the gateway has no pod yet"
	for _, pod := range pointersTo(pods.Items) {
		if pod.DeletionTimestamp != nil || pod.Spec.HostNetwork || pod.Annotations[render.RevisionAnnotation] != revision ||
			!p.belongsTo(ctx, pod, deployment) {
			continue
		}
		if podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue && pod.Status.PodIP != "" {
			return pod.Status.PodIP, nil
		}
		why = fmt.Sprintf("the gateway's pod is not ready (%s)", podTrouble(pod))
	}
	return "", &obstacle{reasonGatewayUnavailable, fmt.Sprintf("%s; if this lasts, see: kubectl events -n %s", why, p.namespace)}
}

func (p *pass) belongsTo(ctx context.Context, pod *corev1.Pod, deployment types.UID) bool {
	owner, replicaSet := metav1.GetControllerOfNoCopy(pod), owned.Metadata(replicaSetKind)
	return owner != nil &&
		p.cached.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}, replicaSet) == nil &&
		replicaSet.UID == owner.UID &&
		metav1.IsControlledBy(replicaSet, &metav1.ObjectMeta{UID: deployment})
}

func podCondition(pod *corev1.Pod, wanted corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == wanted {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func podTrouble(pod *corev1.Pod) string {
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return scheduled.Reason
	}
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return waiting.Reason
		}
	}
	return "Starting"
}

// trimPod is a cache transform that keeps what this file reads.
func trimPod(cached any) (any, error) {
	if pod, ok := cached.(*corev1.Pod); ok {
		pod.ManagedFields = nil
		pod.Spec = corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork}
		pod.Status = corev1.PodStatus{
			PodIP:             pod.Status.PodIP,
			Conditions:        pod.Status.Conditions,
			ContainerStatuses: pod.Status.ContainerStatuses,
		}
	}
	return cached, nil
}
