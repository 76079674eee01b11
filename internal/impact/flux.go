package impact

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	fluxGroup     = "kustomize.toolkit.fluxcd.io"
	fluxFinalizer = "finalizers.fluxcd.io"
)

var kustomizationKind = schema.GroupKind{Group: fluxGroup, Kind: "Kustomization"}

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

func (a *analysis) describeKustomization(o *inventory.Object, r *release) {
	r.finalizers = []string{fluxFinalizer}
	k, collected := kustomizationDetail.Of(o)
	finalized := slices.Contains(a.finalizers(o), fluxFinalizer)
	if !collected {
		if finalized {
			r.gaps = append(r.gaps, kustomizationDetail.Missing(a.inv, o))
		}
		return
	}
	orphans := k.orphans(finalized)
	if k.Spec.KubeConfig != nil {
		if orphans == "" {
			r.gaps = append(r.gaps, elsewhere(o, "that of its spec.kubeConfig"))
		}
		return
	}
	var keys []inventory.Key
	for _, entry := range k.Status.Inventory.Entries {
		id := inventoryID.FindStringSubmatch(entry.ID)
		if id == nil {
			r.gaps = append(r.gaps, a.unmodelled(o, "the inventory of "+o.String()+" has an entry that cannot be read: "+entry.ID))
			continue
		}
		keys = append(keys, inventory.Key{GroupKind: schema.GroupKind{Group: id[3], Kind: id[4]}, Namespace: id[1], Name: strings.ReplaceAll(id[2], "__", ":")})
	}
	// Even WaitForTermination gives up after a timeout, so nothing that it deletes can hold it.
	r.Reason = "Flux deletes it with " + o.String()
	for _, member := range a.members(r, keys) {
		switch spared := fluxSpares(o, member); {
		case member == o:
		case orphans != "":
			r.remarks[member] = "Flux leaves it: " + o.String() + " " + orphans
		case spared != "":
			r.remarks[member] = "Flux leaves it: " + spared
		default:
			r.Deletes = append(r.Deletes, graph.Delete{Object: member, Policy: metav1.DeletePropagationBackground})
		}
	}
	if orphans != "" {
		r.unseen = nil // nothing happens to them, seen or not
	}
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

// fluxSpares says why Flux does not delete an object of its inventory, or "" if it does.
func fluxSpares(k, member *inventory.Object) string {
	if member.Labels.Get(fluxGroup+"/name") != k.Name || member.Labels.Get(fluxGroup+"/namespace") != k.Namespace {
		return "its labels do not name " + k.String()
	}
	for _, mark := range []struct{ key, value string }{
		{fluxGroup + "/prune", "disabled"},
		{fluxGroup + "/reconcile", "disabled"},
		{fluxGroup + "/ssa", "ignore"},
	} {
		if strings.EqualFold(member.Labels.Get(mark.key), mark.value) || strings.EqualFold(member.Annotations.Get(mark.key), mark.value) {
			return mark.key + " is " + mark.value
		}
	}
	return ""
}
