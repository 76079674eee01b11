package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// confirm keeps the findings that no race explains. Lists are taken at different moments, so it looks again.
// After any delete the owner is gone before its dependents, so for such a suspect the last look comes
// a settling time after it was read. An early look spares that wait where every suspect clears at once.
func (found *inspection) confirm(ctx context.Context) error {
	if !found.Live() {
		return nil
	}
	s := found.suspects(!found.cutShort) // asking a resource that hangs for more owners would use up the time
	if len(s.all) == 0 {
		return found.explainBlockages(ctx)
	}
	defer found.from.Show("")
	found.from.Show("Reading " + text.Count(len(s.all), "suspect") + " again…")
	settle := found.settle
	if deadline, limited := ctx.Deadline(); limited {
		settle = min(settle, time.Until(deadline)/2)
	}
	readAt := found.lagging(found.readAt)
	pause(ctx, time.Until(lastOf(readAt).Add(settle))/4)
	looked := time.Now()
	if err := found.lookAgain(ctx, s, s.all); err != nil {
		return err
	}
	// A finding that this look brought to light has only now been read.
	due := lastOf(found.lagging(func(f finding.Finding) time.Time { return cmp.Or(readAt[f.Object.Key()], looked) })).Add(settle)
	if !due.After(looked) {
		return nil
	}
	pause(ctx, time.Until(due))
	return found.lookAgain(ctx, found.suspects(false), s.all)
}

func pause(ctx context.Context, wait time.Duration) {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
}

// lagging gives the latest time, by readAt, of each object with a finding that a controller's lag could explain.
func (found *inspection) lagging(readAt func(finding.Finding) time.Time) map[inventory.Key]time.Time {
	times := map[inventory.Key]time.Time{}
	for _, f := range slices.Concat(found.result.Findings, found.result.Outside) {
		if at := readAt(f); audit.RaceBehind(found.Inventory, f) == audit.ControllerLag && at.After(times[f.Object.Key()]) {
			times[f.Object.Key()] = at
		}
	}
	return times
}

func lastOf(times map[inventory.Key]time.Time) (last time.Time) {
	for _, at := range times {
		if at.After(last) {
			last = at
		}
	}
	return last
}

// readAt is when a finding's object and owner were read. One that names no owner may rest on anything.
func (found *inspection) readAt(f finding.Finding) time.Time {
	if f.Owner == nil {
		return time.Now()
	}
	return found.ListedAt(f.Object.Key().GroupKind, f.Owner.Key().GroupKind)
}

// explainBlockages finds out whether a dead webhook is behind the findings that need no second look.
func (found *inspection) explainBlockages(ctx context.Context) error {
	services := found.result.Graph.Services()
	if len(found.result.Findings) == 0 || len(services) == 0 {
		return nil
	}
	if err := lookUp(ctx, found.Reading, services); err != nil {
		return err
	}
	return found.checkAgain(ctx, nil)
}

func (found *inspection) lookAgain(ctx context.Context, s suspects, suspected map[inventory.Key]bool) error {
	if err := cmp.Or(LookUpServices(ctx, found.Reading), found.Recheck(ctx, s.present, found.needs), found.Confirm(ctx, s.missing, found.needs)); err != nil {
		return err
	}
	if found.checks.RunsHelm() {
		found.confirmReleases(ctx)
	}
	return found.checkAgain(ctx, suspected)
}

// checkAgain drops the findings that a race could explain, unless their objects were suspected and have not changed.
func (found *inspection) checkAgain(ctx context.Context, suspected map[inventory.Key]bool) error {
	if err := found.check(ctx); err != nil {
		return err
	}
	unsettled := func(f finding.Finding) bool {
		key := f.Object.Key()
		parent, inferred := inferredOwner(f)
		return audit.RaceBehind(found.Inventory, f) != audit.NoRace && (!suspected[key] || found.Unsettled(key) || inferred && found.Unsettled(parent))
	}
	found.unsettled = slices.DeleteFunc(slices.Clone(found.result.Findings), func(f finding.Finding) bool { return !unsettled(f) })
	found.result.Findings = slices.DeleteFunc(found.result.Findings, unsettled)
	found.result.Outside = slices.DeleteFunc(found.result.Outside, unsettled)
	return nil
}

// inferredOwner is a finding's owner that no reference names, so that Recheck would not
// read it. It may have been listed just before it orphaned its dependents.
func inferredOwner(f finding.Finding) (inventory.Key, bool) {
	if f.Check != audit.OwnerStripped {
		return inventory.Key{}, false
	}
	return f.Owner.Key(), true
}

// suspects are the objects to read again, and the names of those found missing.
type suspects struct {
	present []*inventory.Object
	missing []inventory.Key
	all     map[inventory.Key]bool
}

// suspects gathers them from the findings and, if asked, from the objects whose owners were not seen.
func (found *inspection) suspects(undecidedToo bool) suspects {
	s := suspects{all: map[inventory.Key]bool{}}
	add := func(key inventory.Key) {
		if s.all[key] {
			return
		}
		s.all[key] = true
		if o := found.Get(key); o != nil {
			s.present = append(s.present, o)
		} else {
			s.missing = append(s.missing, key)
		}
	}
	for _, f := range slices.Concat(found.result.Findings, found.result.Outside) {
		if audit.RaceBehind(found.Inventory, f) == audit.NoRace {
			continue
		}
		add(f.Object.Key())
		// The Namespace may have been made just after Namespaces were listed.
		if namespace := (inventory.Key{GroupKind: graph.Namespace, Name: f.Object.Namespace}); namespace.Name != "" && found.ProvesAbsent(namespace) {
			add(namespace)
		}
		if parent, inferred := inferredOwner(f); inferred {
			add(parent)
		}
	}
	for _, manager := range found.result.Managers {
		add(manager)
	}
	if undecidedToo {
		for _, o := range found.result.Undecided {
			add(o.Key())
		}
	}
	return s
}
