package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sys/unix"

	"github.com/grantway/grantway/hack/rig"
)

const (
	// rounds is how often a figure is taken. The median counts.
	rounds      = 3
	roundLength = 2 * time.Second
)

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func measureLatency(ctx context.Context, b *bench) error {
	g, err := b.serve(ctx, b.smallTenant())
	if err != nil {
		return err
	}
	defer g.Stop()
	through := g.load("load")
	peak, err := through.Run(roundLength)
	if err != nil {
		return err
	}
	direct := through
	direct.Client, direct.Address, direct.Path = rig.Bare, b.upstream, "/json/1"

	var directs, throughs []time.Duration
	for range rounds {
		without, directErr := steadyP99(direct, peak.Rate/2)
		with, err := steadyP99(through, peak.Rate/2)
		if err := errors.Join(directErr, err); err != nil {
			return err
		}
		directs, throughs = append(directs, without), append(throughs, with)
	}
	b.note("peak load on one core", fmt.Sprintf("%.0f calls/s", peak.Rate))
	b.note("p99 at half of that, direct and through the gateway", rounded(median(directs))+", "+rounded(median(throughs)))
	b.judgeTime("p99 above the direct call", median(throughs)-median(directs), time.Millisecond)
	return nil
}

// steadyP99 sends calls at an even rate, whether or not earlier ones have been
// answered. The time that one waits for a free connection counts.
func steadyP99(load rig.Load, rate float64) (time.Duration, error) {
	client := &fasthttp.HostClient{Addr: load.Address}
	defer client.CloseIdleConnections()
	count := max(int(rate*roundLength.Seconds()), 1)
	released := make(chan time.Time, count)
	latencies, failures := make([][]time.Duration, load.Connections), make([]error, load.Connections)
	var workers sync.WaitGroup
	for i := range load.Connections {
		workers.Go(func() {
			caller, err := load.Connect(client)
			for at := range released {
				if err == nil {
					_, err = caller.Call()
					latencies[i] = append(latencies[i], time.Since(at))
				}
			}
			failures[i] = err
		})
	}

	// Go's timers fire up to a millisecond late, which would make bursts. Sleeping in the kernel takes up a P.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	began := time.Now()
	for i := range count {
		due := began.Add(time.Duration(float64(i) / rate * float64(time.Second)))
		for wait := time.Until(due); wait > 0; wait = time.Until(due) {
			_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(int64(wait)))) // a signal only ends it early
		}
		released <- time.Now()
	}
	close(released)
	workers.Wait()
	if err := errors.Join(failures...); err != nil {
		return 0, err
	}
	return rig.Summarize(slices.Concat(latencies...), time.Since(began)).P99, nil
}

const (
	floodConnections = 64
	neighbourRate    = 1000
)

func measureFlood(ctx context.Context, b *bench) error {
	g, err := b.serve(ctx, b.smallTenant()+agent("flood")+grant("flood", "up:echo", "flood")+
		manifest("RateLimitPolicy", "tight", "subjects: [{kind: Agent, name: flood}], limits: [{count: 100, window: 1h}]"))
	if err != nil {
		return err
	}
	defer g.Stop()

	var calms, floodeds []time.Duration
	var refused atomic.Int64
	var flooding time.Duration
	for range rounds {
		calm, calmErr := steadyP99(g.load("load"), neighbourRate)
		began := time.Now()
		stop := startFlood(g.load("flood"), &refused)
		time.Sleep(roundLength / 4) // so that it is past its limit
		flooded, err := steadyP99(g.load("load"), neighbourRate)
		if err := errors.Join(calmErr, err, stop()); err != nil {
			return err
		}
		calms, floodeds, flooding = append(calms, calm), append(floodeds, flooded), flooding+time.Since(began)
	}
	ratio := float64(median(floodeds)) / float64(median(calms))
	b.note(fmt.Sprintf("a flood on %d connections gets", floodConnections), fmt.Sprintf("%.0f refusals/s", float64(refused.Load())/flooding.Seconds()))
	b.note(fmt.Sprintf("another caller's p99 at %d calls/s, alone and beside it", neighbourRate), rounded(median(calms))+", "+rounded(median(floodeds)))
	b.judge("another caller's p99 grows", fmt.Sprintf("%.2fx", ratio), "at most 2x", ratio <= 2)
	return nil
}

// startFlood calls as fast as it is answered, and pays no heed to Retry-After.
func startFlood(load rig.Load, refused *atomic.Int64) (stop func() error) {
	client := &fasthttp.HostClient{Addr: load.Address}
	failures := make([]error, floodConnections)
	var stopped atomic.Bool
	var workers sync.WaitGroup
	for i := range floodConnections {
		workers.Go(func() {
			caller, err := load.Connect(client)
			for err == nil && !stopped.Load() {
				var status int
				if status, err = caller.Call(); status == http.StatusTooManyRequests {
					refused.Add(1)
					err = nil
				}
			}
			failures[i] = err
		})
	}
	return func() error {
		stopped.Store(true)
		workers.Wait()
		client.CloseIdleConnections()
		return errors.Join(failures...)
	}
}
