package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/grantway/grantway/controllers"
)

// writers is how many objects are created at once.
const writers = 16

// cluster is a real API server and etcd, with no controllers and no nodes.
type cluster struct {
	client.Client
	*bench
	env  *envtest.Environment
	stop func()
}

func (b *bench) startCluster(ctx context.Context) (*cluster, error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return nil, errors.New("it needs an API server: run `make bench-scale`, or set KUBEBUILDER_ASSETS=$(hack/envtest-assets.sh)")
	}
	log.SetLogger(logr.Discard())
	scheme, err := controllers.NewScheme()
	if err != nil {
		return nil, err
	}
	env := &envtest.Environment{CRDDirectoryPaths: []string{"config/crd/bases"}, ErrorIfCRDPathMissing: true, UseExistingCluster: new(false)}
	env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.96.0.0/16")
	c := &cluster{bench: b, env: env, stop: sync.OnceFunc(func() { _ = env.Stop() })}
	if _, err = env.Start(); err == nil {
		env.Config.QPS = -1
		c.Client, err = client.New(env.Config, client.Options{Scheme: scheme})
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		c.stop()
		return nil, fmt.Errorf("start the API server: %w", err)
	}
	return c, nil
}

// create makes the objects in a text, in order. Those that name no namespace go into the given one.
func (c *cluster) create(ctx context.Context, namespace, manifests string) error {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		if err := c.Create(ctx, object); err != nil {
			return err
		}
	}
}

func namespace(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n", name)
}

func (c *cluster) createTenant(ctx context.Context, name, resources string) error {
	return c.create(ctx, name, namespace(name)+manifest("Tenant", name, `url: "https://%s.example.com", egress: {allow: [127.0.0.1/32]}`, name)+resources)
}

func inParallel(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// kubeconfigFor returns a file that signs in as a user.
func (c *cluster) kubeconfigFor(name string, groups ...string) (string, error) {
	user, err := c.env.AddUser(envtest.User{Name: name, Groups: groups}, nil)
	if err != nil {
		return "", err
	}
	text, err := user.KubeConfig()
	if err != nil {
		return "", err
	}
	file := filepath.Join(c.dir, "kubeconfig")
	return file, os.WriteFile(file, text, 0o600)
}

// startPod runs the program that a tenant's pod would.
func (c *cluster) startPod(ctx context.Context, tenant string) (*gateway, error) {
	kubeconfig, err := c.kubeconfigFor("gateway", "system:masters")
	if err != nil {
		return nil, err
	}
	return c.startGateway(ctx, "grantway-gateway", "--kubeconfig", kubeconfig, "--tenant", tenant, "--namespace", tenant)
}
