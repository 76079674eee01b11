package flux_test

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

const group = "kustomize.toolkit.fluxcd.io"

func install(b *Builder, name, tag string) {
	b.Add("apps/v1 Deployment flux-system/"+name, Body("spec: {template: {spec: {containers: [{image: 'registry.example:5000/fluxcd/"+name+":"+tag+"'}]}}}"))
}

func TestWhatGoesWithAKustomization(t *testing.T) {
	const root, goes = "apps deleted: requested; waits on finalizer finalizers.fluxcd.io", "deleted: Flux deletes it with Kustomization flux/apps"
	build := func(spec, entries string) (*Builder, *inventory.Object, func(string, ...Option)) {
		b := cluster(t)
		k := b.Add(group+"/v1 Kustomization flux/apps", Finalizers("finalizers.fluxcd.io"),
			Body("{spec: {"+spec+"}, status: {inventory: {entries: ["+entries+"]}}}"))
		return b, k, func(id string, options ...Option) {
			b.Add(id, append(options, Label(group+"/name", "apps"), Label(group+"/namespace", "flux"))...)
		}
	}

	b, k, applied := build("prune: true", `{id: shop_by-annotation__Secret}, {id: shop_by-label__Secret}, {id: shop_ignored__Secret},
		{id: shop_moved__Secret}, {id: _system__reader_rbac.authorization.k8s.io_ClusterRole}, {id: nonsense}`)
	install(b, "kustomize-controller", "v1.10.3")
	applied("v1 Secret shop/by-annotation", Annotation(group+"/prune", "Disabled"))
	applied("v1 Secret shop/by-label", Label(group+"/reconcile", "disabled"))
	applied("v1 Secret shop/ignored", Annotation(group+"/ssa", "Ignore"))
	applied("rbac.authorization.k8s.io/v1 ClusterRole system:reader")
	b.Add("v1 Secret shop/moved", Label(group+"/name", "other"), Label(group+"/namespace", "flux"))
	expect(t, deleting(b, k), root,
		"by-annotation kept: Flux leaves it: "+group+"/prune is disabled",
		"by-label kept: Flux leaves it: "+group+"/reconcile is disabled",
		"ignored kept: Flux leaves it: "+group+"/ssa is ignore",
		"moved kept: Flux leaves it: its labels do not name Kustomization flux/apps",
		"system:reader "+goes,
		"gap: the inventory of Kustomization flux/apps has an entry that cannot be read: nonsense",
	)

	const left = "cm kept: Flux leaves it: Kustomization flux/apps "
	for spec, want := range map[string]string{
		"prune: false":                         left + "does not prune",
		"prune: true, suspend: true":           left + "is suspended",
		"prune: true, deletionPolicy: Orphan":  left + "has the deletionPolicy Orphan",
		"prune: false, deletionPolicy: Delete": "cm " + goes,
		"deletionPolicy: WaitForTermination":   "cm " + goes,
		"prune: true, kubeConfig: {}":          "gap: Kustomization flux/apps deletes its objects in another cluster, that of its spec.kubeConfig",
	} {
		b, k, applied := build(spec, "{id: shop_cm__ConfigMap}")
		applied("v1 ConfigMap shop/cm")
		expect(t, deleting(b, k), root, want)
	}
}

func TestSparingDependsOnTheVersion(t *testing.T) {
	const mark, gap = group + "/ssa is ignore", "gap: the version of kustomize-controller could not be told from the image of its Deployment"
	unknown := []string{"cm unknown: Flux may delete it with Kustomization flux/apps: " + mark + ", which spares it only from kustomize-controller 1.8.5", gap}
	for tags, want := range map[string][]string{
		"v1.8.5":             {"cm kept: Flux leaves it: " + mark},
		"v1.10.0@sha256:abc": {"cm kept: Flux leaves it: " + mark},
		"v1.8.4":             {"cm deleted: Flux deletes it with Kustomization flux/apps"},
		"latest":             unknown,
		"v1.8.4 v1.8.5":      unknown,
		"":                   unknown,
	} {
		b := cluster(t)
		for i, tag := range strings.Fields(tags) {
			install(b, "kustomize-controller"+strings.Repeat("-shard", i), tag)
		}
		k := b.Add(group+"/v1 Kustomization flux/apps", Finalizers("finalizers.fluxcd.io"),
			Body("{spec: {prune: true}, status: {inventory: {entries: [{id: shop_cm__ConfigMap}]}}}"))
		b.Add("v1 ConfigMap shop/cm", Label(group+"/name", "apps"), Label(group+"/namespace", "flux"), Annotation(group+"/ssa", "Ignore"))
		expect(t, deleting(b, k), append([]string{"apps deleted: requested; waits on finalizer finalizers.fluxcd.io"}, want...)...)
	}
}
