// Package apiserver starts a real Kubernetes API server for tests, with Grantway's CRDs and RBAC.
package apiserver

import (
	"errors"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/config/crd"
)

// Server is a running API server, and a client that may do anything in it.
type Server struct {
	*envtest.Environment
	Admin client.Client
}

// Start returns a server that lasts until the test ends. It takes seconds, so subtests should share one.
func Start(t *testing.T) *Server {
	t.Helper()
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Fatal("KUBEBUILDER_ASSETS must name a folder with kube-apiserver and etcd; `make test` fetches them and sets it")
	}
	definitions, err := crd.Definitions()
	if err != nil {
		t.Fatal(err)
	}
	environment := &envtest.Environment{CRDs: definitions, UseExistingCluster: new(false)}
	t.Cleanup(func() {
		if err := environment.Stop(); err != nil {
			t.Errorf("stop the API server: %v", err)
		}
	})
	config, err := environment.Start()
	if err != nil {
		t.Fatalf("start the API server: %v", err)
	}

	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	admin, err := client.New(config, client.Options{Scheme: scheme, FieldValidation: "Strict"})
	if err != nil {
		t.Fatal(err)
	}
	return &Server{Environment: environment, Admin: admin}
}
