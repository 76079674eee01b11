package report_test

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
	"github.com/kubectl-owner/kubectl-owner/internal/tree"
)

func drawn(draw func(*report.Page)) string {
	var out bytes.Buffer
	draw(&report.Page{Out: &out})
	return out.String()
}

func TestTreeMarksAndFolds(t *testing.T) {
	b := Cluster(t)
	root := b.Add("apps/v1 Deployment shop/web")
	set := b.Add("apps/v1 ReplicaSet shop/web-1", OwnedBy(root, Controller))
	for i := range 12 {
		b.Add(fmt.Sprintf("v1 Pod shop/p%02d", i), OwnedBy(set))
	}
	b.Add("v1 Secret shop/held", OwnedBy(b.Add("v1 Pod shop/p99", OwnedBy(set))), Terminating("a/b"))
	shared := b.Add("v1 Secret shop/shared", OwnedBy(root), OwnedBy(set))
	Own(shared, root)
	copied := b.Add("v1 Secret edge/copy", OwnedBy(root))
	down := tree.Build(predict.New(b.Inventory), root, tree.Options{Direction: tree.Down})
	down.Mark([]finding.Finding{{Check: "owner-in-other-namespace", Object: copied.Ref()}})
	if diff := cmp.Diff(`Deployment shop/web  [cycle]
├─ Secret edge/copy  [absent reference]  [owner-in-other-namespace]
├─ Secret shared  [shared]  [cycle]
│  └─ Deployment shop/web  [cycle]  (shown above)
└─ ReplicaSet web-1  [controlled]  [cycle]
   ├─ Pod p99
   │  └─ Secret held  [terminating: a/b]
   ├─ Pod p00
   ├─ Pod p01
   ├─ Pod p02
   ├─ Pod p03
   ├─ … 8 more Pods (--all shows them)
   └─ Secret shared  [shared]  [cycle]  (shown above)
`, drawn(func(p *report.Page) { p.Tree(down) })); diff != "" {
		t.Error(diff)
	}
	if all := drawn(func(p *report.Page) { p.Wide = true; p.Tree(down) }); strings.Count(all, "Pod p") != 13 {
		t.Errorf("unfolded:\n%s", all)
	}
}

func TestHostileNamesStayText(t *testing.T) {
	const hostile = "a\"]; n9 -> n8 \\N &lt; <b>`x` #35; %%\x1b[2J\n\u202e\u009b"
	b := Cluster(t)
	root := b.Add("v1 Node "+hostile, Terminating(hostile), Annotation("meta.helm.sh/release-name", hostile))
	b.Add("v1 Secret s/"+hostile, OwnedBy(root, Controller))
	g := graph.New(b.Inventory)
	down := tree.Build(predict.New(g.Inventory()), root, tree.Options{Direction: tree.Down})
	result := predict.New(g.Inventory()).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: root}}})
	first := result.Prediction.Blockage(root).Causes[0]
	cause := report.NewCause(first, first.Remedies(), func(command string) string { return command })

	const dotLabel, mermaidLabel = `"([^"\\&]|\\["\\n]|&amp;)*"`, `"([\w ./,-]|#\d+;|<br/>)*"`
	for format, c := range map[string]struct {
		draw func(*report.Page)
		line string
	}{
		"tree":   {func(p *report.Page) { p.Tree(down) }, `Node a.*|└─ Secret s/a.*`},
		"impact": {func(p *report.Page) { p.Impact(result) }, `deleted  .*`},
		"why":    {func(p *report.Page) { p.Causes([]report.Cause{cause}) }, `1\. .*|   .*`},
		"json":   {func(p *report.Page) { _ = report.JSON(p.Out, down) }, ` *["{}\]].*`},
		"dot": {
			func(p *report.Page) { p.Dot(down) },
			`digraph ownership \{|\}|  rankdir=LR;|  node \[shape=box\];|  m0 -> n0 \[style=dotted\];|  [mn][01]( -> n1)? \[label=` + dotLabel + `(, shape=note)?\];`,
		},
		"mermaid": {
			func(p *report.Page) { p.Mermaid(down) },
			`flowchart LR|  n[01]\[` + mermaidLabel + `\]|  m0\(\[` + mermaidLabel + `\]\)|  m0 -\.-> n0|  n0 -->\|"controls"\| n1`,
		},
	} {
		out := drawn(c.draw)
		if !strings.Contains(out, "2J") {
			t.Errorf("%s lost the name:\n%s", format, out)
		}
		for line := range strings.SplitSeq(strings.TrimSuffix(out, "\n"), "\n") {
			if text.Printable(line) != line || !regexp.MustCompile(`^(`+c.line+`)$`).MatchString(line) {
				t.Errorf("%s: %q", format, line)
			}
		}
	}
}

// shapes add n objects below a root, and return the last.
var shapes = map[string]func(b *Builder, root *inventory.Object, n int, options ...Option) *inventory.Object{
	"chain": func(b *Builder, last *inventory.Object, n int, options ...Option) *inventory.Object {
		for i := range n {
			last = b.Add(fmt.Sprint("v1 ConfigMap s/c", i), append(options, OwnedBy(last, Blocking))...)
		}
		return last
	},
	"fan": func(b *Builder, root *inventory.Object, n int, options ...Option) (last *inventory.Object) {
		for i := range n {
			last = b.Add(fmt.Sprint("v1 ConfigMap s/c", i), append(options, OwnedBy(root, Blocking))...)
		}
		return last
	},
}

// answerAll does what tree, impact, why and an audit do, for a root whose last descendant has a finalizer.
func answerAll(t testing.TB, shape string, n int) func() {
	alive, dying := Cluster(t), Cluster(t)
	root, dyingRoot := alive.Add("v1 ConfigMap s/root"), dying.Add("v1 ConfigMap s/root", Terminating(metav1.FinalizerDeleteDependents))
	last := shapes[shape](alive, root, n)
	last.Finalizers = []string{"a/b"}
	shapes[shape](dying, dyingRoot, n, Terminating(metav1.FinalizerDeleteDependents)).Finalizers = []string{"a/b"}
	return func() {
		g := graph.New(alive.Inventory)
		result := predict.New(g.Inventory()).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: root, Policy: metav1.DeletePropagationForeground}}})
		if total := result.Total(); total.Deleted != n+1 || result.Prediction.Outcome(root).Fate != finding.Stuck {
			t.Fatalf("%s: %+v, and the root is %v", shape, total, result.Prediction.Outcome(root))
		}
		out := drawn(func(p *report.Page) {
			p.Impact(result)
			p.Wide = true
			p.Tree(tree.Build(predict.New(g.Inventory()), root, tree.Options{Direction: tree.Down}))
			p.Tree(tree.Build(predict.New(g.Inventory()), last, tree.Options{Direction: tree.Up}))
		})
		if lines := strings.Count(out, "\n"); lines <= n || len(out) > 200*lines {
			t.Fatalf("%s: %d lines, %d bytes", shape, lines, len(out))
		}
		p := graph.New(dying.Inventory).Predict(graph.Scenario{})
		for _, o := range dying.Objects() {
			p.Blockage(o)
			p.Affects(o)
		}
		if causes := p.Blockage(dyingRoot).Causes; len(causes) != 1 || causes[0].Object.Name != last.Name {
			t.Fatalf("%s: the causes are %v", shape, causes)
		}
	}
}

// Quadratic work would take hours here. BenchmarkShapes shows the growth.
func TestAHundredThousandDeepOrWide(t *testing.T) {
	for shape := range shapes {
		answerAll(t, shape, 100_000)()
	}
}

func BenchmarkShapes(b *testing.B) {
	for _, shape := range []string{"chain", "fan"} {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(shape, "/", n), func(b *testing.B) {
				answer := answerAll(b, shape, n)
				for b.Loop() {
					answer()
				}
			})
		}
	}
}
