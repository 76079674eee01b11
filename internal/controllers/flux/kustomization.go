package flux

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const remoteCluster = "that of its spec.kubeConfig"

// kustomization is what decides whether a Kustomization deletes, and what.
type kustomization struct {
	Spec struct {
		Prune          bool      `json:"prune,omitempty"`
		Suspend        bool      `json:"suspend,omitempty"`
		DeletionPolicy string    `json:"deletionPolicy,omitempty"`
		KubeConfig     *struct{} `json:"kubeConfig,omitempty"`
	} `json:"spec"`
	Status struct {
		Inventory resourceInventory `json:"inventory"`
	} `json:"status"`
}

var kustomizationDetail = inventory.NewDetail(
	inventory.Need{Name: "flux-kustomization", Kinds: []schema.GroupKind{kustomizationKind}}, inventory.Fields[kustomization])

// build is how a Kustomization gets its manifests, and applies them.
type build struct {
	SourceRef          sourceRef `json:"sourceRef"`
	Path               string    `json:"path,omitempty"`
	ServiceAccountName string    `json:"serviceAccountName,omitempty"`
	Force              bool      `json:"force,omitempty"`
	naming             `json:",inline"`
	// Reshapes says that its own components or patches can add or drop an object, or change what one deletes.
	Reshapes bool `json:"reshapes,omitempty"`
	// Substitutes says that it fills in variables.
	Substitutes   bool       `json:"substitutes,omitempty"`
	VariablesFrom []inputRef `json:"variablesFrom,omitempty"`
	// Inputs is a digest of its variables, and of the components and patches that reshape, by which a commit is seen to change them.
	Inputs string `json:"inputs,omitempty"`
	// Ignores says that it has rules which keep some fields as they are.
	Ignores         bool   `json:"ignores,omitempty"`
	Revision        string `json:"revision,omitempty"`
	SuspendedByHand bool   `json:"suspendedByHand,omitempty"`
}

// naming is what a Kustomization does to the names in its manifests.
type naming struct {
	TargetNamespace string `json:"targetNamespace,omitempty"`
	NamePrefix      string `json:"namePrefix,omitempty"`
	NameSuffix      string `json:"nameSuffix,omitempty"`
}

var buildDetail = inventory.NewDetail(inventory.Need{Name: "flux-build", Kinds: []schema.GroupKind{kustomizationKind}}, readBuild)

var reshapingPatch = regexp.MustCompile(`\$patch|/metadata/name|[rR]eplicas|ordinals|persistentVolume|volumeClaimTemplates|storageClassName|` +
	`prune|deletionPolicy|releaseName|(target|storage)Namespace|name(Prefix|Suffix)|\bpath: *"?(\./|/spec/path)`)

// A patch reshapes too if it changes what another application is rendered from.
var (
	renderedKind = regexp.MustCompile(`HelmRelease|HelmChart|Kustomization|(Git|OCI|Helm)Repository`)
	renderInput  = regexp.MustCompile(`\b(values(From|Files)?|chart(Ref)?|postBuild|patches|components|sourceRef|ref|url)\b`)
)

type patch struct {
	Patch  string
	Target map[string]string `json:",omitempty"`
}

// reshaping are those of the patches that bear on what is deleted.
func reshaping(patches []patch) (found []patch) {
	for _, p := range patches {
		if reshapingPatch.MatchString(p.Patch) || renderedKind.MatchString(p.Target["kind"]+p.Patch) && renderInput.MatchString(p.Patch) {
			found = append(found, p)
		}
	}
	return found
}

func readBuild(body []byte) (build, error) {
	type postBuild struct {
		Substitute     map[string]string `json:",omitempty"`
		SubstituteFrom []inputRef        `json:",omitempty"`
	}
	type inputs struct {
		Components []string `json:",omitempty"`
		Patches    []patch  `json:",omitempty"`
		PostBuild  *postBuild
	}
	var k struct {
		Spec struct {
			build
			inputs
			Ignore  []struct{}
			Suspend bool
		}
		Status struct{ LastAppliedRevision string }
	}
	err := inventory.Decode(body, &k)
	b, in := k.Spec.build, k.Spec.inputs
	in.Patches = reshaping(in.Patches)
	b.Reshapes, b.Inputs = len(in.Components)+len(in.Patches) > 0, digestOf(in)
	if b.Substitutes = in.PostBuild != nil; b.Substitutes {
		b.VariablesFrom = in.PostBuild.SubstituteFrom
	}
	b.Ignores, b.Revision = len(k.Spec.Ignore) > 0, k.Status.LastAppliedRevision
	b.SuspendedByHand = k.Spec.Suspend && suspendedByHand(body)
	return b, err
}

// resourceInventory is the objects that an application last applied.
type resourceInventory struct {
	Entries []struct {
		ID string `json:"id"`
	} `json:"entries,omitempty"`
}

// inventoryID is NAMESPACE_NAME_GROUP_KIND, with "__" for a colon in the name.
var inventoryID = regexp.MustCompile(`^([^_]*)_(.+)_([^_]*)_([^_]+)$`)

func (r resourceInventory) keys(e *controller.Effects, application *inventory.Object) (keys []inventory.Key) {
	for _, entry := range r.Entries {
		id := inventoryID.FindStringSubmatch(entry.ID)
		if id == nil {
			e.Gaps = append(e.Gaps, e.Unmodelled(application, "the inventory of "+application.String()+" has an entry that cannot be read: "+entry.ID))
			continue
		}
		keys = append(keys, inventory.Key{GroupKind: schema.GroupKind{Group: id[3], Kind: id[4]}, Namespace: id[1], Name: strings.ReplaceAll(id[2], "__", ":")})
	}
	return keys
}

// orphans says why Flux deletes nothing with the Kustomization, or "" if it does.
func (k kustomization) orphans() string {
	switch policy := k.Spec.DeletionPolicy; {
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

const changedByCommit = "the same commit changes whether it does, and may be applied before or after"

func kustomizationDeleted(e *controller.Effects, o *inventory.Object) {
	e.Explains(finalizer)
	finalized := slices.Contains(e.FinalizersOf(o), finalizer)
	k, collected := controller.ReadIf(finalized, e, kustomizationDetail, o)
	if !collected {
		return
	}
	r := removal{Effects: e, application: o, cause: "with " + o.String()}
	next := afterCommit(e.View, o, k, inventory.Fields[kustomization])
	switch {
	case !finalized:
		r.leaves = o.String() + " lacks Flux's finalizer"
	case (k.orphans() == "") != (next.orphans() == ""):
		r.doubt = changedByCommit
	case k.orphans() != "":
		r.leaves = o.String() + " " + k.orphans()
	}
	if k.Spec.KubeConfig != nil {
		if r.leaves == "" {
			e.DeletesElsewhere(o, remoteCluster)
		}
		return
	}
	// Without this detail, which the first snapshots lack, it is taken to delete.
	b, _ := controller.ReadIf(false, e, buildDetail, o)
	r.impersonating(b.ServiceAccountName)
	successor := commitOf(e.View).successor(o, b)
	if successor != "" {
		r.doubt = cmp.Or(r.doubt, successor+" has the same path, and may take it over first")
	}
	listed := k.Status.Inventory.keys(e, o)
	r.removeAdopted(listed)
	for _, member := range e.Members(o, listed, r.leaves == "") {
		// One that is synced too may first let the member go without pruning it, or change its mark.
		if manifest, synced := r.nextManifest(member); synced && (manifest == nil && (!k.Spec.Prune || !next.Spec.Prune) && !pruneDisabled.on(member) ||
			manifest != nil && pruneDisabled.on(manifest) != pruneDisabled.on(member)) {
			r.remove(member, changedByCommit, true)
		} else if r.prune(member, true) && successor != "" && destination(e.View, member, o) == nil {
			e.Callouts = append(e.Callouts, controller.Callout{
				Object: member.Ref(), Hazard: controller.Moved,
				Message: member.String() + " moves to " + successor + " from " + o.String() + ", which deletes it unless that takes it over first.",
			})
		}
	}
}

// prune removes a member of a Kustomization, and reports whether it can go. Rendered says that the manifests still have it.
// A delete is taken to be sent now. A commit is not, so what spares the member only until the next reconciliation leaves a doubt.
func (r removal) prune(member *inventory.Object, rendered bool) bool {
	if r.leaves != "" {
		r.remove(member, "", false)
		return false
	}
	why, doubt := spared(r.Effects, r.application, member)
	if how := undone(r.Effects, r.application, member, rendered); how != "" {
		why, doubt = why+", but "+how, len(r.Syncs) > 0
	}
	r.remove(member, why, doubt)
	return why == "" || doubt
}
