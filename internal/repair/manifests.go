package repair

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// unborn begins the stand-in for a UID that the server has yet to choose.
const unborn = "not-yet-created-"

// Applied is a cluster as it would be just after some manifests were applied to it.
type Applied struct {
	inv *inventory.Inventory
	// objects are what the manifests become, in their order.
	objects []*inventory.Object
	// bare are those whose manifest has no references, so that a live object keeps its own.
	bare map[*inventory.Object]bool
	// existing has the manifest of each object that is in the cluster already.
	existing map[*inventory.Object]*inventory.Object
	mended   bool
}

// SimulateApply adds the manifests to the cluster's inventory. Their own UIDs count
// for nothing: one that exists keeps the live object's, and the others get new ones.
func SimulateApply(inv *inventory.Inventory, manifests []*inventory.Object) *Applied {
	a := &Applied{inv: inv, bare: map[*inventory.Object]bool{}, existing: map[*inventory.Object]*inventory.Object{}}
	for i, manifest := range manifests {
		o := inv.Get(manifest.Key())
		if o == nil {
			o = &inventory.Object{
				Type: manifest.Type, Namespace: manifest.Namespace, Name: manifest.Name, UID: types.UID(fmt.Sprint(unborn, i)),
				Labels: manifest.Labels, Annotations: manifest.Annotations, Finalizers: manifest.Finalizers, Details: manifest.Details,
			}
			inv.Add(o)
		}
		if !isUnborn(o.UID) {
			a.existing[o] = manifest
		}
		if token, _ := audit.TokenDetail.Of(manifest); token {
			o.Annotations = manifest.Annotations
			audit.TokenDetail.Set(o, token)
		}
		if a.bare[o] = len(manifest.Owners) == 0; !a.bare[o] {
			o.Owners = manifest.Owners
		}
		a.objects = append(a.objects, o)
	}
	return a
}

func isUnborn(uid types.UID) bool { return strings.HasPrefix(string(uid), unborn) }

// Audit says what would become of the manifests, by those of the reference checks that options run.
func (a *Applied) Audit(model *predict.Model, options audit.Options) *audit.Result {
	inFiles := map[inventory.Key]bool{}
	for _, o := range a.objects {
		inFiles[o.Key()] = true
	}
	result := audit.Run(model, audit.Options{
		Checks:  slices.Concat(linkChecks, audit.StorageChecks, []string{audit.MultipleControllers, audit.TokenAccountStale}),
		Selects: func(key inventory.Key, _ inventory.Pairs) bool { return inFiles[key] },
	})
	result.Findings = slices.DeleteFunc(result.Findings, func(f finding.Finding) bool {
		return f.Check == audit.VolumeReleased && f.Severity != finding.Error // as any volume is until its claim is restored
	})
	losses, gaps := a.dataLosses(model)
	result.Findings, result.Gaps = append(result.Findings, losses...), append(result.Gaps, gaps...)
	if !a.mended {
		result.Findings = append(result.Findings, a.claimsAfterSets(model)...)
	}
	for i, f := range result.Findings {
		delete(inFiles, f.Object.Key())
		if f.Owner == nil || f.Check != audit.OwnerRecreated {
			continue
		}
		if owner := a.inv.Get(f.Owner.Key()); owner != nil && isUnborn(owner.UID) {
			result.Findings[i].Message = strings.Replace(f.Message, "was recreated with", "is in the files, and will be created with", 1)
		}
	}
	// A sound reference is no help if the owner is on its way out.
	for _, o := range a.objects {
		outcome, verb := result.Prediction.Outcome(o), " will be deleted: "
		if outcome.Worst() == finding.Unknown {
			verb = " may be deleted: "
		}
		// Where something was not read, the gap speaks for what is unknown.
		if inFiles[o.Key()] && outcome.Worst() != finding.Kept && (outcome.Worst() != finding.Unknown || len(result.Gaps) == 0) {
			result.Findings = append(result.Findings, finding.Finding{
				Check: audit.OwnerMissing, Severity: finding.Error, Object: o.Ref(), Outcome: outcome,
				Message: o.String() + verb + result.Prediction.Reason(o) + ".",
			})
		}
	}
	result.Findings = slices.DeleteFunc(result.Findings, func(f finding.Finding) bool { return !options.Runs(f.Check) || a.mended && a.settledByRestore(f) })
	for i := range result.Findings {
		f := &result.Findings[i]
		if forgetUnborn(&f.Object); f.Owner != nil {
			forgetUnborn(f.Owner)
		}
		for j := range f.Affects {
			forgetUnborn(&f.Affects[j].Object)
		}
	}
	return result
}

// settledByRestore reports whether the mended manifests, or the step after their apply, do away with the finding.
func (a *Applied) settledByRestore(f finding.Finding) bool {
	switch f.Check {
	case audit.VolumeClaimStale, audit.VolumeReleased:
		return true
	case audit.TokenAccountStale:
		return a.staleToken(a.inv.Get(f.Object.Key()))
	default:
		return false
	}
}

func forgetUnborn(ref *inventory.Ref) {
	if isUnborn(ref.UID) {
		ref.UID = ""
	}
}

// Mended is the repaired manifests.
type Mended struct {
	// Manifests are in an order in which they can be applied.
	Manifests []json.RawMessage
	// Plan shows the repairs. It is not for applying.
	Plan plan.Plan
	// Deferred counts the references taken out until their owners exist.
	Deferred int
	// Released counts the live volumes that can be bound only once their claims exist.
	Released int
}

// Mend repairs the manifests, which are given in their first order. A later Audit judges the repaired ones.
func (a *Applied) Mend(manifests []json.RawMessage, options audit.Options, orphans Orphans) (*Mended, error) {
	result, d := &Mended{}, newDraft(predict.New(a.inv))
	for _, f := range a.Audit(d.model, options).Findings {
		if f.Check == audit.VolumeClaimStale && f.Object.UID != "" {
			result.Released++
		}
	}
	deferred := map[*inventory.Object]int{}
	for _, o := range a.objects {
		if a.bare[o] {
			continue
		}
		m := &mender{graph: d.graph, orphans: orphans, proposal: proposal{object: o}}
		links := d.graph.Links(o)
		for _, link := range links {
			if link.Owner != nil && isUnborn(link.Owner.UID) && link.Why != graph.ScopeInvalid {
				m.note(audit.OwnerRecreated, "take out the reference to "+named(link.Ref)+" until that exists")
				deferred[o]++
			} else if check := diagnoseByName(o, link, links); check != "" && options.Runs(check) {
				m.mend(check, link)
			} else {
				m.keep(link.Ref)
			}
		}
		d.propose(&m.proposal)
	}
	d.simulate() // what it turns down stays as a finding
	d.commit(&result.Plan)
	repaired := map[*inventory.Object]json.RawMessage{}
	for i, o := range a.objects {
		if p := d.accepted[o]; p != nil {
			o.Owners = p.owners
			result.Deferred += deferred[o]
		}
		owners := o.Owners
		if a.bare[o] {
			owners = nil
		}
		var err error
		if repaired[o], err = a.patchOf(o, owners).apply(manifests[i]); err != nil {
			return nil, fmt.Errorf("repairing %s: %w", o, err)
		}
	}
	for _, o := range slices.SortedStableFunc(slices.Values(a.objects), func(a, b *inventory.Object) int { return restoreRank(a) - restoreRank(b) }) {
		result.Manifests = append(result.Manifests, repaired[o])
	}
	a.mended = true
	return result, nil
}

// diagnoseByName trusts the name over the UID, which in a copy of a namespace is still the original owner's.
func diagnoseByName(o *inventory.Object, link graph.Link, links []graph.Link) string {
	check := diagnose(o, link, links)
	if check == audit.OwnerInOtherNamespace && link.Owner != nil {
		return audit.OwnerRecreated
	}
	return check
}
