package live_test

import (
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// recheck takes every Secret for a suspect, and returns the names of what changed.
func (f *fixture) recheck(inv *inventory.Inventory, needs ...inventory.Need) []string {
	f.Helper()
	changed, err := f.client.Recheck(f.Context(), inv, inv.OfKind(secrets), needs)
	f.must(err)
	var names []string
	for key := range changed {
		names = append(names, key.Name)
	}
	slices.Sort(names)
	return names
}

func orphan(name string) string { return object("Secret", name, ownedBy("ConfigMap", "gone", "1")) }

func TestRecheckReportsOnlyWhatTheCollectorWouldNotice(t *testing.T) {
	for name, others := range map[string]int{"by GET": 0, "by list": 20} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, numbered(others, orphan)+orphan("same")+orphan("busy")+orphan("collected")+orphan("replaced")+orphan("freed")+orphan("held")+
				object("Secret", "terminating", "finalizers: [example.com/hold]")+
				object("ConfigMap", "child-of-collected", ownedBy("Secret", "collected", "@Secret/collected"))+
				object("ConfigMap", "leaving", "")+object("Secret", "child-of-leaving", ownedBy("ConfigMap", "leaving", "@ConfigMap/leaving")))
			inv := f.read()
			f.patch("Secret", "busy", `{"metadata": {"labels": {"tick": "1"}}}`)
			f.patch("Secret", "freed", `{"metadata": {"ownerReferences": null}}`)
			f.patch("Secret", "held", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
			for _, name := range []string{"collected", "replaced", "terminating"} {
				f.delete("Secret", name)
			}
			f.delete("ConfigMap", "leaving")
			f.load(orphan("replaced"))

			wantEqual(t, "changed", f.recheck(inv), []string{"child-of-collected", "child-of-leaving", "collected", "freed", "held", "leaving", "replaced", "terminating"})
			gets := f.requests(func(r faultproxy.Request) bool { return r.Resource == "secrets" && !r.IsList() })
			wantEqual(t, "suspects were listed", gets == 0, others > 0)
			wantEqual(t, "GETs of the absent owner", f.requests(func(r faultproxy.Request) bool { return r.Name == "gone" }), 1)
			f.wantGaps(inv)
			fresh := f.read()
			for _, kind := range []schema.GroupKind{secrets, configMaps} {
				wantEqual(t, "the inventory beside a new one", inv.OfKind(kind), fresh.OfKind(kind))
			}
		})
	}
}

func TestRecheckFindsAnOwnerMadeAfterItsKindWasListed(t *testing.T) {
	f := newFixture(t, "")
	inv := f.read()
	f.load(withData("late", "few") + object("Secret", "owned", ownedBy("ConfigMap", "late", "@ConfigMap/late")))
	f.must(f.client.Confirm(t.Context(), inv, []inventory.Key{f.key(secrets, "owned")}, nil))
	detail := payloadOf(inventory.Need{})
	wantEqual(t, "changed", f.recheck(inv, detail.Need), []string{"late"})
	got, _ := detail.Of(inv.Get(f.key(configMaps, "late")))
	wantEqual(t, "its detail", got.Data["is"], "late")
}

func TestRecheckLearnsOfACRDInstalledDuringTheScan(t *testing.T) {
	f := newFixture(t, object("Secret", "owned", "ownerReferences: [{apiVersion: late.example/v1, kind: Newcomer, name: a, uid: a}]"))
	inv := f.read()
	f.inject(-1, of(""), faultproxy.InternalError)
	wantEqual(t, "unconfirmed without discovery", f.recheck(inv), []string{"owned"})
	f.wantGaps(inv, "*: unavailable")

	f.proxy.Inject(nil)
	f.load(crd("late.example", "Newcomer", "v1"))
	f.recheck(inv)
	wantEqual(t, "served", inv.Catalog.Resource(schema.GroupKind{Group: "late.example", Kind: "Newcomer"}) != nil, true)
}

func TestRecheckLooksForAnOwnerInOtherNamespaces(t *testing.T) {
	f := newFixture(t, "")
	elsewhere := f.cluster.LoadIn(t, f.cluster.Namespace(t), object("ConfigMap", "far", "")+object("ConfigMap", "farther", ""))
	for _, owner := range elsewhere { // one name is selected; two are listed
		f.load(object("Secret", owner.GetName(), ownedBy("ConfigMap", owner.GetName(), string(owner.GetUID()))))
		inv := f.read()
		f.recheck(inv)
		wantEqual(t, "found", inv.ByUID(owner.GetUID()) != nil, true)
		wantEqual(t, "ConfigMaps", len(inv.OfKind(configMaps)), len(inv.OfKind(secrets)))
	}
}

func TestRecheckNeedsOnlyTheRightToListOneNamespace(t *testing.T) {
	f := newFixture(t, orphan("a"))
	f.as(f.cluster.User(t, testcluster.Grant{Namespace: f.namespace, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps", "secrets"}, Verbs: []string{"list"}},
	}}))
	inv := f.read()
	wantEqual(t, "changed", f.recheck(inv), nil)
	f.wantGaps(inv)
	wantEqual(t, "absence is proved", inv.ProvesAbsent(f.key(configMaps, "gone")), true)
}

func TestWhatCannotBeReadAgainIsNotConfirmed(t *testing.T) {
	f := newFixture(t, orphan("a"))
	for _, fault := range []faultproxy.Fault{faultproxy.InternalError, faultproxy.NoRoute} {
		f.proxy.Inject(nil)
		ownerFails, suspectFails := f.read(), f.read()
		f.inject(-1, of("configmaps"), fault)
		f.recheck(ownerFails)
		f.wantGaps(ownerFails, "configmaps: unavailable")
		wantEqual(t, "absence is proved", ownerFails.ProvesAbsent(f.key(configMaps, "gone")), false)

		f.inject(-1, of("secrets"), fault)
		wantEqual(t, "unconfirmed", f.recheck(suspectFails), []string{"a"})
		f.wantGaps(suspectFails, "secrets: unavailable")
	}
}

func TestAResourceThatKeepsFailingIsLeftAlone(t *testing.T) {
	f := newFixture(t, "")
	inv := f.read()
	var keys []inventory.Key
	for name := range 500 {
		keys = append(keys, f.key(secrets, string(rune('一'+name))))
	}
	f.inject(-1, of("secrets"), faultproxy.NoRoute)
	f.must(f.client.Confirm(t.Context(), inv, keys, nil))
	wantEqual(t, "doubted", len(inv.Doubted()), len(keys))
	if sent := f.requests(of("secrets")); sent > 50 {
		t.Errorf("%d requests", sent)
	}
}
