package call

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
)

// modelTimeout bounds one model call of an agent run, with its retries.
const modelTimeout = 5 * time.Minute

// CallModel makes one model call of an agent run, if the caller may still use the profile. It is
// charged to the caller, refunded and recorded as a call of the tool model:<profile> would be.
// The run may go on while that is committed, and must call settled before it replies, after an error too.
func (r *Request) CallModel(ctx context.Context, profile string, ask func(context.Context, *policy.Profile) error) (settled func(), _ error) {
	a := &attempt{tool: &policy.Tool{Server: policy.BuiltinServer, Timeout: modelTimeout}}
	a.Name = "model:" + profile
	err := r.runModel(ctx, a, profile, ask)
	settled = func() {}
	if a.entry != "" {
		settled = r.settleSoon(a, &backend.Result{}, err)
	}
	if ctx, traced := r.beginTrace(ctx, a); traced {
		_, span := r.pipeline.Metrics.Tracer.Start(ctx, "chat", trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(r.now), trace.WithAttributes(
			attribute.String("gen_ai.operation.name", "chat"), attribute.String("grantway.profile", profile), attribute.String("grantway.request_id", r.ID)))
		endSpan(span, &backend.Result{}, err)
	}
	if err != nil {
		r.logFailure(a.Name, fault.From(err))
	}
	r.record(a, outcomeOf(&backend.Result{}, err))
	return settled, err
}

func (r *Request) runModel(ctx context.Context, a *attempt, name string, ask func(context.Context, *policy.Profile) error) error {
	if err := r.authenticateFresh(); err != nil {
		return err
	}
	profile, err := r.State.RunProfile(r.Caller, name, "")
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return interrupted(ctx, backend.ErrNotRun)
	}
	slot, err := r.callSlot(nil)
	if err != nil {
		return err
	}
	defer slot.leave()
	if a.tool.Cost = profile.Cost; profile.Cost > 0 {
		if _, err := r.admitInLedger(a, nil); err != nil {
			return err
		}
	}

	a.admitted = true
	ctx, cancel := context.WithTimeout(ctx, modelTimeout)
	defer cancel()
	if err = ask(ctx, profile); err != nil && ctx.Err() != nil {
		return interrupted(ctx, err)
	}
	return err
}

func interrupted(ctx context.Context, cause error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.New(fault.UpstreamTimeout, "The model did not answer within %s.", modelTimeout).Because(cause)
	}
	return fault.New(fault.Cancelled, "The run was cancelled.").Because(cause)
}
