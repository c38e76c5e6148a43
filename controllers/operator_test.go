package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/test/must"
)

// operator runs with the permissions of config/rbac, among gateways that a test scripts.
type operator struct {
	manager manager.Manager
	stop    func()

	mu      sync.Mutex // guards the fields below
	writes  []string
	answers map[string]policy.Observations // by pod IP; any other hangs
	asked   map[string]string              // the token sent, by pod IP
}

func testSettings() render.Settings {
	return render.Settings{
		Image: "grantway:test", ImagePullPolicy: "IfNotPresent",
		Scheme: "https", Domain: "mcp.example.com", OperatorNamespace: "grantway-system",
	}
}

func startOperator(t *testing.T) *operator {
	t.Helper()
	return (&operator{}).start(t, testSettings(), manager.Options{})
}

func (o *operator) start(t *testing.T, settings render.Settings, options manager.Options) *operator {
	t.Helper()
	cluster := rest.CopyConfig(apiServer)
	cluster.Impersonate.UserName = "system:serviceaccount:grantway-system:grantway-operator"
	cluster.Wrap(func(next http.RoundTripper) http.RoundTripper { return writeRecorder{o, next} })
	options.Metrics = metricsserver.Options{BindAddress: "0"}
	options.Controller = config.Controller{SkipNameValidation: new(true)}

	ctx, cancel := context.WithCancel(t.Context())
	mgr, err := NewManager(ctx, cluster, options, settings, o.ask)
	done := make(chan error, 1)
	o.manager, o.stop = mgr, sync.OnceFunc(func() {
		cancel()
		must.Succeed(t, <-done)
	})
	must.Succeed(t, err)
	go func() { done <- mgr.Start(ctx) }()
	t.Cleanup(o.stop)
	return o
}

type writeRecorder struct {
	operator *operator
	next     http.RoundTripper
}

func (w writeRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		w.operator.mu.Lock()
		w.operator.writes = append(w.operator.writes, request.Method+" "+request.URL.Path)
		w.operator.mu.Unlock()
	}
	return w.next.RoundTrip(request)
}

func (o *operator) takeWrites() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	writes := o.writes
	o.writes = nil
	return writes
}

func (o *operator) answer(podIP string, observations policy.Observations) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.answers == nil {
		o.answers = map[string]policy.Observations{}
	}
	o.answers[podIP] = observations
}

func (o *operator) ask(ctx context.Context, podIP, token string) (policy.Observations, error) {
	o.mu.Lock()
	if o.asked == nil {
		o.asked = map[string]string{}
	}
	o.asked[podIP] = token
	observations, answers := o.answers[podIP]
	o.mu.Unlock()
	if !answers {
		<-ctx.Done()
	}
	return observations, ctx.Err()
}

func (o *operator) tokenSentTo(podIP string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.asked[podIP]
}

// settle does something that wakes the operator, and waits until it has reconciled and gone idle.
func settle(t *testing.T, wake func()) {
	t.Helper()
	before := reconciles(t)
	wake()
	eventually(t, func() error {
		count := reconciles(t)
		if count == before {
			return errors.New("the operator has not reconciled")
		}
		time.Sleep(500 * time.Millisecond)
		if more := reconciles(t) - count; more > 0 {
			return fmt.Errorf("the operator does not go idle: %v more reconciles", more)
		}
		return nil
	})
}

func reconciles(t *testing.T) (count float64) {
	t.Helper()
	families, err := metrics.Registry.Gather()
	must.Succeed(t, err)
	for _, family := range families {
		if family.GetName() == "controller_runtime_reconcile_total" {
			for _, series := range family.GetMetric() {
				count += series.GetCounter().GetValue()
			}
		}
	}
	return count
}

// expectNoWrites reconciles a namespace again, and then the whole cluster in a new process.
func (o *operator) expectNoWrites(t *testing.T, namespace string) {
	t.Helper()
	poke := func() {
		apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, annotations: {poked: "%d"}}}`, namespace, time.Now().UnixNano()))
	}
	settle(t, poke)
	if !slices.ContainsFunc(o.takeWrites(), func(write string) bool { return mentions([]string{write}, namespace) }) {
		t.Fatal("the recorder missed the writes of the first reconcile")
	}

	settle(t, poke)
	if writes := o.takeWrites(); len(writes) > 0 {
		t.Errorf("a second reconcile wrote: %q", writes)
	}

	o.stop()
	settle(t, func() { o.start(t, testSettings(), manager.Options{}) })
	if writes := o.takeWrites(); len(writes) > 0 {
		t.Errorf("a restarted operator wrote: %q", writes)
	}
}
