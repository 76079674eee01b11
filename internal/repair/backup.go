package repair

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// Restoration is what live objects lack of the references that a backup of them has.
type Restoration struct {
	Plan     plan.Plan
	Findings []finding.Finding
	Gaps     []inventory.Gap

	options audit.Options
}

// FromBackup plans to put back each saved reference, with today's UID. Objects
// and owners are matched by name, since a restore changes every UID.
func FromBackup(model *predict.Model, saved []*inventory.Object, options audit.Options) *Restoration {
	r, d := &Restoration{options: options}, newDraft(model)
	seen := map[*inventory.Object]bool{}
	for _, was := range saved {
		o := model.Inventory().Get(was.Key())
		if o == nil || o.Terminating() || seen[o] {
			continue
		}
		seen[o] = true
		p := &proposal{object: o, owners: o.Owners}
		for _, ref := range was.Owners {
			r.restore(d, p, ref)
		}
		d.propose(p)
	}
	for _, p := range d.simulate() {
		r.Plan.LeftAlone = append(r.Plan.LeftAlone, plan.LeftAlone{
			Object: p.object.Ref(), Check: audit.OwnerStripped, Reason: "putting its references back is not safe, since " + p.harm,
		})
	}
	d.commit(&r.Plan)
	r.rebind(model, seen)
	return r
}

// rebind audits the storage of the restored objects, and plans to bind each claim to its own volume again.
func (r *Restoration) rebind(model *predict.Model, restored map[*inventory.Object]bool) {
	result := audit.Run(model, audit.Options{Checks: audit.StorageChecks, Selects: func(key inventory.Key, _ inventory.Pairs) bool {
		return restored[model.Inventory().Get(key)]
	}})
	for _, f := range result.Findings {
		switch {
		case !r.options.Runs(f.Check):
			continue
		case f.Check == audit.VolumeClaimStale:
			rebindVolume(&r.Plan, model, f)
		default:
			// The backup says that the claim should have this volume's data.
			f.Severity = finding.Error
			r.Plan.LeftAlone = append(r.Plan.LeftAlone, plan.LeftAlone{Object: f.Object, Check: f.Check, Reason: f.Message})
		}
		r.Findings = append(r.Findings, f)
	}
}

func (r *Restoration) restore(d *draft, p *proposal, saved metav1.OwnerReference) {
	o, link := p.object, d.graph.Resolve(p.object, saved)
	owner := link.Owner
	if link.Why == graph.ScopeInvalid || owner != nil && slices.Contains(ownersOf(d.graph, o, p.owners), owner) {
		return
	}
	f := finding.Finding{
		Check: audit.OwnerStripped, Severity: finding.Warning, Object: o.Ref(), Owner: new(link.Named()), Outcome: d.before.Outcome(o),
		Message: o.String() + " has lost the reference to " + named(saved) + " that it has in the backup.",
	}
	others := slices.DeleteFunc(slices.Clone(p.owners), func(ref metav1.OwnerReference) bool { return owner != nil && means(ref, owner) })
	if len(others) < len(p.owners) {
		f.Check, f.Severity = audit.OwnerRecreated, finding.Error
		f.Message = o.String() + " was restored with a reference to " + named(saved) + " that no longer resolves."
	}
	if !r.options.Runs(f.Check) {
		return
	}
	var obstacle string
	switch {
	case owner == nil && link.Class == graph.Unknown:
		r.Gaps, obstacle = append(r.Gaps, d.graph.Gap(o, link)), "its owner, "+named(saved)+", could not be read"
	case owner == nil:
		obstacle = "its owner, " + named(saved) + ", is not in the cluster; restore that, and run this again"
	case owner.Terminating():
		obstacle = "its owner, " + named(saved) + ", is being deleted"
	default:
		f.Owner = new(owner.Ref())
		restored := slices.Concat(others, []metav1.OwnerReference{pointAt(d.graph, o, saved, owner)})
		if obstacle = unfit(o, owner, restored); obstacle == "" {
			p.owners, p.reasons = restored, append(p.reasons, "put back the reference to "+named(saved))
		}
	}
	if obstacle != "" {
		f.Message += " It cannot be put back yet: " + obstacle + "."
		r.Plan.LeftAlone = append(r.Plan.LeftAlone, plan.LeftAlone{Object: o.Ref(), Check: f.Check, Reason: obstacle})
	}
	r.Findings = append(r.Findings, f)
}

// VeleroBackups names the backups from which Velero restored those of the selected objects that have no owner.
func VeleroBackups(objects []*inventory.Object, selects func(inventory.Key, inventory.Pairs) bool) (backups []string, ownerless int) {
	for _, o := range objects {
		if len(o.Owners) == 0 && o.Labels.Has("velero.io/restore-name") && selects(o.Key(), o.Labels) {
			ownerless++
			if name := o.Labels.Get("velero.io/backup-name"); name != "" && !slices.Contains(backups, name) {
				backups = append(backups, name)
			}
		}
	}
	slices.Sort(backups)
	return backups, ownerless
}
