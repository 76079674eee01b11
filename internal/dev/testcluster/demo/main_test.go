package main

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// afterRestore is what testdata/demo/restore.yaml promises.
var afterRestore = []string{
	"deletion-blocked nightly",
	"owner-in-other-namespace wildcard-tls",
	"owner-recreated db-login",
	"owner-scope-invalid checkout-node-reader",
}

func TestExampleDumpHasItsFaults(t *testing.T) {
	checkAudit(t, testcluster.NewShell(t), afterRestore, "-f", testcluster.RepoPath(t, "testdata", "example-dump"))
}

func TestDemoHasItsFaults(t *testing.T) {
	cluster := testcluster.New(t)
	populate(t, cluster)
	checkAudit(t, cluster.Shell(t), append([]string{
		"deletion-blocked sale-banner",
		"deletion-blocked sale-routes",
		"owner-cycle sale-banner",
		"owner-cycle sale-routes",
		"owner-kind-unknown products-index",
		"owner-mismatch payment-gateway",
		"owner-missing feature-flags",
		"owner-stripped web-7xq2m",
		"owner-version-unserved weekly-retention",
	}, afterRestore...), "-A", "--stuck-after=1ns")
}

func checkAudit(t *testing.T, shell *testcluster.Shell, want []string, args ...string) {
	t.Helper()
	result := shell.Exits(t, 1, "kubectl-owner", append([]string{"audit", "-o", "json"}, args...)...)
	var report struct{ Findings []finding.Finding }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range report.Findings {
		got = append(got, f.Check+" "+f.Object.Name)
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
}
