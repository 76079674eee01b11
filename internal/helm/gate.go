package helm

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Deletes returns the requests that Helm would send, and the targets that were not seen. An
// uninstall is taken to ignore the annotations, as it does before Helm 4.3.
func (ix *Index) Deletes(op Operation) (deletes []graph.Delete, unseen []inventory.Key) {
	for _, target := range ix.targets(op) {
		switch o := ix.inv.Get(target.Key); {
		case o == nil:
			unseen = append(unseen, target.Key)
		case target.byHook || op.Verb == Uninstall || !keptOnUpdate(o):
			deletes = append(deletes, graph.Delete{Object: o, Policy: metav1.DeletePropagationBackground, Reason: target.reason(op.Verb)})
		}
	}
	return deletes, unseen
}

func (t target) reason(verb Verb) string {
	switch {
	case t.byHook:
		return "a hook of that name replaces it"
	case verb == Upgrade:
		return "the next manifest lacks it"
	case verb == Rollback:
		return "that revision lacks it"
	default:
		return "the release lists it"
	}
}

// revertsOnFailure are Helm 3's and Helm 4's names for one flag.
const revertsOnFailure = "--atomic or --rollback-on-failure"

// Added lists the objects of an install or an upgrade that the revision from which it starts lacks.
func (ix *Index) Added(op Operation) []inventory.Key {
	if op.Verb != Install && op.Verb != Upgrade {
		return nil
	}
	listed := map[inventory.Key]bool{}
	if op.from != nil {
		for _, key := range ix.Keys(op.from.Manifest, op.Release.Namespace) {
			listed[key] = true
		}
	}
	return slices.DeleteFunc(ix.Keys(op.to, op.Release.Namespace), func(key inventory.Key) bool { return listed[key] })
}

// AdoptionWarning names those of the added objects that exist, if any do.
func (ix *Index) AdoptionWarning(op Operation) string {
	var adopted []string
	for _, key := range ix.Added(op) {
		if o := ix.inv.Get(key); o != nil && (op.Verb == Install || !keptOnUpdate(o)) {
			adopted = append(adopted, o.String())
		}
	}
	if len(adopted) == 0 {
		return ""
	}
	return fmt.Sprintf("Release %s would take on what exists already: %s. Do not run it with %s: a failure could delete that.",
		op.Release, text.List(adopted, namedInASentence), revertsOnFailure)
}

// Unproven are the gaps left by those of the names that were not proved absent.
func (ix *Index) Unproven(keys []inventory.Key) []inventory.Gap {
	var gaps []inventory.Gap
	for _, key := range keys {
		if !ix.provesAbsent(key) {
			gaps = append(gaps, ix.unseen(key.GroupKind, key.Namespace, "Helm would delete objects of this kind that were not seen"))
		}
	}
	return gaps
}

// Gate judges all that an operation would delete, and what would go with that. The
// release's own objects and unannotated ones are ordinary deletions, unless their kind is protected.
func (ix *Index) Gate(op Operation, doomed []finding.Affected, protected []schema.GroupKind) ([]finding.Finding, []inventory.Gap) {
	if len(doomed) == 0 {
		return nil, nil
	}
	deletes, _ := ix.Deletes(op)
	direct := map[*inventory.Object]bool{}
	for _, request := range deletes {
		direct[request.Object] = true
	}
	var findings []finding.Finding
	var going []*inventory.Object
	for _, d := range doomed {
		o := ix.inv.Get(d.Object.Key())
		if o == nil || d.Worst() == finding.Kept {
			continue
		}
		going = append(going, o)
		report := func(check string, release ID, why, remedy string) {
			findings = append(findings, finding.Finding{
				Check: check, Severity: finding.Error, Object: d.Object, Owner: new(release.Ref()), Outcome: d.Outcome, Remedy: remedy,
				Message: fmt.Sprintf("%s %s, and %s.", o, why, howDoomed(op, d, direct[o])),
			})
		}
		if other, why := ix.foreign(o, op.Release, direct[o]); why != "" {
			report(DeletesForeign, other, why, ix.rescue(o, op.Release, other, direct[o]))
		}
		if slices.Contains(protected, o.GroupKind()) {
			report(DeletesProtected, op.Release, "is of a protected kind", "")
		}
	}
	return findings, ix.unseenRivals("another Helm release may list what would be deleted", Namespaces(going, op.Release))
}

func howDoomed(op Operation, d finding.Affected, direct bool) string {
	switch {
	case direct:
		return "'" + op.Command + "' would delete it"
	case d.Worst() == finding.Unknown, d.Worst() == finding.SomeDeleted:
		return "may be deleted as a result of '" + op.Command + "'"
	default:
		return "would be deleted as a result of '" + op.Command + "'"
	}
}

// foreign returns another release with a stake in the object and a clause that says what stake, or "".
func (ix *Index) foreign(o *inventory.Object, self ID, direct bool) (other ID, why string) {
	id, names := ix.named(o)
	if direct {
		// Helm takes it from under its owner, so annotations that it may have inherited count too.
		id, names = annotated(o)
	}
	if names && id != self {
		return id, "belongs to release " + id.String()
	}
	if first, listers := ix.rivalsNow(o.Key(), self); len(listers) > 0 {
		return first, "is in the current revision of release " + text.List(listers, namedInASentence)
	}
	if IsRecord(o) {
		for _, release := range ix.byName[StoreOf(o).Name] {
			if release.Store == StoreOf(o) && release.ID != self {
				return release.ID, "is a record of release " + release.String()
			}
		}
	}
	return ID{}, ""
}

// rescue is the command that takes an object out of this release's reach, if there is one.
func (ix *Index) rescue(o *inventory.Object, self, other ID, direct bool) string {
	if !direct || !slices.ContainsFunc(ix.listedBy[o.Key()], func(l listing) bool { return l.release.ID == self }) {
		return ""
	}
	if c := ix.contest(o); c.holder == other && c.doubt == "" {
		return finding.Remedy("fix", o)
	}
	return transferCommand(o, other)
}
