package report

import (
	"iter"
	"slices"
	"strings"
	"sync"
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

// treeLine is a line of a tree, before its columns are aligned. It is a step to an object, or else a note.
type treeLine struct {
	tree.Branch
	lead string
	name Cell
	// again says that the object has been drawn, with all below it.
	again bool
}

func (l treeLine) width() int {
	return utf8.RuneCountInString(l.lead) + utf8.RuneCountInString(text.Printable(l.name.Text))
}

// Tree draws a tree, with readiness and age if it has them. Large sets of siblings fold, unless Wide.
func (p *Page) Tree(t *tree.Tree) {
	lines := p.treeLines(t)
	columns := newTreeColumns(t, lines)
	if heading := columns.heading(); heading != nil && !p.NoHeaders {
		p.Line(heading...)
	}
	var cells []Cell
	for line := range lines {
		cells = append(cells[:0], Cell{line.lead, Quiet}, line.name)
		if line.To != nil {
			after := marks(t, line.Branch)
			if line.again {
				after = append(after, Cell{"  (shown above)", Quiet})
			}
			cells = append(append(cells, columns.cells(line, len(after) > 0)...), after...)
		}
		p.Line(cells...)
	}
}

// siblings are the lines that have yet to be drawn below one object.
type siblings struct {
	notes []Cell
	kinds []kindOfSiblings
	// stem precedes them all.
	stem string
}

// kindOfSiblings are those of one kind, and the line that counts the rest of them, if they are folded.
type kindOfSiblings struct {
	shown  []tree.Branch
	folded string
}

func (s *siblings) empty() bool { return len(s.notes)+len(s.kinds) == 0 }

func (s *siblings) take() (line treeLine) {
	if len(s.notes) > 0 {
		line.name, s.notes = s.notes[0], s.notes[1:]
		return line
	}
	kind := &s.kinds[0]
	if len(kind.shown) > 0 {
		line.Branch, kind.shown = kind.shown[0], kind.shown[1:]
	} else {
		line.name, kind.folded = Cell{kind.folded, Strong}, ""
	}
	if len(kind.shown) == 0 && kind.folded == "" {
		s.kinds = s.kinds[1:]
	}
	return line
}

// treeLines walks without recursion, since a chain of owners can be of any length.
func (p *Page) treeLines(t *tree.Tree) iter.Seq[treeLine] {
	notable := sync.OnceValue(func() []bool { return notableNodes(t) })
	return func(yield func(treeLine) bool) {
		drawn, named := make([]bool, len(t.Nodes)), map[string]bool{}
		for stack := []siblings{{kinds: []kindOfSiblings{{shown: []tree.Branch{{To: t.Nodes[0]}}}}}}; len(stack) > 0; {
			depth := len(stack) - 1
			if stack[depth].empty() {
				stack = stack[:depth]
				continue
			}
			line, stem := stack[depth].take(), stack[depth].stem
			lead, below := joints(depth, stack[depth].empty())
			if line.lead = stem + lead; line.To != nil {
				line.name.Text = shortName(t, line.To)
				used := line.Link != nil && line.Link.Relation == tree.Uses // what it owns in turn is beside the point
				if line.again = !used && drawn[line.To.ID]; !used && !line.again {
					drawn[line.To.ID] = true
					stack = append(stack, siblings{notes(t, line.To, named), p.byKind(line.To.Branches, notable), stem + below})
				}
			}
			if !yield(line) {
				return
			}
		}
	}
}

// notes are the lines that lead out of the cluster: up to an application's repositories, or down to the cluster that it deploys to.
func notes(t *tree.Tree, n *tree.Node, named map[string]bool) (lines []Cell) {
	if t.Direction == tree.Down && n.Cluster != "" {
		return []Cell{{"its objects are in another cluster, " + n.Cluster, Quiet}}
	}
	for _, source := range n.Sources {
		if name := sourceName(source); t.Direction == tree.Up && !named[name] { // an ApplicationSet has its Applications' again
			named[name], lines = true, append(lines, Cell{name, Strong})
		}
	}
	return lines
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

// joints are what joins a line to its stem, and what continues the stem below it.
func joints(depth int, last bool) (lead, below string) {
	switch {
	case depth == 0:
		return "", ""
	case depth > deepestIndent:
		return "[depth " + text.Number(depth) + "] ", ""
	case last:
		return "└─ ", "   "
	default:
		return "├─ ", "│  "
	}
}

// byKind groups the branches, in the order in which each kind first appears.
func (p *Page) byKind(branches []tree.Branch, notable func() []bool) (kinds []kindOfSiblings) {
	for rest := branches; len(rest) > 0; {
		kind, n := rest[0].To.Object.Kind, 1
		for n < len(rest) && rest[n].To.Object.Kind == kind {
			n++
		}
		if at := slices.IndexFunc(kinds, func(k kindOfSiblings) bool { return k.shown[0].To.Object.Kind == kind }); at >= 0 {
			kinds[at].shown = append(kinds[at].shown, rest[:n]...)
		} else {
			kinds = append(kinds, kindOfSiblings{shown: rest[:n:n]})
		}
		rest = rest[n:]
	}
	for i, kind := range kinds {
		if len(kind.shown) > foldAbove && !p.Wide {
			kinds[i].shown, kinds[i].folded = fold(kind.shown, notable())
		}
	}
	return kinds
}

// fold keeps the siblings that most deserve a look, and counts the others.
func fold(alike []tree.Branch, notable []bool) (shown []tree.Branch, rest string) {
	var marked, plain []tree.Branch
	for _, b := range alike {
		if notable[b.To.ID] {
			marked = append(marked, b)
		} else {
			plain = append(plain, b)
		}
	}
	rest = "… " + text.Count(len(alike)-siblingsShown, "more "+alike[0].To.Object.Kind)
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
