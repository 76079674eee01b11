package graph_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

type verdict struct {
	class graph.Class
	why   graph.Why
}

func TestResolve(t *testing.T) {
	solid, notSeen := verdict{graph.Solid, ""}, verdict{graph.Unknown, graph.NotSeen}
	elsewhere, badScope := verdict{graph.Absent, graph.UIDElsewhere}, verdict{graph.Unresolvable, graph.ScopeInvalid}
	noKind, doubtedKind := verdict{graph.Unresolvable, graph.KindUnknown}, verdict{graph.Unknown, graph.UIDElsewhere}
	const secret, owner = "v1 Secret shop/login", "example.com/v1 Shelf shop/top"
	for name, c := range map[string]struct {
		dependent       string
		edits           []Edit
		cluster, inDump verdict
	}{
		"sound":             {secret, nil, solid, solid},
		"lower case":        {secret, []Edit{As("example.com/v1", "shelf")}, solid, solid},
		"recreated":         {secret, []Edit{Stale}, verdict{graph.Absent, graph.OtherUID}, verdict{graph.Absent, graph.OtherUID}},
		"gone":              {secret, []Edit{Stale, Named("low")}, verdict{graph.Absent, graph.NotFound}, notSeen},
		"wrong name":        {secret, []Edit{Named("low")}, elsewhere, elsewhere},
		"wrong served kind": {secret, []Edit{As("v1", "Secret")}, elsewhere, elsewhere},
		"other namespace":   {"v1 Secret edge/login", nil, elsewhere, elsewhere},
		"list kind":         {secret, []Edit{As("example.com/v1", "ShelfList")}, elsewhere, doubtedKind},
		"mixed case":        {secret, []Edit{As("example.com/v1", "SHelf")}, noKind, doubtedKind},
		"group left out":    {secret, []Edit{As("v1", "Shelf")}, noKind, notSeen},
		"cluster-scoped":    {"v1 Node n1", nil, badScope, badScope},
		"other version": {
			secret, []Edit{As("example.com/v2", "Shelf")},
			verdict{graph.Unresolvable, graph.VersionUnserved}, verdict{graph.Solid, graph.VersionUnproven},
		},
		"other version, recreated": {
			secret, []Edit{As("example.com/v2", "Shelf"), Stale},
			verdict{graph.Unresolvable, graph.VersionUnserved}, verdict{graph.Unknown, graph.OtherUID},
		},
	} {
		for b, want := range map[*Builder]verdict{Cluster(t): c.cluster, Dump(t): c.inDump} {
			o := b.Add(c.dependent, OwnedBy(b.Add(owner), c.edits...))
			if l := graph.New(b.Inventory).Links(o)[0]; (verdict{l.Class, l.Why}) != want {
				t.Errorf("%s, discovered=%t: %s %s, want %v", name, b.Catalog.Discovered, l.Class, l.Why, want)
			}
		}
	}
}

func TestWhatWasNotReadIsNeverAbsent(t *testing.T) {
	for name, c := range map[string]struct {
		build func() (*Builder, *inventory.Object)
		gap   inventory.GapReason
	}{
		"forbidden": {func() (*Builder, *inventory.Object) {
			b := Cluster(t)
			b.Catalog.Add(inventory.Resource{Group: "example.com", Kind: "Shelf", Plural: "shelves", Namespaced: true, Versions: []string{"v1"}})
			b.AddGaps(inventory.Gap{Resource: "shelves.example.com", Reason: inventory.Forbidden})
			return b, b.Unlisted("example.com/v1 Shelf shop/top")
		}, inventory.Forbidden},
		"discovery failed": {func() (*Builder, *inventory.Object) {
			b := Cluster(t)
			b.Catalog.Failed = []schema.GroupVersion{{Group: "example.com", Version: "v1"}}
			return b, b.Unlisted("example.com/v1 Shelf shop/top")
		}, inventory.Unavailable},
		"doubted": {func() (*Builder, *inventory.Object) {
			b := Cluster(t)
			owner := b.Unlisted("v1 Secret shop/top")
			b.Doubt(owner.Key())
			return b, owner
		}, inventory.NotCollected},
		"not in the dump": {func() (*Builder, *inventory.Object) {
			b := Dump(t)
			return b, b.Unlisted("apps/v1 Deployment shop/web")
		}, inventory.NotInDump},
		"never applied": {func() (*Builder, *inventory.Object) {
			b := Dump(t)
			b.Add("apps/v1 Deployment shop/web", UID(""))
			return b, b.Unlisted("apps/v1 Deployment shop/web")
		}, inventory.NotInDump},
	} {
		b, owner := c.build()
		child := b.Add("v1 Secret shop/child", OwnedBy(owner))
		grandchild := b.Add("v1 Secret shop/grandchild", OwnedBy(child))
		shared := b.Add("v1 Secret shop/shared", OwnedBy(owner), OwnedBy(b.Add("v1 Secret shop/keeper")))
		p := graph.New(b.Inventory).Predict(graph.Scenario{})
		for o, want := range map[*inventory.Object]finding.Fate{child: finding.Unknown, grandchild: finding.Unknown, shared: finding.Kept} {
			if got := p.Outcome(o); got != finding.Settled(want) {
				t.Errorf("%s: %s is %v, want %s", name, o, got, want)
			}
		}
		if gaps := p.Gaps(); len(gaps) != 1 || gaps[0].Reason != c.gap {
			t.Errorf("%s: gaps %v, want one that is %s", name, gaps, c.gap)
		}
	}
}

func TestAManifestWithNoNamespaceIsNotClusterScoped(t *testing.T) {
	b := Dump(t)
	o := b.Add("v1 Secret login", UID(""), OwnedBy(b.Unlisted("apps/v1 Deployment web")))
	if l := graph.New(b.Inventory).Links(o)[0]; l.Class != graph.Unknown {
		t.Errorf("got %s %s", l.Class, l.Why)
	}
	b.Cover(inventory.Scope{GroupKind: schema.GroupKind{Group: "apps", Kind: "Deployment"}})
	if gaps := graph.New(b.Inventory).Predict(graph.Scenario{}).Gaps(); len(gaps) != 1 || !strings.Contains(gaps[0].Message, "no namespace") {
		t.Errorf("in a complete dump, the gaps are %v", gaps)
	}
}

func TestListingOneKindDoesNotMakeANamespaceRead(t *testing.T) {
	b := Dump(t)
	b.Serve("v1", "Service", true)
	b.Serve("v1", "Secret", true)
	b.Catalog.Discovered, b.Namespace = true, "shop"
	b.Cover(inventory.Scope{GroupKind: schema.GroupKind{Kind: "Service"}, Namespace: "ops"})
	if g := graph.New(b.Inventory); !g.Read("shop") || g.Read("ops") || g.Read("") {
		t.Error("only shop was read")
	}
	b.AddGaps(inventory.Gap{Resource: "secrets", Namespace: "ops", Reason: inventory.Forbidden})
	if !graph.New(b.Inventory).Read("ops") {
		t.Error("ops was read, but for a gap")
	}
}

func names(objects []*inventory.Object) string {
	var all []string
	for _, o := range objects {
		all = append(all, o.Name)
	}
	return strings.Join(all, " ")
}

func TestCycles(t *testing.T) {
	b := Cluster(t)
	add := func(name string, options ...Option) *inventory.Object { return b.Add("v1 Secret s/"+name, options...) }
	a, self, broken := add("a"), add("self"), add("broken")
	c := add("c", OwnedBy(add("b", OwnedBy(a))))
	Own(c, a)
	Own(self, self)
	add("tail", OwnedBy(c), OwnedBy(self))
	Own(add("half", OwnedBy(broken)), broken, Named("other"))
	var got []string
	for _, cycle := range graph.New(b.Inventory).Cycles() {
		got = append(got, names(cycle))
	}
	if want := []string{"a b c", "self"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
