package controllers

import (
	"os"
	"regexp"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/grantway/grantway/controllers/render"
	"github.com/grantway/grantway/test/must"
)

func TestTheOperatorHasTheMetricsThatItsAlertsName(t *testing.T) {
	startTenant(t, "watched")
	await[appsv1.Deployment](t, "watched", render.GatewayName)
	alerts, err := os.ReadFile("../charts/grantway/monitoring/alerts.yaml")
	must.Succeed(t, err)
	families, err := metrics.Registry.Gather()
	must.Succeed(t, err)
	served := map[string]bool{}
	for _, family := range families {
		served[family.GetName()] = true
	}
	names := regexp.MustCompile(`(?:controller_runtime|workqueue)_\w+`).FindAllString(string(alerts), -1)
	if len(names) == 0 {
		t.Fatal("no alert names a metric of the operator")
	}
	for _, name := range names {
		if !served[name] {
			t.Errorf("the operator has no metric %s", name)
		}
	}
}
