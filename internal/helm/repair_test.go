package helm

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

func steps(p *plan.Plan) []string {
	short := func(c *plan.Change) string { return strings.TrimPrefix(c.Object.Name, "sh.helm.release.v1.") }
	var lines []string
	for _, c := range p.Changes() {
		line := short(c)
		for _, need := range c.Needs {
			line += " after " + short(need)
		}
		if c.Rewrite != nil {
			line += fmt.Sprintf(": %s, unless %s", c.Rewrite.Summary, c.Guards[0].Object.Name)
		}
		lines = append(lines, line)
	}
	return lines
}

func repair(w world) *plan.Plan {
	p, ix := &plan.Plan{}, NewIndex(w.inv)
	findings, _ := ix.Audit()
	ix.Repair(p, findings)
	return p
}

func TestRepairGoesFromTheNewestRevision(t *testing.T) {
	w := newWorld(t, "")
	w.adopted()
	w.revision("shop/a", 10, "failed", "ConfigMap x", "ConfigMap shop/y")
	w.object("ConfigMap shop/y", "shop/b")
	want := []string{
		"a.v10: take ConfigMap shop/x and ConfigMap shop/y out of the manifest, unless sh.helm.release.v1.a.v11",
		"a.v2 after a.v10: take ConfigMap shop/x out of the manifest, unless sh.helm.release.v1.a.v11",
	}
	p := repair(w)
	if diff := cmp.Diff(want, steps(p)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	warnings := strings.Join(p.Warnings, "\n")
	for _, phrase := range []string{"out of the chart of release shop/a", "Undo works only", "transfer configmap/y -n shop --to-release shop/a"} {
		if !strings.Contains(warnings, phrase) {
			t.Errorf("no %q in:\n%s", phrase, warnings)
		}
	}
}

// The object names a, and both list it. Each history is in the order of time, as "RELEASE STATUS [x]".
// The object is created with the first revision, or where the history says so.
func TestRepairFollowsOnlyAnnotationsThatTheHistoryBearsOut(t *testing.T) {
	const repaired, suggestsB, noSide = "repaired", "kubectl owner transfer configmap/x -n shop --to-release shop/b", ""
	for history, want := range map[string]string{
		"b deployed x, a deployed x":                               repaired,
		"b superseded x, a deployed x, b deployed x":               repaired,
		"a deployed x, b deployed, b failed x":                     repaired,
		"a superseded x, b deployed x, a superseded, a deployed x": repaired,
		"b pruned x, b deployed x, a deployed x":                   repaired,
		"b pruned x, a deployed x, b deployed x":                   noSide,
		"a superseded x, b deployed x, x created, a deployed x":    repaired,
		"a pruned x, b deployed x, a pruned x, a deployed x":       suggestsB,
		"a deployed x, b pruned x, b deployed x":                   noSide,
		"a deployed x, b deployed x":                               suggestsB,
		"a superseded x, b deployed x, a deployed x":               suggestsB,
		"a superseded x, b deployed x, a failed, a deployed x":     suggestsB,
		"b superseded x, b superseded, a deployed x, b deployed x": suggestsB,
		"a pruned x, b pruned x, b deployed x, a deployed x":       noSide,
		"b deployed x, a superseded x, a deployed x, all restored": noSide,
	} {
		w, numbers := newWorld(t, ""), map[string]int{}
		x := w.object("ConfigMap shop/x", "shop/a")
		start := x.Created
		for i, event := range strings.Split(history, ", ") {
			words, at := strings.Fields(event), start+int64(i)*60
			numbers[words[0]]++
			switch words[1] {
			case "pruned":
			case "restored":
				for _, o := range w.inv.Objects() {
					o.Labels, o.Created = o.Labels.With("modifiedAt", strconv.FormatInt(o.Created, 10)), now.Unix()
				}
			case "created":
				x.Created = at
			default:
				w.revision("shop/"+words[0], numbers[words[0]], words[1], []string{"ConfigMap x"}[:len(words)-2]...).Created = at
			}
		}
		p := repair(w)
		left := len(p.LeftAlone) == 1 && p.LeftAlone[0].Remedy == want
		if len(p.Changes()) > 0 != (want == repaired) || left == (want == repaired) {
			t.Errorf("%s: planned %q, left %+v", history, steps(p), p.LeftAlone)
		}
	}
}

func TestNothingIsPlannedOnUnsafeRecords(t *testing.T) {
	for want, spoil := range map[string]func(w world){
		"operation pending (pending-upgrade)":            func(w world) { w.revision("shop/a", 3, "pending-upgrade") },
		"operation pending (uninstalling)":               func(w world) { w.revision("shop/a", 3, "uninstalling") },
		"revision 3 of release shop/a could not be read": func(w world) { w.fill(w.revision("shop/a", 3, "failed"), []byte("%")) },
		"revision 0 of release shop/a could not be read": func(w world) { w.revision("shop/a", 0, "superseded").Details = nil },
	} {
		w := newWorld(t, "")
		x := w.adopted()
		spoil(w)
		if p := repair(w); len(p.Changes()) > 0 || len(p.LeftAlone) != 1 || !strings.Contains(p.LeftAlone[0].Reason, want) {
			t.Errorf("%s: planned %q, left %+v", want, steps(p), p.LeftAlone)
		}
		if _, _, err := NewIndex(w.inv).Transfer([]*inventory.Object{x}, id("shop/c")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: transfer: %v", want, err)
		}
	}
}

func TestTransferAnnotatesLast(t *testing.T) {
	w := newWorld(t, "")
	objects := []*inventory.Object{w.adopted(), w.object("Service shop/unmanaged", ""), w.object("Service shop/already", "shop/c")}
	p, gaps, err := NewIndex(w.inv).Transfer(objects, id("shop/c"))
	if err != nil || len(gaps) > 0 {
		t.Fatal(err, gaps)
	}
	want := []string{
		"a.v2: take ConfigMap shop/x out of the manifest, unless sh.helm.release.v1.a.v3",
		"b.v1: take ConfigMap shop/x out of the manifest, unless sh.helm.release.v1.b.v2",
		"x after a.v2 after b.v1",
		"unmanaged",
	}
	if diff := cmp.Diff(want, steps(p)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTransferRefusals(t *testing.T) {
	for want, build := range map[string]func(w world) *inventory.Object{
		"is a record of release a":                    func(w world) *inventory.Object { return w.revision("shop/a", 1, "deployed") },
		"records of its release other/a could not be": func(w world) *inventory.Object { return w.object("Secret shop/x", "other/a") },
		"release shop/a has a hook of that name": func(w world) *inventory.Object {
			w.hooked("shop/a", 1, "deployed", "pre-delete", "Secret x")
			return w.object("Secret shop/x", "")
		},
		"release shop/c has an operation pending": func(w world) *inventory.Object {
			w.revision("shop/c", 1, "uninstalling", "Secret x")
			return w.object("Secret shop/x", "")
		},
	} {
		w := newWorld(t, "shop")
		o := build(w)
		if _, _, err := NewIndex(w.inv).Transfer([]*inventory.Object{o}, id("shop/c")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
