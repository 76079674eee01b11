package helm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file is about releases that Helm can no longer work on.

// Busy reports whether an operation is under way, or was killed half-way.
func (r *Release) Busy() bool { return r.busy() }

// WayOut is the operation that ends a killed one. A release that was never deployed
// is rolled back to its last revision, which deletes nothing, where an uninstall would.
func (r *Release) WayOut() (Operation, error) {
	if r.last().Status == statusUninstalling {
		return r.Uninstall()
	}
	return r.Rollback(r.lastDeployed().Revision)
}

// checkWayOut is the command that judges the way out. No message gives that way without it.
func (r *Release) checkWayOut() string {
	words := []string{"kubectl", "owner", "helm-check", r.Name, "-n", r.Store.Namespace}
	if r.last().Status == statusUninstalling {
		return text.Command(append(words, "--uninstall")...)
	}
	return text.Command(append(words, "--rollback", strconv.Itoa(r.lastDeployed().Revision))...)
}

// PendingError refuses an upgrade of a busy release. Losses are what its way out would delete, and whole says that they are all.
func (ix *Index) PendingError(r *Release, losses []*inventory.Object, whole bool) error {
	return fmt.Errorf("release %s has an operation pending (%s), and what an upgrade deletes depends on how that ends. Wait for it. %s '%s' has the details",
		r, r.last().Status, ix.describeWayOut(r, losses, whole), r.checkWayOut())
}

func (ix *Index) describeWayOut(r *Release, losses []*inventory.Object, whole bool) string {
	op, err := r.WayOut()
	if err != nil {
		return "If it was killed, it is not known what ending it would delete."
	}
	lead := "If it was killed, '" + op.Command + "' ends it"
	switch {
	case len(losses) == 0 && whole:
		return lead + ", and deletes nothing."
	case len(losses) == 0:
		return lead + ", but check first what that deletes."
	}
	spare := ix.Spare(op)
	var names, commands []string
	for _, o := range losses {
		if names = append(names, o.String()); spare(o) != "" {
			commands = append(commands, "'"+spare(o)+"'")
		}
	}
	sentence := lead + ", but that deletes " + text.List(names, namedInASentence) + "."
	if len(commands) > 0 {
		sentence += " To keep an object, first annotate it, as in " + commands[0] + "."
	}
	return sentence
}

// writtenAt is when Helm last wrote the record, by its own label, or 0.
func (r *revision) writtenAt() int64 {
	created, _ := strconv.ParseInt(r.object.Labels.Get("createdAt"), 10, 64)
	modified, _ := strconv.ParseInt(r.object.Labels.Get("modifiedAt"), 10, 64)
	return max(created, modified)
}

// Stuck reports the releases that have been busy for that long.
func (ix *Index) Stuck(after time.Duration) []finding.Finding {
	a := &audit{Index: ix}
	for _, r := range ix.releases {
		last := r.last()
		age := ix.inv.ReadAt.Sub(time.Unix(max(last.object.Created, last.writtenAt()), 0))
		if !r.busy() || !ix.inScope(r) || age < after || ix.emptying(r.Store.Namespace) {
			continue
		}
		var losses []*inventory.Object
		if op, err := r.WayOut(); err == nil {
			deletes, _ := ix.Deletes(op)
			for _, request := range deletes {
				losses = append(losses, request.Object)
			}
		}
		a.report(finding.Finding{
			Check: ReleaseStuck, Severity: finding.Warning, Object: last.object.Ref(), Remedy: r.checkWayOut(),
			Message: fmt.Sprintf("Helm release %s has been %s for %s, and cannot be upgraded until that ends. %s",
				r, last.Status, duration.HumanDuration(age), ix.describeWayOut(r, losses, false)),
		}, r.ID)
	}
	return a.findings
}

// unserved lists the revision's entries for which the cluster has no API. Helm builds a whole manifest before it acts on any of it.
func (ix *Index) unserved(rev *revision) []Entry {
	catalog := &ix.inv.Catalog
	return slices.DeleteFunc(slices.Clone(rev.Objects), func(entry Entry) bool {
		kind := schema.FromAPIVersionAndKind(entry.APIVersion, entry.Kind)
		resource := catalog.LookupKind(kind.GroupKind())
		return !catalog.Discovered || catalog.GroupFailed(kind.Group) || resource != nil && slices.Contains(resource.Versions, kind.Version) ||
			ix.inv.Doubts(ix.key(entry, rev.release.Namespace))
	})
}

// removable reports whether no object can be behind an unserved entry. One that lives on at another
// version, or in another group as those of extensions do, would be deleted by a rollback to a revision that lacks it.
func (ix *Index) removable(entry Entry) bool {
	return ix.inv.Catalog.LookupKind(entry.groupKind()) == nil && entry.groupKind().Group != "extensions"
}

func (ix *Index) unservedFinding(rev *revision, entries []Entry, consequence string) finding.Finding {
	var kinds []string
	for _, entry := range entries {
		kinds = append(kinds, entry.Kind+" of "+entry.APIVersion)
	}
	slices.Sort(kinds)
	f := finding.Finding{
		Check: KindUnserved, Severity: finding.Error, Object: rev.object.Ref(), Owner: new(rev.release.Ref()), Outcome: finding.Settled(finding.Kept),
		Message: fmt.Sprintf("Revision %d of Helm release %s lists %s, which the cluster does not serve, so %s. Serve that again",
			rev.Revision, rev.release, text.List(slices.Compact(kinds), namedInASentence), consequence),
	}
	if rev.current() && !slices.ContainsFunc(entries, func(entry Entry) bool { return !ix.removable(entry) }) {
		f.Message, f.Remedy = f.Message+", or take it out of the release's records", finding.Remedy("fix", rev.object)
	}
	f.Message += "."
	return f
}

func (a *audit) unservedKinds(release *Release) {
	// An install or an upgrade that is under way may be about to serve them.
	if strings.HasPrefix(release.last().Status, "pending-") || release.uninstalled() {
		return
	}
	for _, rev := range slices.Compact([]*revision{release.lastDeployed(), release.last()}) {
		if entries := a.unserved(rev); len(entries) > 0 {
			a.findings = append(a.findings, a.unservedFinding(rev, entries, "every helm command that starts from it fails"))
		}
	}
}

// Obstacles are the reasons why Helm would fail before it deletes anything. They do not depend on an upgrade's next manifest.
func (ix *Index) Obstacles(op Operation) (findings []finding.Finding) {
	for _, rev := range slices.Compact([]*revision{op.from, op.target}) {
		if rev == nil {
			continue
		}
		if entries := slices.DeleteFunc(ix.unserved(rev), func(entry Entry) bool { return op.Verb == Uninstall && entry.Keep }); len(entries) > 0 {
			findings = append(findings, ix.unservedFinding(rev, entries, "'"+op.Command+"' would fail"))
		}
	}
	return findings
}

// removeUnserved plans the repair of a KindUnserved finding.
func (ix *Index) removeUnserved(p *plan.Plan, all *removals, f finding.Finding) {
	for _, release := range ix.releases {
		rev := release.newest(func(rev *revision) bool { return rev.object.Key() == f.Object.Key() })
		if rev == nil {
			continue
		}
		// An uninstall that has failed on the kind leaves the release uninstalling, and cannot be still at work.
		switch err := release.wholeHistory(); {
		case err != nil:
			p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{Object: f.Object, Check: f.Check, Reason: err.Error()})
		case f.Remedy == "":
			p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{
				Object: f.Object, Check: f.Check, Reason: "the objects may exist at another API version, and a rollback could delete them if the records lacked them",
			})
		default:
			for _, entry := range ix.unserved(rev) {
				key := ix.key(entry, release.Namespace)
				absent := &inventory.Object{Type: new(key.WithVersion("")), Namespace: key.Namespace, Name: key.Name}
				for _, c := range ix.claims(key) {
					if c.release() == release {
						all.add(absent, c)
					}
				}
			}
		}
	}
}
