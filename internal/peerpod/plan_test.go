package peerpod

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

type idleActor struct{}

func (idleActor) TearDown(Judgement, Ground) plan.External     { return nil }
func (idleActor) ConfirmGone(context.Context, Judgement) error { return nil }

func outline(p *plan.Plan) (lines []string) {
	for _, c := range p.Changes() {
		line := fmt.Sprint(c.Action, " ", c.Object.Name)
		for _, need := range c.Needs {
			line += " after " + string(need.Action)
		}
		if c.Precondition != nil {
			line += " if gone"
		}
		lines = append(lines, line)
	}
	for _, left := range p.LeftAlone {
		lines = append(lines, "leave "+left.Object.Name)
	}
	return lines
}

func TestAPeerPodIsReleasedOnlyAfterItsVM(t *testing.T) {
	w := newWorld()
	_, stuck := w.paired("i-1", "a/a")
	stuck.Deleted = &now
	w.paired("i-2", "a/b")
	_, released := w.paired("i-3", "a/c")
	released.Finalizers = []string{"example.com/other"}
	w.peerPod("a/d", "i-4", old)
	want := []string{
		"teardown i-1", "patch a-resource-0 after teardown",
		"teardown i-2", "patch b-resource-1 after teardown", "delete b-resource-1 after patch",
		"teardown i-3", "delete c-resource-2 after teardown",
		"patch d-resource-3 if gone", "delete d-resource-3 after patch",
	}
	if diff := cmp.Diff(want, outline(Plan(Judge(w.Survey), Selection{}, idleActor{}))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSelectionReachesOnlyUnclaimedVMs(t *testing.T) {
	w := newWorld()
	w.vm("i-1", "a", old)
	w.vm("i-2", "b", 0).Created = time.Time{}
	w.vm("i-3", "c", time.Minute)
	w.taggedVM("i-4", "d", old, "elsewhere")
	w.vm("i-5", "e", old)
	w.pod("a/e", "Running")
	everyID := map[string]bool{}
	for _, instance := range w.VMs {
		instance.Tags["team"], everyID[instance.ID] = "blue", true
	}
	for name, c := range map[string]struct {
		selection Selection
		want      []string
		asks      bool
	}{
		"nothing":      {},
		"by ID":        {Selection{IDs: everyID}, []string{"teardown i-1", "teardown i-2", "leave i-3", "leave i-4", "leave i-5"}, true},
		"by tag":       {Selection{Tags: map[string]string{"team": "blue"}}, []string{"teardown i-1", "leave i-2"}, true},
		"a second tag": {selection: Selection{Tags: map[string]string{"team": "blue", "env": ""}}},
	} {
		p := Plan(Judge(w.Survey), c.selection, idleActor{})
		if diff := cmp.Diff(c.want, outline(p)); diff != "" || (len(p.Consents) > 0) != c.asks {
			t.Errorf("%s: consents %v, and (-want +got):\n%s", name, p.Consents, diff)
		}
	}
}

func TestAVMWhoseDisksCannotBeReadIsLeft(t *testing.T) {
	w := newWorld()
	w.paired("i-1", "a/web")
	judgements := Judge(w.Survey)
	judgements[0].DisksErr = errors.New("access denied")
	if diff := cmp.Diff([]string{"leave i-1"}, outline(Plan(judgements, Selection{}, idleActor{}))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func checksOf(findings []finding.Finding) (checks []string) {
	for _, f := range finding.Sort(findings) {
		checks = append(checks, fmt.Sprint(f.Severity, " ", f.Check, " ", f.Object.Name))
	}
	return checks
}

func TestFindings(t *testing.T) {
	w := newWorld()
	w.pod("a/loop", "Pending")
	for n := range 350 {
		w.vm(fmt.Sprint("i-x", n), "loop", old+time.Duration(n)*time.Minute)
	}
	w.paired("i-1", "a/a")
	w.peerPod("a/b", "i-2", old)
	w.vm("i-3", "c", old)
	w.peerPod("a/d", "bad", old)
	w.peerPodOn("byom", "a/e", "192.0.2.1", old)
	command := func(args ...string) string { return "gc " + strings.Join(args, " ") }
	findings := Findings(w.Survey, Judge(w.Survey), command)
	want := []string{
		"error peerpod-stuck b-resource-2", "error vm-dangling i-1", "error vm-pile-up loop", "warning vm-unclaimed i-3",
		"warning vm-unknown d-resource-3", "info peerpod-unsupported e-resource-4",
	}
	if diff := cmp.Diff(want, checksOf(findings)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	const wayOut = "gc --pod loop -o name --fail-on never > podvm-loop.txt && gc --pod loop --max-deletions 349 --instances-from podvm-loop.txt"
	if pile := findings[0]; pile.Remedy != wayOut || !strings.Contains(pile.Message, "Pod a/loop still exists") {
		t.Errorf("got %+v", pile)
	}

	w = newWorld()
	w.Listed = false
	w.peerPod("a/a", "i-1", old)
	w.peerPod("a/b", "i-2", old)
	w.pod("a/b", "Running")
	if diff := cmp.Diff([]string{"warning peerpod-stuck a-resource-0"}, checksOf(Findings(w.Survey, Judge(w.Survey), command))); diff != "" {
		t.Errorf("without the cloud (-want +got):\n%s", diff)
	}
}

func TestControllerFindings(t *testing.T) {
	deployment := func(name string, ready int) *inventory.Object {
		return newCluster("").add("v1", Controller.Need, metav1.ObjectMeta{Name: name}, fmt.Sprintf(`{"status":{"readyReplicas":%d}}`, ready))
	}
	for want, deployments := range map[string][]*inventory.Object{
		"warning peerpod-ctrl-absent peerpod-ctrl": nil,
		"warning peerpod-ctrl-not-ready a":         {deployment("a", 0)},
		"":                                         {deployment("a", 0), deployment("b", 1)},
	} {
		if got := strings.Join(checksOf(ControllerFindings(deployments, "coco", "peerpods")), ";"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
