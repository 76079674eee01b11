package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

const (
	// More than foldAbove siblings of one kind fold to siblingsShown.
	foldAbove     = 10
	siblingsShown = 5
	// Past deepestIndent levels a line gives its depth as a number, so that a long chain's output stays linear.
	deepestIndent = 20
)

// twig is a line of a tree that is yet to be drawn.
type twig struct {
	tree.Branch
	// note stands in for an object.
	note  Cell
	depth int
	stem  string
	last  bool
}

// treeLine is a line of a tree, before its columns are aligned. Only an object's has a node.
type treeLine struct {
	lead  string
	name  Cell
	node  *tree.Node
	marks []Cell
}

func (l treeLine) width() int { return utf8.RuneCountInString(l.lead + text.Printable(l.name.Text)) }

// Tree draws a tree, with readiness and age if it has them. Large sets of siblings fold, unless Wide.
func (p *Page) Tree(t *tree.Tree) {
	lines := p.treeLines(t)
	columns := newTreeColumns(t, lines)
	if heading := columns.heading(); heading != nil && !p.NoHeaders {
		p.Line(heading...)
	}
	for _, line := range lines {
		p.Line(slices.Concat([]Cell{{line.lead, Quiet}, line.name}, columns.cells(line), line.marks)...)
	}
}

func (p *Page) treeLines(t *tree.Tree) (lines []treeLine) {
	notable := notableNodes(t)
	drawn := make([]bool, len(t.Nodes))
	for stack := []twig{{Branch: tree.Branch{To: t.Nodes[0]}}}; len(stack) > 0; {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		lead, stem := at.lines()
		if at.To == nil {
			lines = append(lines, treeLine{lead: lead, name: at.note})
			continue
		}
		line := treeLine{lead, Cell{Text: shortName(t, at.To)}, at.To, marks(t, at.Branch)}
		switch {
		case at.Link != nil && at.Link.Relation == tree.Uses: // what it owns in turn is beside the point
		case drawn[at.To.ID]:
			line.marks = append(line.marks, Cell{"  (shown above)", Quiet})
		default:
			drawn[at.To.ID] = true
			twigs := append(notes(t, at.To), p.twigs(at.To.Branches, notable)...)
			for i, next := range slices.Backward(twigs) {
				next.depth, next.stem, next.last = at.depth+1, stem, i == len(twigs)-1
				stack = append(stack, next)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// notes are the twigs that lead out of the cluster: up to an application's repositories, or down to the cluster that it deploys to.
func notes(t *tree.Tree, n *tree.Node) (twigs []twig) {
	if t.Direction == tree.Down && n.Cluster != "" {
		return []twig{{note: Cell{"its objects are in another cluster, " + n.Cluster, Quiet}}}
	}
	for _, source := range n.Sources {
		if t.Direction == tree.Up {
			twigs = append(twigs, twig{note: Cell{sourceName(source), Strong}})
		}
	}
	return twigs
}

func sourceName(source controller.Source) string {
	name := "Repository " + source.Repository
	if source.Path != "" {
		name += ", path " + source.Path
	}
	if source.Revision != "" {
		name += ", at " + source.Revision
	}
	return name
}

// lines are what precedes the twig, and what precedes all that grows from it.
func (t twig) lines() (lead, stem string) {
	switch {
	case t.depth == 0:
		return "", ""
	case t.depth > deepestIndent:
		return t.stem + "[depth " + text.Number(t.depth) + "] ", t.stem
	case t.last:
		return t.stem + "└─ ", t.stem + "   "
	default:
		return t.stem + "├─ ", t.stem + "│  "
	}
}

func (p *Page) twigs(branches []tree.Branch, notable []bool) []twig {
	var kinds []string
	byKind := map[string][]tree.Branch{}
	for _, b := range branches {
		kind := b.To.Object.Kind
		if byKind[kind] == nil {
			kinds = append(kinds, kind)
		}
		byKind[kind] = append(byKind[kind], b)
	}
	var twigs []twig
	for _, kind := range kinds {
		shown, folded := byKind[kind], ""
		if len(shown) > foldAbove && !p.Wide {
			shown, folded = fold(shown, notable)
		}
		for _, b := range shown {
			twigs = append(twigs, twig{Branch: b})
		}
		if folded != "" {
			twigs = append(twigs, twig{note: Cell{folded, Strong}})
		}
	}
	return twigs
}

// fold keeps the siblings that most deserve a look, and counts the others.
func fold(siblings []tree.Branch, notable []bool) (shown []tree.Branch, rest string) {
	var marked, plain []tree.Branch
	for _, b := range siblings {
		if notable[b.To.ID] {
			marked = append(marked, b)
		} else {
			plain = append(plain, b)
		}
	}
	rest = "… " + text.Count(len(siblings)-siblingsShown, "more "+siblings[0].To.Object.Kind)
	if hidden := len(marked) - siblingsShown; hidden > 0 {
		rest += ", " + text.Number(hidden) + " with marks"
	}
	return append(marked, plain...)[:siblingsShown], rest + " (--all shows them)"
}

// notableNodes are those with a mark of trouble, and those that lead to one.
func notableNodes(t *tree.Tree) []bool {
	leadTo := make([][]int, len(t.Nodes))
	var queue []int
	for _, n := range t.Nodes {
		for _, b := range n.Branches {
			leadTo[b.To.ID] = append(leadTo[b.To.ID], n.ID)
		}
		if n.Terminating || n.Cycle || len(n.Checks) > 0 || n.Readiness.Troubled() || !n.Exists {
			queue = append(queue, n.ID)
		}
	}
	notable := make([]bool, len(t.Nodes))
	for ; len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !notable[id] {
			notable[id], queue = true, append(queue, leadTo[id]...)
		}
	}
	return notable
}

// shortName leaves out the namespace that the root has already given.
func shortName(t *tree.Tree, n *tree.Node) string {
	ref, given := n.Object, t.Root.Namespace
	if t.Root.Key().GroupKind == graph.Namespace {
		given = t.Root.Name
	}
	if n.ID != 0 && ref.Namespace == given {
		ref.Namespace = ""
	}
	return ref.String()
}

func marks(t *tree.Tree, b tree.Branch) []Cell {
	var spaced []Cell
	for _, mark := range slices.Concat(edgeMarks(t, b.Edge), linkMarks(t, b), nodeMarks(b.To)) {
		spaced = append(spaced, Cell{Text: "  "}, Cell{"[" + mark.Text + "]", mark.Tone})
	}
	if r := b.To.Readiness; r.Troubled() && r.Message != "" {
		spaced = append(spaced, Cell{Text: "  " + r.Message})
	}
	return spaced
}

func edgeMarks(t *tree.Tree, e *tree.Edge) []Cell {
	switch {
	case e == nil:
		return nil
	case !e.Controller:
		return faultMarks(e)
	case t.Direction == tree.Up:
		return append([]Cell{{"controller", Quiet}}, faultMarks(e)...)
	default:
		return append([]Cell{{"controlled", Quiet}}, faultMarks(e)...)
	}
}

func linkMarks(t *tree.Tree, b tree.Branch) []Cell {
	switch l := b.Link; {
	case l == nil || l.Relation == tree.Contains:
		return nil
	case l.Relation == tree.Uses && l.Absent:
		return []Cell{{"used", Quiet}, {"missing", Caution}}
	case l.Relation == tree.Uses && !b.To.Exists:
		return []Cell{{"used", Quiet}, {"not read", Quiet}}
	case l.Relation == tree.Uses:
		return []Cell{{"used", Quiet}}
	case l.Relation == tree.Lists:
		return []Cell{{"listed, not tracked", Caution}}
	case t.Direction == tree.Up:
		return []Cell{{"manager", Quiet}}
	default:
		return []Cell{{"managed", Quiet}}
	}
}

func faultMarks(e *tree.Edge) []Cell {
	if e.Class == graph.Solid || e.Class == graph.Waiting {
		return nil
	}
	return []Cell{{string(e.Class) + " reference", Caution}}
}

func nodeMarks(n *tree.Node) []Cell {
	var marks []Cell
	if n.Shared {
		marks = append(marks, Cell{Text: "shared"})
	}
	if n.Cycle {
		marks = append(marks, Cell{"cycle", Caution})
	}
	if n.Terminating && len(n.Finalizers) > 0 {
		marks = append(marks, Cell{"terminating: " + strings.Join(n.Finalizers, ", "), Caution})
	} else if n.Terminating {
		marks = append(marks, Cell{"terminating", Caution})
	}
	for _, check := range n.Checks {
		marks = append(marks, Cell{check, SeverityTone(n.Severity)})
	}
	return marks
}
