package report

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

// diagram is how one graph language spells its parts. Names reach only labels, never identifiers.
type diagram struct {
	head, foot, node, manager, edge, link, manages, lineBreak string
	escape                                                    func(string) string
}

// Dot writes a tree for Graphviz, with an arrow from each owner to its dependent.
func (p *Page) Dot(t *tree.Tree) {
	p.diagram(t, diagram{
		head: "digraph ownership {\n  rankdir=LR;\n  node [shape=box];\n", foot: "}\n",
		node: "  n%d [label=\"%s\"];\n", manager: "  m%d [label=\"%s\", shape=note];\n",
		edge: "  n%d -> n%d [label=\"%s\"];\n", manages: "  m%d -> n0 [style=dotted];\n", lineBreak: `\n`,
		link: "  n%d -> n%d [label=\"%s\", style=dashed];\n",
		// Graphviz also expands HTML entities in a label.
		escape: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace,
	})
}

// Mermaid writes a tree as a flowchart, with an arrow from each owner to its dependent.
func (p *Page) Mermaid(t *tree.Tree) {
	p.diagram(t, diagram{
		head: "flowchart LR\n",
		node: "  n%d[\"%s\"]\n", manager: "  m%d([\"%s\"])\n",
		edge: "  n%[1]d -->|\"%[3]s\"| n%[2]d\n", manages: "  m%d -.-> n0\n", lineBreak: "<br/>",
		link: "  n%[1]d -.->|\"%[3]s\"| n%[2]d\n", escape: mermaidText,
	})
}

// mermaidText spells as a code each character that Mermaid could take for syntax, markup or Markdown.
func mermaidText(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./-,", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

func (p *Page) diagram(t *tree.Tree, d diagram) {
	label := func(first string, marks []Cell) string {
		lines := []string{d.escape(text.Printable(first))}
		for _, mark := range marks {
			lines = append(lines, d.escape(text.Printable(mark.Text)))
		}
		return strings.Join(lines, d.lineBreak)
	}
	var out strings.Builder
	out.WriteString(d.head)
	for _, n := range t.Nodes {
		marks := nodeMarks(n)
		if n.Readiness.Troubled() {
			marks = append(marks, Cell{Text: string(n.Readiness.Status)})
		}
		for _, source := range n.Sources {
			marks = append(marks, Cell{Text: sourceName(source)})
		}
		fmt.Fprintf(&out, d.node, n.ID, label(n.Object.String(), marks))
	}
	for i, m := range t.ManagersNotDrawn() {
		fmt.Fprintf(&out, d.manager, i, label(m.String(), nil))
		fmt.Fprintf(&out, d.manages, i)
	}
	for _, e := range t.Edges {
		verb := "owns"
		if e.Controller {
			verb = "controls"
		}
		fmt.Fprintf(&out, d.edge, e.Owner, e.Dependent, label(verb, faultMarks(e)))
	}
	for _, l := range t.Links {
		fmt.Fprintf(&out, d.link, l.From, l.To, label(string(l.Relation), nil))
	}
	p.write(out.String() + d.foot)
}
