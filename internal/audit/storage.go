package audit

import (
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/kubernetes"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// The checks of who owns a volume.
const (
	VolumeClaimStale = "volume-claim-stale"
	ClaimLost        = "claim-lost"
	VolumeReleased   = "volume-released"
	ClaimOutlivedSet = "claim-outlived-statefulset"
	// These two are made only of manifests, by package repair.
	ClaimAfterSet     = "claim-after-statefulset"
	ApplyDestroysData = "apply-destroys-data"
)

// StorageChecks are those that a restore has to pass too.
var StorageChecks = []string{VolumeClaimStale, ClaimLost, VolumeReleased}

// StorageNeeds are what they read.
var StorageNeeds = []inventory.Need{graph.VolumeDetail.Need, unboundClaims}

var storage = family{
	checks: []finding.Check{
		{
			Name: VolumeClaimStale, Severity: "error", Repair: "`fix` points the `claimRef` at the claim's UID",
			Doc: "A volume and a claim name each other, but the volume's `claimRef` has the UID of an earlier claim",
		},
		{
			Name: ClaimLost, Severity: "error", Repair: "None; restore the volume, or delete the claim",
			Doc: "A claim's volume is gone, or is bound to another claim",
		},
		{
			Name: VolumeReleased, Severity: "warning; error if a restore would get it reclaimed", Repair: "None; bind it again or delete it, once you know whether its data is needed",
			Doc: "A volume's claim is gone, so nothing will use the volume, or clean it up",
		},
		{
			Name: ClaimOutlivedSet, Severity: "info", Repair: "None; delete it if its data is not needed",
			Doc: "A claim is named and labelled as a StatefulSet's, but there is no such StatefulSet, and no Pod uses it",
		},
		{
			Name: ClaimAfterSet, Severity: "error", Repair: "`fix -f` puts the claim first",
			Doc: "With `--against-cluster`: a StatefulSet comes before its claim in the files, so it makes an empty one in its place",
		},
		{
			Name: ApplyDestroysData, Severity: "error", Repair: "`fix -f` keeps a live volume's claim and policy; otherwise edit the file",
			Doc: "With `--against-cluster`: the files change a live object in a way that destroys a disk",
		},
	},
	needs: StorageNeeds,
	run: func(p *pass) {
		for _, volume := range p.inv.OfKind(graph.Volume) {
			p.checkVolume(volume)
		}
		for _, claim := range p.inv.OfKind(graph.Claim) {
			if p.selects(claim.Key(), claim.Labels) && !claim.Terminating() {
				p.checkClaim(claim)
				p.checkOutlived(claim)
			}
		}
	},
}

// unboundClaims spares fetching a claim that some volume is bound to, which is nearly every one.
var unboundClaims = func() inventory.Need {
	need := kubernetes.ClaimDetail.Need
	need.Wanted = func(inv *inventory.Inventory) func(*inventory.Object) bool {
		bound := map[types.UID]bool{}
		for volume := range inv.EachOfKind(graph.Volume) {
			if facts, _ := graph.VolumeDetail.Of(volume); facts.Spec.Claim != nil {
				bound[facts.Spec.Claim.UID] = true
			}
		}
		return func(claim *inventory.Object) bool { return !bound[claim.UID] }
	}
	return need
}()

// hasStatus is false of a manifest that has yet to be applied, whose status is that of another cluster or time.
func hasStatus(o *inventory.Object) bool { return o.Created != 0 }

func (p *pass) checkVolume(volume *inventory.Object) {
	facts, _ := graph.VolumeDetail.Of(volume)
	ref := facts.Spec.Claim
	if ref == nil || ref.UID == "" || volume.Terminating() {
		return
	}
	key := inventory.Key{GroupKind: graph.Claim, Namespace: ref.Namespace, Name: ref.Name}
	claim := p.inv.Get(key)
	if claim != nil && cmp.Or(claim.UID, ref.UID) == ref.UID {
		return
	}
	var claimFacts kubernetes.ClaimFacts
	var claimLabels inventory.Pairs
	if claim != nil {
		claimFacts, _ = kubernetes.ClaimDetail.Of(claim)
		claimLabels = claim.Labels
	}
	f := finding.Finding{Object: volume.Ref(), Owner: &inventory.Ref{APIVersion: "v1", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, UID: ref.UID}}
	reclaimed := facts.Spec.Reclaim != corev1.PersistentVolumeReclaimRetain
	consequence := ""
	if reclaimed {
		f.Outcome = finding.Outcome{Fate: finding.Kept, Eventually: finding.Deleted}
		consequence = " Its reclaim policy is " + string(facts.Spec.Reclaim) + ", so its data will be destroyed."
	}
	switch released := facts.Status.Phase == corev1.VolumeReleased || facts.Status.Phase == corev1.VolumeFailed; {
	case claim != nil && claimFacts.Spec.VolumeName == volume.Name:
		f.Check, f.Severity, f.Remedy = VolumeClaimStale, finding.Error, finding.Remedy("fix", claim)
		f.Message = volume.String() + " is reserved for an earlier " + claim.String() + ", with another UID, so the claim cannot bind to it." + consequence
	case !hasStatus(volume) && reclaimed && (claim != nil || p.inv.ProvesAbsent(key)):
		f.Check, f.Severity = VolumeReleased, finding.Error
		f.Message = volume.String() + " is reserved for a " + f.Owner.String() + " that does not exist." + consequence
	case !hasStatus(volume) || !released || reclaimed && facts.Status.Phase != corev1.VolumeFailed:
		return // it is bound to a claim that was not read, or is being reclaimed
	default:
		f.Check, f.Severity, f.Outcome = VolumeReleased, finding.Warning, finding.Outcome{}
		f.Message = volume.String() + " is " + string(facts.Status.Phase) + ": its claim, " + ref.Namespace + "/" + ref.Name + ", was deleted. Nothing will use it or clean it up."
		if other := claimFacts.Spec.VolumeName; other != "" {
			f.Message += " A new claim of that name is bound to volume " + other + ", which does not have this one's data."
		}
	}
	// A volume concerns whoever asks about its claim.
	if p.options.Runs(f.Check) && (p.selects(volume.Key(), volume.Labels) || p.selects(key, claimLabels)) {
		p.Findings = append(p.Findings, f)
	}
}

func (p *pass) checkClaim(claim *inventory.Object) {
	facts, _ := kubernetes.ClaimDetail.Of(claim)
	if facts.Spec.VolumeName == "" || hasStatus(claim) && facts.Status.Phase != corev1.ClaimLost && facts.Status.Phase != corev1.ClaimPending {
		return
	}
	key := inventory.Key{GroupKind: graph.Volume, Name: facts.Spec.VolumeName}
	var holder *inventory.Ref
	if volume := p.inv.Get(key); volume != nil {
		volumeFacts, _ := graph.VolumeDetail.Of(volume)
		holder = volumeFacts.Spec.Claim
	}
	var fault string
	switch lost := hasStatus(claim) && facts.Status.Phase == corev1.ClaimLost; {
	case holder != nil && holder.Namespace == cmp.Or(claim.Namespace, holder.Namespace) && holder.Name == claim.Name:
		return // VolumeClaimStale covers it
	case holder != nil:
		fault = "is reserved for claim " + holder.Namespace + "/" + holder.Name
	case p.inv.ProvesAbsent(key) && (lost || facts.Status.Phase == corev1.ClaimBound): // a pending claim may wait for its volume
		fault = "does not exist"
	case lost && p.inv.Get(key) == nil:
		fault = "is gone, or bound to another claim"
	default:
		return
	}
	p.report(claim, finding.Finding{
		Check: ClaimLost, Severity: finding.Error, Outcome: finding.Settled(finding.Kept),
		Owner:   &inventory.Ref{APIVersion: "v1", Kind: key.Kind, Name: key.Name},
		Message: claim.String() + " has no storage, so no Pod that uses it can start: its volume, " + key.Name + ", " + fault + ".",
	})
}

// claimOfSet is TEMPLATE-SET-ORDINAL.
var claimOfSet = regexp.MustCompile(`^[^-]+(-.+-)\d+$`)

// checkOutlived has only the name to go by, and the labels, which a StatefulSet copies from its selector.
func (p *pass) checkOutlived(claim *inventory.Object) {
	name := claimOfSet.FindStringSubmatch(claim.Name)
	if name == nil || len(claim.Owners) > 0 || claim.Labels.Empty() || !p.options.Runs(ClaimOutlivedSet) || helm.NamesRelease(claim) ||
		!p.inv.Covers(inventory.Scope{GroupKind: controller.StatefulSet, Namespace: claim.Namespace}) ||
		!p.inv.Covers(inventory.Scope{GroupKind: graph.Pod, Namespace: claim.Namespace}) {
		return
	}
	// A template's name can have dashes too, so the set's may begin after any of them.
	for stem := name[1]; len(stem) > 1; stem = stem[1+strings.IndexByte(stem[1:], '-'):] {
		if p.inv.Get(inventory.Key{GroupKind: controller.StatefulSet, Namespace: claim.Namespace, Name: stem[1 : len(stem)-1]}) != nil {
			return
		}
	}
	if !p.model.Unused(claim) {
		return
	}
	p.report(claim, finding.Finding{
		Check: ClaimOutlivedSet, Severity: finding.Info, Outcome: finding.Settled(finding.Kept), Remedy: finding.Remedy("impact", claim),
		Message: claim.String() + " seems to have outlived its StatefulSet, and no Pod uses it. A new StatefulSet of that name would get its data. To see what deleting it takes:",
	})
}
