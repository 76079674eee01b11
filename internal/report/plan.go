package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	mostDiffsUnfolded = 10
	diffsOfFolded     = 3
	objectsNamed      = 5
	wideListsAll      = "; -o wide lists them all."
)

// groupBy keeps the order of each group's first item.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// Diff writes each change. Those that read the same share one diff, and many of
// one shape fold, unless Wide. Whatever cannot be undone is always named.
func (p *Page) Diff(changes []*plan.Change) {
	for _, alike := range groupBy(changes, shape) {
		same := groupBy(alike, func(c *plan.Change) string { return fmt.Sprint(c.Reasons, c.Warnings, c.Remedy, diff(c)) })
		shown := same
		if len(same) > mostDiffsUnfolded && !p.Wide && alike[0].Irreversible == "" {
			shown = same[:diffsOfFolded]
		}
		for _, group := range shown {
			p.change(group)
		}
		if folded := slices.Concat(same[len(shown):]...); len(folded) > 0 {
			p.Indent(0, Cell{"… and " + text.Number(len(folded)) + " more alike" + wideListsAll, Strong})
			p.Blank()
		}
	}
}

// shape is what changes must share for some to stand for the rest.
func shape(c *plan.Change) string {
	key := fmt.Sprint(c.Action, c.Object.Kind, c.Fate, c.Irreversible, len(c.Warnings))
	for _, edit := range c.Edits {
		before, after, _ := edit.Owners()
		key += fmt.Sprint(edit.Path, edit.Old == nil, edit.New == nil, len(after)-len(before))
	}
	return key
}

func (p *Page) change(same []*plan.Change) {
	c := same[0]
	objects := make([]inventory.Ref, len(same))
	for i, other := range same {
		objects[i] = other.Object
	}
	verb := strings.Replace(string(c.Action), "teardown", "tear down", 1)
	p.Indent(0, Cell{verb + " " + p.objects(objects, c.Irreversible != ""), Strong})
	if reason := c.Reason(); reason != "" {
		p.Indent(2, Cell{Text: reason})
	}
	if c.Summary != nil && !p.Wide {
		for _, line := range c.Summary {
			p.Indent(2, Cell{line, Quiet})
		}
	} else {
		for _, line := range diff(c) {
			p.Line(Cell{Text: "  "}, line)
		}
	}
	if c.Fate != nil {
		before, after := c.Fate.Before.Worst(), c.Fate.After.Worst()
		if before == after { // only the timing changes, as when a finalizer is removed
			before, after = c.Fate.Before.Fate, c.Fate.After.Fate
		}
		p.Line(Cell{Text: "  fate: "}, Cell{string(before), FateTone(before)}, Cell{Text: " → "}, Cell{string(after), FateTone(after)})
	}
	for _, warning := range c.Warnings {
		p.Indent(2, Cell{"Warning: " + warning, Caution})
	}
	if c.Remedy != "" {
		p.Command(4, c.Remedy)
	}
	p.Blank()
}

// objects reads "Secret shop/db", or "3 objects: Secret shop/a, shop/b and shop/c".
func (p *Page) objects(objects []inventory.Ref, all bool) string {
	names := make([]string, len(objects))
	for i, object := range objects {
		if names[i] = object.String(); i > 0 && object.Kind == objects[i-1].Kind {
			names[i] = strings.TrimPrefix(names[i], object.Kind+" ")
		}
	}
	switch {
	case len(names) == 1:
		return names[0]
	case all || p.Wide:
		return text.Count(len(names), "object") + ": " + text.List(names, len(names))
	default:
		return text.Count(len(names), "object") + ": " + text.List(names, objectsNamed)
	}
}

// LeftAlone writes what a plan does not change, and why.
func (p *Page) LeftAlone(left []plan.LeftAlone) {
	if len(left) == 0 {
		return
	}
	p.Indent(0, Cell{"Left alone:", Strong})
	for _, alike := range groupBy(left, func(l plan.LeftAlone) string { return l.Check }) {
		p.explained(alike)
	}
	p.Blank()
}

// Setbacks writes the changes that were skipped or failed.
func (p *Page) Setbacks(changes []Change) {
	for _, status := range []plan.Status{plan.Failed, plan.Skipped} {
		var setbacks []plan.LeftAlone
		for _, c := range changes {
			if c.Status == status {
				// The server names the object in each refusal, which would keep them from folding.
				message := strings.Replace(c.Message, ` "`+c.Object.Name+`"`, "", 1)
				setbacks = append(setbacks, plan.LeftAlone{Object: c.Object, Reason: message})
			}
		}
		if len(setbacks) > 0 {
			p.Indent(0, map[plan.Status]Cell{plan.Failed: {"Failed:", Bad}, plan.Skipped: {"Skipped:", Caution}}[status])
			p.explained(setbacks)
		}
	}
}

// explained writes objects with a reason each. Those with one reason share it.
func (p *Page) explained(items []plan.LeftAlone) {
	groups := groupBy(items, func(l plan.LeftAlone) string { return l.Reason })
	shown := groups
	if len(groups) > mostDiffsUnfolded && !p.Wide {
		shown = groups[:mostDiffsUnfolded]
	}
	for _, group := range shown {
		objects := make([]inventory.Ref, len(group))
		for i, item := range group {
			objects[i] = item.Object
		}
		p.Indent(2, Cell{Text: p.objects(objects, false)})
		p.Indent(4, Cell{Text: group[0].Reason})
		if group[0].Remedy != "" {
			p.Command(6, group[0].Remedy)
		}
		if last := group[len(group)-1]; last.Remedy != group[0].Remedy {
			p.Indent(6, Cell{"and likewise for the others", Quiet})
		}
	}
	if folded := slices.Concat(groups[len(shown):]...); len(folded) > 0 {
		p.Indent(2, Cell{"… and " + text.Number(len(folded)) + " more" + wideListsAll, Strong})
	}
}
