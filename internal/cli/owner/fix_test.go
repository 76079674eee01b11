package owner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

func TestRepairScripts(t *testing.T) {
	testcluster.Scripts(t, testscript.Params{Dir: "testdata/repair"}, "kubectl-owner")
}

// printed runs kubectl-owner with -o json, and decodes its document.
func printed[T any](t *testing.T, sh *testcluster.Shell, code int, args ...string) (document T) {
	t.Helper()
	out := sh.Exits(t, code, "kubectl-owner", append(args, "-o", "json")...).Stdout
	if err := json.Unmarshal([]byte(out), &document); err != nil {
		t.Fatalf("%v in:\n%s", err, out)
	}
	return document
}

func TestCollectorSparesWhatFixRepairs(t *testing.T) {
	c := testcluster.New(t)
	sh := c.Shell(t)
	all := c.LoadFiles(t, "testdata/fates")
	mustRepair := []types.UID{all.Get(t, "Secret/old-uid").GetUID(), all.Get(t, "Secret/copied").GetUID()}
	if dir := testcluster.UpstreamSamples("owner"); dir != "" {
		samples := c.LoadFiles(t, dir)
		all = slices.Concat(all, samples)
		for name := range strings.FieldsSeq(`Secret/books-signing-key ConfigMap/books-settings ClusterRole/tunnel-east
			ClusterRole/tunnel-west Secret/storefront/orders-login ConfigMap/nightly-plan Secret/pool-keys
			ConfigMap/pool-peers ConfigMap/pool-layout ConfigMap/pool-limits`) {
			mustRepair = append(mustRepair, samples.Get(t, name).GetUID())
		}
	}
	references := func() map[types.UID][]metav1.OwnerReference {
		byUID := map[types.UID][]metav1.OwnerReference{}
		for _, object := range all {
			if now := c.Current(t, object); now != nil {
				byUID[object.GetUID()] = now.GetOwnerReferences()
			}
		}
		return byUID
	}
	fix := func() report.Report { return printed[report.Report](t, sh, 1, "fix", "-A", "--settle=0", "--yes") }
	original := references()

	first := fix()
	if again := fix(); len(again.Changes) > 0 {
		t.Errorf("a second fix plans %+v", again.Changes)
	}
	sh.Exits(t, 0, "kubectl-owner", "undo", "--yes", "--allow-deletion")
	if diff := cmp.Diff(original, references()); diff != "" {
		t.Fatalf("after undo (-original +now):\n%s", diff)
	}

	fix()
	repaired := references()
	staying := slices.DeleteFunc(slices.Clone(all), func(object *unstructured.Unstructured) bool {
		now := c.Current(t, object)
		return now == nil || now.GetDeletionTimestamp() != nil
	})
	c.StartCollector(t)
	c.Settle(t)
	collected := references()
	unrepaired := reportedFates(first)
	for _, object := range staying {
		if _, survives := collected[object.GetUID()]; !survives && unrepaired(object.GetUID()) == finding.Kept {
			t.Errorf("fix got %s %s/%s deleted", object.GetKind(), object.GetNamespace(), object.GetName())
		}
	}
	saved := 0
	for _, change := range first.Changes {
		uid := change.Object.UID
		mustRepair = slices.DeleteFunc(mustRepair, func(other types.UID) bool { return other == uid })
		left, survives := collected[uid]
		if change.Status != plan.Done || change.Fate.After.Fate != finding.Kept || !survives {
			t.Errorf("%s is %s, with fate %v; it survives: %t", change.Object, change.Status, change.Fate, survives)
		}
		if len(left) == 0 && len(repaired[uid]) > 0 {
			t.Errorf("the collector stripped %s", change.Object)
		}
		if change.Fate.Before.Fate == finding.Deleted {
			saved++
		}
	}
	if saved < 2 || len(mustRepair) > 0 {
		t.Errorf("%d objects were saved, and these samples were not repaired: %v", saved, mustRepair)
	}
}

// brood is ConfigMaps whose owner was recreated, and a user who reaches them through a proxy.
type brood struct {
	*testing.T
	cluster   *testcluster.Cluster
	namespace string
	owner     *unstructured.Unstructured
	proxy     *faultproxy.Proxy
	shell     *testcluster.Shell
}

const staleUID types.UID = "stale"

func newBrood(t *testing.T, size int) *brood {
	c := testcluster.Shared(t)
	b := &brood{T: t, cluster: c, namespace: c.Namespace(t)}
	b.owner = c.LoadIn(t, b.namespace, "{apiVersion: v1, kind: Secret, metadata: {name: owner}}")[0]
	configMaps := c.Resource(t, "v1", "ConfigMap", b.namespace)
	var creators errgroup.Group
	creators.SetLimit(16)
	for i := range size {
		creators.Go(func() error {
			child := &unstructured.Unstructured{}
			child.SetName(fmt.Sprint("child-", i))
			child.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: "owner", UID: staleUID}})
			_, err := configMaps.Create(t.Context(), child, metav1.CreateOptions{})
			return err
		})
	}
	if err := creators.Wait(); err != nil {
		t.Fatal(err)
	}
	// A later test's collector would otherwise have all these to delete.
	t.Cleanup(func() {
		_ = configMaps.DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{})
	})
	b.proxy = faultproxy.Start(t, c.Access)
	b.shell = b.proxy.Shell(t)
	return b
}

func (b *brood) fixArgs() []string { return []string{"fix", "-n", b.namespace, "--settle=0", "--yes"} }

var undoArgs = []string{"undo", "--yes", "--allow-deletion"}

// repaired counts the children that name the live owner. The others must be as they began.
func (b *brood) repaired() (n int) {
	b.Helper()
	list, err := b.cluster.Resource(b, "v1", "ConfigMap", b.namespace).List(b.Context(), metav1.ListOptions{})
	if err != nil {
		b.Fatal(err)
	}
	for _, child := range list.Items {
		switch refs := child.GetOwnerReferences(); {
		case len(refs) == 1 && refs[0].UID == b.owner.GetUID():
			n++
		case len(refs) != 1 || refs[0].UID != staleUID:
			b.Fatalf("%s has the references %v", child.GetName(), refs)
		}
	}
	return n
}

func (b *brood) expectRepaired(want int) {
	b.Helper()
	if got := b.repaired(); got != want {
		b.Fatalf("%d objects are repaired, want %d", got, want)
	}
}

// beforePatch acts just before the server sees the nth patch from now.
func (b *brood) beforePatch(n int, act func()) {
	b.proxy.Inject(func(request faultproxy.Request) faultproxy.Fault {
		if request.Method == http.MethodPatch {
			if n--; n == 0 {
				return faultproxy.Before(act)
			}
		}
		return nil
	})
}

// signalAt runs a command, and signals it as its nth patch arrives.
func (b *brood) signalAt(n int, signal os.Signal, args []string) testcluster.Result {
	cmd := b.shell.Command(b, "kubectl-owner", args...)
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	started := make(chan *exec.Cmd, 1)
	b.beforePatch(n, func() { _ = (<-started).Process.Signal(signal) })
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	started <- cmd
	_ = cmd.Wait() // the exit code tells
	return testcluster.Result{Stdout: out.String(), Code: cmd.ProcessState.ExitCode()}
}

type history struct {
	Runs []struct{ ID, State, Undoes string }
}

func TestKilledAtRandomPointsConformance(t *testing.T) {
	const size, inFlight = 1000, 100
	b := newBrood(t, size)
	random := rand.New(rand.NewPCG(3, 1000))
	kill := func(among int, args []string) {
		if result := b.signalAt(1+random.IntN(among-inFlight), os.Kill, args); result.Code != -1 {
			t.Fatalf("it was not killed: %+v", result)
		}
	}
	for range testcluster.Size(1, 10) {
		kill(size, b.fixArgs())
		b.shell.Exits(t, 0, "kubectl-owner", undoArgs...)
		b.expectRepaired(0)

		kill(size/2, b.fixArgs())
		b.shell.Exits(t, 0, "kubectl-owner", b.fixArgs()...)
		b.expectRepaired(size)
		runs := printed[history](t, b.shell, 0, "history").Runs
		killed := runs[len(runs)-2]
		if killed.State != "unfinished" {
			t.Errorf("the killed run is %s", killed.State)
		}

		kill(size/2, undoArgs)
		b.shell.Exits(t, 0, "kubectl-owner", undoArgs...)
		b.shell.Exits(t, 0, "kubectl-owner", append(undoArgs, killed.ID)...)
		b.expectRepaired(0)
	}
}

func TestUndoOfAKilledRunSparesWhatALaterRunWrote(t *testing.T) {
	const size = 40
	b := newBrood(t, size)
	cmd := b.shell.Command(t, "kubectl-owner", b.fixArgs()...)
	patching := make(chan struct{}, size)
	b.proxy.Inject(func(request faultproxy.Request) faultproxy.Fault {
		if request.Method != http.MethodPatch {
			return nil
		}
		patching <- struct{}{}
		return faultproxy.Hang
	})
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	<-patching
	_ = cmd.Process.Kill()
	_ = cmd.Wait() // it was killed

	b.proxy.Inject(func(faultproxy.Request) faultproxy.Fault { return nil })
	b.shell.Exits(t, 0, "kubectl-owner", b.fixArgs()...)
	b.shell.Exits(t, 0, "kubectl-owner", append(undoArgs, printed[history](t, b.shell, 0, "history").Runs[0].ID)...)
	b.expectRepaired(size)
}

func TestCtrlCStopsCleanly(t *testing.T) {
	b := newBrood(t, 200)
	result := b.signalAt(3, os.Interrupt, append(b.fixArgs(), "--concurrency=1"))
	summary := fmt.Sprintf("Interrupted: %d changes done, %d skipped, 0 failed.", b.repaired(), 200-b.repaired())
	if result.Code != 2 || !strings.Contains(result.Stdout, summary) || !strings.Contains(result.Stdout, "kubectl owner undo") {
		t.Fatalf("exit code %d, and no %q in:\n%s", result.Code, summary, result.Stdout)
	}
	b.shell.Exits(t, 0, "kubectl-owner", undoArgs...)
	b.expectRepaired(0)
}

func TestFixReportsWhatChangedUnderIt(t *testing.T) {
	b := newBrood(t, 3)
	configMaps := b.cluster.Resource(t, "v1", "ConfigMap", b.namespace)
	b.beforePatch(1, func() {
		theirs := []byte(`{"metadata":{"ownerReferences":null}}`)
		if _, err := configMaps.Patch(t.Context(), "child-0", types.MergePatchType, theirs, metav1.PatchOptions{}); err != nil {
			t.Error(err)
		}
		if err := configMaps.Delete(t.Context(), "child-1", metav1.DeleteOptions{}); err != nil {
			t.Error(err)
		}
	})
	var got []string
	for _, change := range printed[report.Report](t, b.shell, 1, append(b.fixArgs(), "--concurrency=1")...).Changes {
		got = append(got, string(change.Status)+": "+change.Message)
	}
	want := []string{"skipped: someone else has changed metadata.ownerReferences", "skipped: it no longer exists", "done: "}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFixAndUndoWithTheLeastRights(t *testing.T) {
	b := newBrood(t, 2)
	sh := b.cluster.User(t, testcluster.Grant{Namespace: b.namespace, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps", "secrets"}, Verbs: []string{"get", "list"}},
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"child-1"}, Verbs: []string{"patch"}},
	}}).Shell(t)
	out := sh.Exits(t, 2, "kubectl-owner", b.fixArgs()...).Stdout
	if !strings.Contains(out, "forbidden") || !strings.Contains(out, "1 change done, 0 skipped, 1 failed.") {
		t.Errorf("got:\n%s", out)
	}
	b.expectRepaired(1)
	sh.Exits(t, 0, "kubectl-owner", undoArgs...)
	b.expectRepaired(0)
	sh.Exits(t, 0, "kubectl-owner", "set", "cm/child-1", "--owner", "secret/owner", "--yes")
	b.expectRepaired(1)
}
