package report

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

// widestTreeName keeps one long name from pushing every line's columns off the screen.
const widestTreeName = 64

var readinessTones = map[tree.Status]Tone{tree.Ready: Good, tree.NotReady: Caution, tree.Failed: Bad}

// treeColumns are the widths of a tree's columns. One that no line fills has none.
type treeColumns struct {
	tree              *tree.Tree
	name, status, age int
}

func newTreeColumns(t *tree.Tree, lines iter.Seq[treeLine]) treeColumns {
	c := treeColumns{tree: t}
	if !slices.ContainsFunc(t.Nodes, func(n *tree.Node) bool { return n.Readiness.Status != "" || c.ageOf(n) != "" }) {
		return c
	}
	for line := range lines {
		if line.To == nil {
			continue
		}
		c.name = max(c.name, min(line.width(), widestTreeName), len("OBJECT"))
		if status := line.To.Readiness.Status; status != "" {
			c.status = max(c.status, len(status), len("STATUS"))
		}
		if age := c.ageOf(line.To); age != "" {
			c.age = max(c.age, len(age), len("AGE"))
		}
	}
	return c
}

func (c treeColumns) ageOf(n *tree.Node) string {
	if c.tree.Now.IsZero() || n.Created.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, c.tree.Now.Sub(n.Created))) // the server's clock may be ahead
}

func (c treeColumns) heading() []Cell {
	cells := c.aligned(len("OBJECT"), Cell{"STATUS", Strong}, Cell{"AGE", Strong}, false)
	if len(cells) == 0 {
		return nil
	}
	return append([]Cell{{"OBJECT", Strong}}, cells...)
}

// cells are what stands between a line's name and its marks.
func (c treeColumns) cells(line treeLine, followed bool) []Cell {
	status := line.To.Readiness.Status
	return c.aligned(line.width(), Cell{cmp.Or(string(status), "-"), readinessTones[status]}, Cell{Text: cmp.Or(c.ageOf(line.To), "-")}, followed)
}

func (c treeColumns) aligned(nameWidth int, status, age Cell, followed bool) (cells []Cell) {
	short := max(0, c.name-nameWidth)
	add := func(cell Cell, width int) {
		if width > 0 {
			cells = append(cells, Cell{Text: strings.Repeat(" ", short) + gutter}, cell)
			short = width - len(cell.Text)
		}
	}
	add(status, c.status)
	add(age, c.age)
	if followed && len(cells) > 0 {
		cells = append(cells, Cell{Text: strings.Repeat(" ", short)})
	}
	return cells
}
