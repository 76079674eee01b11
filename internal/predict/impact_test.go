package predict_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func cluster(t *testing.T) *Builder { return Cluster(t, predict.SnapshotNeeds...) }

func deleting(b *Builder, root *inventory.Object) *predict.Impact {
	return predict.New(b.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: root}}})
}

// expect checks a "NAME EVENTUALLY: REASON" for every object, and then a message for every gap.
func expect(t *testing.T, r *predict.Impact, want ...string) {
	t.Helper()
	var got []string
	for _, o := range r.Objects {
		got = append(got, fmt.Sprintf("%s %s: %s", o.Object.Name, o.Eventually, o.Reason))
	}
	slices.Sort(got)
	for _, gap := range r.Gaps {
		got = append(got, "gap: "+gap.Message)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDataAtStake(t *testing.T) {
	b := cluster(t)
	root := b.Add("v1 ConfigMap shop/root")
	for _, policy := range []string{"Delete", "Retain"} {
		b.Add("v1 PersistentVolumeClaim shop/"+policy, OwnedBy(root), Body("spec: {volumeName: pv-"+policy+"}"))
		b.Add("v1 PersistentVolume pv-"+policy, Finalizers("kubernetes.io/pv-protection"),
			Body("spec: {persistentVolumeReclaimPolicy: "+policy+", claimRef: {namespace: shop, name: "+policy+"}}"))
	}
	b.Add("v1 PersistentVolumeClaim shop/pending", OwnedBy(root))
	b.Add("v1 Secret shop/key", OwnedBy(root))
	b.Add("v1 Secret shop/shared", OwnedBy(root), OwnedBy(b.Add("v1 ConfigMap shop/other")))
	b.Add("metal3.io/v1alpha1 BareMetalHost shop/host", OwnedBy(root))
	r := deleting(b, root)
	var got []string
	for _, stake := range r.Data {
		got = append(got, stake.Object.Name+": "+stake.Message)
	}
	if diff := cmp.Diff([]string{
		"host: the host is deprovisioned, which can wipe its disks",
		"Delete: reclaim policy Delete: the data on volume pv-Delete is destroyed",
		"Retain: reclaim policy Retain: the data on volume pv-Retain is kept",
		"pending: it is bound to no volume",
		"key: its values are lost",
	}, got); diff != "" {
		t.Error(diff)
	}
	if volumes := (predict.Count{Kind: "PersistentVolume", Deleted: 1}); !slices.Contains(r.Counts, volumes) || len(r.Gaps) > 0 {
		t.Errorf("counts %v, gaps %v", r.Counts, r.Gaps)
	}
}

func TestAVolumeThatWasNotReadIsAGap(t *testing.T) {
	b := cluster(t)
	r := deleting(b, b.Add("v1 PersistentVolumeClaim shop/data", Body("spec: {volumeName: pv}")))
	if len(r.Gaps) != 1 || r.Gaps[0].Resource != "persistentvolumes" || !strings.Contains(r.Data[0].Message, "may be destroyed") {
		t.Errorf("gaps %v, data %v", r.Gaps, r.Data)
	}
}

func TestClaimsThatAStatefulSetLeaves(t *testing.T) {
	b := cluster(t)
	set := b.Add("apps/v1 StatefulSet shop/db", Body("spec: {volumeClaimTemplates: [{metadata: {name: data}}]}"))
	for _, name := range []string{"shop/data-db-0", "shop/data-db-12", "shop/data-db-replica-0", "shop/data-db-x", "edge/data-db-0", "shop/7"} {
		b.Add("v1 PersistentVolumeClaim " + name)
	}
	b.Add("v1 PersistentVolumeClaim shop/data-db-1", OwnedBy(set))
	var got []string
	for _, left := range deleting(b, set).LeftBehind {
		got = append(got, left.Object.Namespace+"/"+left.Object.Name)
	}
	if want := []string{"shop/data-db-0", "shop/data-db-12"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatIsDoomedAnywayIsNotBlamedOnTheDelete(t *testing.T) {
	b := cluster(t)
	root := b.Add("v1 Secret shop/root")
	b.Add("v1 Secret edge/copy", OwnedBy(root))
	b.Add("v1 Secret shop/unrelated", Terminating("a/b"))
	expect(t, deleting(b, root), "root deleted: requested")
}
