// Package telemetry records OpenTelemetry traces, as the standard OTEL_* variables ask.
package telemetry

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/grantway/grantway/runtime/protocol"
)

// flushTimeout is how long a gateway that is stopping waits for the collector.
const flushTimeout = 3 * time.Second

// Tracer starts spans. The gateway alone decides which requests get any.
type Tracer struct {
	trace.Tracer
	provider *sdktrace.TracerProvider
	sampling sampling
}

// Start returns nil unless the environment names an OTLP endpoint. Dropped is told of spans that the collector did not take.
func Start(ctx context.Context, tenant string, log logr.Logger, dropped func(spans int)) (*Tracer, error) {
	settings, err := readSettings()
	if settings == nil || err != nil {
		return nil, err
	}
	about, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(
		attribute.String("service.name", "grantway-gateway"), attribute.String("service.version", protocol.Version), attribute.String("grantway.tenant", tenant),
	), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(otlptrace.NewUnstarted(newCollector(settings, log, dropped))), sdktrace.WithResource(about),
		sdktrace.WithSampler(sdktrace.AlwaysSample()), sdktrace.WithIDGenerator(ids{}), // Begin has sampled already
	)
	return &Tracer{Tracer: provider.Tracer("github.com/grantway/grantway"), provider: provider, sampling: settings.sampling}, nil
}

// Stop sends the spans that are waiting.
func (t *Tracer) Stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // the exporter has logged its failures
}

// Begin reports whether a request is traced, and returns the context for its spans: in the
// client's trace if traceparent is valid, and otherwise in one that has the request's id.
//
// The draw is by that id, which is the gateway's own and random. The SDK's samplers go by the
// parent's flag or the trace's id, and a caller could pick either so as always to be recorded.
func (t *Tracer) Begin(ctx context.Context, requestID, traceparent string) (context.Context, bool) {
	if trace.SpanContextFromContext(ctx).IsValid() {
		return ctx, true // a call within a call
	}
	own, _ := trace.TraceIDFromHex(requestID)
	if draw := float64(binary.BigEndian.Uint64(own[8:])>>11) / (1 << 53); draw >= t.sampling.ratio {
		return ctx, false
	}
	continued := propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
	if parent := trace.SpanContextFromContext(continued); parent.IsValid() {
		return continued, parent.IsSampled() || !t.sampling.parentBased
	}
	return context.WithValue(ctx, ids{}, own), true
}

// Traceparent returns the header that makes a span the parent of an upstream's.
func Traceparent(span trace.Span) string {
	return "00-" + span.SpanContext().TraceID().String() + "-" + span.SpanContext().SpanID().String() + "-01"
}

// ids gives a new trace the id that Begin chose, and is also the context's key for it.
type ids struct{}

func (g ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	id, _ := ctx.Value(g).(trace.TraceID)
	return id, g.NewSpanID(ctx, id)
}

func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], max(1, rand.Uint64()))
	return id
}
