package helm

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		return ReplacedByHook
	case t.movesTo != "":
		return "its apiVersion changes, which Helm 4.0.0 to 4.1.0 take for its removal"
	case verb == Upgrade:
		return "the next manifest lacks it"
	case verb == Rollback:
		return "that revision lacks it"
	default:
		return "the release lists it"
	}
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

// Made returns a test of whether the operation's release made an object itself.
func (ix *Index) Made(op Operation) func(*inventory.Object) bool {
	listed, hooks := map[inventory.Key]bool{}, map[inventory.Key]bool{}
	all := slices.Clone(op.to.Hooks)
	if op.release != nil {
		for _, rev := range op.release.revisions {
			all = append(all, rev.Hooks...)
		}
	}
	for _, op := range op.placements() {
		maps.Copy(listed, ix.keySet(op.to, op.Release.Namespace))
		if op.from != nil {
			maps.Copy(listed, ix.keySet(op.from.Manifest, op.Release.Namespace))
		}
		for _, hook := range all {
			hooks[ix.key(hook.Entry, op.Release.Namespace)] = true
		}
	}
	return func(o *inventory.Object) bool {
		id, _ := ix.annotated(o)
		return id == op.Release || listed[o.Key()] || hooks[o.Key()] && o.Annotations.Has("helm.sh/hook") ||
			op.release != nil && IsRecord(o) && StoreOf(o) == op.release.Store
	}
}

// Spare returns a function that gives the command after which the operation leaves an object alone, or "".
// An uninstall and a hook heed no annotation on a live object.
func (ix *Index) Spare(op Operation) func(*inventory.Object) string {
	heeds := map[inventory.Key]bool{}
	for _, target := range ix.targets(op) {
		heeds[target.Key] = op.Verb != Uninstall && !target.byHook
	}
	return func(o *inventory.Object) string {
		if !heeds[o.Key()] {
			return ""
		}
		return text.Command(slices.Concat([]string{"kubectl", "annotate", "--overwrite"}, o.Ref().Args(), []string{policyAnnotation + "=keep"})...)
	}
}

// Objections finds, in all that an operation would delete, what is another release's and what the chart still has.
func (ix *Index) Objections(op Operation, doomed []finding.Affected) ([]finding.Finding, []inventory.Gap) {
	if len(doomed) == 0 {
		return nil, nil
	}
	deletes, _ := ix.Deletes(op)
	direct, movesTo := map[*inventory.Object]bool{}, map[inventory.Key]string{}
	for _, request := range deletes {
		direct[request.Object] = true
	}
	for _, target := range ix.targets(op) {
		movesTo[target.Key] = target.movesTo
	}
	spare := ix.Spare(op)
	var findings []finding.Finding
	var going []*inventory.Object
	for _, d := range doomed {
		o := ix.inv.Get(d.Object.Key())
		if o == nil || d.Worst() == finding.Kept {
			continue
		}
		going = append(going, o)
		report := func(check string, release ID, message, remedy string) {
			findings = append(findings, finding.Finding{
				Check: check, Severity: finding.Error, Object: d.Object, Owner: new(release.Ref()), Outcome: d.Outcome, Remedy: remedy, Message: message,
			})
		}
		if other, why := ix.foreign(o, op.Release, direct[o]); why != "" {
			report(DeletesForeign, other, fmt.Sprintf("%s %s, and %s.", o, why, howDoomed(op, d, direct[o])), ix.rescue(o, op.Release, other, direct[o]))
		}
		if to := movesTo[o.Key()]; to != "" && direct[o] {
			advice := "Use Helm 4.1.1 or later, or Helm 3."
			if op.client.version() == nil {
				advice = "Helm's version is not known: give it with --helm-version."
			}
			report(DeletesWanted, op.Release, fmt.Sprintf("%s moves to %s, and Helm 4.0.0 to 4.1.0 then delete it, though the chart still has it. %s", o, to, advice), spare(o))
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
		id, names = ix.annotated(o)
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
	if c := ix.contest(o); (c.holder == other || ix.isCopy(other)) && c.doubt == "" {
		return finding.Remedy("fix", o)
	}
	return transferCommand(o, other)
}
