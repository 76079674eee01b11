package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

func diffOf(p *plan.Plan, wide bool) string {
	var out strings.Builder
	(&report.Page{Out: &out, Wide: wide}).Diff(p.Changes())
	return out.String()
}

func TestDiffShowsEachKindOfEditAsText(t *testing.T) {
	var p plan.Plan
	o := inventorytest.Cluster(t).Add("v1 ConfigMap shop/a", inventorytest.Label("old", "1"))
	p.Patch(o, "why\x1b[2J").RemoveLabel("old").SetLabel("new", "").
		SetField([]string{"data"}, []byte(`{"a":"1","b":"2"}`), []byte(`{"a":"1","b":"3"}`)).Warn("Careful.")
	want := `patch ConfigMap shop/a
  why\x1b[2J
  labels:
  - old: "1"
  + new: ""
  data:
    a: "1"
  - b: "2"
  + b: "3"
  Warning: Careful.

`
	if diff := cmp.Diff(want, diffOf(&p, false)); diff != "" {
		t.Error(diff)
	}
}

func TestDiffFoldsAlikeChangesButNamesEveryIrreversibleOne(t *testing.T) {
	c := inventorytest.Cluster(t)
	var same, alike, irreversible plan.Plan
	for i := range 2000 {
		o := c.Add(fmt.Sprint("v1 Secret shop/s", i), inventorytest.Terminating("x.io/hold"))
		same.Patch(o, "why").SetLabel("a", "1")
		alike.Patch(o, "why").SetLabel("a", o.Name)
		irreversible.Patch(o, "why").RemoveFinalizer("x.io/hold")
	}
	for want, p := range map[string]*plan.Plan{"and 1,995 more\n": &same, "and 1,997 more alike": &alike, "shop/s1999": &irreversible} {
		if got := diffOf(p, false); !strings.Contains(got, want) || strings.Count(got, "\n") > 20 {
			t.Errorf("want %q in a few lines, got:\n%s", want, got)
		}
		if !strings.Contains(diffOf(p, true), "shop/s1999") {
			t.Error("the wide diff leaves an object out")
		}
	}
}

func TestDiffShowsAFinalizerOnALine(t *testing.T) {
	var p plan.Plan
	p.Patch(inventorytest.Cluster(t).Add("v1 ConfigMap shop/a", inventorytest.Terminating("x.io/hold", "x.io/stay")), "why").RemoveFinalizer("x.io/hold")
	if got, want := diffOf(&p, false), "  finalizers:\n  - x.io/hold\n    x.io/stay\n"; !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}
