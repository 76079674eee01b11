package graph_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func deleting(o *inventory.Object, policy metav1.DeletionPropagation) graph.Scenario {
	return graph.Scenario{Deletes: []graph.Delete{{Object: o, Policy: policy}}}
}

// expect checks "FATE EVENTUALLY: REASON".
func expect(t *testing.T, p *graph.Prediction, o *inventory.Object, want string) {
	t.Helper()
	outcome := p.Outcome(o)
	if got := string(outcome.Fate) + " " + string(outcome.Eventually) + ": " + p.Reason(o); got != want {
		t.Errorf("%s:\n got %s\nwant %s", o, got, want)
	}
}

func TestReasons(t *testing.T) {
	b := Cluster(t)
	root, other := b.Add("v1 Secret s/root"), b.Add("v1 Secret s/other")
	held := b.Add("v1 Secret s/held", OwnedBy(root, Blocking), Finalizers("a/b"))
	below := b.Add("v1 Secret s/below", OwnedBy(held))
	shared := b.Add("v1 Secret s/shared", OwnedBy(root, Blocking), OwnedBy(other))
	leak := b.Add("v1 Secret s/leak", OwnedBy(root, As("v2", "Secret")))
	event := b.Add("v1 Event s/event", OwnedBy(root, Blocking))
	g := graph.New(b.Inventory)

	p := g.Predict(deleting(root, metav1.DeletePropagationBackground))
	expect(t, p, root, "deleted deleted: requested")
	expect(t, p, held, "stuck deleted: its owner, Secret s/root, is deleted; waits on finalizer a/b")
	expect(t, p, below, "kept deleted: goes once its owner, Secret s/held, is gone")
	expect(t, p, shared, "kept kept: still owned by Secret s/other")
	expect(t, p, leak, "kept kept: the collector cannot resolve its reference to Secret s/root, and leaves it alone")
	expect(t, p, event, "kept kept: the collector ignores objects of this kind")
	if got := names(p.Reached()); got != "below held root shared" {
		t.Errorf("reached %s", got)
	}
	if got := names(p.Affects(root)); got != "below held" {
		t.Errorf("affects %s", got)
	}

	p = g.Predict(deleting(root, metav1.DeletePropagationForeground))
	expect(t, p, root, "stuck deleted: requested; waits on Secret s/held")

	p = g.Predict(deleting(root, metav1.DeletePropagationOrphan))
	expect(t, p, held, "kept kept: orphaned: its reference to Secret s/root is removed")
	if got := names(p.Cascade(root)); got != "held leak root shared" {
		t.Errorf("the cascade is %s", got)
	}
}

func TestRacesAreUnknown(t *testing.T) {
	b := Cluster(t)
	root := b.Add("v1 Secret s/root", Finalizers("a/b"))
	loose := b.Add("v1 Secret s/loose", OwnedBy(root))
	p := graph.New(b.Inventory).Predict(deleting(root, metav1.DeletePropagationForeground))
	if got := p.Outcome(loose); got != (finding.Outcome{Fate: finding.Unknown, Eventually: finding.Deleted}) {
		t.Errorf("a dependent that does not block a held owner is %v", got)
	}

	// The real collector was seen to pass this one over, when it started after the delete.
	b = Cluster(t)
	root = b.Add("v1 Secret s/root", Terminating(foreground))
	b.Add("v1 Secret s/blocker", OwnedBy(root, Blocking, As("v2", "Secret")))
	loose = b.Add("v1 Secret s/loose", OwnedBy(root))
	if got := graph.New(b.Inventory).Predict(graph.Scenario{}).Outcome(loose); got != finding.Settled(finding.Unknown) {
		t.Errorf("a dependent that does not block an owner that was waiting already is %v", got)
	}
}

// The real collector was seen to take this for a cycle, and to let the middle object off.
func TestADependentThatOnceWaitedCanUnblockItsOwner(t *testing.T) {
	b := Cluster(t)
	root := b.Add("v1 Secret s/root", Finalizers("a/b"))
	middle := b.Add("v1 Secret s/middle", OwnedBy(root, Blocking))
	b.Add("v1 Secret s/held", OwnedBy(middle, Blocking), Terminating("a/b"))
	if got := graph.New(b.Inventory).Predict(deleting(root, metav1.DeletePropagationForeground)).Outcome(middle); got.Fate != finding.Unknown {
		t.Errorf("got %v", got)
	}
}

func TestALaterDeleteDoesNotUndoWhatTheEarlierPolicyDid(t *testing.T) {
	b := Cluster(t)
	first, second := b.Add("v1 Secret s/first"), b.Add("v1 Secret s/second", Terminating(foreground))
	child := b.Add("v1 Secret s/child", OwnedBy(second, Blocking))
	p := graph.New(b.Inventory).Predict(graph.Scenario{Deletes: []graph.Delete{
		{Object: first, Policy: metav1.DeletePropagationOrphan}, {Object: second, Policy: metav1.DeletePropagationOrphan},
	}})
	if got := p.Outcome(child); got != finding.Settled(finding.Unknown) {
		t.Errorf("got %v", got)
	}
}

func TestTwinReferencesAreStrippedTogether(t *testing.T) {
	b := Cluster(t)
	owner := b.Add("v1 Secret s/owner")
	o := b.Add("v1 Secret s/twice", OwnedBy(owner), OwnedBy(owner, Named("other")))
	p := graph.New(b.Inventory).Predict(graph.Scenario{})
	expect(t, p, o, "kept kept: its references share a UID with one that is absent, so the collector strips them all")
	if stripped := p.Stripped(o); len(stripped) != 2 {
		t.Errorf("stripped %v", stripped)
	}
}

func TestARepairCanCondemn(t *testing.T) {
	b := Cluster(t)
	gone := b.Unlisted("v1 Secret s/gone")
	leak := b.Add("v1 Secret s/leak", OwnedBy(gone, As("v2", "Secret")))
	below := b.Add("v1 Secret s/below", OwnedBy(leak))
	repaired := leak.Owners[0]
	repaired.APIVersion = "v1"
	p := graph.New(b.Inventory).Predict(graph.Scenario{Owners: map[*inventory.Object][]metav1.OwnerReference{leak: {repaired}}})
	expect(t, p, leak, "deleted deleted: its owner, Secret s/gone, is absent")
	expect(t, p, below, "deleted deleted: its owner, Secret s/leak, is deleted")
}

func TestRemovingTheOrphanFinalizerDeletesTheDependents(t *testing.T) {
	b := Cluster(t)
	root := b.Add("v1 Secret s/root", Terminating(orphan))
	child := b.Add("v1 Secret s/child", OwnedBy(root))
	p := graph.New(b.Inventory).Predict(graph.Scenario{RemovedFinalizers: map[*inventory.Object][]string{root: {orphan}}})
	expect(t, p, child, "deleted deleted: its owner, Secret s/root, is deleted")
}

func TestAProtectedNamespaceStays(t *testing.T) {
	b := Cluster(t)
	system := b.Add("v1 Namespace kube-system")
	b.Add("v1 Secret kube-system/token")
	p := graph.New(b.Inventory).Predict(deleting(system, ""))
	expect(t, p, system, "kept kept: the API server refuses to delete this namespace")
	if got := names(p.Cascade(system)); got != "kube-system" {
		t.Errorf("the cascade is %s", got)
	}
}

func TestAPodWhoseBodyWasNotReadIsAGap(t *testing.T) {
	b := Cluster(t)
	pod := b.Add("v1 Pod s/web")
	p := graph.New(b.Inventory).Predict(deleting(pod, ""))
	expect(t, p, pod, "unknown deleted: requested; something that was not read may hold it")
	if gaps := p.Gaps(); len(gaps) != 1 || gaps[0].Resource != "pods" {
		t.Errorf("gaps: %v", gaps)
	}
}

func TestAHealthyClusterWantsNoBodies(t *testing.T) {
	b := Cluster(t)
	set := b.Add("apps/v1 ReplicaSet s/web")
	for _, id := range []string{
		"v1 Namespace s", "v1 PersistentVolume v", "apiregistration.k8s.io/v1 APIService v1.apps", "v1 Pod t/alone",
		"admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration w", "apiextensions.k8s.io/v1 CustomResourceDefinition a.b.c",
	} {
		b.Add(id)
	}
	b.Add("v1 Pod s/web-1", OwnedBy(set))
	wanted := func() string {
		var objects []*inventory.Object
		for _, need := range graph.Needs {
			for _, o := range b.Objects() {
				if need.Applies(o) && need.Wanted(b.Inventory)(o) {
					objects = append(objects, o)
				}
			}
		}
		return names(objects)
	}
	if got := wanted(); got != "" {
		t.Errorf("wanted %s", got)
	}
	set.Deleted = &Now
	if got := wanted(); got != "web-1 w" {
		t.Errorf("with something terminating, wanted %s", got)
	}
}
