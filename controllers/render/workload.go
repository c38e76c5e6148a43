package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/owned"
)

// RevisionAnnotation tells a pod of the Deployment's current template from an earlier one.
const RevisionAnnotation = "grantway.dev/revision"

const (
	nonRootID    int64 = 65532
	dataDir            = "/data"
	adminDir           = "/etc/grantway/admin"
	keyDir             = "/etc/grantway/key"
	keyFile            = "key"
	databaseDir        = "/etc/grantway/database"
	databaseFile       = "url"
)

var (
	defaultVolumeSize = resource.MustParse("1Gi")
	defaultRequests   = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	// The limit keeps one tenant from taking a node's memory, and is four times the gateway's budget for large requests.
	defaultResources = &v1alpha1.Resources{Requests: defaultRequests, Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("2Gi")}}
	// Kubernetes' client otherwise takes 45 s to notice a connection that has gone silent, while revocations wait.
	quickHealthCheck = []corev1.EnvVar{{Name: "HTTP2_READ_IDLE_TIMEOUT_SECONDS", Value: "5"}, {Name: "HTTP2_PING_TIMEOUT_SECONDS", Value: "10"}}
)

// Namespace has no owner, so that it outlives the Tenant.
func Namespace(tenant *v1alpha1.Tenant) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tenant.TargetNamespace()}}
}

// Volume has no owner, so that it outlives the Tenant. Its labels say whose it is.
func Volume(tenant *v1alpha1.Tenant) *corev1.PersistentVolumeClaim {
	storage := tenant.Spec.Storage
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: VolumeName(tenant), Namespace: tenant.TargetNamespace(), Labels: labels(tenant)},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: unlessZero(storage.ClassName),
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: cmp.Or(storage.Size, &defaultVolumeSize).DeepCopy()},
			},
		},
	}
}

// AdminSecret is immutable, so its UID stands for its token. Deleting it rotates the token.
func AdminSecret(tenant *v1alpha1.Tenant, token string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: namespacedMeta(tenant, v1alpha1.AdminSecretName),
		Immutable:  new(true),
		Data:       map[string][]byte{v1alpha1.AdminTokenKey: []byte(token)},
	}
}

// KeySecret has no owner, so that it outlives the Tenant, as the credentials that are stored under it do.
func KeySecret(tenant *v1alpha1.Tenant, key string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.KeySecretName, Namespace: tenant.TargetNamespace(), Labels: labels(tenant)},
		Immutable:  new(true),
		Data:       map[string][]byte{keyFile: []byte(key)},
	}
}

// Deployment runs the gateway. A new admin Secret restarts it.
// Unless it is replicated it has one pod, because the volume has one writer.
func (s *Settings) Deployment(tenant *v1alpha1.Tenant, adminSecret types.UID, replicated bool) (*appsv1.Deployment, error) {
	pod, err := s.gatewayPod(tenant, replicated)
	if err != nil {
		return nil, err
	}
	revision, err := owned.Digest([]any{pod, adminSecret})
	if err != nil {
		return nil, err
	}
	deployment := singlePod(namespacedMeta(tenant, GatewayName), PodSelector(tenant), revision, pod)
	if replicated {
		replicate(&deployment.Spec, tenant)
	}
	return deployment, nil
}

// singlePod returns a Deployment whose pods never overlap, and for which any count but one is drift.
func singlePod(meta metav1.ObjectMeta, selector map[string]string, revision string, pod corev1.PodSpec) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: meta,
		Spec: appsv1.DeploymentSpec{
			Replicas:             new(int32(1)),
			Strategy:             appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			RevisionHistoryLimit: new(int32(1)),
			Selector:             &metav1.LabelSelector{MatchLabels: selector},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels, Annotations: map[string]string{RevisionAnnotation: revision}},
				Spec:       pod,
			},
		},
	}
}

// restrictedPod and restrictedContainer together pass Pod Security's restricted level.
func restrictedPod(id int64) *corev1.PodSecurityContext {
	return &corev1.PodSecurityContext{
		RunAsNonRoot:   new(true),
		RunAsUser:      new(id),
		RunAsGroup:     new(id),
		FSGroup:        new(id),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

func restrictedContainer() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

func localReferences(names []string) (references []corev1.LocalObjectReference) {
	for _, name := range names {
		references = append(references, corev1.LocalObjectReference{Name: name})
	}
	return references
}

func (s *Settings) gatewayPod(tenant *v1alpha1.Tenant, replicated bool) (corev1.PodSpec, error) {
	container, err := s.gatewayContainer(tenant)
	if err != nil {
		return corev1.PodSpec{}, err
	}
	data := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: VolumeName(tenant)}}
	if replicated {
		data = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	} else if tenant.Spec.Database != nil {
		container.StartupProbe.FailureThreshold = 3600 // It answers no probe while it carries a store over.
	}
	pod := corev1.PodSpec{
		ServiceAccountName:            GatewayName,
		AutomountServiceAccountToken:  new(true),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(30)), // The gateway drains for up to 20 s.
		SecurityContext:               restrictedPod(nonRootID),
		ImagePullSecrets:              localReferences(s.ImagePullSecrets),
		Containers:                    []corev1.Container{container},
		Volumes: []corev1.Volume{
			{Name: "data", VolumeSource: data},
			{Name: "admin", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: v1alpha1.AdminSecretName}}},
			{Name: "key", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: v1alpha1.KeySecretName}}},
			{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		},
	}
	if database := tenant.Spec.Database; database != nil {
		mountDatabase(&pod, database.SecretKeyRef)
	}
	if tenant.Replicated() { // The pod that carries the store over too, since replicas replace it while it serves.
		amongReplicas(&pod, tenant)
	}
	return pod, nil
}

// mountDatabase gives the URL as a file that follows its Secret, so a new password needs no restart.
func mountDatabase(pod *corev1.PodSpec, url v1alpha1.SecretKeyRef) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "database", VolumeSource: corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: url.Name, Items: []corev1.KeyToPath{{Key: url.Key, Path: databaseFile}}},
	}})
	gateway := &pod.Containers[0]
	gateway.VolumeMounts = append(gateway.VolumeMounts, corev1.VolumeMount{Name: "database", MountPath: databaseDir, ReadOnly: true})
	gateway.Args = append(gateway.Args, "--database-file", databaseDir+"/"+databaseFile)
}

func (s *Settings) gatewayContainer(tenant *v1alpha1.Tenant) (corev1.Container, error) {
	defaults, err := json.Marshal(s.DefaultsFor(tenant.Name))
	if err != nil {
		return corev1.Container{}, fmt.Errorf("encoding the tenant defaults: %w", err)
	}
	args := []string{
		"--tenant", tenant.Name,
		"--namespace", tenant.TargetNamespace(),
		// The kubelet expands $(NAME) in arguments, and $$ to $.
		"--tenant-defaults", strings.ReplaceAll(string(defaults), "$", "$$"),
		"--data", dataDir,
		"--listen", fmt.Sprintf(":%d", publicPort),
		"--ops-listen", fmt.Sprintf(":%d", OpsPort),
		"--admin-token-file", adminDir + "/" + v1alpha1.AdminTokenKey,
		"--key-file", keyDir + "/" + keyFile,
	}
	if len(s.TrustedProxies) > 0 {
		args = append(args, "--trusted-proxies", strings.Join(s.TrustedProxies, ","))
	}
	resources := cmp.Or(tenant.Spec.Resources, defaultResources)
	return corev1.Container{
		Name:            "gateway",
		Image:           s.Image,
		ImagePullPolicy: s.ImagePullPolicy,
		Command:         []string{"/grantway-gateway"},
		Args:            args,
		Env:             slices.Concat(s.tracingEnv(), quickHealthCheck, softMemoryLimit(resources)),
		Ports: []corev1.ContainerPort{
			{Name: "http", ContainerPort: publicPort, Protocol: corev1.ProtocolTCP},
			{Name: "ops", ContainerPort: OpsPort, Protocol: corev1.ProtocolTCP},
		},
		Resources: corev1.ResourceRequirements{Requests: resources.Requests, Limits: resources.Limits},
		// The only replica is down while it restarts, so its start is probed often.
		StartupProbe:   probe("/healthz", 1, 300),
		ReadinessProbe: probe("/readyz", 2, 5),
		LivenessProbe:  probe("/healthz", 10, 6),
		VolumeMounts: []corev1.VolumeMount{
			{Name: "data", MountPath: dataDir},
			{Name: "admin", MountPath: adminDir, ReadOnly: true},
			{Name: "key", MountPath: keyDir, ReadOnly: true},
			{Name: "tmp", MountPath: "/tmp"},
		},
		SecurityContext: restrictedContainer(),
	}, nil
}

// softMemoryLimit has Go collect its garbage before the kernel would end the pod.
func softMemoryLimit(resources *v1alpha1.Resources) []corev1.EnvVar {
	limit := resources.Limits.Memory().Value()
	if limit <= 0 {
		return nil
	}
	return []corev1.EnvVar{{Name: "GOMEMLIMIT", Value: fmt.Sprint(limit / 8 * 7)}}
}

// tracingEnv is in order, so that the same settings make the same pod.
func (s *Settings) tracingEnv() (env []corev1.EnvVar) {
	for _, name := range slices.Sorted(maps.Keys(s.TracingEnv)) {
		env = append(env, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(s.TracingEnv[name], "$", "$$")})
	}
	return env
}

func probe(path string, periodSeconds, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("ops")}},
		PeriodSeconds:    periodSeconds,
		TimeoutSeconds:   3,
		FailureThreshold: failures,
	}
}
