//go:build limits

package limits_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/grantway/grantway/runtime/gateway/gatewaytest"
)

// Reading so many manifests takes long, so there is no trial at ten times the limit.
func TestGrantsOfATenant(t *testing.T) {
	var manifests strings.Builder
	manifests.WriteString(gatewaytest.Atlas + gatewaytest.Remote("s", quietUpstream(t, nil).URL, ""))
	for i := range 100_000 {
		manifests.WriteString(gatewaytest.Grant(fmt.Sprint("g", i), "atlas", `"s:*"`, ""))
	}
	output, err := command(t, caps{memoryMiB: 2048, cpuSeconds: 90}, manifests.String(), "validate").CombinedOutput()
	if err == nil || strings.Count(string(output), "a tenant may have 100000 grants") != 1 {
		t.Fatalf("want just the one grant past the limit refused, got %v:\n%.1000s", err, output)
	}
}
