package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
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

	seeded, err := c.writes(ctx)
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
	before, err := c.writes(ctx)
	if err := errors.Join(busyErr, err); err != nil {
		return err
	}
	b.judgeTime(fmt.Sprintf("%d tenants and %d grants are all Ready in", tenants, tenants*grantsPerTenant), converged.Sub(began), 3*time.Minute)
	b.note("the operator's CPU time for that, and writes by it and the nodes", fmt.Sprintf("%s, %d", rounded(busy), before-seeded))
	if err := c.watchQuiet(ctx, "converged", operator, before, busy); err != nil {
		return err
	}

	operator.Stop()
	if before, err = c.writes(ctx); err != nil {
		return err
	}
	restarted, err := c.startOperator()
	if err != nil {
		return err
	}
	defer restarted.Stop()
	return c.watchQuiet(ctx, "restarted", restarted, before, 0)
}

func (c *cluster) watchQuiet(ctx context.Context, when string, operator *rig.Process, writesBefore int, busyBefore time.Duration) error {
	time.Sleep(quietTime)
	writes, writesErr := c.writes(ctx)
	busy, busyErr := operator.CPU()
	private, privateErr := operator.MiB("RssAnon")
	peak, err := operator.MiB("VmHWM")
	if err := errors.Join(writesErr, busyErr, privateErr, err); err != nil {
		return fmt.Errorf("%w\n%.4000s", err, operator.Output())
	}
	c.judge(fmt.Sprintf("%s: writes in the next %s, but for leader election", when, quietTime), strconv.Itoa(writes-writesBefore), "none", writes == writesBefore)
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

var writeCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{.*,group="(.*?)",resource="(\w+)",.*,verb="(?:APPLY|POST|PUT|PATCH|DELETE\w*)",.*\} (\S+)$`)

// writes is the API server's own count of requests to change anything but a lease, whether or not they did.
func (c *cluster) writes(ctx context.Context) (total int, err error) {
	text, err := c.get(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	for _, match := range writeCounter.FindAllStringSubmatch(string(text), -1) {
		count, err := strconv.ParseFloat(match[3], 64)
		if err != nil {
			return 0, err
		}
		// Leader election records a core Event. The operator's own are in events.k8s.io.
		if group, resource := match[1], match[2]; resource != "leases" && (resource != "events" || group != "") {
			total += int(count)
		}
	}
	if total == 0 {
		return 0, errors.New("the API server's metrics show no write at all")
	}
	return total, nil
}

func (c *cluster) get(ctx context.Context, path string) ([]byte, error) {
	raw, err := discovery.NewDiscoveryClientForConfig(c.env.Config)
	if err != nil {
		return nil, err
	}
	return raw.RESTClient().Get().AbsPath(path).DoRaw(ctx)
}
