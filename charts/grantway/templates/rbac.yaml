{{- /* The objects of config/rbac, moved to the release's namespace. */}}
{{- range $path, $_ := .Files.Glob "generated/rbac/*.yaml" }}
{{- range $.Files.Get $path | splitList "---\n" }}
{{- with fromYaml . }}
{{- range concat (list .metadata) (.subjects | default list) }}
{{- if .namespace }}{{ $_ := set . "namespace" $.Release.Namespace }}{{ end }}
{{- end }}
{{- $_ := set .metadata "labels" (include "grantway.labels" $ | fromYaml) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
