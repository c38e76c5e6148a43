package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// idleTime is how long a gateway is left alone after its one call.
const idleTime = 3 * time.Second

func measureIdle(ctx context.Context, b *bench) error {
	if err := b.leaveIdle(ctx, "grantway serve", func() (*gateway, error) { return b.serve(ctx, b.smallTenant()) }); err != nil {
		return err
	}
	c, err := b.startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	if err := c.createTenant(ctx, "idle", b.smallTenant()); err != nil {
		return err
	}
	return b.leaveIdle(ctx, "grantway-gateway", func() (*gateway, error) { return c.startPod(ctx, "idle") })
}

// leaveIdle starts on an empty store each time, which is the slower case.
func (b *bench) leaveIdle(ctx context.Context, program string, start func() (*gateway, error)) error {
	var starts, busy []time.Duration
	var sizes []float64
	for range rounds {
		g, err := start()
		if err != nil {
			return err
		}
		callErr := g.awaitCall(ctx, "load")
		time.Sleep(idleTime * 3 / 4)
		before, beforeErr := g.CPU()
		time.Sleep(idleTime / 4)
		after, afterErr := g.CPU()
		private, err := g.MiB("RssAnon")
		g.Stop()
		if err := errors.Join(callErr, beforeErr, afterErr, err); err != nil {
			return err
		}
		starts, busy, sizes = append(starts, g.readyIn), append(busy, after-before), append(sizes, private)
	}
	b.judgeTime(program+": ready in", median(starts), 500*time.Millisecond)
	b.judgeSize(program+": private memory after one call", median(sizes), 20, "MiB")
	b.note(program+": CPU while idle", millicores(median(busy), idleTime/4))
	return nil
}

func millicores(busy, elapsed time.Duration) string {
	return fmt.Sprintf("%.1f millicores", 1000*busy.Seconds()/elapsed.Seconds())
}
