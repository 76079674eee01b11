package pivot

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

func waitsFor(c, other *plan.Change) bool {
	return slices.ContainsFunc(c.Needs, func(need *plan.Change) bool { return need == other || waitsFor(need, other) })
}

func inOrder(t *testing.T, p *plan.Plan) {
	t.Helper()
	changes := p.Changes()
	for i := 1; i < len(changes); i++ {
		if !waitsFor(changes[i], changes[i-1]) {
			t.Errorf("%q does not wait for %q", edits(p)[i], edits(p)[i-1])
		}
	}
}

func TestEachStageWaitsForTheOneBefore(t *testing.T) {
	for scope, want := range map[Scope][]string{
		OnCRDs:    {"a +paused +status", "data +move", "baremetalhosts.metal3.io +seen +move-hierarchy", "a -ownerReferences"},
		OnObjects: {"a +paused +status", "data +move", "a +move-hierarchy", "baremetalhosts.metal3.io +seen", "a -ownerReferences"},
	} {
		l := newLab(t)
		a := l.host("a", hostSpec{spec: consumed + ", userData: {name: data}", status: status("provisioned")}, it.OwnedBy(l.machine("a")))
		l.Add("v1 Secret lab/a-bmc", it.OwnedBy(a))
		l.Add("v1 Secret lab/data")
		prepared := l.prepare(Request{Namespace: "lab", Scope: scope})
		same(t, "plan", edits(prepared.Plan), want)
		same(t, "findings once prepared", found(t, prepared.Findings), nil)
		same(t, "whether the status is a precondition", prepared.Plan.Changes()[0].Unchanged, true)
		inOrder(t, prepared.Plan)
	}
}

func TestNoLabelThatCannotHelp(t *testing.T) {
	l := newLab(t, SeenLabel, HierarchyLabel)
	l.define("example.com/v1 Sealed")
	l.host("a", carried("userData: {name: sealed}"))
	l.Add("v1 Secret lab/sealed", it.OwnedBy(l.Add("example.com/v1 Sealed lab/source")))
	l.host("stays", carried("userData: {name: kept}"), it.OwnedBy(l.Add("v1 ServiceAccount lab/owner")))
	l.Add("v1 Secret lab/kept")

	prepared := l.prepare(inLab)
	same(t, "plan", edits(prepared.Plan), nil)
	var remedies []string
	for _, f := range prepared.Findings {
		remedies = append(remedies, f.Remedy)
	}
	same(t, "remedies", remedies, []string{
		"kubectl owner remove baremetalhost.metal3.io/stays -n lab --owner serviceaccount/owner",
		"kubectl pivot-prepare -n lab --crd sealeds.example.com",
	})

	prepared = l.prepare(Request{Namespace: "lab", Scope: OnCRDs, Kinds: []schema.GroupKind{{Group: "example.com", Kind: "Sealed"}}})
	same(t, "the remedy's plan", edits(prepared.Plan), []string{"sealeds.example.com +seen +move-hierarchy"})
	same(t, "findings then", found(t, prepared.Findings), []string{"error host-left-behind stays", "warning status-stays-behind sealeds.example.com"})
}

func TestTheBareLabelWarnsOfOtherNamespacesThatItExposes(t *testing.T) {
	for want, crdLabels := range map[string][]string{"a move of labelled and owned can": nil, "a move of labelled, owned and plain can": {MoveLabel}, "": {SeenLabel}} {
		l := newLab(t, crdLabels...)
		l.host("a", carried(""))
		l.Add(hostType + " plain/a")
		l.Add(hostType+" labelled/a", it.Label(MoveLabel, ""))
		l.Add(hostType+" owned/a", it.OwnedBy(l.Add("infrastructure."+capi+"Metal3Machine owned/m")))
		warnings := strings.Join(l.prepare(inLab).Plan.Warnings, "\n")
		if !strings.Contains(warnings, want) || strings.Contains(warnings, "a move of") != (want != "") {
			t.Errorf("with %q on the CRD, want %q in:\n%s", crdLabels, want, warnings)
		}
	}
}

// Version 1 of the record, as released.
const (
	recordOnHost = `{"formatVersion":1,"labels":["clusterctl.cluster.x-k8s.io/move-hierarchy"],"annotatedIn":"uid-1"}`
	recordOnCRD  = `{"formatVersion":1,"labels":["clusterctl.cluster.x-k8s.io"],"namespaces":["lab"]}`
)

func TestRevert(t *testing.T) {
	now := status("provisioned")
	for name, c := range map[string]struct {
		record, pause, status, annotation string
		want                              string
	}{
		"on the source":          {recordOnHost, pauseValue, now, now, "a -paused -status -move-hierarchy"},
		"on the target":          {strings.Replace(recordOnHost, "uid-1", "uid-0", 1), pauseValue, now, now, "a -paused -move-hierarchy"},
		"with no status":         {recordOnHost, pauseValue, "", now, "a -paused -move-hierarchy"},
		"paused by another":      {recordOnHost, "theirs", now, now, "a -status -move-hierarchy"},
		"with neither":           {recordOnHost, pauseValue, "", "{}", "error not-reverted a"},
		"from a newer release":   {`{"formatVersion":2}`, pauseValue, now, now, "error not-reverted a"},
		"naming a foreign label": {`{"formatVersion":1,"labels":["app"]}`, pauseValue, now, now, "error not-reverted a"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, SeenLabel, MoveLabel)
			crd := l.Get(crdKey(l.Inventory, HostKind))
			crd.Annotations = crd.Annotations.With(RecordAnnotation, recordOnCRD)
			l.host("a", hostSpec{"", c.status, annotations{RecordAnnotation: c.record, PausedAnnotation: c.pause, StatusAnnotation: c.annotation}},
				it.Label(HierarchyLabel, ""), it.Label(MoveLabel, ""), it.Label("app", "x"))
			reversal := Revert(l.Inventory, "lab")
			same(t, "plan and findings", append(edits(reversal.Plan), found(t, reversal.Findings)...), []string{"baremetalhosts.metal3.io -seen", c.want})
			inOrder(t, reversal.Plan)
		})
	}
}

func TestRevertWhileTheCRDStillMovesTheHosts(t *testing.T) {
	revert := func(record string) Reversal {
		l := newLab(t, SeenLabel, HierarchyLabel)
		crd := l.Get(crdKey(l.Inventory, HostKind))
		crd.Annotations = crd.Annotations.With(RecordAnnotation, record)
		l.host("a", hostSpec{"", status("provisioned"), annotations{PausedAnnotation: pauseValue}})
		return Revert(l.Inventory, "lab")
	}
	unreadable := revert(`{"formatVersion":2}`)
	same(t, "plan and findings", append(edits(unreadable.Plan), found(t, unreadable.Findings)...), []string{"error not-reverted baremetalhosts.metal3.io"})

	shared := revert(`{"formatVersion":1,"labels":["` + HierarchyLabel + `"],"namespaces":["lab","other"]}`)
	same(t, "plan", edits(shared.Plan), []string{"baremetalhosts.metal3.io", "a -paused"})
	same(t, "warnings", len(shared.Plan.Warnings), 1)
}
