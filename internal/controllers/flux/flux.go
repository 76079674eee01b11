// Package flux is what Flux deletes with a Kustomization.
package flux

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	finalizer      = "finalizers.fluxcd.io"
)

// Controller is Flux's kustomize-controller.
var Controller = controller.Controller{
	Name: "flux", Details: []inventory.Need{kustomizationDetail.Need}, Kinds: []schema.GroupKind{kustomizationKind},
	Effects: kustomizationDeleted, Managers: managers,
}

var kustomizationKind = schema.GroupKind{Group: kustomizeGroup, Kind: "Kustomization"}

type kustomization struct {
	Spec struct {
		Prune          bool      `json:"prune,omitempty"`
		Suspend        bool      `json:"suspend,omitempty"`
		DeletionPolicy string    `json:"deletionPolicy,omitempty"`
		KubeConfig     *struct{} `json:"kubeConfig,omitempty"`
	} `json:"spec"`
	Status struct {
		Inventory struct {
			Entries []struct {
				ID string `json:"id"`
			} `json:"entries,omitempty"`
		} `json:"inventory"`
	} `json:"status"`
}

var kustomizationDetail = inventory.NewDetail(
	inventory.Need{Name: "flux-kustomization", Kinds: []schema.GroupKind{kustomizationKind}}, inventory.Fields[kustomization])

// inventoryID is NAMESPACE_NAME_GROUP_KIND, with "__" for a colon in the name.
var inventoryID = regexp.MustCompile(`^([^_]*)_(.+)_([^_]*)_([^_]+)$`)

func kustomizationDeleted(e *controller.Effects, o *inventory.Object) {
	e.Explained = append(e.Explained, finalizer)
	finalized := slices.Contains(e.FinalizersOf(o), finalizer)
	k, collected := controller.ReadIf(finalized, e, kustomizationDetail, o)
	if !collected {
		return
	}
	orphans := k.orphans(finalized)
	if k.Spec.KubeConfig != nil {
		if orphans == "" {
			e.DeletesElsewhere(o, "that of its spec.kubeConfig")
		}
		return
	}
	var keys []inventory.Key
	for _, entry := range k.Status.Inventory.Entries {
		id := inventoryID.FindStringSubmatch(entry.ID)
		if id == nil {
			e.Gaps = append(e.Gaps, e.Unmodelled(o, "the inventory of "+o.String()+" has an entry that cannot be read: "+entry.ID))
			continue
		}
		keys = append(keys, inventory.Key{GroupKind: schema.GroupKind{Group: id[3], Kind: id[4]}, Namespace: id[1], Name: strings.ReplaceAll(id[2], "__", ":")})
	}
	// Even WaitForTermination gives up after a timeout, so nothing that it deletes can hold it.
	cleanup := graph.Cleanup{Reason: "Flux deletes it with " + o.String()}
	for _, member := range e.Members(o, keys, orphans == "") {
		switch spared := spares(o, member); {
		case orphans != "":
			e.Remark(member, "Flux leaves it: "+o.String()+" "+orphans)
		case spared != "":
			e.Remark(member, "Flux leaves it: "+spared)
		default:
			cleanup.Deletes = append(cleanup.Deletes, graph.Delete{Object: member, Policy: metav1.DeletePropagationBackground})
		}
	}
	e.Cleanups = append(e.Cleanups, cleanup)
}

// orphans says why Flux deletes nothing with the Kustomization, or "" if it does.
func (k kustomization) orphans(finalized bool) string {
	switch policy := k.Spec.DeletionPolicy; {
	case !finalized:
		return "lacks Flux's finalizer"
	case k.Spec.Suspend:
		return "is suspended"
	case policy == "Orphan":
		return "has the deletionPolicy Orphan"
	case (policy == "" || policy == "MirrorPrune") && !k.Spec.Prune:
		return "does not prune"
	default:
		return ""
	}
}

// spares says why Flux does not delete an object of its inventory, or "" if it does.
func spares(k, member *inventory.Object) string {
	if member.Labels.Get(kustomizeGroup+"/name") != k.Name || member.Labels.Get(kustomizeGroup+"/namespace") != k.Namespace {
		return "its labels do not name " + k.String()
	}
	for _, mark := range []struct{ key, value string }{
		{kustomizeGroup + "/prune", "disabled"},
		{kustomizeGroup + "/reconcile", "disabled"},
		{kustomizeGroup + "/ssa", "ignore"},
	} {
		if strings.EqualFold(member.Labels.Get(mark.key), mark.value) || strings.EqualFold(member.Annotations.Get(mark.key), mark.value) {
			return mark.key + " is " + mark.value
		}
	}
	return ""
}

func managers(o *inventory.Object) (found []controller.Manager) {
	for _, kind := range []schema.GroupKind{kustomizationKind, {Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}} {
		if name := o.Labels.Get(kind.Group + "/name"); name != "" {
			found = append(found, controller.Manager{
				Tool: "Flux", Kind: kind.Kind, Namespace: o.Labels.Get(kind.Group + "/namespace"), Name: name, Reconciles: true,
			})
		}
	}
	return found
}
