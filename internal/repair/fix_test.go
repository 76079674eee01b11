package repair

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func fix(inv *inventory.Inventory, orphans Orphans, checks ...string) *plan.Plan {
	var p plan.Plan
	if checks == nil {
		checks = linkChecks
	}
	result := audit.Run(predict.New(inv), audit.Options{Checks: checks})
	Fix(&p, predict.New(inv), result.Findings, orphans)
	return &p
}

// describe reads "child: v1 ConfigMap app controller" for a change, with "?" after
// a reference that does not resolve, and "child left: CHECK" for what is left alone.
func describe(p *plan.Plan, inv *inventory.Inventory) (lines []string) {
	g := graph.New(inv)
	for _, c := range p.Changes() {
		line := c.Object.Name + ":"
		refs, _ := newOwners(c)
		for _, ref := range refs {
			line += " " + ref.APIVersion + " " + named(ref)
			if controls(ref) {
				line += " controller"
			}
			if !g.Resolve(inv.Get(c.Object.Key()), ref).Resolves() {
				line += "?"
			}
		}
		lines = append(lines, line)
	}
	for _, left := range p.LeftAlone {
		lines = append(lines, left.Object.Name+" left: "+left.Check)
	}
	return lines
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFix(t *testing.T) {
	type owners struct{ app, gone, far, leaving *inventory.Object }
	const child, repaired = "v1 Secret shop/child", "child: v1 ConfigMap app"
	retired := it.As("v0", "ConfigMap")
	for name, test := range map[string]struct {
		refs          func(owners) []it.Option
		want, keeping string // the second with --orphans=keep, if it differs
	}{
		"recreated":     {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.app, it.Stale, it.Controller)} }, repaired + " controller", ""},
		"wrong name":    {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.app, it.Named("x"))} }, repaired, ""},
		"wrong kind":    {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.app, it.As("apps/v1", "Configmap"))} }, repaired, ""},
		"old version":   {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.app, retired)} }, repaired, ""},
		"both at once":  {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.app, retired, it.Stale)} }, repaired, ""},
		"far owner":     {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.far)} }, "child:", ""},
		"gone":          {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.gone)} }, "child left: owner-missing", "child:"},
		"gone, and old": {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.gone, retired)} }, "child left: owner-version-unserved", "child:"},
		"kind unknown":  {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.gone, it.As("x.io/v1", "X"))} }, "child left: owner-kind-unknown", ""},
		"new owner is terminating": {
			func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.leaving, it.Stale)} }, "child left: owner-recreated", "",
		},
		"child is terminating": {
			func(o owners) []it.Option {
				return []it.Option{it.OwnedBy(o.app, retired), it.Terminating("x.io/hold")}
			},
			"child left: owner-version-unserved", "",
		},
		"stale beside current": {
			func(o owners) []it.Option {
				return []it.Option{it.OwnedBy(o.app, it.Stale, it.Controller), it.OwnedBy(o.app)}
			},
			repaired + " controller", "",
		},
		"wrong twin": {func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.app, it.Named("x")), it.OwnedBy(o.app)} }, repaired, ""},
		"twins that differ in a flag": {
			func(o owners) []it.Option { return []it.Option{it.OwnedBy(o.app), it.OwnedBy(o.app, it.Controller)} }, repaired + " controller", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := it.Cluster(t)
			c.Add(child, test.refs(owners{
				c.Add("v1 ConfigMap shop/app"), c.Unlisted("v1 ConfigMap shop/gone"), c.Add("v1 ConfigMap other/far"),
				c.Add("v1 ConfigMap shop/leaving", it.Terminating("x.io/hold")),
			})...)
			expect(t, describe(fix(c.Inventory, LeaveOrphans), c.Inventory), test.want)
			if test.keeping == "" {
				test.keeping = test.want
			}
			expect(t, describe(fix(c.Inventory, KeepOrphans), c.Inventory), test.keeping)
		})
	}
}

func TestFixDoesNotWakeTheCollector(t *testing.T) {
	c := it.Cluster(t)
	app := c.Add("v1 ConfigMap shop/app")
	c.Serve("v1", "Node", false)
	role := c.Add("rbac.authorization.k8s.io/v1 ClusterRole role", it.OwnedBy(app), it.OwnedBy(c.Unlisted("v1 Node gone")))
	c.Add("v1 Secret shop/below", it.OwnedBy(role, it.As("rbac.authorization.k8s.io/v0", "ClusterRole")))
	expect(t, describe(fix(c.Inventory, LeaveOrphans), c.Inventory),
		"below: rbac.authorization.k8s.io/v1 ClusterRole role", "role left: owner-missing", "role left: owner-scope-invalid")
}

func TestFixRepairsOnlyTheChosenChecks(t *testing.T) {
	c := it.Cluster(t)
	c.Add("v1 Secret shop/child", it.OwnedBy(c.Add("v1 ConfigMap shop/a"), it.Stale), it.OwnedBy(c.Add("v1 ConfigMap shop/b"), it.Named("x")))
	expect(t, describe(fix(c.Inventory, LeaveOrphans, audit.OwnerRecreated), c.Inventory), "child: v1 ConfigMap a v1 ConfigMap x?")
}

func TestAChildIsTiedToADoomedOwnerOnlyOnceThatIsSaved(t *testing.T) {
	c := it.Cluster(t)
	top := c.Add("v1 ConfigMap shop/top")
	middle := c.Add("v1 ConfigMap shop/middle", it.OwnedBy(top, it.Stale))
	c.Add("v1 ConfigMap shop/bottom", it.OwnedBy(middle, it.As("v0", "ConfigMap")))
	changes := fix(c.Inventory, LeaveOrphans).Changes()
	if len(changes) != 2 || !slices.Equal(changes[0].Needs, changes[1:]) || !slices.Equal(changes[1].Guards, []plan.Guard{plan.Alive(top)}) {
		t.Errorf("got %+v", changes)
	}
}

// brokenCluster is a few objects that own each other at random, through references broken in every way.
func brokenCluster(t *testing.T, r *rapid.T) *inventory.Inventory {
	c := it.Cluster(t)
	var objects []*inventory.Object
	for i := range rapid.IntRange(2, 7).Draw(r, "objects") {
		id := rapid.SampledFrom([]string{"v1 ConfigMap a/", "v1 ConfigMap a/", "v1 Secret a/", "v1 Secret b/", "v1 Node "}).Draw(r, "type")
		state := rapid.SampledFrom([]it.Option{
			it.Finalizers(), it.Finalizers(), it.Finalizers(), it.Finalizers("x.io/hold"),
			it.Terminating("x.io/hold"), it.Terminating(metav1.FinalizerDeleteDependents),
		}).Draw(r, "state")
		objects = append(objects, c.Add(fmt.Sprint(id, "o", i), state))
	}
	owners := append(slices.Clone(objects), c.Unlisted("v1 ConfigMap a/gone"))
	edits := []it.Edit{it.Stale, it.Blocking, it.Named("x"), it.As("x.io/v1", "X"), func(ref *metav1.OwnerReference) { ref.APIVersion = "v0" }}
	for _, o := range objects {
		for range rapid.IntRange(0, 3).Draw(r, "references") {
			it.Own(rapid.SampledFrom(owners).Draw(r, "owner"), o, rapid.SliceOfN(rapid.SampledFrom(edits), 0, 2).Draw(r, "edits")...)
		}
	}
	return c.Inventory
}

// waits reports whether a change needs one that is not done, directly or through a stage.
func waits(c *plan.Change, done map[*plan.Change]bool) bool {
	return slices.ContainsFunc(c.Needs, func(need *plan.Change) bool { return !done[need] && (!need.Empty() || waits(need, done)) })
}

func TestAPlanHarmsNothingWhereverItStopsConformance(t *testing.T) {
	checks := strconv.Itoa(testcluster.Size(5000, 100000))
	if err := errors.Join(flag.Set("rapid.seed", "3"), flag.Set("rapid.checks", checks), flag.Set("rapid.nofailfile", "true")); err != nil {
		t.Fatal(err)
	}
	planned := 0
	rapid.Check(t, func(r *rapid.T) {
		inv := brokenCluster(t, r)
		orphans := rapid.SampledFrom([]Orphans{LeaveOrphans, KeepOrphans}).Draw(r, "orphans")
		for _, o := range inv.Objects() {
			r.Log(o, o.UID, o.Terminating(), o.Finalizers, o.Owners)
		}
		p := fix(inv, orphans)
		planned += len(p.Changes())

		owners := map[*inventory.Object][]metav1.OwnerReference{}
		g := predict.New(inv)
		before := g.Predict(predict.Scenario{})
		done := map[*plan.Change]bool{}
		for range p.Changes() {
			ready := slices.DeleteFunc(p.Changes(), func(c *plan.Change) bool {
				return done[c] || waits(c, done)
			})
			c := ready[rapid.IntRange(0, len(ready)-1).Draw(r, "next")]
			done[c] = true
			owners[inv.Get(c.Object.Key())], _ = newOwners(c)
			after := g.Predict(predict.Scenario{Owners: owners})
			for _, o := range inv.Objects() {
				was, is := before.Outcome(o), after.Outcome(o)
				if !o.Terminating() && !before.Deleting(o) && (is.Fate.Harm() > was.Fate.Harm() || is.Eventually.Harm() > was.Eventually.Harm()) {
					r.Fatalf("stopping after %s takes %s from %s to %s, in %q", c.Object, o, was, is, describe(p, inv))
				}
			}
		}
		for o, refs := range owners {
			o.Owners = refs
		}
		if again := fix(inv, orphans); len(again.Changes()) > 0 {
			r.Fatalf("after %q, a second fix plans %q", describe(p, inv), describe(again, inv))
		}
	})
	if planned == 0 {
		t.Error("no plan had a change")
	}
}
