package files

import (
	"context"
	"reflect"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/backend/openapi"
	"github.com/grantway/grantway/runtime/policy"
)

// checkedDocument is kept between loads, so that a large OpenAPI document does not hold up every revocation.
type checkedDocument struct {
	source           *policy.Source
	faults, warnings []policy.Finding
}

// checkDocuments adds what is wrong with each OpenAPI document in a ConfigMap to its server's status.
func (l *loader) checkDocuments(ctx context.Context, servers []*policy.Server, report policy.Report) {
	previous := l.documents
	l.documents = map[string]checkedDocument{}
	for _, server := range servers {
		if server.Source == nil || server.Source.OpenAPI == nil || server.Source.OpenAPI.Document == "" {
			continue
		}
		checked := previous[server.Name]
		if !reflect.DeepEqual(checked.source, server.Source) {
			checked.source = server.Source
			checked.faults, checked.warnings = openapi.Check(ctx, server.Source)
		}
		l.documents[server.Name] = checked

		status := report.Statuses[policy.Ref{Kind: v1alpha1.KindMcpServer, Name: server.Name}]
		status.Faults = append(status.Faults, checked.faults...)
		status.Warnings = append(status.Warnings, checked.warnings...)
	}
}
