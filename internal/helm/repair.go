package helm

import (
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const namedInASentence = 4

// Repairs reports whether Repair mends findings of that check.
func Repairs(check string) bool {
	return check == Contested || check == RollbackHazard || check == KindUnserved
}

// Repair plans to take the object of each finding that it Repairs out of every
// stored revision of the release that should not list it.
func (ix *Index) Repair(p *plan.Plan, findings []finding.Finding) {
	var removals removals
	for _, f := range findings {
		o := ix.inv.Get(f.Object.Key())
		if !Repairs(f.Check) || o == nil {
			continue
		}
		if f.Check == KindUnserved {
			ix.removeUnserved(p, &removals, f)
			continue
		}
		contest := ix.contest(o)
		if contest.doubt != "" {
			p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{
				Object: f.Object, Check: f.Check, Remedy: contest.remedy(o),
				Reason: "it " + contest.doubt + "; choose which release keeps it" + contest.choices(o),
			})
			continue
		}
		for _, c := range contest.rivals {
			if f.Owner == nil || c.release().Ref() != *f.Owner {
				continue
			}
			if reason, remedy := ix.vetoed(c, o); reason != "" {
				p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{Object: f.Object, Check: f.Check, Reason: reason, Remedy: remedy})
			} else if err := c.release().editable(); err != nil {
				p.LeftAlone = append(p.LeftAlone, plan.LeftAlone{Object: f.Object, Check: f.Check, Reason: err.Error()})
			} else {
				removals.add(o, c)
			}
		}
	}
	for _, r := range removals {
		r.plan(p)
		for _, o := range r.objects {
			ix.warnIfUnlisted(p, o, r.release)
		}
	}
}

// warnIfUnlisted catches the case in which the annotations are what is wrong.
func (ix *Index) warnIfUnlisted(p *plan.Plan, o *inventory.Object, rival *Release) {
	if owner, names := ix.annotated(o); names && !ix.listsNow(owner, o.Key()) && ix.listsNow(rival.ID, o.Key()) {
		p.Warn(fmt.Sprintf("%s names release %s, which was not seen to list it. If it should stay with %s, run this instead: %s",
			o, owner, rival, transferCommand(o, rival.ID)))
	}
}

// editable says why the release's records must not be changed now, if so.
func (r *Release) editable() error {
	if r.busy() {
		return fmt.Errorf("release %s has an operation pending (%s); wait for it or, if it was killed, see what ending it would delete with '%s'",
			r, r.last().Status, r.checkWayOut())
	}
	return r.wholeHistory()
}

func (r *Release) wholeHistory() error {
	// Left in a current revision and taken out of an older one, the object would be deleted by a rollback.
	if rev := r.newest(func(rev *revision) bool { return !rev.collected || !rev.readable() && rev.current() }); rev != nil {
		return fmt.Errorf("revision %d of release %s could not be read, so its other records are not safe to edit", rev.Revision, r)
	}
	return nil
}

// removal is what is to be taken out of one release's records.
type removal struct {
	release *Release
	objects []*inventory.Object
	claims  []claim // one for each object
}

type removals []*removal

func (all *removals) add(o *inventory.Object, c claim) {
	i := slices.IndexFunc(*all, func(r *removal) bool { return r.release == c.release() })
	if i < 0 {
		i, *all = len(*all), append(*all, &removal{release: c.release()})
	}
	if r := (*all)[i]; !slices.ContainsFunc(r.objects, func(known *inventory.Object) bool { return known.Key() == o.Key() }) {
		r.objects, r.claims = append(r.objects, o), append(r.claims, c)
	}
}

// plan chains one change a record, newest first, and returns the last. At no point does
// an older revision lack what a newer one still lists, which would make a rollback delete it.
func (r *removal) plan(p *plan.Plan) (last *plan.Change) {
	release := r.release
	idle := noRevisionAfter(release.last().Revision, release.Store, release.ID)
	irreversible := r.irreversible()
	for _, rev := range slices.Backward(release.revisions) {
		if !rev.readable() {
			p.Warn(fmt.Sprintf("Revision %d of release %s cannot be decoded, and stays as it is.", rev.Revision, release))
		}
		unwanted := map[Entry]bool{}
		var names []string
		for i, c := range r.claims {
			for _, l := range c {
				if l.revision == rev {
					unwanted[*l.entry] = true
					names = append(names, r.objects[i].String())
				}
			}
		}
		if len(names) == 0 {
			continue
		}
		change := p.Patch(rev.object, "release "+release.String()+" must not list what it does not have").Guard(idle)
		change.UndoGroup, change.UndoGuards, change.Irreversible = "release "+release.String(), []plan.Guard{idle}, irreversible
		change.Rewrite = &plan.Rewrite{
			Key:     recordKey,
			Summary: "take " + text.List(slices.Compact(names), len(names)) + " out of the manifest",
			Transform: func(old []byte) ([]byte, error) {
				return removeFromRecord(old, func(entry Entry) bool { return unwanted[entry] })
			},
		}
		if last != nil {
			change.After(last)
		}
		last = change
	}
	r.warn(p)
	return last
}

// noRevisionAfter holds until an install, an upgrade or a rollback starts, since each creates its record first.
func noRevisionAfter(number int, store Store, id ID) plan.Guard {
	return plan.Absent(inventory.Ref{
		APIVersion: "v1", Kind: store.Driver.Kind, Namespace: store.Namespace,
		Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", store.Name, number+1),
	}, "release "+id.String()+" has gained a revision since it was read")
}

// irreversible says why the removal cannot be undone, if so. A release is undone whole or not at all.
func (r *removal) irreversible() string {
	for _, l := range slices.Concat(r.claims...) {
		if l.Crowded {
			return "a record of release " + r.release.String() + " has no room to keep its old text"
		}
	}
	return ""
}

func (r *removal) warn(p *plan.Plan) {
	var current []string
	for i, c := range r.claims {
		if c.current() {
			current = append(current, r.objects[i].String())
		}
	}
	if original := r.release.copyOf; original != nil {
		p.Warn(fmt.Sprintf("Do not upgrade release %s: Helm would render it for namespace %s, and act on the original's objects again.", r.release, original.Namespace))
	} else if len(current) > 0 {
		p.Warn(fmt.Sprintf("Take %s out of the chart of release %s. Until then Helm refuses to upgrade that release.",
			text.List(current, namedInASentence), r.release))
	}
	if r.irreversible() == "" {
		p.Warn(fmt.Sprintf("Undo works only until Helm next writes a record of release %s: "+
			"the old text is kept in the record, and Helm drops it.", r.release))
	}
}
