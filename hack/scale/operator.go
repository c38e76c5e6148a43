package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/hack/rig"
)

const (
	operatorNamespace = "grantway-system"
	grantsPerTenant   = 20
	toolsPerTenant    = 50
	// quietTime is longer than the operator's interval for what no watch reports.
	quietTime = 20 * time.Second
)

// measureOperator starts the operator, under its own RBAC, on a cluster that already has all the resources.
func measureOperator(ctx context.Context, b *bench) error {
	stopGateways, err := standInForGateways(toolsPerTenant)
	if err != nil {
		return err
	}
	defer stopGateways()
	c, err := b.startCluster(ctx)
	if err != nil {
		return err
	}
	defer c.stop()
	tenants := scaled(1000)
	if err := c.populate(ctx, tenants); err != nil {
		return err
	}

	seeded, err := c.usage(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	operator, err := c.startOperator()
	if err != nil {
		return err
	}
	defer operator.Stop()
	converged, err := c.awaitConvergence(ctx, tenants)
	if err != nil {
		return fmt.Errorf("%w\n%.4000s", err, operator.Output())
	}
	busy, busyErr := operator.CPU()
	before, err := c.usage(ctx)
	if err := errors.Join(busyErr, err); err != nil {
		return err
	}
	b.judgeTime(fmt.Sprintf("%d tenants and %d grants are all Ready in", tenants, tenants*grantsPerTenant), converged.Sub(began), 3*time.Minute)
	b.note("CPU time for that, of the operator and of the API server", rounded(busy)+", "+rounded(before.cpu-seeded.cpu))
	b.note("writes for that, three for each pod among them", strconv.Itoa(before.writes-seeded.writes))
	if err := c.watchQuiet(ctx, "converged", operator, before, busy); err != nil {
		return err
	}

	operator.Stop()
	if before, err = c.usage(ctx); err != nil {
		return err
	}
	restarted, err := c.startOperator()
	if err != nil {
		return err
	}
	defer restarted.Stop()
	return c.watchQuiet(ctx, "restarted", restarted, before, 0)
}

func (c *cluster) watchQuiet(ctx context.Context, when string, operator *rig.Process, before usage, busyBefore time.Duration) error {
	time.Sleep(quietTime)
	after, usageErr := c.usage(ctx)
	busy, busyErr := operator.CPU()
	private, privateErr := operator.MiB("RssAnon")
	peak, err := operator.MiB("VmHWM")
	if err := errors.Join(usageErr, busyErr, privateErr, err); err != nil {
		return fmt.Errorf("%w\n%.4000s", err, operator.Output())
	}
	c.judge(fmt.Sprintf("%s: writes in the next %s, but for leader election", when, quietTime), strconv.Itoa(after.writes-before.writes), "none", after.writes == before.writes)
	c.judgeSize(when+": peak resident memory", peak, 300, "MiB")
	c.note(when+": CPU in that time, and private memory at its end", fmt.Sprintf("%s, %.0f MiB", millicores(busy-busyBefore, quietTime), private))
	return nil
}

func (c *cluster) populate(ctx context.Context, tenants int) error {
	if err := c.create(ctx, "", namespace(operatorNamespace)); err != nil {
		return err
	}
	for _, file := range []string{"rbac/role.yaml", "rbac/service_account.yaml"} {
		text, err := os.ReadFile(filepath.Join("config", file))
		if err == nil {
			err = c.create(ctx, "", string(text))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	resources := c.server(toolsPerTenant) + strings.Join(crowd(grantsPerTenant, toolsPerTenant), "")
	return inParallel(ctx, tenants, func(ctx context.Context, i int) error {
		return c.createTenant(ctx, fmt.Sprint("tenant-", i), resources)
	})
}

func (c *cluster) startOperator() (*rig.Process, error) {
	kubeconfig, err := c.kubeconfigFor("system:serviceaccount:"+operatorNamespace+":grantway-operator", "system:serviceaccounts")
	if err != nil {
		return nil, err
	}
	return rig.Start(bothCores, c.dir, filepath.Join(*binaries, "grantway-operator"), "--kubeconfig", kubeconfig,
		"--namespace", operatorNamespace, "--image", "grantway", "--metrics-listen", "127.0.0.1:0", "--health-listen", "127.0.0.1:0")
}

// awaitConvergence returns a time at which every resource was Ready.
func (c *cluster) awaitConvergence(ctx context.Context, tenants int) (converged time.Time, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	informers, err := cache.New(c.env.Config, cache.Options{Scheme: c.Scheme(), DefaultUnsafeDisableDeepCopy: new(true)})
	if err != nil {
		return converged, err
	}
	if err := c.standInForNodes(ctx, informers, fail); err != nil {
		return converged, err
	}
	go func() { fail(informers.Start(ctx)) }()
	informers.WaitForCacheSync(ctx)

	// Only Tenants are watched, since following every grant would take CPU from the API server.
	err = await(ctx, "every resource to be Ready", time.Second, max(time.Duration(tenants)*time.Second/2, 5*time.Minute), func() (bool, error) {
		var list v1alpha1.TenantList
		unready := func(tenant v1alpha1.Tenant) bool { return !isReady(tenant.Status.Status) }
		if err := informers.List(ctx, &list); err != nil || len(list.Items) < tenants || slices.ContainsFunc(list.Items, unready) {
			return false, err
		}
		for _, resource := range []string{"mcpservers", "agents", "toolgrants"} {
			converged = time.Now() // a list is as of its start
			if ready, err := c.allReady(ctx, resource); !ready {
				return false, err
			}
		}
		return true, nil
	})
	return converged, errors.Join(err, context.Cause(ctx))
}

func isReady(status v1alpha1.Status) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}

func (c *cluster) allReady(ctx context.Context, resource string) (bool, error) {
	type item struct{ Status v1alpha1.Status }
	var list struct{ Items []item }
	text, err := c.get(ctx, "/apis/"+v1alpha1.GroupVersion.String()+"/"+resource)
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	return err == nil && !slices.ContainsFunc(list.Items, func(i item) bool { return !isReady(i.Status) }), err
}
