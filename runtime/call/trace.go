package call

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/protocol"
	"github.com/grantway/grantway/runtime/telemetry"
)

// Spans follow OpenTelemetry's conventions for MCP. They hold no text of a caller's: no
// argument, URI, result or message, and a name only once it has been found in the catalog.

// beginTrace reports whether a call is traced, and returns the context for its span.
func (r *Request) beginTrace(ctx context.Context, a *attempt) (context.Context, bool) {
	tracer := r.pipeline.Metrics.Tracer
	if tracer == nil {
		return ctx, false
	}
	parent := cmp.Or(a.Traceparent, r.Traceparent)
	if r.Caller == nil || r.Caller.Anonymous() {
		parent = "" // a stranger may not add to somebody's trace
	}
	return tracer.Begin(ctx, r.ID, parent)
}

// startSpan comes once the call has been authorized or refused, and counts from its start.
func (r *Request) startSpan(ctx context.Context, a *attempt) {
	ctx, sampled := r.beginTrace(ctx, a)
	if !sampled || a.span != nil {
		return
	}
	listed := ""
	if a.tool != nil && a.URI == "" {
		listed = a.Name
	}
	name, attributes := describeSpan(a.Method, listed)
	attributes = append(attributes, attribute.String("grantway.via", r.Via), attribute.String("grantway.request_id", r.ID))
	if a.tool != nil {
		attributes = append(attributes, attribute.String("grantway.server", a.tool.Server))
	}
	if a.Grant != nil {
		attributes = append(attributes, attribute.String("grantway.grant", a.Grant.Name))
	}
	_, a.span = r.pipeline.Metrics.Tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(r.now), trace.WithAttributes(attributes...))
}

// callTraced is source.Call within a span, whose child the source's own then is.
func (r *Request) callTraced(ctx context.Context, a *attempt, source backend.Backend, call *backend.Call) (*backend.Result, error) {
	own := a.own
	if a.Method == "" {
		own = a.tool.Definition.Name
	} else if a.URI != "" {
		own = ""
	}
	name, attributes := describeSpan(a.Method, own)
	if r.State.relay(a.tool.Server) == nil {
		name, attributes = "execute_tool "+own, attributes[1:] // it is not reached by MCP
	}
	ctx, span := r.pipeline.Metrics.Tracer.Start(trace.ContextWithSpan(ctx, a.span), name,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(append(attributes, attribute.String("grantway.server", a.tool.Server))...))
	call.Traceparent = telemetry.Traceparent(span)
	result, err := source.Call(ctx, call)
	if err != nil {
		endSpan(span, nil, explain(ctx, a.tool, err))
	} else {
		endSpan(span, result, nil)
	}
	return result, err
}

// describeSpan takes the name of a tool or prompt, or "". The first attribute is the method.
func describeSpan(method, target string) (string, []attribute.KeyValue) {
	method = cmp.Or(method, protocol.MethodCallTool)
	attributes := append(make([]attribute.KeyValue, 0, 8), attribute.String("mcp.method.name", method))
	targetKey := "gen_ai.prompt.name"
	if method == protocol.MethodCallTool {
		targetKey, attributes = "gen_ai.tool.name", append(attributes, attribute.String("gen_ai.operation.name", "execute_tool"))
	}
	if target == "" {
		return method, attributes
	}
	return method + " " + target, append(attributes, attribute.String(targetKey, target))
}

func endSpan(span trace.Span, result *backend.Result, err error) {
	defer span.End()
	var errorType string
	switch {
	case err != nil:
		errorType = string(fault.From(err).Code)
	case result.IsError():
		errorType = "tool_error"
	default:
		return
	}
	span.SetAttributes(attribute.String("error.type", errorType))
	span.SetStatus(codes.Error, "")
}
