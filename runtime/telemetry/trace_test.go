package telemetry_test

import (
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
	"github.com/grantway/grantway/runtime/model/modeltest"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/telemetry"
	"github.com/grantway/grantway/test/must"
)

const (
	clientTrace, clientSpan = "00000000000000000000000000000001", "00000000000000a1"
	sampled, unsampled      = "00-" + clientTrace + "-" + clientSpan + "-01", "00-" + clientTrace + "-" + clientSpan + "-00"
)

// receiver reads OTLP over HTTP with the protocol's own types.
type receiver struct {
	// failures is how many more requests get status.
	failures, status atomic.Int64

	mu       sync.Mutex
	spans    []*tracepb.Span
	resource string
	header   http.Header
	bytes    []byte
}

func receive(t *testing.T) *receiver {
	r := &receiver{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", func(w http.ResponseWriter, request *http.Request) {
		if r.failures.Add(-1) >= 0 {
			w.WriteHeader(int(r.status.Load()))
			return
		}
		var reader io.Reader = request.Body
		if request.Header.Get("Content-Encoding") == "gzip" {
			reader, _ = gzip.NewReader(reader)
		}
		body, _ := io.ReadAll(reader)
		var export collectorpb.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || request.Header.Get("Content-Type") != "application/x-protobuf" {
			t.Errorf("this is not OTLP: %v, %v", err, request.Header)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.header, r.bytes = request.Header, append(r.bytes, body...)
		for _, batch := range export.ResourceSpans {
			r.resource, r.spans = attributes(batch.Resource.Attributes), append(r.spans, batch.ScopeSpans[0].Spans...)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	return r
}

// after stops the gateway, which sends what it has.
func (r *receiver) after(g *gatewaytest.Gateway) []*tracepb.Span {
	g.Stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.spans
}

func attributes(list []*commonpb.KeyValue) string {
	var pairs []string
	for _, pair := range list {
		pairs = append(pairs, pair.Key+"="+pair.Value.GetStringValue())
	}
	return strings.Join(pairs, " ")
}

func startGateway(t *testing.T, moreFields string) (*gatewaytest.Gateway, *gatewaytest.Upstream) {
	up := gatewaytest.NewUpstream(t, "run", "fails")
	up.Script(func(turn *gatewaytest.Turn) bool {
		switch turn.Method {
		case "initialize":
			return turn.Result(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{},"prompts":{}}}`)
		case "resources/list":
			return turn.Result(`{"resources":[{"name":"doc","uri":"doc://private"}]}`)
		case "resources/read":
			return turn.Result(`{"contents":[]}`)
		}
		return turn.Params.Text("name") == "fails" && turn.Result(`{"isError":true,"content":[{"type":"text","text":"private"}]}`)
	})
	return gatewaytest.Start(t, gatewaytest.Atlas+gatewaytest.Remote("s", up.URL, moreFields)), up
}

func TestATraceRunsFromTheClientToTheUpstream(t *testing.T) {
	collector := receive(t)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b=, x-team=ops")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", "gzip")
	t.Setenv("OTEL_SERVICE_NAME", "edge")
	g, up := startGateway(t, "")
	reply := g.As("atlas").With("Traceparent", sampled).With("Tracestate", "a=private").With("Baggage", "a=private").
		RPC(t, "tools/call", `"name":"s_run","arguments":{},"_meta":{"tracestate":"a=private","baggage":"a=private"}`).Expect(t, "ok")

	spans := collector.after(g)
	if len(spans) != 2 {
		t.Fatalf("got the spans %v", spans)
	}
	outgoing, incoming, sent := spans[0], spans[1], up.Calls()[0]
	must.Equal(t, "incoming", fmt.Sprintf("%s %s %x %x", incoming.Kind, incoming.Name, incoming.TraceId, incoming.ParentSpanId), "SPAN_KIND_SERVER tools/call s_run "+clientTrace+" "+clientSpan)
	must.Equal(t, "its attributes", attributes(incoming.Attributes), "mcp.method.name=tools/call gen_ai.operation.name=execute_tool gen_ai.tool.name=s_run "+
		"grantway.via=mcp grantway.request_id="+reply.Header.Get("X-Request-Id")+" grantway.server=s grantway.grant=everything")
	must.Equal(t, "outgoing", fmt.Sprintf("%s %s %x", outgoing.Kind, outgoing.Name, outgoing.ParentSpanId), fmt.Sprintf("SPAN_KIND_CLIENT tools/call run %x", incoming.SpanId))
	want := fmt.Sprintf("00-%s-%x-01", clientTrace, outgoing.SpanId)
	must.Equal(t, "the upstream's header", sent.Request.Header.Get("Traceparent"), want)
	must.Equal(t, "the upstream's _meta", sent.Params.Object("_meta").Text("traceparent"), want)
	must.Equal(t, "the caller's text got through", strings.Contains(fmt.Sprint(sent.Request.Header, sent.Body, spans), "private"), false)

	must.Equal(t, "the collector's header", collector.header.Get("X-Key"), "a b=")
	if !strings.Contains(collector.resource, "grantway.tenant=acme service.name=edge") {
		t.Errorf("the resource is %s", collector.resource)
	}
}

func TestTheParentInMetaWinsOverTheHeader(t *testing.T) {
	collector := receive(t)
	g, _ := startGateway(t, "")
	for _, revision := range protocol.Revisions {
		g.As("atlas").Speaking(revision).With("Traceparent", unsampled).RPC(t, "tools/call", `"name":"s_run","_meta":{"traceparent":"`+sampled+`"}`).Expect(t, "ok")
	}
	spans := collector.after(g)
	must.Equal(t, "spans", len(spans), 2*len(protocol.Revisions))
	for _, span := range spans {
		must.Equal(t, "trace", hex.EncodeToString(span.TraceId), clientTrace)
	}
}

func TestAnAgentRunIsOneTrace(t *testing.T) {
	collector, model := receive(t), modeltest.New(t)
	g := gatewaytest.Start(t, gatewaytest.Atlas+gatewaytest.Tenant("agentRun: {profile: main}")+model.Profile("main", modeltest.Providers[0], "")+
		gatewaytest.Remote("s", gatewaytest.NewUpstream(t, "run").URL, ""))
	model.Say(modeltest.Calls(modeltest.Call{Name: "s_run", Arguments: "{}"}), modeltest.Text("private"))
	g.As("atlas").With("Traceparent", sampled).Do(t, http.MethodPost, "/api/v1/agent/run", `{"message":"private"}`)
	var names []string
	for _, span := range collector.after(g) {
		must.Equal(t, span.Name+"'s trace", hex.EncodeToString(span.TraceId), clientTrace)
		names = append(names, span.Name)
	}
	must.Equal(t, "spans", strings.Join(names, ", "), "chat, tools/call run, tools/call s_run, chat")
	must.Equal(t, "a message was exported", strings.Contains(string(collector.bytes), "private"), false)
}

func TestSpansSayHowACallEndedAndHoldNothingOfTheCallers(t *testing.T) {
	collector := receive(t)
	g, _ := startGateway(t, "")
	g.As("atlas").Post(t, "s_run", `{"private":"private"}`).Expect(t, "ok", "private")
	g.As("atlas").Call(t, "s_fails", "{}").Expect(t, "tool_failed")
	g.As("atlas").Call(t, "private", "{}").Expect(t, "unknown_tool")
	g.As("atlas").RPC(t, "resources/read", `"uri":"doc://private"`).Expect(t, "ok")
	g.As("atlas").RPC(t, "prompts/get", `"name":"private"`).Expect(t, "unknown_prompt")

	var got []string
	for _, span := range collector.after(g) {
		_, errorType, _ := strings.Cut(attributes(span.Attributes), "error.type=")
		must.Equal(t, span.Name+" failed", span.Status.GetCode() == tracepb.Status_STATUS_CODE_ERROR, errorType != "")
		got = append(got, span.Name+":"+errorType)
	}
	must.Equal(t, "spans", strings.Join(got, ", "),
		"tools/call run:, tools/call s_run:, tools/call fails:tool_error, tools/call s_fails:tool_error, tools/call:unknown_tool, "+
			"resources/read:, resources/read:, prompts/get:unknown_prompt")
	for _, private := range []string{"private", gatewaytest.Token("atlas")} {
		must.Equal(t, private+" was exported", strings.Contains(string(collector.bytes), private), false)
	}
}

func TestAStrangersOrAMalformedParentStartsANewTrace(t *testing.T) {
	collector := receive(t)
	g, _ := startGateway(t, "access: Public")
	var ids []string
	for _, client := range []gatewaytest.Client{
		g.As("").With("Traceparent", sampled), g.As("atlas").With("Traceparent", sampled+"-private"), g.As("atlas").With("Traceparent", "private"),
		g.As("atlas").With("Traceparent", strings.Replace(sampled, "1-", "0-", 1)), g.As("atlas"),
	} {
		id := client.Call(t, "s_run", "{}").Expect(t, "ok").Header.Get("X-Request-Id")
		ids = append(ids, id, id)
	}
	var traces []string
	for _, span := range collector.after(g) {
		traces = append(traces, hex.EncodeToString(span.TraceId))
	}
	if !slices.Equal(traces, ids) {
		t.Errorf("got the traces %v, want the requests' ids %v", traces, ids)
	}
}

func TestACallerCannotForceSampling(t *testing.T) {
	receive(t)
	for _, test := range []struct {
		sampler, ratio, parent string
		want                   int
	}{
		{"", "", sampled, 16}, {"", "", "", 16}, {"", "", unsampled, 0}, {"always_on", "", unsampled, 16},
		{"parentbased_traceidratio", "0.25", sampled, 4}, {"traceidratio", "0.25", sampled, 4}, {"traceidratio", "0", sampled, 0},
		{"parentbased_always_off", "", sampled, 0},
	} {
		t.Setenv("OTEL_TRACES_SAMPLER", test.sampler)
		t.Setenv("OTEL_TRACES_SAMPLER_ARG", test.ratio)
		tracer, err := telemetry.Start(t.Context(), "acme", logr.Discard(), nil)
		if err != nil {
			t.Fatal(err)
		}
		traced := 0
		for i := range 16 { // ids that are evenly spread
			if _, ok := tracer.Begin(t.Context(), fmt.Sprintf("%016x%x%015x", 1, i, 0), test.parent); ok {
				traced++
			}
		}
		tracer.Stop(t.Context())
		must.Equal(t, fmt.Sprint(test), traced, test.want)
	}
}

func TestACallThatIsNotTracedPassesNothingOn(t *testing.T) {
	for name, value := range map[string]string{"OTEL_TRACES_SAMPLER": "always_off", "OTEL_SDK_DISABLED": "true", "OTEL_TRACES_EXPORTER": "none"} {
		t.Run(name, func(t *testing.T) {
			collector := receive(t)
			t.Setenv(name, value)
			g, up := startGateway(t, "")
			id := g.As("atlas").With("Traceparent", sampled).Call(t, "s_run", "{}").Expect(t, "ok").Header.Get("X-Request-Id")
			must.Equal(t, "the upstream's header", up.Calls()[0].Request.Header.Get("Traceparent"), "00-"+id+"-"+id[16:]+"-00")
			must.Equal(t, "spans", len(collector.after(g)), 0)
		})
	}
}

func TestACollectorThatIsBusyIsAskedAgainAndOneThatRefusesIsCounted(t *testing.T) {
	collector := receive(t)
	t.Setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "2")
	g, _ := startGateway(t, "")
	collector.status.Store(http.StatusBadRequest)
	collector.failures.Store(1)
	g.As("atlas").Call(t, "s_run", "{}").Expect(t, "ok")
	awaitSeries(t, g, "grantway_spans_dropped_total 2")

	collector.status.Store(http.StatusServiceUnavailable)
	collector.failures.Store(1)
	g.As("atlas").Call(t, "s_run", "{}").Expect(t, "ok")
	must.Equal(t, "spans", len(collector.after(g)), 2)
	must.Equal(t, "complaints", strings.Count(g.Output.String(), "the collector answered HTTP"), 1)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for name, value := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT": "collector:4318?private", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_EXPORTER_OTLP_TIMEOUT": "5s",
		"OTEL_EXPORTER_OTLP_HEADERS": "Authorization: private", "OTEL_EXPORTER_OTLP_CERTIFICATE": "missing.pem", "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE": "missing.pem",
		"OTEL_TRACES_SAMPLER": "xray", "OTEL_TRACES_SAMPLER_ARG": "NaN", "OTEL_RESOURCE_ATTRIBUTES": "team",
	} {
		t.Run(name, func(t *testing.T) {
			receive(t)
			t.Setenv("OTEL_TRACES_SAMPLER", "traceidratio")
			t.Setenv(name, value)
			if _, err := telemetry.Start(t.Context(), "acme", logr.Discard(), nil); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "private") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func BenchmarkACallWithTracing(b *testing.B) {
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer sink.Close()
	for _, mode := range []struct{ name, endpoint, sampler string }{{"off", "", ""}, {"unsampled", sink.URL, "always_off"}, {"sampled", sink.URL, "always_on"}} {
		b.Run(mode.name, func(b *testing.B) {
			b.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", mode.endpoint)
			b.Setenv("OTEL_TRACES_SAMPLER", mode.sampler)
			client := gatewaytest.Start(b, gatewaytest.Atlas+gatewaytest.Manifest("McpServer", "s", `sql: {tools: [{name: run, description: One., statement: SELECT 1, readOnly: true}]}`)).As("atlas")
			b.ReportAllocs()
			for b.Loop() {
				client.Call(b, "s_run", "{}").Expect(b, "ok")
			}
		})
	}
}
