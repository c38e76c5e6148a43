package main

import (
	"io"
	"strings"
	"testing"
)

func TestBadSettingsRefuseTheStart(t *testing.T) {
	for flags, want := range map[string]string{
		`--image=`:                                        "--image: is required",
		`--scheme=ftp`:                                    "--scheme",
		`--domain=https://mcp.test`:                       "--domain",
		`--trusted-proxies=10.0.0.0/8,proxy`:              "--trusted-proxies",
		`--scrapers=[{"podSelecter":{}}]`:                 `unknown field "[0].podSelecter"`,
		`--tenant-defaults={`:                             "tenantDefaults",
		`--tenant-defaults={"storage":{"sise":"1Gi"}}`:    `unknown field "storage.sise"`,
		`--tenant-defaults={"maxStaleness":"soon"}`:       "maxStaleness",
		`--tenant-defaults={"route":{}}`:                  "exactly one of ingress and httpRoute",
		`--tenant-defaults={"namespace":"shared"}`:        "namespace can't have a default",
		`--tenant-defaults={"url":"http://a"} --domain=b`: "set only one",
	} {
		_, err := parseFlags(t.Context(), strings.Fields("--namespace=system --image=grantway "+flags), io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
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
