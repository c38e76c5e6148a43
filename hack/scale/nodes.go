package main

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/hack/rig"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/tooldef"
)

// podIP is every pod's. It is on loopback, and apart from 127.0.0.1, where the ops port may be taken.
const podIP = "127.0.90.90"

// standInForGateways answers the operator as a gateway would whose one server has that many tools.
func standInForGateways(tools int) (stop func(), err error) {
	listing := policy.Listing{Generation: 1, Checked: true}
	for _, name := range rig.ToolNames(tools) {
		listing.Tools = append(listing.Tools, &tooldef.Definition{Name: name})
	}
	answer, err := json.Marshal(policy.Observations{Catalog: policy.Catalog{"up": listing}})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(podIP, strconv.Itoa(render.OpsPort)))
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer) })}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

// standInForNodes gives each new Deployment a ReplicaSet and a Ready pod, as the controllers and a kubelet would.
func (c *cluster) standInForNodes(ctx context.Context, informers cache.Cache, fail func(error)) error {
	deployments, err := informers.GetInformer(ctx, &appsv1.Deployment{})
	if err != nil {
		return err
	}
	_, err = deployments.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(added any) {
		go func() {
			if err := c.runPod(ctx, added.(*appsv1.Deployment).DeepCopy()); err != nil {
				fail(errors.Join(errors.New("could not make a pod"), err))
			}
		}()
	}})
	return err
}

func (c *cluster) runPod(ctx context.Context, deployment *appsv1.Deployment) error {
	template := deployment.Spec.Template
	childOf := func(owner client.Object, kind string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Name: owner.GetName(), Namespace: owner.GetNamespace(), Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
		}
	}
	replicaSet := &appsv1.ReplicaSet{ObjectMeta: childOf(deployment, "Deployment"), Spec: appsv1.ReplicaSetSpec{Selector: deployment.Spec.Selector, Template: template}}
	if err := c.Create(ctx, replicaSet); err != nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: childOf(replicaSet, "ReplicaSet"), Spec: template.Spec}
	if err := c.Create(ctx, pod); err != nil {
		return err
	}
	pod.Status.PodIP, pod.Status.Conditions = podIP, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return c.Status().Update(ctx, pod)
}
