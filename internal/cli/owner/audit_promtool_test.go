//go:build backends

package owner_test

import (
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	c := testcluster.Shared(t)
	c.StopCollector()
	ns := c.Namespace(t)
	c.LoadIn(t, ns, orphanOf("ConfigMap", "old"))
	sh := fleetShell(t, map[string]testcluster.Access{"plain": c.In(t, ns), "odd \"name\"\\\n": c.In(t, ns)})
	metrics := sh.Exits(t, 0, "kubectl-owner", "audit", "--all-contexts", "--settle=0", "--exclude-resources=secrets",
		"--write-baseline=b.yaml", "-o=prometheus").Stdout
	if families := strings.Count(metrics, "# TYPE "); families != 9 {
		t.Errorf("%d metrics, want 9:\n%s", families, metrics)
	}
	check := sh.Command(t, "promtool", "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	if result := testcluster.Capture(t, check); result.Code != 0 {
		t.Errorf("%+v\n%s", result, metrics)
	}
}
