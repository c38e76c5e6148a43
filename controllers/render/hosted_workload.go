package render

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/bridge"
	"github.com/grantway/grantway/runtime/policy"
)

// The McpServer's schema keeps mounts away from these folders.
const (
	hostedHome = "/home/mcp"
	bridgeDir  = "/.grantway"

	bridgeInImage = "/grantway-bridge"
	bridgeCopy    = bridgeDir + "/bridge"
)

// bridgeResources has limits, so that a namespace whose quota demands them admits the pod.
var bridgeResources = corev1.ResourceRequirements{
	Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
	Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("128Mi")},
}

// HostedDeployment runs a hosted server. Its pods never overlap: sessions live in one pod,
// and an old pod that stayed for a new one that can't start would keep Secrets that are no longer its.
func (s *Settings) HostedDeployment(h *Hosted) (*appsv1.Deployment, error) {
	pod := s.hostedPod(h)
	revision, err := h.revision(pod)
	if err != nil {
		return nil, err
	}
	return singlePod(h.meta(), h.PodSelector(), revision, pod), nil
}

// revision changes with the pod and with the secrets that it is given. It is keyed,
// so that those who may read a pod can't test guesses at a secret against it.
func (h *Hosted) revision(pod corev1.PodSpec) (string, error) {
	inputs := []any{"pod revision", pod, h.Source.Hosted.Variables}
	for _, mount := range h.Source.Hosted.Mounts {
		if mount.Secret != nil {
			inputs = append(inputs, h.Secrets[string(mount.Secret.SecretName)])
		}
	}
	mac := hmac.New(sha256.New, []byte(h.AdminToken))
	err := json.NewEncoder(mac).Encode(inputs)
	return hex.EncodeToString(mac.Sum(nil)[:12]), err
}

func (s *Settings) hostedPod(h *Hosted) corev1.PodSpec {
	hosted := h.Source.Hosted
	pod := corev1.PodSpec{
		ServiceAccountName:            string(hosted.ServiceAccountName),
		AutomountServiceAccountToken:  new(hosted.ServiceAccountName != ""),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(30)), // The bridge drains for up to 20 s.
		SecurityContext:               restrictedPod(cmp.Or(int64(hosted.RunAsUser), nonRootID)),
	}
	pullSecrets := slices.Clone(s.ImagePullSecrets)
	for _, secret := range hosted.ImagePullSecrets {
		pullSecrets = append(pullSecrets, string(secret.Name))
	}
	pod.ImagePullSecrets = localReferences(slices.Compact(slices.Sorted(slices.Values(pullSecrets))))

	server := serverContainer(hosted)
	mount := func(name, path string, readOnly bool, source corev1.VolumeSource) {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		server.VolumeMounts = append(server.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: readOnly})
	}
	scratch := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	mount("tmp", "/tmp", false, scratch)
	mount("home", hostedHome, false, scratch)
	for i, wanted := range hosted.Mounts {
		mount(fmt.Sprintf("mount-%d", i), wanted.MountPath, wanted.ReadOnly, volumeSource(wanted))
	}

	ours := corev1.Container{
		Name: "bridge", Image: s.Image, ImagePullPolicy: s.ImagePullPolicy,
		Resources: bridgeResources, SecurityContext: restrictedContainer(),
	}
	if hosted.Transport == v1alpha1.TransportHTTP {
		ours.Command = []string{bridgeInImage, "http", strconv.Itoa(int(hosted.Port))}
		h.makeBridge(&ours)
		pod.Containers = []corev1.Container{server, ours}
		return pod
	}

	mount("bridge", bridgeDir, true, scratch)
	ours.Command = []string{bridgeInImage, "install", bridgeCopy}
	ours.VolumeMounts = []corev1.VolumeMount{{Name: "bridge", MountPath: bridgeDir}}
	server.Command, server.Args = stdioCommand(h.Source), slices.Concat(hosted.Command, hosted.Args)
	h.makeBridge(&server)
	pod.InitContainers, pod.Containers = []corev1.Container{ours}, []corev1.Container{server}
	// The pause container then reaps what the server's processes leave behind.
	pod.ShareProcessNamespace = new(true)
	return pod
}

func serverContainer(hosted *policy.Hosted) corev1.Container {
	container := corev1.Container{
		Name: "server", Image: hosted.Image, Command: hosted.Command, Args: hosted.Args,
		Resources:       corev1.ResourceRequirements{Requests: defaultRequests},
		SecurityContext: restrictedContainer(),
	}
	if given := hosted.Resources; given != nil {
		container.Resources = corev1.ResourceRequirements{Requests: resourceList(given.Requests), Limits: resourceList(given.Limits)}
	}
	if !slices.ContainsFunc(hosted.Env, func(env v1alpha1.EnvVar) bool { return env.Name == "HOME" }) {
		container.Env = []corev1.EnvVar{{Name: "HOME", Value: hostedHome}}
	}
	for _, env := range hosted.Env {
		variable := corev1.EnvVar{Name: string(env.Name), Value: env.Value}
		if env.ValueFrom != nil {
			variable.ValueFrom = fromSecret(env.ValueFrom.SecretKeyRef.Name, env.ValueFrom.SecretKeyRef.Key)
		}
		container.Env = append(container.Env, variable)
	}
	return container
}

// makeBridge equips the container that the bridge runs in. The credential is
// the last variable, because the kubelet lets a variable refer to those before it.
func (h *Hosted) makeBridge(container *corev1.Container) {
	container.Env = append(container.Env, corev1.EnvVar{Name: bridge.CredentialVariable, ValueFrom: fromSecret(h.Name(), credentialKey)})
	container.Ports = []corev1.ContainerPort{{Name: "bridge", ContainerPort: bridge.Port, Protocol: corev1.ProtocolTCP}}
	container.ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(bridge.Port)}},
		PeriodSeconds: 2, TimeoutSeconds: 3, FailureThreshold: 5,
	}
}

func stdioCommand(source *policy.Source) []string {
	command := []string{
		bridgeCopy, "stdio",
		fmt.Sprintf("--shared=%t", source.Sessions.Mode == v1alpha1.SessionsShared),
		fmt.Sprintf("--max-processes=%d", source.Sessions.MaxSessions),
		fmt.Sprintf("--idle-timeout=%s", source.Sessions.IdleTimeout),
	}
	for _, variable := range source.Hosted.Variables {
		if variable.Secret {
			command = append(command, "--secret="+variable.Name)
		}
	}
	return append(command, "--")
}

func fromSecret(name, key string) *corev1.EnvVarSource {
	return &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Key: key}}
}

func volumeSource(mount v1alpha1.Mount) (source corev1.VolumeSource) {
	switch {
	case mount.Secret != nil:
		source.Secret = &corev1.SecretVolumeSource{SecretName: string(mount.Secret.SecretName)}
	case mount.ConfigMap != nil:
		source.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: string(mount.ConfigMap.Name)}}
	case mount.PersistentVolumeClaim != nil:
		source.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: string(mount.PersistentVolumeClaim.ClaimName)}
	default:
		source.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	return source
}

func resourceList(amounts v1alpha1.Amounts) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range map[corev1.ResourceName]*resource.Quantity{
		corev1.ResourceCPU: amounts.CPU, corev1.ResourceMemory: amounts.Memory, corev1.ResourceEphemeralStorage: amounts.EphemeralStorage,
	} {
		if amount != nil {
			list[name] = amount.DeepCopy()
		}
	}
	return list
}
