package policy

import (
	"crypto/x509"
	"fmt"

	"golang.org/x/net/http/httpguts"

	"github.com/grantway/grantway/api/v1alpha1"
)

// Source is all that it takes to reach a server. A backend lives as long as this stays equal.
type Source struct {
	Remote  *v1alpha1.RemoteSource
	Hosted  *Hosted
	OpenAPI *OpenAPI
	SQL     *SQL
	Model   *Model

	Headers  []Header
	OAuth    *OAuth
	CABundle string
	Sessions v1alpha1.Sessions
}

// Header is a header for the upstream. Its value may be a secret.
type Header struct{ Name, Value string }

// String keeps the value out of logs.
func (h Header) String() string { return h.Name + ": [hidden]" }

func (c *compilation) resolveSource(spec *v1alpha1.McpServerSpec, status *Status) *Source {
	source := &Source{
		Remote: spec.Remote, Hosted: c.resolveHosted(spec, status), OpenAPI: c.resolveOpenAPI(spec, status), SQL: c.resolveSQL(spec, status),
		Model: c.resolveModel(spec.Model, status), Headers: c.resolveHeaders(spec.Headers, status, "spec.headers"), OAuth: c.resolveOAuth(spec.OAuth, status),
		CABundle: spec.CABundle,
	}
	if spec.Sessions != nil {
		source.Sessions = *spec.Sessions
	}
	source.Sessions = source.Hosted.withDefaults(source.Sessions)
	if spec.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(spec.CABundle)) {
		status.fault(ReasonInvalid, "spec.caBundle", "it holds no PEM certificate")
	}
	if len(status.Faults) > 0 {
		return nil
	}
	return source
}

func (c *compilation) resolveHeaders(specs []v1alpha1.Header, status *Status, list string) (headers []Header) {
	for i, header := range specs {
		field := fmt.Sprintf("%s[%d]", list, i)
		value := header.Value
		if header.SecretKeyRef != nil {
			value, _ = c.secret(header.SecretKeyRef, status, field+".secretKeyRef")
		}
		value = header.Prefix + value
		if !httpguts.ValidHeaderFieldValue(value) {
			status.fault(ReasonInvalid, field, "the value has a line break or another control character")
		}
		headers = append(headers, Header{string(header.Name), value})
	}
	return headers
}
