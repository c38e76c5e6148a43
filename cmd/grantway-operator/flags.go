package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	strictjson "sigs.k8s.io/json"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/source/files"
	"github.com/grantway/grantway/runtime/telemetry"
)

type options struct {
	render.Settings
	metricsListen string
	healthListen  string
}

// parseFlags refuses settings that would otherwise break every tenant's gateway.
func parseFlags(ctx context.Context, args []string, usage io.Writer) (options, error) {
	var o options
	var pullPolicy, pullSecrets, proxies, defaults, clients, scrapers, tracing string
	flags := flag.NewFlagSet("grantway-operator", flag.ContinueOnError)
	flags.SetOutput(usage)
	config.RegisterFlags(flags)
	flags.StringVar(&o.OperatorNamespace, "namespace", "", "the namespace of the operator's pods and of its lease (required)")
	flags.StringVar(&o.Image, "image", "", "the gateways' image (required)")
	flags.StringVar(&pullPolicy, "image-pull-policy", "IfNotPresent", "the gateways' image pull policy")
	flags.StringVar(&pullSecrets, "image-pull-secrets", "", "comma-separated names of pull Secrets in each tenant's namespace")
	flags.StringVar(&o.Domain, "domain", "", "a Tenant without a url is served at <scheme>://<name>.<domain>")
	flags.StringVar(&o.Scheme, "scheme", "https", "the scheme of that default URL")
	flags.StringVar(&defaults, "tenant-defaults", "{}", "a Tenant's spec as JSON, for the fields that a Tenant leaves out")
	flags.StringVar(&proxies, "trusted-proxies", "", "comma-separated CIDRs whose X-Forwarded-For counts")
	flags.StringVar(&clients, "clients", "[]", "NetworkPolicy peers as JSON that may call a gateway; none means everyone")
	flags.StringVar(&scrapers, "scrapers", "[]", "NetworkPolicy peers as JSON that may read a gateway's metrics")
	flags.StringVar(&tracing, "tracing-env", "{}", "the gateways' OTEL_* variables, as a JSON object")
	flags.StringVar(&o.metricsListen, "metrics-listen", ":8080", "the address of /metrics")
	flags.StringVar(&o.healthListen, "health-listen", ":8081", "the address of /healthz and /readyz")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.ImagePullPolicy = corev1.PullPolicy(pullPolicy)
	o.ImagePullSecrets, o.TrustedProxies = splitList(pullSecrets), splitList(proxies)

	var faults []error
	check := func(name string, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("--%s: %w", name, err))
		}
	}
	check("namespace", required(o.OperatorNamespace))
	check("image", required(o.Image))
	check("image-pull-policy", oneOf(pullPolicy, "Always", "IfNotPresent", "Never"))
	check("scheme", oneOf(o.Scheme, "http", "https"))
	if o.Domain != "" && len(validation.IsDNS1123Subdomain(o.Domain)) > 0 {
		check("domain", fmt.Errorf("%q is not a lower-case DNS name, such as mcp.example.com", o.Domain))
	}
	for _, cidr := range o.TrustedProxies {
		_, err := netip.ParsePrefix(cidr)
		check("trusted-proxies", err)
	}
	check("clients", decodeStrictly(clients, &o.Clients))
	check("scrapers", decodeStrictly(scrapers, &o.Scrapers))
	check("tracing-env (the chart's tracing)", cmp.Or(decodeStrictly(tracing, &o.TracingEnv), telemetry.Check(o.TracingEnv)))
	check("tenant-defaults (the chart's tenantDefaults)", o.setTenantDefaults(ctx, defaults))
	return o, errors.Join(faults...)
}

func (o *options) setTenantDefaults(ctx context.Context, encoded string) error {
	if err := decodeStrictly(encoded, &o.TenantDefaults); err != nil {
		return err
	}
	switch {
	case o.TenantDefaults.Namespace != "":
		return errors.New("namespace can't have a default, since tenants can't share one")
	case o.TenantDefaults.URL != "" && o.Domain != "":
		return errors.New("url and domain both give the default URL; set only one")
	}
	// No API server ever sees the defaults, so they are checked as a Tenant in a file would be.
	manifest := fmt.Sprintf(`{"apiVersion": %q, "kind": "Tenant", "metadata": {"name": "defaults"}, "spec": %s}`, v1alpha1.GroupVersion, encoded)
	var faults []error
	for _, finding := range files.CheckText(ctx, "tenantDefaults", []byte(manifest)) {
		faults = append(faults, fmt.Errorf("%s: %s", strings.TrimPrefix(finding.Field, "spec."), finding.Message))
	}
	return errors.Join(faults...)
}

func decodeStrictly(encoded string, into any) error {
	unknownFields, err := strictjson.UnmarshalStrict([]byte(encoded), into)
	return errors.Join(append(unknownFields, err)...)
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func required(value string) error {
	if value == "" {
		return errors.New("is required")
	}
	return nil
}

func oneOf(value string, choices ...string) error {
	if !slices.Contains(choices, value) {
		return fmt.Errorf("%q is not one of %s", value, strings.Join(choices, ", "))
	}
	return nil
}
