package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/grantway/grantway/api/v1alpha1"
)

func TestBadSettingsRefuseTheStart(t *testing.T) {
	for flags, want := range map[string]string{
		`--image=`:                                                       "--image: is required",
		`--scheme=ftp`:                                                   "--scheme",
		`--domain=https://mcp.test`:                                      "--domain",
		`--trusted-proxies=10.0.0.0/8,proxy`:                             "--trusted-proxies",
		`--scrapers=[{"podSelecter":{}}]`:                                `unknown field "[0].podSelecter"`,
		`--tenant-defaults={`:                                            "tenantDefaults",
		`--tenant-defaults={"storage":{"sise":"1Gi"}}`:                   `unknown field "storage.sise"`,
		`--tenant-defaults={"maxStaleness":"soon"}`:                      "maxStaleness",
		`--tenant-defaults={"route":{}}`:                                 "exactly one of ingress and httpRoute",
		`--tenant-defaults={"namespace":"shared"}`:                       "namespace can't have a default",
		`--tenant-defaults={"url":"http://a"} --domain=b`:                "set only one",
		`--tracing-env={"GODEBUG":"x"}`:                                  "not an OTEL_* variable",
		`--tracing-env={"OTEL_EXPORTER_OTLP_ENDPOINT":"collector:4317"}`: "must be an http or https URL",
	} {
		_, err := parseFlags(t.Context(), strings.Fields("--namespace=system --image=grantway "+flags), io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}

func TestTracingReachesTheGatewaysPods(t *testing.T) {
	args := strings.Fields(`--namespace=system --image=grantway --tracing-env={"OTEL_SERVICE_NAME":"$(HOME)","OTEL_EXPORTER_OTLP_ENDPOINT":"http://collector:4318"}`)
	options, err := parseFlags(t.Context(), args, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	deployment, err := options.Deployment(&v1alpha1.Tenant{}, "", false)
	if err != nil {
		t.Fatal(err)
	}
	want := []corev1.EnvVar{{Name: "OTEL_EXPORTER_OTLP_ENDPOINT", Value: "http://collector:4318"}, {Name: "OTEL_SERVICE_NAME", Value: "$$(HOME)"}}
	if got := deployment.Spec.Template.Spec.Containers[0].Env[:len(want)]; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDefaultsKeepAnEmptyList(t *testing.T) {
	args := strings.Fields(`--namespace=system --image=grantway --domain=mcp.test --tenant-defaults={"builtinTools":[]}`)
	options, err := parseFlags(t.Context(), args, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if defaults := options.DefaultsFor("acme"); defaults.URL != "https://acme.mcp.test" || defaults.BuiltinTools == nil {
		t.Errorf("got %+v", defaults)
	}
}
