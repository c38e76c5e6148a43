package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/controllers/owned"
	"github.com/grantway/grantway/controllers/render"
)

// readyPod returns the address of a Ready pod of the Deployment's current revision, or
// the trouble that keeps it from having one. A gateway's is the only address that
// the operator dials, so labels, which anyone can copy, are not enough.
func (p *pass) readyPod(ctx context.Context, deployment *appsv1.Deployment, uid types.UID) (ip, trouble string, err error) {
	var pods corev1.PodList
	if err := p.cached.List(ctx, &pods, client.InNamespace(p.namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels)); err != nil {
		return "", "", err
	}
	// The cache has no order, and each change of replica would have the gateway asked anew.
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	trouble, revision := "there is no pod yet", deployment.Spec.Template.Annotations[render.RevisionAnnotation]
	for _, pod := range pointersTo(pods.Items) {
		if pod.DeletionTimestamp != nil || pod.Spec.HostNetwork || pod.Annotations[render.RevisionAnnotation] != revision ||
			!p.belongsTo(ctx, pod, uid) {
			continue
		}
		if podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue && pod.Status.PodIP != "" {
			return pod.Status.PodIP, "", nil
		}
		trouble = podTrouble(pod)
	}
	return "", trouble, nil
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

// podTrouble gives reasons and never messages, in which a container can put its secrets.
func podTrouble(pod *corev1.Pod) string {
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return scheduled.Reason
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		exit := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		switch waiting := container.State.Waiting; {
		case container.Ready:
		case exit != nil:
			return fmt.Sprintf("container %s ended with exit code %d, %s", container.Name, exit.ExitCode, exit.Reason)
		case waiting != nil:
			return fmt.Sprintf("container %s is in %s", container.Name, waiting.Reason)
		}
	}
	return "it is starting, or its port is not open"
}

// trimPod is a cache transform that keeps what this file reads.
func trimPod(cached any) (any, error) {
	if pod, ok := cached.(*corev1.Pod); ok {
		pod.ManagedFields = nil
		pod.Spec = corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork}
		pod.Status = corev1.PodStatus{
			PodIP:                 pod.Status.PodIP,
			Conditions:            pod.Status.Conditions,
			InitContainerStatuses: pod.Status.InitContainerStatuses,
			ContainerStatuses:     pod.Status.ContainerStatuses,
		}
	}
	return cached, nil
}
