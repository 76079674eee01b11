// Package livetest reads a test cluster with the product's own reader. That is not in testcluster, which the reader's tests import.
package livetest

import (
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// Read returns all that is in the cluster, with those details. It fails the test on any gap.
func Read(t *testing.T, cluster *testcluster.Cluster, needs ...inventory.Need) *inventory.Inventory {
	t.Helper()
	client, err := live.Connect(cluster.Config, "")
	if err != nil {
		t.Fatal(err)
	}
	inv, err := client.Read(t.Context(), live.Options{Needs: needs})
	if err != nil {
		t.Fatal(err)
	}
	if len(inv.Gaps()) > 0 {
		t.Fatalf("the cluster was not read whole: %v", inv.Gaps())
	}
	return inv
}
