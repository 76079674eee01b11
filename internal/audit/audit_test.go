package audit_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// The cases that a real collector can judge are in internal/cli/owner/testdata/fates.

func found(b *Builder, options audit.Options) string {
	result := audit.Run(predict.New(b.Inventory), options)
	var words []string
	for _, f := range result.Findings {
		words = append(words, f.Object.Name+":"+f.Check)
	}
	for _, gap := range result.Gaps {
		words = append(words, "gap:"+gap.Resource)
	}
	return strings.Join(words, " ")
}

func TestPlainDumpProvesOnlyWhatItShows(t *testing.T) {
	for want, edits := range map[string][]Edit{
		"":                            nil,
		"child:owner-recreated":       {Stale},
		"child:owner-mismatch":        {Named("wbe")},
		"gap:deployments.apps":        {Named("other"), Stale},
		"gap:deployments.example.com": {As("example.com/v1", "Deployment")},
	} {
		d := Dump(t)
		d.Add("v1 Secret shop/child", OwnedBy(d.Add("apps/v1 Deployment shop/web"), edits...))
		if got := found(d, audit.Options{}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOwnerCopiedAlongIsRecreatedRatherThanElsewhere(t *testing.T) {
	c := Cluster(t)
	c.Add("apps/v1 Deployment staging/web")
	c.Add("v1 Secret staging/child", OwnedBy(c.Add("apps/v1 Deployment shop/web")))
	if got := found(c, audit.Options{}); got != "child:owner-recreated" {
		t.Errorf("got %q", got)
	}
}

func TestStrippedNeedsAControllersLabelsAndALivingParent(t *testing.T) {
	c := Cluster(t)
	c.Add("apps/v1 Deployment shop/web")
	c.Add("apps/v1 Deployment shop/leaving", Terminating("orphan"))
	c.Add("apps/v1 StatefulSet shop/db")
	c.Add("apps/v1 DaemonSet shop/agent")
	c.Add("batch/v1 Job shop/load")
	c.Add("apps/v1 ReplicaSet shop/web-5d4", Label("pod-template-hash", "5d4"))
	c.Add("apps/v1 ReplicaSet shop/web-by-hand", Label("app", "web"))
	c.Add("apps/v1 ReplicaSet shop/gone-5d4", Label("pod-template-hash", "5d4"))
	c.Add("apps/v1 ReplicaSet shop/leaving-5d4", Label("pod-template-hash", "5d4"))
	c.Add("apps/v1 ControllerRevision shop/db-77b", Label("controller.kubernetes.io/hash", "77b"))
	c.Add("apps/v1 ControllerRevision shop/agent-9c", Label("controller-revision-hash", "9c"))
	c.Add("v1 Pod shop/load-x", Label("batch.kubernetes.io/job-name", "load"))
	c.Add("v1 Pod shop/debug", Label("job-name", "load"))
	want := "agent-9c:owner-stripped db-77b:owner-stripped load-x:owner-stripped web-5d4:owner-stripped"
	if got := found(c, audit.Options{Checks: []string{audit.OwnerStripped}}); got != want {
		t.Errorf("got %q", got)
	}
}

func TestDeletionInProgressIsNoFault(t *testing.T) {
	c := Cluster(t)
	c.Add("v1 Secret shop/slow", Terminating("example.com/hold"), OwnedBy(c.Unlisted("v1 Secret shop/gone")))
	if early, late := found(c, audit.Options{StuckAfter: 2 * time.Hour}), found(c, audit.Options{StuckAfter: time.Minute}); early != "" || late != "slow:deletion-blocked" {
		t.Errorf("got %q before the limit, and %q after", early, late)
	}
}

func TestOwnerThatFilesHoldTwiceIsRecreated(t *testing.T) {
	d := Dump(t)
	d.Add("v1 Secret shop/child", OwnedBy(d.Add("apps/v1 Deployment shop/web", UID("before"))))
	d.Add("apps/v1 Deployment shop/web", UID("after"))
	if got := found(d, audit.Options{}); got != "child:owner-recreated" {
		t.Errorf("got %q", got)
	}
}

func TestManifestWithNoNamespaceIsNotClusterScoped(t *testing.T) {
	d := Dump(t)
	d.Add("v1 Secret child", UID(""), OwnedBy(d.Add("apps/v1 Deployment shop/web")))
	if got := found(d, audit.Options{}); got != "gap:deployments.apps" {
		t.Errorf("got %q", got)
	}
}

func TestPodInADumpIsLateOnlyIfTheDumpShowsIt(t *testing.T) {
	options := audit.Options{StuckAfter: 5 * time.Minute}
	d := Dump(t, options.Needs()...)
	pod := d.Add("v1 Pod shop/web", Terminating(), Body("spec: {nodeName: n1}"))
	successor := d.Add("v1 Pod shop/web-2")
	pod.Created = 0
	for after, want := range map[time.Duration]string{time.Minute: "", time.Hour: "web:deletion-blocked"} {
		successor.Created = pod.Deleted.Add(after).Unix()
		if got := found(d, options); got != want {
			t.Errorf("with an object made %s later, got %q", after, got)
		}
	}
}
