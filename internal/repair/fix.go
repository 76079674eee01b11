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

// Orphans is what to do about a reference whose owner is really gone.
type Orphans string

// The values of --orphans.
const (
	LeaveOrphans Orphans = "leave" // to the collector
	KeepOrphans  Orphans = "keep"  // by dropping the reference
)

// linkChecks are the checks of single references, which mend has an answer to.
var linkChecks = []string{
	audit.OwnerMissing, audit.OwnerRecreated, audit.OwnerInOtherNamespace, audit.OwnerMismatch,
	audit.OwnerScopeInvalid, audit.OwnerVersionUnserved, audit.OwnerKindUnknown, audit.OwnerDuplicate,
}

// Fix plans the safe repair of each finding that has one, and records the others as left alone.
func Fix(to *plan.Plan, model *predict.Model, findings []finding.Finding, orphans Orphans) {
	d := newDraft(model)
	var objects []*inventory.Object
	var others []finding.Finding
	checks := map[*inventory.Object][]string{}
	for _, f := range findings {
		o := model.Inventory().Get(f.Object.Key())
		if f.Check == audit.VolumeClaimStale {
			rebindVolume(to, model, f)
			continue
		}
		if o == nil || !slices.Contains(linkChecks, f.Check) {
			others = append(others, f)
			continue
		}
		if checks[o] == nil {
			objects = append(objects, o)
		}
		checks[o] = append(checks[o], f.Check)
	}
	slices.SortFunc(objects, inventory.CompareObjects)
	mended := map[*inventory.Object][]string{}
	for _, o := range objects {
		m := &mender{graph: model.Graph, orphans: orphans, proposal: proposal{object: o}}
		m.mendAll(checks[o])
		d.propose(&m.proposal)
		to.LeftAlone, mended[o] = append(to.LeftAlone, m.left...), m.mended
	}
	for _, p := range d.simulate() {
		for _, check := range mended[p.object] {
			to.LeftAlone = append(to.LeftAlone, plan.LeftAlone{
				Object: p.object.Ref(), Check: check, Reason: "the repair is not safe, since " + p.harm,
				Remedy: finding.Remedy("remove", p.object, "--all"),
			})
		}
	}
	d.commit(to)
	for _, f := range others {
		if o := model.Inventory().Get(f.Object.Key()); o == nil || !d.finishesDeleting(o) {
			to.LeftAlone = append(to.LeftAlone, plan.LeftAlone{Object: f.Object, Check: f.Check, Reason: f.Message, Remedy: f.Remedy})
		}
	}
}

// finishesDeleting reports whether the repairs remove what held a deletion up.
func (d *draft) finishesDeleting(o *inventory.Object) bool {
	return o.Terminating() && d.before.Outcome(o).Fate != finding.Deleted && d.after.Outcome(o).Fate == finding.Deleted
}

// mender works out one object's repaired references.
type mender struct {
	proposal
	graph   *graph.Graph
	orphans Orphans
	// mended names the checks that the proposal answers.
	mended []string
	left   []plan.LeftAlone
}

func (m *mender) mendAll(checks []string) {
	links := m.graph.Links(m.object)
	for _, link := range links {
		switch check := diagnose(m.object, link, links); {
		case !slices.Contains(checks, check):
			m.keep(link.Ref)
		case m.object.Terminating():
			m.leave(check, link, "it is already being deleted", "")
		default:
			m.mend(check, link)
		}
	}
	if len(m.owners) == 0 {
		m.warnings = append(m.warnings, "With no owner, nothing will clean it up.")
	}
}

// diagnose is audit's, and also picks out the link that has the UID of a better one.
func diagnose(o *inventory.Object, link graph.Link, links []graph.Link) string {
	i := slices.IndexFunc(links, func(other graph.Link) bool { return other.Ref.UID == link.Ref.UID && other.Resolves() })
	if i >= 0 && !sameReference(links[i].Ref, link.Ref) {
		return audit.OwnerDuplicate
	}
	return audit.Diagnose(o, link, links)
}

// mend is the table of safe repairs.
func (m *mender) mend(check string, link graph.Link) {
	owner := named(link.Ref)
	switch check {
	case audit.OwnerRecreated:
		m.point(check, link, link.Owner, "point at the recreated "+owner)
	case audit.OwnerMismatch:
		m.point(check, link, link.Bearer, "correct the reference to "+link.Bearer.Type.Kind+" "+link.Bearer.Name)
	case audit.OwnerInOtherNamespace:
		m.note(check, "drop the reference to "+owner+", which is in another namespace")
	case audit.OwnerScopeInvalid:
		m.note(check, "drop the reference to "+owner+", since a namespaced object cannot own a cluster-scoped one")
	case audit.OwnerDuplicate:
		if link.Resolves() {
			m.owners = withReference(m.owners, link.Ref)
		}
		m.note(check, "keep one reference to each owner")
	case audit.OwnerKindUnknown:
		if remedy, advice, moved := audit.MovedOwner(m.graph.Inventory(), m.object, link); moved {
			m.leave(check, link, "its owner, "+owner+", is named at "+link.Ref.APIVersion+". "+advice, remedy)
			return
		}
		m.leave(check, link, "its owner, "+owner+", is of a kind that is not served. If that CRD is installed again, "+
			"the collector will act on the reference. To keep the object even then:", removeCommand(m.object, link.Ref))
	case audit.OwnerVersionUnserved:
		switch {
		case link.Owner != nil:
			m.point(check, link, link.Owner, "name "+owner+" at a version that is served")
		case m.graph.Inventory().ProvesAbsent(link.Key):
			m.orphan(check, link, "its owner, "+owner+", is gone, so correcting the version would get it deleted")
		default:
			m.leave(check, link, "its owner, "+owner+", could not be read", "")
		}
	case audit.OwnerMissing:
		m.orphan(check, link, "its owner, "+owner+", is gone")
	}
}

func (m *mender) point(check string, link graph.Link, owner *inventory.Object, reason string) {
	if owner.Terminating() {
		m.leave(check, link, "its owner, "+owner.Type.Kind+" "+owner.Name+", is being deleted, and would take it along. To keep it:",
			removeCommand(m.object, link.Ref))
		return
	}
	m.owners = withReference(m.owners, pointAt(m.graph, m.object, link.Ref, owner))
	m.note(check, reason)
}

func (m *mender) orphan(check string, link graph.Link, why string) {
	if m.orphans == KeepOrphans {
		m.note(check, "drop the reference to "+named(link.Ref)+", which is gone")
	} else {
		m.leave(check, link, why+". To drop the reference and keep the object:", finding.Remedy("fix", m.object, "--orphans=keep"))
	}
}

// keep carries a reference over, unless a repair has already put it in.
func (m *mender) keep(ref metav1.OwnerReference) {
	repeated := slices.ContainsFunc(m.owners, func(other metav1.OwnerReference) bool { return sameReference(other, ref) })
	if repeated || len(m.mended) > 0 && m.graph.Resolve(m.object, ref).Resolves() {
		m.owners = withReference(m.owners, ref)
	} else {
		m.owners = append(m.owners, ref)
	}
}

func (m *mender) note(check, reason string) {
	m.reasons = append(m.reasons, reason)
	if !slices.Contains(m.mended, check) {
		m.mended = append(m.mended, check)
	}
}

func (m *mender) leave(check string, link graph.Link, reason, remedy string) {
	m.owners = append(m.owners, link.Ref)
	m.left = append(m.left, plan.LeftAlone{Object: m.object.Ref(), Check: check, Reason: reason, Remedy: remedy})
}
