package telemetry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const exporterPrefix = "OTEL_EXPORTER_OTLP_"

// settings are what the SDK does not read from the environment itself.
type settings struct {
	url     string
	headers http.Header
	timeout time.Duration
	gzip    bool
	tls     *tls.Config
	sampling
}

type sampling struct {
	// ratio is the most that is recorded, whatever clients ask for.
	ratio float64
	// parentBased leaves out the traces that their client does not record.
	parentBased bool
}

// Check reports what is wrong with the variables that a gateway is to be given.
func Check(variables map[string]string) error {
	for name := range variables {
		if !strings.HasPrefix(name, "OTEL_") {
			return fmt.Errorf("%q is not an OTEL_* variable", name)
		}
		if strings.HasSuffix(name, "_CERTIFICATE") || strings.HasSuffix(name, "_CLIENT_KEY") {
			return fmt.Errorf("%s names a file, which a gateway's pod does not have; leave TLS to a collector in the cluster", name)
		}
	}
	_, err := environment(func(name string) string { return variables[name] }).settings()
	return err
}

// environment looks a variable up.
type environment func(name string) string

// exporter returns a setting of the exporter, for which the variable for traces wins over the one for every signal.
func (env environment) exporter(name string) string {
	return strings.TrimSpace(cmp.Or(env(exporterPrefix+"TRACES_"+name), env(exporterPrefix+name)))
}

func readSettings() (*settings, error) {
	env := environment(os.Getenv)
	s, err := env.settings()
	if s != nil {
		s.tls, err = env.tls()
	}
	return s, err
}

// settings returns nil if tracing is off. No error quotes an endpoint or a header, which may hold a key.
func (env environment) settings() (*settings, error) {
	s := &settings{url: env.exporter("ENDPOINT"), gzip: env.exporter("COMPRESSION") == "gzip"}
	if s.url == "" || strings.EqualFold(env("OTEL_SDK_DISABLED"), "true") || env("OTEL_TRACES_EXPORTER") == "none" {
		return nil, nil
	}
	if env(exporterPrefix+"TRACES_ENDPOINT") == "" {
		s.url = strings.TrimSuffix(s.url, "/") + "/v1/traces"
	}
	if parsed, err := url.Parse(s.url); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New(exporterPrefix + "ENDPOINT must be an http or https URL, such as http://collector:4318")
	}
	if protocol := env.exporter("PROTOCOL"); protocol != "" && protocol != "http/protobuf" {
		return nil, fmt.Errorf("%sPROTOCOL is %q, and the gateway speaks only http/protobuf, which collectors take on port 4318", exporterPrefix, protocol)
	}
	milliseconds, err := strconv.ParseUint(cmp.Or(env.exporter("TIMEOUT"), "10000"), 10, 31)
	if err != nil {
		return nil, errors.New(exporterPrefix + "TIMEOUT must be a number of milliseconds")
	}
	s.timeout = time.Duration(milliseconds) * time.Millisecond
	if s.headers, err = env.headers(); err != nil {
		return nil, err
	}
	if s.sampling, err = env.sampling(); err != nil {
		return nil, err
	}
	return s, nil
}

func (env environment) headers() (http.Header, error) {
	headers := http.Header{}
	for pair := range strings.FieldsFuncSeq(env.exporter("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, paired := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if name = strings.TrimSpace(name); !paired || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New(exporterPrefix + "HEADERS must be name=value pairs with commas between them, and percent-encoded values")
		}
		headers.Set(name, value)
	}
	return headers, nil
}

func (env environment) sampling() (sampling, error) {
	name := cmp.Or(strings.ToLower(strings.TrimSpace(env("OTEL_TRACES_SAMPLER"))), "parentbased_always_on")
	kind, parentBased := strings.CutPrefix(name, "parentbased_")
	s := sampling{ratio: 1, parentBased: parentBased}
	switch kind {
	case "always_on":
	case "always_off":
		s.ratio = 0 // after parentbased_ too, where it would leave the choice to callers
	case "traceidratio":
		var err error
		s.ratio, err = strconv.ParseFloat(cmp.Or(strings.TrimSpace(env("OTEL_TRACES_SAMPLER_ARG")), "1"), 64)
		if inRange := s.ratio >= 0 && s.ratio <= 1; err != nil || !inRange {
			return s, errors.New("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1")
		}
	default:
		return s, fmt.Errorf("OTEL_TRACES_SAMPLER is %q; use always_on, always_off or traceidratio, with or without parentbased_ before it", name)
	}
	return s, nil
}

func (env environment) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if file := env.exporter("CERTIFICATE"); file != "" {
		pem, err := os.ReadFile(file)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%sCERTIFICATE: %w", exporterPrefix, cmp.Or(err, errors.New("the file holds no PEM certificate")))
		}
	}
	if file := env.exporter("CLIENT_CERTIFICATE"); file != "" {
		pair, err := tls.LoadX509KeyPair(file, env.exporter("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("%[1]sCLIENT_CERTIFICATE and %[1]sCLIENT_KEY: %[2]w", exporterPrefix, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
