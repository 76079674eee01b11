package change_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// world is a namespace of the real API server, a journal folder, and a client whose requests are seen.
type world struct {
	t         testing.TB
	cluster   *testcluster.Cluster
	namespace string
	client    *change.Client
	options   change.Options

	mu       sync.Mutex
	requests map[string]int // by method, for objects of the namespace
	// intercept, if set, stands between the client and the server.
	intercept func(*http.Request, http.RoundTripper) (*http.Response, error)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func newWorld(t testing.TB) *world {
	cluster := testcluster.Shared(t)
	w := &world{
		t: t, cluster: cluster, namespace: cluster.Namespace(t),
		options: change.Options{JournalDir: t.TempDir()}, requests: map[string]int{},
	}
	w.connect(cluster.Config)
	return w
}

func (w *world) connect(config *rest.Config) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if !strings.Contains(r.URL.Path, w.namespace) {
				return next.RoundTrip(r)
			}
			w.mu.Lock()
			w.requests[r.Method]++
			w.mu.Unlock()
			if w.intercept != nil {
				return w.intercept(r, next)
			}
			return next.RoundTrip(r)
		})
	})
	var err error
	w.client, err = change.NewClient(config)
	w.must(err)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// load creates one object, from flow-style YAML less its outer braces.
func (w *world) load(fields string) *inventory.Object {
	w.t.Helper()
	return record(w.cluster.LoadIn(w.t, w.namespace, "---\n{"+fields+"}\n")[0])
}

func (w *world) configMap(name string) *inventory.Object {
	w.t.Helper()
	return w.load(fmt.Sprintf("apiVersion: v1, kind: ConfigMap, metadata: {name: %s}", name))
}

func record(u *unstructured.Unstructured) *inventory.Object {
	kind := u.GroupVersionKind()
	return inventory.NewObject(&kind, &metav1.ObjectMeta{
		Namespace: u.GetNamespace(), Name: u.GetName(), UID: u.GetUID(), ResourceVersion: u.GetResourceVersion(),
		Labels: u.GetLabels(), Annotations: u.GetAnnotations(), OwnerReferences: u.GetOwnerReferences(), Finalizers: u.GetFinalizers(),
	})
}

// now is whatever has the object's name, or nil.
func (w *world) now(o *inventory.Object) *unstructured.Unstructured {
	return w.cluster.Get(w.t, o.Ref().APIVersion, o.Type.Kind, o.Namespace, o.Name)
}

// meddle is someone else's write.
func (w *world) meddle(o *inventory.Object, mergePatch string) {
	w.t.Helper()
	_, err := w.cluster.Resource(w.t, o.Ref().APIVersion, o.Type.Kind, o.Namespace).
		Patch(w.t.Context(), o.Name, types.MergePatchType, []byte(mergePatch), metav1.PatchOptions{FieldManager: "someone"})
	w.must(err)
}

func (w *world) remove(o *inventory.Object) {
	w.cluster.Delete(w.t, w.now(o), metav1.DeletePropagationBackground)
}

// apply takes, for each change, its status and optionally ": " and a part of its message.
func (w *world) apply(p *plan.Plan, want ...string) change.Result {
	w.t.Helper()
	result, err := w.client.Apply(w.t.Context(), p, w.options)
	w.must(err)
	w.expect(result, want...)
	return result
}

func (w *world) expect(result change.Result, want ...string) {
	w.t.Helper()
	if len(result.Outcomes) != len(want) {
		w.t.Fatalf("%d outcomes, want %d", len(result.Outcomes), len(want))
	}
	for i, outcome := range result.Outcomes {
		status, message, _ := strings.Cut(want[i], ": ")
		if string(outcome.Status) != status || !strings.Contains(outcome.Message, message) {
			w.t.Fatalf("%s is %s: %s; want %s", outcome.Object, outcome.Status, outcome.Message, want[i])
		}
	}
}

func (w *world) planUndo(result change.Result) change.Undo {
	w.t.Helper()
	run, err := journal.Open(w.options.JournalDir, result.ID)
	w.must(err)
	undo, err := w.client.PlanUndo(w.t.Context(), run, 0)
	w.must(err)
	return undo
}

func (w *world) undo(result change.Result, want ...string) change.Undo {
	w.t.Helper()
	undo := w.planUndo(result)
	w.apply(undo.Plan, want...)
	return undo
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func ownedBy(owner *inventory.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: owner.Ref().APIVersion, Kind: owner.Type.Kind, Name: owner.Name, UID: owner.UID}}
}

// labelAll plans the label "a" on each object.
func labelAll(objects ...*inventory.Object) *plan.Plan {
	var p plan.Plan
	for _, o := range objects {
		p.Patch(o, "test").SetLabel("a", "1")
	}
	return &p
}
