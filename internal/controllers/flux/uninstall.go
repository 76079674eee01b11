package flux

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// client is the Helm in helm-controller. It is taken to be none of those that delete an object for a change of apiVersion.
func client(namespace string, disableHooks bool) helm.Client {
	c := helm.Client{Namespace: namespace, Version: func() *version.Version { return version.MajorMinor(4, 3) }}
	if disableHooks {
		c.Flags = []string{"--no-hooks"}
	}
	return c
}

var releases = &controller.Index[*helm.Index]{Build: func(g *graph.Graph) *helm.Index { return helm.NewIndex(g.Inventory()) }}

// readRelease returns the release with its current records read, or nil. If it matters, what is lacking is a gap.
func readRelease(matters bool, e *controller.Effects, t target) *helm.Release {
	if matters && !e.Inventory.Covers(inventory.Scope{GroupKind: helm.Records, Namespace: t.storage}) {
		e.Requires(inventory.Scope{GroupKind: graph.Secret, Namespace: t.storage})
	}
	release := releases.Of(e.View).InSecrets(t.storage, t.Name)
	if release == nil {
		return nil
	}
	for _, record := range release.Current() {
		// The others only add to the first.
		for i, need := range helm.CurrentNeeds() {
			if record.Details.Get(need.Name) == nil && (matters || i == 0) {
				e.Lacks = append(e.Lacks, controller.Lack{Objects: []*inventory.Object{record}, Need: need, Harmless: !matters || i > 0})
			}
		}
	}
	return release
}

func helmReleaseDeleted(e *controller.Effects, o *inventory.Object) {
	e.Explains(finalizer)
	finalized := slices.Contains(e.FinalizersOf(o), finalizer)
	h, collected := controller.ReadIf(finalized, e, helmReleaseDetail, o)
	if !collected {
		return
	}
	r := removal{Effects: e, application: o, cause: "with " + o.String()}
	switch next := afterCommit(e.View, o, h, readHelmRelease); {
	case !finalized:
		r.leaves = o.String() + " lacks Flux's finalizer"
	case h.Spec.Suspend != next.Spec.Suspend:
		r.doubt = changedByCommit
	case h.Spec.Suspend:
		r.leaves = o.String() + " is suspended"
	}
	if key, made := h.chartKey(); made && r.leaves == "" {
		for _, chart := range e.Members(o, []inventory.Key{key}, true) {
			r.remove(chart, "", false)
		}
	}
	if h.Spec.KubeConfig != nil {
		if r.leaves == "" {
			e.DeletesElsewhere(o, remoteCluster)
		}
		return
	}
	// The oldest API has no history, and goes by the spec.
	if _, recorded := h.latest(); !recorded && o.Type.Version != "v2beta1" {
		r.doubt = cmp.Or(r.doubt, "it uninstalls the release only once its status records it")
	}
	r.impersonating(h.Spec.ServiceAccountName)
	r.uninstall(h)
}

// chartKey names the HelmChart or OCIRepository that helm-controller made for spec.chart.
func (h helmRelease) chartKey() (key inventory.Key, made bool) {
	switch parts := strings.Split(h.Status.HelmChart, "/"); len(parts) {
	case 2:
		return inventory.Key{GroupKind: helmChartKind, Namespace: parts[0], Name: parts[1]}, true
	case 3:
		return inventory.Key{GroupKind: schema.GroupKind{Group: sourceGroup, Kind: parts[0]}, Namespace: parts[1], Name: parts[2]}, true
	}
	return key, false
}

var propagations = map[string]metav1.DeletionPropagation{"foreground": metav1.DeletePropagationForeground, "orphan": metav1.DeletePropagationOrphan}

// uninstall removes the installed release, and returns the objects of its manifest that can go.
func (r removal) uninstall(h helmRelease) (going []*inventory.Object) {
	installed, options, o := h.installed(r.application), h.Spec.Uninstall, r.application
	release := readRelease(r.leaves == "", r.Effects, installed)
	if r.leaves != "" {
		for _, member := range r.Members(o, h.listed(r.Effects, o, release), false) {
			r.remove(member, "", false)
		}
		return nil
	}
	if release == nil && r.sawRecords(installed) {
		return nil
	}
	var op helm.Operation
	var err error
	if release != nil {
		op, err = release.Uninstall()
	}
	if release == nil || err != nil {
		r.unreadable(h, err)
		return nil
	}
	// Objects with no namespace are looked for where the spec now says, even if they were installed elsewhere.
	ix, namespace := releases.Of(r.View), h.Spec.target(o).Namespace
	op = op.By(client(namespace, options.DisableHooks))
	if len(ix.Obstacles(op)) > 0 {
		r.doubt = cmp.Or(r.doubt, "the uninstall fails for as long as a kind in the release is not served")
	}
	r.noteHooks(op)
	deletes, unseen := ix.Deletes(op)
	r.Members(o, unseen, true)
	if !options.KeepHistory {
		for _, record := range release.Records() {
			r.remove(record, "", false)
		}
	}
	reached := map[*inventory.Object]bool{}
	for _, d := range deletes {
		member, why, doubt := r, "", false
		next, upgraded := r.nextManifest(d.Object)
		if upgraded && (next == nil && keptByHelm(d.Object) || next != nil && next.Annotations.Has(resourcePolicy)) {
			member.doubt = changedByCommit
		}
		if reached[d.Object] = true; d.Reason == helm.ReplacedByHook {
			member.cause += ", where " + d.Reason
		} else if member.policy = cmp.Or(propagations[options.DeletionPropagation], metav1.DeletePropagationBackground); !installed.Owns(d.Object) {
			why, doubt = sparesUnowned.spares(r.Effects, "its marks do not name Helm release "+installed.String())
			if why != "" && upgraded {
				why, doubt = why+", but an upgrade may take it back first", true
			}
		}
		if member.remove(d.Object, why, doubt); why == "" || doubt {
			going = append(going, d.Object)
		}
	}
	manifest, _ := release.Listed()
	listed := ix.Keys(manifest, installed.Namespace)
	r.removeAdopted(listed)
	for i, key := range listed {
		switch member := r.Inventory.Get(key); {
		case member == nil || reached[member]:
		case manifest.Objects[i].Keep:
			next, _ := r.nextManifest(member)
			r.remove(member, "its manifest has "+resourcePolicy, next != nil && !next.Annotations.Has(resourcePolicy))
		default:
			r.Remark(member, "Flux leaves it: the uninstall looks for it in the new target namespace")
		}
	}
	return going
}

func (r removal) sawRecords(t target) bool {
	return r.Inventory.Covers(inventory.Scope{GroupKind: helm.Records, Namespace: t.storage}) ||
		r.Inventory.Covers(inventory.Scope{GroupKind: graph.Secret, Namespace: t.storage})
}

// unreadable falls back on the HelmRelease's own inventory, which does not say what Helm keeps.
func (r removal) unreadable(h helmRelease, err error) {
	if err != nil {
		r.Gaps = append(r.Gaps, inventory.Gap{
			Resource: r.Inventory.Catalog.ResourceName(graph.Secret), Namespace: h.installed(r.application).storage,
			Reason: inventory.NotCollected, Message: err.Error(),
		})
	}
	r.doubt = "the record of its release could not be read"
	for _, member := range r.Members(r.application, h.Status.Inventory.keys(r.Effects, r.application), true) {
		r.remove(member, "", false)
	}
}

// noteHooks leaves a gap for each hook that runs a Pod as the release is uninstalled. Those exist to delete things.
func (r removal) noteHooks(op helm.Operation) {
	for _, hook := range op.PodHooks() {
		r.Gaps = append(r.Gaps, r.Unmodelled(r.application,
			"uninstalling "+r.application.String()+" runs the hook "+hook.Kind+" "+hook.Name+", which may delete more"))
	}
}

// listed is what the release's manifest has or, if that was not read, what the HelmRelease's inventory does.
func (h helmRelease) listed(e *controller.Effects, o *inventory.Object, release *helm.Release) []inventory.Key {
	if release != nil {
		if manifest, read := release.Listed(); read {
			return releases.Of(e.View).Keys(manifest, h.installed(o).Namespace)
		}
	}
	return h.Status.Inventory.keys(e, o)
}
