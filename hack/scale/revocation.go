package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/hack/rig"
)

const revocations = 200

func measureRevocation(ctx context.Context, b *bench) error {
	c, err := b.startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	return errors.Join(c.revokeAmong(ctx, 0, 25*time.Millisecond), c.revokeAmong(ctx, scaled(10_000), 250*time.Millisecond))
}

func (c *cluster) revokeAmong(ctx context.Context, grants int, limit time.Duration) error {
	const tools = 50
	tenant, others := fmt.Sprint("among-", grants), crowd(grants, tools)
	if err := c.createTenant(ctx, tenant, c.server(tools)+agent("load")+roomyLimit); err != nil {
		return err
	}
	if err := inParallel(ctx, len(others), func(ctx context.Context, i int) error { return c.create(ctx, tenant, others[i]) }); err != nil {
		return err
	}
	g, err := c.startPod(ctx, tenant)
	if err != nil {
		return err
	}
	defer g.Stop()

	load := g.load("load")
	load.Client = rig.REST // whose status tells a refusal
	client := &fasthttp.HostClient{Addr: g.address}
	defer client.CloseIdleConnections()
	caller, err := load.Connect(client)
	delays := make([]time.Duration, revocations)
	for i := 0; err == nil && i < revocations; i++ {
		delays[i], err = c.grantAndRevoke(ctx, tenant, caller)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, g.Output())
	}

	m := rig.Summarize(delays, time.Second)
	private, err := g.MiB("RssAnon")
	c.judgeTime(fmt.Sprintf("among %d other grants: p99 from sending DELETE to the first refusal", grants), m.P99, limit)
	c.note("its median, the gateway's start, and its private memory", fmt.Sprintf("%s, %s, %.0f MiB", rounded(m.P50), rounded(g.readyIn), private))
	return err
}

// grantAndRevoke includes the API server's own time for the deletion.
func (c *cluster) grantAndRevoke(ctx context.Context, tenant string, caller *rig.Caller) (time.Duration, error) {
	awaitStatus := func(wanted int) error {
		return await(ctx, fmt.Sprint("the status ", wanted), 500*time.Microsecond, 30*time.Second, func() (bool, error) {
			status, err := caller.Call()
			if status == http.StatusForbidden {
				err = nil
			}
			return status == wanted, err
		})
	}
	if err := c.create(ctx, tenant, grant("load", "up:echo", "load")); err != nil {
		return 0, err
	}
	if err := awaitStatus(http.StatusOK); err != nil {
		return 0, err
	}
	time.Sleep(10 * time.Millisecond) // the two changes are not one burst

	began, deleted := time.Now(), make(chan error, 1)
	go func() {
		deleted <- c.Delete(ctx, &v1alpha1.ToolGrant{ObjectMeta: metav1.ObjectMeta{Namespace: tenant, Name: "load"}})
	}()
	err := awaitStatus(http.StatusForbidden)
	delay := time.Since(began)
	return delay, errors.Join(err, <-deleted)
}
