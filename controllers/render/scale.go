package render

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/grantway/grantway/api/v1alpha1"
)

const (
	defaultMinReplicas = 2
	defaultTargetCPU   = 80
	// lingerSeconds is how long a pod that is told to stop still takes calls, while proxies learn of it.
	lingerSeconds = 5
)

// replicate has a Deployment run several pods, and start a new one before it stops an old one.
func replicate(spec *appsv1.DeploymentSpec, tenant *v1alpha1.Tenant) {
	spec.Replicas = unlessZero(tenant.Spec.Replicas) // With autoscaling, the count is the autoscaler's.
	spec.Strategy = appsv1.DeploymentStrategy{
		Type: appsv1.RollingUpdateDeploymentStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDeployment{
			MaxUnavailable: new(intstr.FromInt32(0)),
			MaxSurge:       new(intstr.FromString("25%")),
		},
	}
}

// amongReplicas readies a pod to have peers, and to be replaced by one without failing a call.
func amongReplicas(pod *corev1.PodSpec, tenant *v1alpha1.Tenant) {
	pod.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: lingerSeconds}}}
	*pod.TerminationGracePeriodSeconds += lingerSeconds
	pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew:           1,
		TopologyKey:       corev1.LabelHostname,
		WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector:     &metav1.LabelSelector{MatchLabels: PodSelector(tenant)},
		MatchLabelKeys:    []string{appsv1.DefaultDeploymentUniqueLabelKey}, // Pods on their way out don't count.
	}}
}

// DisruptionBudget lets a drain take one replica at a time.
func DisruptionBudget(tenant *v1alpha1.Tenant) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: namespacedMeta(tenant, GatewayName),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:       &metav1.LabelSelector{MatchLabels: PodSelector(tenant)},
			MaxUnavailable: new(intstr.FromInt32(1)),
			// One tenant's broken gateway must not hold up a node's drain.
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

// Autoscaler sets the number of replicas by their CPU use. The tenant must have `autoscaling`.
func Autoscaler(tenant *v1alpha1.Tenant) *autoscalingv2.HorizontalPodAutoscaler {
	wanted := tenant.Spec.Autoscaling
	return &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: namespacedMeta(tenant, GatewayName),
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment", Name: GatewayName},
			MinReplicas:    new(cmp.Or(wanted.MinReplicas, defaultMinReplicas)),
			MaxReplicas:    wanted.MaxReplicas,
			Metrics: []autoscalingv2.MetricSpec{{
				Type: autoscalingv2.ResourceMetricSourceType,
				Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{
					Type:               autoscalingv2.UtilizationMetricType,
					AverageUtilization: new(cmp.Or(wanted.TargetCPUUtilizationPercentage, defaultTargetCPU)),
				}},
			}},
		},
	}
}
