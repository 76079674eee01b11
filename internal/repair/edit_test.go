package repair

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func naming(name string) Match {
	return func(ref metav1.OwnerReference) bool { return ref.Name == name }
}

func TestSetReplacesAStaleReferenceAndKeepsTheOthers(t *testing.T) {
	c := it.Cluster(t)
	app := c.Add("v1 ConfigMap shop/app")
	c.Add("v1 Secret shop/child", it.OwnedBy(c.Add("v1 Node n")), it.OwnedBy(app, it.Stale, it.Controller))
	for controller, want := range map[*bool]string{nil: " controller", new(false): ""} {
		p, err := Set(predict.New(c.Inventory), c.Objects()[2:], app, Flags{Controller: controller})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, describe(p, c.Inventory), "child: v1 Node n v1 ConfigMap app"+want)
	}
}

func TestSetRefusesAnOwnerThatIsItselfInDanger(t *testing.T) {
	c := it.Cluster(t)
	child := c.Add("v1 Secret shop/child")
	doomed := c.Add("v1 ConfigMap shop/doomed", it.OwnedBy(c.Unlisted("v1 ConfigMap shop/gone")))
	unread := c.Unlisted("v1 ConfigMap shop/unread")
	c.Doubt(unread.Key())
	doubtful := c.Add("v1 ConfigMap shop/doubtful", it.OwnedBy(unread))
	for owner, want := range map[*inventory.Object]string{doomed: "would then be deleted", doubtful: "might then be deleted"} {
		if _, err := Set(predict.New(c.Inventory), []*inventory.Object{child}, owner, Flags{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestRemoveRefusesWhereEveryOwnerIsUnread(t *testing.T) {
	c := it.Dump(t)
	c.Add("v1 Secret shop/child", it.OwnedBy(c.Unlisted("v1 ConfigMap shop/a")), it.OwnedBy(c.Unlisted("v1 ConfigMap shop/b")))
	if _, err := Remove(predict.New(c.Inventory), c.Objects(), naming("a")); err == nil {
		t.Error("what may be its only living owner was removed")
	}
}

func TestTransferToADependentOfTheOldOwner(t *testing.T) {
	c := it.Cluster(t, predict.SnapshotNeeds...)
	old := c.Add("apps/v1 ReplicaSet shop/old", it.Body("spec: {selector: {matchLabels: {app: old}}}"))
	heir := c.Add("apps/v1 ReplicaSet shop/heir", it.OwnedBy(old), it.Body("spec: {selector: {matchLabels: {app: heir}}}"))
	c.Add("v1 Pod shop/pod", it.Label("app", "old"), it.OwnedBy(old, it.Controller), it.OwnedBy(heir))
	p, err := Transfer(predict.New(c.Inventory), c.Objects(), naming("old"), heir)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, describe(p, c.Inventory), "pod: apps/v1 ReplicaSet heir controller", "heir left: ")
	expect(t, p.Changes()[0].Warnings, "ReplicaSet shop/old will make a replacement for it.",
		"ReplicaSet shop/heir will release it, since its labels do not match the selector.")
}

func TestAssessNamesWhatAnUndoGetsDeleted(t *testing.T) {
	c := it.Cluster(t)
	created := c.Add("v1 ConfigMap shop/created")
	c.Add("v1 Secret shop/adopted", it.OwnedBy(created))
	var p plan.Plan
	p.Delete(created, "undo")
	p.Create(c.Unlisted("v1 ConfigMap shop/back").Ref(),
		[]byte(`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"gone","uid":"u"}]}}`), "undo")
	p.Patch(c.Unlisted("v1 Secret shop/unread"), "undo").SetOwners([]metav1.OwnerReference{{Name: "x"}})
	expect(t, []string{assess(&p, c.Inventory)},
		"After this, the cluster's controllers will delete 2 objects (ConfigMap shop/back and Secret shop/adopted) and may delete 1 object (Secret shop/unread).")
}

func TestFromBackup(t *testing.T) {
	backup, c := it.Dump(t), it.Cluster(t)
	app, rival := backup.Add("v1 ConfigMap shop/app", it.UID("old")), c.Add("v1 ConfigMap shop/rival")
	c.Add("v1 ConfigMap shop/app")
	for _, name := range []string{"stripped", "stale", "taken"} {
		backup.Add("v1 Secret shop/"+name, it.OwnedBy(app, it.Controller))
	}
	backup.Add("v1 Secret shop/early", it.OwnedBy(backup.Unlisted("v1 ConfigMap shop/later")))
	c.Add("v1 Secret shop/stripped", it.OwnedBy(rival))
	c.Add("v1 Secret shop/stale", it.OwnedBy(app, it.Controller))
	c.Add("v1 Secret shop/taken", it.OwnedBy(rival, it.Controller))
	c.Add("v1 Secret shop/early")
	expect(t, describe(&FromBackup(predict.New(c.Inventory), backup.Objects(), audit.Options{}).Plan, c.Inventory),
		"stripped: v1 ConfigMap rival v1 ConfigMap app controller", "stale: v1 ConfigMap app controller",
		"taken left: owner-stripped", "early left: owner-stripped")
}

func TestMappingsMoveNamespacesAndWhatTheyOwn(t *testing.T) {
	c := it.Dump(t)
	role := c.Add("rbac.authorization.k8s.io/v1 ClusterRole a", it.OwnedBy(c.Add("v1 Namespace a")))
	c.Add("v1 Secret a/a")
	c.Add("v1 Secret b/b")
	mappings, err := ParseMappings([]string{"a:b", " b:a"})
	if err != nil || mappings.Apply(c.Objects()) != nil {
		t.Fatal(err)
	}
	got := []string{role.Owners[0].Name}
	for _, o := range c.Objects() {
		got = append(got, o.String())
	}
	expect(t, got, "b", "Namespace b", "ClusterRole a", "Secret b/a", "Secret a/b")
	if _, err := ParseMappings([]string{"a:b", "a:c"}); err == nil {
		t.Error("one namespace was mapped to two")
	}
}

func assess(p *plan.Plan, inv *inventory.Inventory) string {
	SimulateCreates(p, inv)
	assessment := Assess(p, predict.New(inv))
	assessment.Annotate()
	return assessment.Danger
}
