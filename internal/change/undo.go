package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// Undo is the plan that reverts a run, as far as the cluster now allows.
type Undo struct {
	Plan *plan.Plan
	// Refused counts what is left alone though it is still in effect: what is
	// irreversible, what someone has changed since, and what those need.
	Refused int
	// Gaps are for what is left alone because it could not be read.
	Gaps []inventory.Gap
	// Settled are the writes of an earlier, killed undo that turn out to have done their work.
	Settled []journal.Write
}

// reversal is what to do about one journal entry: a change, or why there is none.
type reversal struct {
	*journal.Entry
	change *plan.Change
	why    error
	// moot says that the object has gone, so that its entry holds nothing else up.
	moot bool
}

func (r *reversal) blocked() bool { return r.why != nil && !errors.Is(r.why, errAlreadySo) }

// PlanUndo reads each object that the run may have written, and plans the
// inverse of what it finds still in effect. Applying the plan checks all again.
func (c *Client) PlanUndo(ctx context.Context, run *journal.Run, concurrency int) (Undo, error) {
	var reversals []*reversal
	conditions := newGuards(c)
	var readers errgroup.Group
	readers.SetLimit(cmp.Or(concurrency, DefaultConcurrency))
	for _, entry := range slices.Backward(run.Entries) {
		r := &reversal{Entry: entry, why: errAlreadySo}
		reversals = append(reversals, r)
		// What was reverted once, and is in effect again, is someone else's doing.
		if (entry.MayHaveLanded() || entry.Overtaken) && !entry.Reverted {
			readers.Go(func() error {
				r.change, r.why = c.reverse(ctx, r)
				if r.why == nil && r.Overtaken { // it stays, and so holds up its group and its needs
					r.why = skip("a later run made this change")
				}
				for _, guard := range r.UndoGuards {
					if r.why == nil {
						r.why = conditions.check(ctx, guard)
					}
				}
				return ctx.Err()
			})
		}
	}
	if err := readers.Wait(); err != nil {
		return Undo{}, err
	}
	for spread := true; spread; {
		spread = blockGroups(reversals) || blockNeeds(reversals)
	}
	return assemble(reversals), nil
}

func (c *Client) reverse(ctx context.Context, r *reversal) (*plan.Change, error) {
	if r.Irreversible != "" {
		return nil, skip("it cannot be undone: %s", r.Irreversible)
	}
	edits := r.StoredEdits()
	accept := wholeObject
	if r.Action == plan.Patch && r.Rewrite == nil {
		accept = enough(edits)
	}
	live, err := c.get(ctx, r.Object, accept)
	if err != nil {
		return nil, err
	}
	switch r.Action {
	case plan.Create:
		return reverseCreate(r.Entry, live)
	case plan.Delete:
		return reverseDelete(r.Entry, live)
	default:
		if err := live.isNot(r.Object); err != nil {
			r.moot = true
			return nil, err
		}
		return reversePatch(r.Entry, edits, live)
	}
}

func reversePatch(entry *journal.Entry, edits []plan.Edit, live *stored) (*plan.Change, error) {
	c := &plan.Change{Action: plan.Patch, Object: entry.Object, ResourceVersion: live.ResourceVersion}
	for _, edit := range edits {
		if edit.Sensitive {
			edit.New = revealed(edit, live)
			c.Irreversible = "the sensitive value that it takes off is not journalled"
		}
		c.Edits = append(c.Edits, edit.Inverse())
	}
	var err error
	if c.Edits, err = outstanding(c.Edits, live); err != nil {
		return nil, err
	}
	if rewrite := entry.Rewrite; rewrite != nil {
		now, _ := live.data(entry.Object, rewrite.Key)
		kept, _ := live.data(entry.Object, rewrite.Kept)
		switch {
		case hash(now) == rewrite.OldHash:
		case hash(kept) != rewrite.OldHash:
			return nil, skip("it has been rewritten, and has lost the old text that was kept in data.%s", rewrite.Kept)
		case hash(now) != rewrite.NewHash:
			return nil, skip("data.%s has been changed since; if by a later run, undo that first", rewrite.Key)
		default:
			c.Rewrite = &plan.Rewrite{Key: rewrite.Key, From: rewrite.Kept, Summary: "put the old text back"}
			c.Irreversible = "the text that it replaces is not kept; run the first command again instead"
		}
	}
	if c.Empty() {
		return nil, errAlreadySo
	}
	return c, nil
}

func reverseCreate(entry *journal.Entry, live *stored) (*plan.Change, error) {
	if live == nil || live.DeletionTimestamp != nil {
		return nil, errAlreadySo
	}
	content, err := live.contentHash()
	switch known := entry.Result != nil && entry.Result.UID != ""; {
	case err != nil:
		return nil, err
	case known && live.UID != entry.Result.UID:
		return nil, skip("it was deleted and created again, with UID %s", live.UID)
	case known && content != entry.Result.Hash, !known && !live.writtenOnlyByUs():
		return nil, skip("someone else has changed it since it was created")
	}
	c := &plan.Change{Action: plan.Delete, Object: entry.Object, ResourceVersion: live.ResourceVersion}
	c.Object.UID = live.UID
	return c, nil
}

func reverseDelete(entry *journal.Entry, live *stored) (*plan.Change, error) {
	if live == nil {
		c := &plan.Change{Action: plan.Create, Object: entry.Object, Manifest: entry.Manifest}
		c.Object.UID = ""
		return c, nil
	}
	manifest, err := live.manifest()
	switch {
	case err != nil:
		return nil, err
	case live.DeletionTimestamp != nil:
		return nil, skip("it is still being deleted; undo again once it has gone")
	case live.UID == entry.Object.UID || plan.Equal(manifest, entry.Manifest):
		return nil, errAlreadySo
	default:
		return nil, skip("someone else has created another of that name")
	}
}

// blockGroups leaves a whole undo group alone if one member must be, and reports whether it changed anything.
func blockGroups(reversals []*reversal) (spread bool) {
	causes := map[string]*reversal{}
	for _, r := range reversals {
		if r.UndoGroup != "" && r.blocked() && causes[r.UndoGroup] == nil {
			causes[r.UndoGroup] = r
		}
	}
	for _, r := range reversals {
		if cause := causes[r.UndoGroup]; cause != nil && r.why == nil {
			r.why, spread = skip("%s is undone whole or not at all, and %s cannot be", r.UndoGroup, cause.Object), true
		}
	}
	return spread
}

// blockNeeds keeps whatever is needed by a change that stays in effect.
func blockNeeds(reversals []*reversal) (spread bool) {
	causes := map[int]*reversal{}
	for _, r := range reversals { // the latest first, so a change comes before its needs
		cause := causes[r.N]
		if cause != nil && r.why == nil {
			r.why, spread = skip("the %s of %s needs it, and is not undone", cause.Action, cause.Object), true
		}
		if cause == nil && r.blocked() && !r.moot {
			cause = r
		}
		for _, n := range r.Needs {
			causes[n] = cmp.Or(causes[n], cause)
		}
	}
	return spread
}

func assemble(reversals []*reversal) Undo {
	undo := Undo{Plan: &plan.Plan{}}
	first := map[int][]*plan.Change{} // what must be undone before each entry is
	for _, r := range reversals {
		if r.moot || errors.Is(r.why, errAlreadySo) && !r.Reverted {
			undo.Settled = append(undo.Settled, r.Attempts...)
		}
		before := first[r.N]
		if len(before) > 1 {
			before = []*plan.Change{plan.All(before...)}
		}
		switch {
		case r.why == nil:
			r.change.Reasons, r.change.UndoGroup, r.change.Reverts = []string{"undo: " + r.Reason}, r.UndoGroup, r.N
			before = []*plan.Change{undo.Plan.Add(r.change).After(before...).Guard(r.UndoGuards...)}
		case !r.blocked():
		case !isSkip(r.why):
			undo.Gaps = append(undo.Gaps, gapOf(r.Object, r.why))
			undo.Plan.Leave(r.Object, fmt.Sprintf("it cannot be read: %v", r.why))
		default:
			if !r.moot && !r.Overtaken {
				undo.Refused++
			}
			undo.Plan.Leave(r.Object, r.why.Error())
		}
		for _, n := range r.Needs {
			first[n] = append(first[n], before...)
		}
	}
	return undo
}

func gapOf(object inventory.Ref, err error) inventory.Gap {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	gap := inventory.Gap{Resource: resource.GroupResource().String(), Namespace: object.Namespace, Reason: inventory.Unavailable}
	if apierrors.IsForbidden(err) {
		gap.Reason = inventory.Forbidden
	}
	return gap
}
