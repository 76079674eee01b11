package repair

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
}

// SimulateApply adds the manifests to the cluster's inventory. Their own UIDs count
// for nothing: one that exists keeps the live object's, and the others get new ones.
func SimulateApply(inv *inventory.Inventory, manifests []*inventory.Object) *Applied {
	a := &Applied{inv: inv, bare: map[*inventory.Object]bool{}}
	for i, manifest := range manifests {
		o := inv.Get(manifest.Key())
		if o == nil {
			o = &inventory.Object{
				Type: manifest.Type, Namespace: manifest.Namespace, Name: manifest.Name, UID: types.UID(fmt.Sprint(unborn, i)),
				Labels: manifest.Labels, Annotations: manifest.Annotations, Finalizers: manifest.Finalizers, Details: manifest.Details,
			}
			inv.Add(o)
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
		Checks:  append(slices.Clone(linkChecks), audit.MultipleControllers),
		Selects: func(key inventory.Key, _ inventory.Pairs) bool { return inFiles[key] },
	})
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
		if outcome := result.Prediction.Outcome(o); inFiles[o.Key()] && outcome.Worst().Harm() > finding.Unknown.Harm() {
			result.Findings = append(result.Findings, finding.Finding{
				Check: audit.OwnerMissing, Severity: finding.Error, Object: o.Ref(), Outcome: outcome,
				Message: o.String() + " will be deleted: " + result.Prediction.Reason(o) + ".",
			})
		}
	}
	result.Findings = slices.DeleteFunc(result.Findings, func(f finding.Finding) bool { return !options.Runs(f.Check) })
	for i := range result.Findings {
		f := &result.Findings[i]
		forgetUnborn(&f.Object)
		for j := range f.Affects {
			forgetUnborn(&f.Affects[j].Object)
		}
	}
	return result
}

func forgetUnborn(ref *inventory.Ref) {
	if isUnborn(ref.UID) {
		ref.UID = ""
	}
}

// Mended is the manifests' repaired references.
type Mended struct {
	// Owners has the references of each manifest, in their order.
	Owners [][]metav1.OwnerReference
	// Plan shows the repairs. It is not for applying.
	Plan plan.Plan
	// Deferred counts the references taken out until their owners exist.
	Deferred int
}

// Mend repairs the references. A later Audit judges the repaired manifests.
func (a *Applied) Mend(options audit.Options, orphans Orphans) *Mended {
	result, d := &Mended{}, newDraft(predict.New(a.inv))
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
	for _, o := range a.objects {
		if p := d.accepted[o]; p != nil {
			o.Owners = p.owners
			result.Deferred += deferred[o]
		}
		if a.bare[o] {
			result.Owners = append(result.Owners, nil)
		} else {
			result.Owners = append(result.Owners, o.Owners)
		}
	}
	return result
}

// diagnoseByName trusts the name over the UID, which in a copy of a namespace is still the original owner's.
func diagnoseByName(o *inventory.Object, link graph.Link, links []graph.Link) string {
	check := diagnose(o, link, links)
	if check == audit.OwnerInOtherNamespace && link.Owner != nil {
		return audit.OwnerRecreated
	}
	return check
}
