//go:build e2e

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

const (
	openRegistration = `registration: {scopes: ["*"], groups: [guests], terms: Be kind.}`
	notesServer      = `{kind: McpServer, metadata: {name: notes}, spec: {sql: {migrations: ["CREATE TABLE notes (text TEXT)"], tools: [
		{name: add, description: Adds a note., statement: "INSERT INTO notes VALUES ('kept')"},
		{name: count, description: Counts them., readOnly: true, statement: "SELECT count(*) AS notes FROM notes"}]}}}`
)

// addAtlas gives a tenant an agent that may call everything, and the same for those that register.
func (s *suite) addAtlas(t *testing.T, atlas agent) {
	t.Helper()
	s.apply(t, atlas.tenant,
		fmt.Sprintf(`{kind: Agent, metadata: {name: atlas}, spec: {tokens: [{name: main, scopes: ["*"], sha256: "%x"}]}}`, policy.CredentialOf(atlas.token)),
		`{kind: ToolGrant, metadata: {name: all}, spec: {subjects: [{kind: Agent, name: atlas}, {kind: Group, name: guests}], permissions: ["*"]}}`)
}

// register returns a new agent that only the store knows, and its id.
func register(t *testing.T, tenant string) (guest agent, id string) {
	t.Helper()
	var registered struct {
		Token string `json:"agent_token"`
		ID    string `json:"agent_id"`
	}
	must.Succeed(t, agent{tenant: tenant}.post(t.Context(), "agents/register", `{"name": "Guest", "agent_id": "guest", "accept_terms": true}`, &registered))
	return agent{tenant, registered.Token}, registered.ID
}

func grantway(t *testing.T, tenant string, args ...string) string {
	t.Helper()
	output, err := run(*kubeconfig, "grantway", append(args, "-n", tenant)...)
	must.Succeed(t, err)
	return output
}

// runOnSmallVolume runs a copy of a gateway's pod, since a cluster's volumes need not be limited to their size.
// Its volume is in memory, and the upstream shares it as a sidecar.
func (s *suite) runOnSmallVolume(t *testing.T, tenant string) *corev1.Pod {
	t.Helper()
	var deployment appsv1.Deployment
	eventually(t, func() error {
		return s.Get(t.Context(), client.ObjectKey{Namespace: tenant, Name: gatewayApp}, &deployment)
	})
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Name, pod.Namespace = "small-volume", tenant
	data := &pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })]
	data.VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory, SizeLimit: new(resource.MustParse("64Mi"))}}
	pod.Spec.Containers[0].LivenessProbe = &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/alive", Port: intstr.FromInt32(8081)}},
		InitialDelaySeconds: 5, PeriodSeconds: 1, TimeoutSeconds: 10, FailureThreshold: 1,
	}
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
		Name: "sidecar", Image: *upstreamImage, ImagePullPolicy: corev1.PullIfNotPresent, Args: []string{"sidecar", "/data"},
		VolumeMounts: []corev1.VolumeMount{{Name: data.Name, MountPath: "/data"}},
	})
	must.Succeed(t, s.Create(t.Context(), pod))
	return pod
}

func (s *suite) volumeFills(t *testing.T) {
	const tenant = "e2e-full"
	// The Deployment's own pod waits for ever for a volume of this class.
	s.addTenant(t, tenant, `storage: {className: e2e-none}, egress: {allow: [127.0.0.1]}, `+openRegistration)
	pod, atlas := s.runOnSmallVolume(t, tenant), agent{tenant, rand.Text()}
	s.addAtlas(t, atlas)
	s.apply(t, tenant, notesServer, `{kind: McpServer, metadata: {name: s}, spec: {remote: {url: "http://127.0.0.1:8081/mcp"}, toolRules: [{match: stats, cost: 1}]}}`)
	atlas.awaitCall(t, "s_echo")
	atlas.awaitCall(t, "notes_add")
	leaveFree := func(bytes int) { atlas.mustCall(t, "s_fill", map[string]any{"text": fmt.Sprint(bytes)}) }
	guest, id := register(t, tenant)

	// Charged calls use up what is left.
	leaveFree(8 << 20)
	charged := 0
	eventually(t, func() error {
		for range 50 {
			if err := atlas.post(t.Context(), "tools/s_stats", "{}", new(receipt)); errors.Is(err, refusal{"store_unavailable"}) {
				return nil
			} else if err != nil {
				t.Fatal(err)
			}
			charged++
		}
		return errors.New("the store still takes charges")
	})
	if ran := atlas.mustCall(t, "s_echo", nil).Calls["stats"]; ran != charged {
		t.Errorf("the upstream ran %d calls, and %d were admitted", ran, charged)
	}
	atlas.mustBeRefused(t, "upstream_unavailable", "notes_add", nil)
	atlas.mustCall(t, "notes_count", nil)

	t.Run("records go to the log", func(t *testing.T) {
		eventually(t, func() error {
			atlas.mustCall(t, "s_write", nil)
			log, err := s.clientset.CoreV1().Pods(tenant).GetLogs(pod.Name, &corev1.PodLogOptions{Container: "gateway"}).DoRaw(t.Context())
			if err == nil && (!strings.Contains(string(log), `"tool":"s_write"`) || !strings.Contains(string(log), "volume is full")) {
				err = errors.New("the log lacks the record, or its cause")
			}
			return err
		})
	})
	t.Run("the gateway can restart", func(t *testing.T) {
		atlas.mustCall(t, "s_restart", nil)
		eventually(t, func() error {
			must.Succeed(t, s.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
			if gateway := pod.Status.ContainerStatuses[0]; gateway.RestartCount == 0 || !gateway.Ready {
				return fmt.Errorf("its status is %+v", gateway)
			}
			return nil
		})
		atlas.awaitCall(t, "s_echo")
	})
	t.Run("access can be taken away, and a backup made", func(t *testing.T) {
		guest.awaitCall(t, "s_echo")
		grantway(t, tenant, "agent", "disable", "registered:"+id)
		guest.awaitRefusal(t, "invalid_token", "s_echo")
		grantway(t, tenant, "backup", filepath.Join(t.TempDir(), "full.tar.gz"))
	})

	leaveFree(64 << 20)
	atlas.awaitCall(t, "s_stats")
	atlas.mustCall(t, "notes_add", nil)
}

func (s *suite) deletedNamespaceIsRestored(t *testing.T) {
	const tenant = "e2e-restored"
	atlas, file := agent{tenant, rand.Text()}, filepath.Join(t.TempDir(), "backup.tar.gz")
	fill := func() {
		s.awaitReason(t, v1alpha1.KindTenant, "", tenant, "Ready")
		s.addAtlas(t, atlas)
		s.apply(t, tenant, notesServer)
		atlas.awaitCall(t, "notes_count")
	}
	expectNotes := func(want int) {
		t.Helper()
		var counted struct{ Rows []struct{ Notes int } }
		must.Succeed(t, atlas.post(t.Context(), "tools/notes_count", "{}", &counted))
		if got := counted.Rows[0].Notes; got != want {
			t.Fatalf("there are %d notes, want %d", got, want)
		}
	}
	s.addTenant(t, tenant, openRegistration)
	fill()
	atlas.mustCall(t, "notes_add", nil)
	guest, _ := register(t, tenant)
	admin := s.kubeconfigFor(t, tenant, "grantway-tenant-admin")
	_, err := run(admin, "grantway", "backup", file, "-n", tenant)
	must.Succeed(t, err)

	// The Tenant is still there, so the operator makes the namespace anew, with an empty volume.
	lost, namespace := s.awaitPod(t, tenant, gatewayApp, nil), &corev1.Namespace{}
	must.Succeed(t, s.Get(t.Context(), client.ObjectKey{Name: tenant}, namespace))
	must.Succeed(t, s.Delete(t.Context(), namespace))
	s.awaitGone(t, namespace)
	s.awaitPod(t, tenant, gatewayApp, lost)
	fill()
	expectNotes(0)
	guest.mustBeRefused(t, "invalid_token", "notes_count", nil)

	admin = s.kubeconfigFor(t, tenant, "grantway-tenant-admin")
	_, err = run(admin, "grantway", "restore", file, "-n", tenant, "--replace", "--access", "keep")
	must.Succeed(t, err)
	expectNotes(1)
	guest.awaitCall(t, "notes_count")
	awaitAudit(t, admin, tenant, "notes_add", "ok")
	if files, _ := os.ReadDir(filepath.Dir(file)); len(files) != 2 {
		t.Errorf("want the backup and what it replaced, got %v", files)
	}
}
