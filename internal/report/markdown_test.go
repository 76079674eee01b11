package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func TestMarkdownKeepsNamesAsTextWithinTheLimit(t *testing.T) {
	const hostile = "@all|#1```\n</details><img>[x](y):tada:"
	c := inventorytest.Cluster(t, predict.SnapshotNeeds...)
	var deletes []graph.Delete
	for i := range 3000 {
		o := &inventory.Object{Type: &schema.GroupVersionKind{Version: "v1", Kind: fmt.Sprint("Kind", i)}, Name: hostile}
		c.Inventory.Add(o)
		deletes = append(deletes, graph.Delete{Object: o})
	}
	impact := predict.New(c.Inventory).Impact(predict.Scenario{Deletes: deletes})
	policy, _ := gate.Options{}.Resolve(c.Inventory)
	subject := "the sync of " + hostile
	verdict, err := policy.Judge(gate.Change{Subject: subject, Inventory: c.Inventory, Impact: impact, Made: func(*inventory.Object) bool { return false }})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	gaps := []inventory.Gap{{Resource: "pods", Reason: inventory.Forbidden, Message: hostile}}
	if err := Markdown(&out, Cascade{Subject: subject, Impact: impact, Report: New(c.Inventory, verdict.Findings, gaps)}); err != nil {
		t.Fatal(err)
	}
	comment := out.String()
	if len(comment) > 65_536 || !strings.Contains(comment, "too long for a comment") || !strings.HasSuffix(comment, "\n```\n\n</details>\n") {
		t.Errorf("the comment has %d bytes, and ends with %q", len(comment), comment[len(comment)-200:])
	}
	above, _, _ := strings.Cut(comment, "<details>")
	if lines := strings.Count(above, "\n"); lines > 20 || !strings.Contains(above, "@all") {
		t.Errorf("want a few lines with the names in them:\n%s", above)
	}
	for line := range strings.Lines(above) {
		if strings.HasPrefix(line, "|") && strings.Count(line, "|") != 3 {
			t.Errorf("a name added a cell: %s", line)
		}
	}
	prose := regexp.MustCompile("(?s)```text\n.*?```|`[^`\n]*`").ReplaceAllString(comment, "")
	if strings.ContainsAny(prose, "@`[") || strings.Contains(prose, "<img>") {
		t.Errorf("a name got out of its code:\n%s", prose)
	}
}
