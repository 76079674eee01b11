package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// contest is the releases that list one object.
type contest struct {
	// holder is the release that the object names or, if it names none, the last to have begun listing it.
	holder ID
	own    claim // the holder's, if a current revision makes it
	rivals []claim
	// doubt, if set, says why only the user can tell whose the object is, and likeliest is then the best guess, if there is one.
	doubt     string
	likeliest ID
}

func (ix *Index) contest(o *inventory.Object) contest {
	current := slices.DeleteFunc(ix.claims(o.Key()), func(c claim) bool { return !c.current() })
	slices.SortStableFunc(current, func(a, b claim) int { return cmp.Compare(b.since(o), a.since(o)) })
	holder, names := ix.named(o)
	if !names {
		if len(current) == 0 {
			return contest{}
		}
		holder = current[0].release().ID
		return contest{holder, current[0], ix.rivals(o.Key(), holder), "names no Helm release, though it seems to be " + holder.String() + "'s", holder}
	}
	result := contest{holder: holder, rivals: ix.rivals(o.Key(), holder)}
	place := slices.IndexFunc(current, func(c claim) bool { return c.release().ID == holder })
	if place < 0 {
		return result
	}
	result.own = current[place]
	// An upgrade by Helm 3 adopts a custom resource without annotating it, and any upgrade of the old release takes an object back.
	for _, c := range current[:place] {
		if c.since(o) > max(result.own.since(o), o.Created) && c.mayHaveAdopted() && c.knowsStart() {
			result.likeliest = c.release().ID
			result.doubt = fmt.Sprintf("names Helm release %s, though release %s may have adopted it since", holder, result.likeliest)
			return result
		}
	}
	for _, c := range current {
		if c.release().ID != holder && c.mayHaveAdopted() && !c.surelyBefore(result.own) {
			result.doubt = fmt.Sprintf("names Helm release %s, but the records no longer show whether that or %s adopted it last", holder, c.release())
			break
		}
	}
	return result
}

func (c claim) mayHaveAdopted() bool { return c.deployed() && c.release().copyOf == nil }

// start returns the first revision of the run that lists the object. Pruned says that --history-max may have taken an earlier one.
func (c claim) start() (first listing, pruned bool) {
	newest := c[len(c)-1].Revision
	without := c.release().newest(func(rev *revision) bool {
		return rev.Revision < newest && rev.readable() && rev.Status != statusFailed && c.in(rev) == nil
	})
	first = c[slices.IndexFunc(c, func(l listing) bool { return without == nil || l.Revision > without.Revision })]
	return first, without == nil && c.release().revisions[0].Revision > 1
}

// restored reports whether the record was created long after Helm wrote it, so that its age says nothing.
func (r *revision) restored() bool {
	return r.writtenAt() > 0 && r.object.Created-r.writtenAt() > int64(longestOperation.Seconds())
}

func (c claim) knowsStart() bool {
	first, pruned := c.start()
	return !pruned && !first.restored()
}

// surelyBefore reports whether the records rule out that this release began to list the object after the other.
func (c claim) surelyBefore(other claim) bool {
	first, pruned := c.start()
	otherFirst, otherPruned := other.start()
	switch {
	case first.restored() || otherFirst.restored():
		// Helm's own stamp is no earlier than the revision, and is moved only when the next supersedes it.
		return !otherPruned && otherFirst.Status == statusDeployed && first.writtenAt() > 0 && first.writtenAt() < otherFirst.writtenAt()
	case pruned:
		return !otherPruned && first.object.Created <= otherFirst.object.Created
	default:
		return true
	}
}

// since is when the release last began to list the object, in Unix seconds. Where
// --history-max has pruned that, it is taken to be soon after the object was created.
func (c claim) since(o *inventory.Object) int64 {
	first, pruned := c.start()
	if pruned {
		return min(first.object.Created, o.Created+1)
	}
	return first.object.Created
}

func (c claim) deployed() bool {
	return slices.ContainsFunc(c, func(l listing) bool { return l.Status == statusDeployed })
}

func (c contest) remedy(o *inventory.Object) string {
	switch {
	case c.doubt == "":
		return finding.Remedy("fix", o)
	case c.likeliest == ID{}:
		return ""
	default:
		return transferCommand(o, c.likeliest)
	}
}

// choices ends a sentence with the command for each release, where none is the likeliest.
func (c contest) choices(o *inventory.Object) string {
	if c.likeliest != (ID{}) {
		return ""
	}
	commands := []string{"'" + transferCommand(o, c.holder) + "'"}
	for _, rival := range c.rivals {
		if rival.current() {
			commands = append(commands, "'"+transferCommand(o, rival.release().ID)+"'")
		}
	}
	return ", with " + strings.Join(commands, " or ")
}

// contested reports Contested and RollbackHazard.
func (a *audit) contested(o *inventory.Object) {
	if len(a.listedBy[o.Key()]) == 0 {
		return
	}
	c := a.contest(o)
	if !NamesRelease(o) && c.own != nil && a.beingAdopted(c.own) {
		return
	}
	for _, rival := range c.rivals {
		if a.beingAdopted(rival) {
			continue
		}
		if a.inv.Doubts(o.Key()) {
			a.gaps = append(a.gaps, a.unsettled(o.Key()))
			return
		}
		f := finding.Finding{Check: Contested, Severity: finding.Error, Object: o.Ref(), Remedy: c.remedy(o)}
		switch other := rival.release(); {
		case !rival.current():
			f.Check, f.Severity = RollbackHazard, finding.Info
			f.Message = fmt.Sprintf("%s %s, but the history of release %s lists it. %s",
				o, cmp.Or(c.doubt, "belongs to Helm release "+c.holder.String()), other, threatOfHistory(o, rival))
		case c.doubt == "" && other.copyOf != nil:
			f.Message = fmt.Sprintf("%s belongs to Helm release %s, but the copy of the records of %s in namespace %s lists it too. %s",
				o, c.holder, other.copyOf, other.Store.Namespace, threat(o, rival))
		case c.doubt == "":
			f.Message = fmt.Sprintf("%s belongs to Helm release %s, but release %s still lists it. %s", o, c.holder, other, threat(o, rival))
		default:
			f.Message = fmt.Sprintf("%s %s. Both %s and %s list it. %s %s Choose one to keep it%s.",
				o, c.doubt, c.holder, other, threat(o, c.own), threat(o, rival), c.choices(o))
		}
		a.report(f, rival.release().ID)
	}
}

// longestOperation is three times Helm's default timeout. A revision that is pending for longer is taken to be stuck.
const longestOperation = 15 * time.Minute

// beingAdopted reports whether the claim is that of an operation under way, which has yet to annotate the object.
func (a *audit) beingAdopted(c claim) bool {
	last := c.release().last()
	return strings.HasPrefix(last.Status, "pending-") && a.inv.ReadAt.Sub(time.Unix(last.object.Created, 0)) < longestOperation &&
		c.in(last) != nil && !slices.ContainsFunc(c, func(l listing) bool { return l.revision != last && l.current() })
}
