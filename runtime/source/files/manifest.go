package files

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend/sqltools"
	"github.com/grantway/grantway/runtime/policy"
)

// manifest is a resource that has passed its schema.
type manifest struct {
	Place
	ref    policy.Ref
	object metav1.Object
	digest [sha256.Size]byte // of its document
}

var newObject = map[string]func() metav1.Object{
	v1alpha1.KindTenant:          func() metav1.Object { return &v1alpha1.Tenant{} },
	v1alpha1.KindMcpServer:       func() metav1.Object { return &v1alpha1.McpServer{} },
	v1alpha1.KindAgent:           func() metav1.Object { return &v1alpha1.Agent{} },
	v1alpha1.KindToolGrant:       func() metav1.Object { return &v1alpha1.ToolGrant{} },
	v1alpha1.KindRateLimitPolicy: func() metav1.Object { return &v1alpha1.RateLimitPolicy{} },
	v1alpha1.KindModelProfile:    func() metav1.Object { return &v1alpha1.ModelProfile{} },
	kindSecret:                   func() metav1.Object { return &corev1.Secret{} },
	kindConfigMap:                func() metav1.Object { return &corev1.ConfigMap{} },
}

// otherCoreKinds are listed so that a misspelt Secret is not taken for one of them.
var otherCoreKinds = []string{
	"Endpoints", "LimitRange", "Namespace", "PersistentVolume", "PersistentVolumeClaim",
	"Pod", "PodTemplate", "ReplicationController", "ResourceQuota", "Service", "ServiceAccount",
}

// CheckText returns what is wrong with one file's text, whatever other files hold.
func CheckText(ctx context.Context, file string, text []byte) Findings {
	_, findings := readManifests(ctx, file, text, nil)
	return findings
}

// readManifests returns those of a file's resources that pass their schema, and what is wrong with the file.
// One that is among the earlier ones is not checked again, since that is most of the work, and a revocation waits for it.
func readManifests(ctx context.Context, file string, text []byte, earlier []*manifest) (manifests []*manifest, findings Findings) {
	passed := make(map[[sha256.Size]byte]runtime.Object, len(earlier))
	for _, m := range earlier {
		passed[m.digest] = m.object.(runtime.Object)
	}
	unreadable := readDocuments(file, text, func(document document) {
		raw := unstructured.Unstructured{Object: document.fields}
		m := &manifest{Place: document.Place, ref: policy.Ref{Kind: raw.GetKind(), Name: raw.GetName()}, digest: document.digest}
		if isForeign(raw.GetAPIVersion(), raw.GetKind()) {
			findings = append(findings, m.findings(Note, policy.Finding{Message: "ignored: the gateway does not read this kind"})...)
			return
		}

		var faults []policy.Finding
		if same := passed[m.digest]; same != nil {
			m.object = same.DeepCopyObject().(metav1.Object) // the original is in use, and this one is to be stamped
		} else {
			m.object, faults = decode(ctx, raw)
		}
		if m.object != nil {
			manifests = append(manifests, m)
		}
		if server, ok := m.object.(*v1alpha1.McpServer); ok && server.Spec.SQL != nil {
			faults = sqltools.Check(ctx, server.Spec.SQL)
		}
		findings = append(findings, m.findings(Fault, faults...)...)
	})
	if findings = append(unreadable, findings...); len(manifests) == 0 && len(findings) == 0 {
		return nil, Findings{{Severity: Warning, Place: Place{File: file}, Message: "holds no resources"}}
	}
	return manifests, findings
}

// isForeign reports whether a manifest is plainly meant for something else, and not a slip of the hand.
func isForeign(apiVersion, kind string) bool {
	if apiVersion == "v1" {
		return slices.Contains(otherCoreKinds, kind)
	}
	return kind != "" && newObject[kind] == nil &&
		strings.Contains(apiVersion, "/") && !strings.Contains(strings.ToLower(apiVersion), "grantway")
}

// decode returns either the typed object or its faults.
func decode(ctx context.Context, raw unstructured.Unstructured) (metav1.Object, []policy.Finding) {
	kind := raw.GetKind()
	if faults := checkType(raw.GetAPIVersion(), kind); faults != nil {
		return nil, faults
	}
	faults := checkMetadata(raw.Object)
	if values := valueKinds[kind]; values != nil {
		faults = append(faults, values.check(raw.Object)...)
	} else {
		faults = append(faults, schemaOf(kind).check(ctx, raw.Object)...)
	}
	if len(faults) > 0 {
		return nil, faults
	}

	object := newObject[kind]()
	text, err := json.Marshal(raw.Object)
	if err == nil {
		err = json.Unmarshal(text, object)
	}
	if err != nil {
		return nil, []policy.Finding{{Message: err.Error()}}
	}
	return object, nil
}

func checkType(apiVersion, kind string) []policy.Finding {
	want := v1alpha1.GroupVersion.String()
	if valueKinds[kind] != nil {
		want = "v1"
	}
	switch {
	case newObject[kind] == nil:
		kinds := strings.Join(slices.Sorted(maps.Keys(newObject)), ", ")
		return []policy.Finding{{Field: "kind", Message: fmt.Sprintf("must be one of %s, or a List with items", kinds)}}
	case apiVersion != want:
		return []policy.Finding{{Field: "apiVersion", Message: "must be " + want}}
	}
	return nil
}

func (m *manifest) findings(severity Severity, remarks ...policy.Finding) (findings Findings) {
	for _, remark := range remarks {
		findings = append(findings, Finding{severity, m.Place, m.ref, remark.Field, remark.Message})
	}
	return findings
}

func (m *manifest) fault(field, format string, args ...any) Finding {
	return Finding{Fault, m.Place, m.ref, field, fmt.Sprintf(format, args...)}
}
