package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/grantway/grantway/runtime/policy"
)

const largeTools = 5000

// measureLargeTenant compares CPU time per call, which is what a larger tenant could cost.
func measureLargeTenant(ctx context.Context, b *bench) error {
	small, err := b.serve(ctx, b.smallTenant())
	if err != nil {
		return err
	}
	defer small.Stop()

	// A gateway follows its file, so the second needs a folder of its own.
	apart := *b
	if apart.dir, err = os.MkdirTemp(b.dir, "large"); err != nil {
		return err
	}
	grants := min(scaled(100_000), policy.MaxGrants)
	large, err := apart.serve(ctx, b.server(largeTools)+agent("load")+agent("holder")+grant("load", "up:echo", "load", "holder")+roomyLimit+
		strings.Join(crowd(grants-1, largeTools, "holder"), ""))
	if err != nil {
		return err
	}
	defer large.Stop()
	if err := large.awaitCall(ctx, "holder"); err != nil {
		return err
	}
	b.note(fmt.Sprintf("start from files, with %d grants, %d agents and %d tools", grants, grants/10, largeTools), rounded(large.readyIn))

	// A large heap is collected seldom, so the runs are long, and summed. They take turns, so that all see the same machine.
	cases := []struct {
		*gateway
		agent, what   string
		micros, calls float64
	}{
		{gateway: small, agent: "load"},
		{gateway: large, agent: "load", what: "CPU per call in that tenant"},
		{gateway: large, agent: "holder", what: "the same, for a caller that holds every grant"},
	}
	for round, length := range []time.Duration{roundLength / 4, 2 * roundLength, 2 * roundLength} {
		for i := range cases {
			c := &cases[i]
			m, err := c.load(c.agent).Measure(c.Process, length)
			if err != nil {
				return err
			}
			if round > 0 { // the first warms up
				c.micros, c.calls = c.micros+m.CPUMicros*float64(m.Requests), c.calls+float64(m.Requests)
			}
		}
	}
	yardstick := cases[0].micros / cases[0].calls
	b.note("CPU per call with one of each", fmt.Sprintf("%.1f µs", yardstick))
	for _, c := range cases[1:] {
		each := c.micros / c.calls
		b.judge(c.what, fmt.Sprintf("%.1f µs, %+.0f%%", each, 100*(each/yardstick-1)), "within 10%", each <= 1.1*yardstick)
	}

	private, privateErr := large.MiB("RssAnon")
	peak, err := large.MiB("VmHWM")
	b.note("private memory under load, and peak resident memory", fmt.Sprintf("%.0f MiB, %.0f MiB", private, peak))
	return errors.Join(privateErr, err)
}
