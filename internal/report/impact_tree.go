package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file lays a cascade out: which object goes under which, in what order, and what is folded.

// branch is an object of a cascade, and all that the deletion comes to through it.
type branch struct {
	*predict.Reached
	index int
	// groups are its children, with those together that are alike, worst first.
	groups [][]*branch
	notes  []note
	tally
}

// tally sums up a branch, its own object included.
type tally struct {
	heaviest                   weight
	objects, losses, stillUsed int
}

func (t *tally) add(other tally) {
	*t = tally{max(t.heaviest, other.heaviest), t.objects + other.objects, t.losses + other.losses, t.stillUsed + other.stillUsed}
}

func sum(branches []*branch) (total tally) {
	for _, b := range branches {
		total.add(b.tally)
	}
	return total
}

// forestOf returns the groups at the top.
func forestOf(r *predict.Impact, notes *noteSet) [][]*branch {
	branches, parents := make([]branch, len(r.Objects)), r.Parents()
	// The children of a parent lie together in one list, from first[parent+1] on. The top is the parent -1.
	first := make([]int, len(branches)+2)
	for _, parent := range parents {
		first[parent+1]++
	}
	for i := range first[1:] {
		first[i+1] += first[i]
	}
	children := make([]*branch, len(branches))
	childrenOf := func(parent int) []*branch { return children[first[parent+1]:first[parent+2]] }
	for i := range slices.Backward(branches) {
		b := &branches[i]
		first[parents[i]+1]--
		b.index, children[first[parents[i]+1]] = i, b
		b.Reached, b.notes, b.objects = &r.Objects[i], notes.on[r.Objects[i].Object], 1
		for _, n := range b.notes {
			if b.heaviest = max(b.heaviest, n.weight); n.weight == dataLoss {
				b.losses = 1
			} else if n.weight == inUse {
				b.stillUsed = 1
			}
		}
	}
	downwards := append(make([]*branch, 0, len(branches)), childrenOf(predict.NoParent)...)
	for i := 0; i < len(downwards); i++ { // the list grows as it is walked
		downwards = append(downwards, childrenOf(downwards[i].index)...)
	}
	for _, b := range slices.Backward(downwards) {
		b.groups = worstFirst(childrenOf(b.index))
		b.add(sum(childrenOf(b.index)))
	}
	return worstFirst(childrenOf(predict.NoParent))
}

// worstFirst groups siblings, and orders the groups: by what is lost or broken in them, then by outcome, then by count.
func worstFirst(siblings []*branch) [][]*branch {
	if len(siblings) == 0 {
		return nil
	}
	type likeness struct {
		heaviest      weight
		kind, outcome string
	}
	groups := groupBy(siblings, func(b *branch) likeness { return likeness{b.heaviest, b.Object.Kind, outcomeWord(*b.Reached)} })
	sizes := make(map[*branch]int, len(groups))
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *branch) int {
			return cmp.Or(cmp.Compare(b.losses, a.losses), cmp.Compare(b.objects, a.objects))
		})
		sizes[group[0]] = sum(group).objects
	}
	slices.SortStableFunc(groups, func(x, y []*branch) int {
		a, b := x[0], y[0]
		return cmp.Or(cmp.Compare(b.heaviest, a.heaviest), cmp.Compare(b.Worst().Harm(), a.Worst().Harm()), cmp.Compare(sizes[b], sizes[a]))
	})
	return groups
}

// folding is how much of a cascade is drawn.
type folding struct {
	// plain and noted are how many alike siblings are drawn: of those that lead to no note on a line of its own, and of the others.
	plain, noted int
	// plainDepth and notedDepth are how far down such siblings' own branches are drawn.
	plainDepth, notedDepth int
}

// foldings are tried in turn, until the cascade has no more than screenful lines.
var foldings = []folding{
	{10, screenful, 12, 12}, {3, screenful, 12, 12}, {1, screenful, 12, 12}, {1, 5, 12, 12}, {1, 5, 1, 12}, {0, 5, 1, 12}, {0, 2, 1, 12}, {0, 1, 1, 8},
}

const screenful = 50

// cascadeLine is an object, or a count of those that are folded away.
type cascadeLine struct {
	outcome, name Cell
	// lead precedes the name, and stem precedes what is said beneath it.
	lead, stem string
	reason     string
	notes      []note
}

func layOut(top [][]*branch, all bool) (lines []cascadeLine, folded bool) {
	if all {
		return folding{math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt}.layOut(top, math.MaxInt)
	}
	for _, f := range foldings[:len(foldings)-1] {
		if lines, folded = f.layOut(top, screenful); len(lines) <= screenful {
			return lines, folded
		}
	}
	return foldings[len(foldings)-1].layOut(top, math.MaxInt)
}

// twig is a line's place in a tree.
type twig struct {
	depth int
	stem  string
	last  bool
}

// lines are what precedes the twig, and what precedes all that grows from it.
func (t twig) lines() (lead, stem string) {
	lead, below := joints(t.depth, t.last)
	return t.stem + lead, t.stem + below
}

// sprig is a line that is yet to be laid out: a branch, or some alike that are folded.
type sprig struct {
	twig
	parent *branch
	shown  *branch
	hidden []*branch
	// whole says that none of the hidden's group is shown.
	whole bool
}

// layOut gives up once it has more than that many lines.
func (f folding) layOut(top [][]*branch, most int) (lines []cascadeLine, folded bool) {
	stack := f.sprigs(top, sprig{twig: twig{depth: -1}}, "")
	for len(stack) > 0 && len(lines) <= most {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		lead, stem := at.lines()
		if at.shown == nil {
			first := at.hidden[0]
			lines, folded = append(lines, cascadeLine{outcome: first.outcome(), lead: lead, name: Cell{at.describeHidden(), Strong}}), true
			continue
		}
		line := at.line()
		line.lead, line.stem = lead, stem+"   "
		depth := f.plainDepth
		if at.shown.heaviest > aside {
			depth = f.notedDepth
		}
		var beneath tally
		for _, group := range at.shown.groups {
			beneath.add(sum(group))
		}
		if beneath.objects > 0 && at.depth >= depth {
			line.name.Text, folded = line.name.Text+beneath.describe(beneath.objects, "it"), true
		} else if beneath.objects > 0 {
			line.stem, stack = stem+"│  ", append(stack, f.sprigs(at.shown.groups, at, stem)...)
		}
		lines = append(lines, line)
	}
	return lines, folded
}

// sprigs are the lines directly below one, the last first.
func (f folding) sprigs(groups [][]*branch, above sprig, stem string) (sprigs []sprig) {
	next := sprig{twig: twig{depth: above.depth + 1, stem: stem}, parent: above.shown}
	for _, group := range groups {
		shown := f.plain
		if group[0].heaviest > aside {
			shown = f.noted
		}
		if shown >= len(group)-1 { // to count one takes a line too
			shown = len(group)
		}
		for _, b := range group[:shown] {
			one := next
			one.shown = b
			sprigs = append(sprigs, one)
		}
		if shown < len(group) {
			rest := next
			rest.hidden, rest.whole = group[shown:], shown == 0
			sprigs = append(sprigs, rest)
		}
	}
	if slices.Reverse(sprigs); len(sprigs) > 0 {
		sprigs[0].last = true
	}
	return sprigs
}

func (b *branch) outcome() Cell { return Cell{outcomeWord(*b.Reached), outcomeTone(*b.Reached)} }

// line leaves out what the place in the tree says already: the namespace, and that the object goes with its parent.
func (s sprig) line() cascadeLine {
	object, reason := s.shown.Object, s.shown.Reason
	if s.parent != nil {
		parent := s.parent.Object
		if object.Namespace == parent.Namespace || parent.Kind == "Namespace" && object.Namespace == parent.Name {
			object.Namespace = ""
		}
		reason = reasonBeneath(parent, s.shown.Object.Namespace, reason)
	}
	line := cascadeLine{outcome: s.shown.outcome(), name: Cell{Text: object.String()}}
	clauses := []string{reason}
	for _, n := range s.shown.notes {
		if n.weight == aside {
			clauses = append(clauses, n.text)
		} else {
			line.notes = append(line.notes, n)
		}
	}
	line.reason = strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
	return line
}

func reasonBeneath(parent inventory.Ref, namespace, reason string) string {
	first, rest, _ := strings.Cut(reason, "; ")
	switch name := parent.String(); first {
	case "its owner, " + name + ", is deleted", "goes with " + name, "goes with Namespace " + namespace, "goes with Namespace " + namespace + ", after its Pods":
		return rest
	case "goes once its owner, " + name + ", is gone":
		return strings.Replace(reason, first, "after its owner has gone", 1)
	default:
		return strings.Replace(reason, ", and its claim, "+parent.Namespace+"/"+parent.Name+", is deleted", "", 1)
	}
}

// describeHidden reads "… 90 more StatefulSets, and 270 objects beneath them (90 with data to lose)".
func (s sprig) describeHidden() string {
	total, kind := sum(s.hidden), s.hidden[0].Object.Kind
	count := "… " + countOfKind(len(s.hidden), "more ", kind)
	if s.whole {
		count = countOfKind(len(s.hidden), "", kind)
	}
	return count + total.describe(total.objects-len(s.hidden), "them")
}

func (t tally) describe(beneath int, whom string) (description string) {
	if beneath > 0 {
		description = ", and " + text.Count(beneath, "object") + " beneath " + whom
	}
	var grave []string
	if t.losses > 0 {
		grave = append(grave, text.Number(t.losses)+" with data to lose")
	}
	if t.stillUsed > 0 {
		grave = append(grave, text.Number(t.stillUsed)+" still in use")
	}
	if len(grave) > 0 {
		description += " (" + strings.Join(grave, ", ") + ")"
	}
	return description
}
