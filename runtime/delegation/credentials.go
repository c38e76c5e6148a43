package delegation

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

const (
	maxCredentials     = 16
	maxCredentialBytes = 8192
	sealPurpose        = "owner's credentials"
)

// Credential is one of the snapshot's Slots, filled in.
type Credential struct {
	policy.Slot
	Value policy.Secret `json:"value"`
}

// seal binds each server's credentials to this grant and owner, so that a row can't be copied to another.
func (s *Service) seal(snapshot *policy.Snapshot, grant store.IssuedGrant, credentials []Credential) (map[string]string, error) {
	if len(credentials) > maxCredentials {
		return nil, invalid("credentials may have %d entries.", maxCredentials)
	}
	byServer, filled := map[string]v1alpha1.Credentials{}, map[policy.Slot]bool{}
	for i, credential := range credentials {
		value := strings.TrimSpace(string(credential.Value))
		switch {
		case !slices.Contains(snapshot.Slots, credential.Slot) || filled[credential.Slot]:
			return nil, invalid("credentials[%d] comes twice, or is not a header or env that its server lets an owner set.", i)
		case value == "" || len(value) > maxCredentialBytes || !httpguts.ValidHeaderFieldValue(value):
			return nil, invalid("credentials[%d].value must be one line of 1 to %d bytes.", i, maxCredentialBytes)
		}
		own := byServer[credential.Server]
		if credential.Header != "" {
			own.Headers = append(own.Headers, v1alpha1.Header{Name: credential.Header, Value: value})
		} else {
			own.Env = append(own.Env, v1alpha1.EnvVar{Name: credential.Env, Value: value})
		}
		byServer[credential.Server], filled[credential.Slot] = own, true
	}

	var sealed map[string]string
	if len(byServer) > 0 {
		sealed = map[string]string{}
	}
	for server, own := range byServer {
		text, _ := json.Marshal(own) // it holds only strings
		sealed[server] = s.Vault.Seal(text, sealPurpose, grant.Name, grant.Spec.Owner, server)
	}
	return sealed, nil
}

// unseal leaves a server's entry empty if it does not open, which makes calls to that server fail.
func (s *Service) unseal(grant store.IssuedGrant) policy.IssuedGrant {
	resource := &v1alpha1.ToolGrant{ObjectMeta: metav1.ObjectMeta{Name: grant.Name, CreationTimestamp: metav1.NewTime(grant.Time)}, Spec: grant.Spec}
	for _, server := range slices.Sorted(maps.Keys(grant.Credentials)) {
		var own v1alpha1.Credentials
		if text, ok := s.Vault.Open(grant.Credentials[server], sealPurpose, grant.Name, grant.Spec.Owner, server); ok {
			_ = json.Unmarshal(text, &own) // seal wrote it
		}
		own.Server = v1alpha1.ObjectName(server)
		resource.Spec.Credentials = append(resource.Spec.Credentials, own)
	}
	return policy.IssuedGrant{ToolGrant: resource, OwnerGroups: grant.OwnerGroups}
}
