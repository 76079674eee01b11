package graph_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func TestConformanceWithTheRealCollector(t *testing.T) {
	const batchSize = 1000
	graphs := testcluster.Size(200, 10_000)
	var counted tally
	for first := 0; first < graphs; first += batchSize {
		t.Run(fmt.Sprint("from graph ", first), func(t *testing.T) {
			b := newBatch(t, first, min(batchSize, graphs-first))
			b.each(b.create)
			b.read()
			for _, g := range b.graphs {
				b.claims[g] = g.predict(b.left[g], nil)
			}
			// Nothing is terminating yet: a starting collector can finalize an owner before it has seen its dependents.
			b.cluster.StartCollector(t)
			b.compare("once the collector has started", fate)

			for _, round := range []func(*randomGraph) []randomDelete{
				func(g *randomGraph) []randomDelete { return g.early },
				func(g *randomGraph) []randomDelete { return g.late },
			} {
				for _, g := range b.graphs {
					if len(round(g)) > 0 {
						b.claims[g] = g.predict(b.left[g], round(g))
					}
				}
				b.each(func(g *randomGraph) error { return b.delete(g, round(g)) })
				b.compare("after the deletes", fate)
			}

			b.each(b.clearFinalizers)
			b.compare("once the finalizers are cleared", eventually)
			for _, c := range b.claims {
				counted.add(c)
			}
		})
	}
	t.Log(counted)
	// Races in one round shape the next, so in a small run the share varies too much to hold to the limit.
	if graphs >= batchSize {
		counted.check(t)
	}
}

// batch is many graphs on one cluster, so that they share its start and the collector's.
type batch struct {
	t       *testing.T
	cluster *testcluster.Cluster
	clients map[string]dynamic.ResourceInterface
	graphs  []*randomGraph
	claims  map[*randomGraph]claim
	left    map[*randomGraph]*inventory.Inventory
	// unresolvable are the objects that have ever had such a reference.
	unresolvable map[types.UID]bool
}

func crd(group, kind, scope string) string {
	return strings.NewReplacer("GROUP", group, "KIND", kind, "PLURAL", strings.ToLower(kind)+"s", "SCOPE", scope).Replace(`
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: PLURAL.GROUP}
spec:
  group: GROUP
  scope: SCOPE
  names: {kind: KIND, plural: PLURAL}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
`)
}

func newBatch(t *testing.T, first, size int) *batch {
	b := &batch{
		t: t, cluster: testcluster.New(t), clients: map[string]dynamic.ResourceInterface{},
		claims: map[*randomGraph]claim{}, unresolvable: map[types.UID]bool{},
	}
	manifests := crd("random.example.com", "GearBox", "Namespaced") + crd("random.example.com", "GearTrain", "Cluster")
	for _, namespace := range []string{homeNamespace, awayNamespace} {
		manifests += "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}\n"
	}
	b.cluster.Load(t, manifests)
	for _, kind := range testKinds {
		for _, namespace := range []string{homeNamespace, awayNamespace, ""} {
			b.clients[kind.kind+"/"+namespace] = b.cluster.Resource(t, kind.apiVersion, kind.kind, namespace)
		}
	}
	for seed := first; seed < first+size; seed++ {
		b.graphs = append(b.graphs, newRandomGraph(seed))
	}
	return b
}

func (b *batch) client(o randomObject) dynamic.ResourceInterface {
	return b.clients[o.kind+"/"+o.namespace]
}

func (b *batch) each(do func(*randomGraph) error) {
	var group errgroup.Group
	group.SetLimit(32)
	for _, g := range b.graphs {
		group.Go(func() error { return do(g) })
	}
	if err := group.Wait(); err != nil {
		b.t.Fatal(err)
	}
}

func (b *batch) create(g *randomGraph) error {
	for i, o := range g.objects {
		manifest := &unstructured.Unstructured{}
		manifest.SetAPIVersion(o.apiVersion)
		manifest.SetKind(o.kind)
		manifest.SetName(o.name)
		manifest.SetFinalizers(o.finalizers)
		manifest.SetOwnerReferences(g.references(i, i))
		created, err := b.client(o).Create(b.t.Context(), manifest, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		g.objects[i].uid = created.GetUID()
	}
	for i, o := range g.objects {
		if refs := g.references(i, len(g.objects)); len(refs) > len(g.references(i, i)) {
			patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{OwnerReferences: refs}})
			if err == nil {
				_, err = b.client(o).Patch(b.t.Context(), o.name, types.MergePatchType, patch, metav1.PatchOptions{})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *batch) delete(g *randomGraph, deletes []randomDelete) error {
	for _, d := range deletes {
		o := g.objects[d.object]
		err := b.client(o).Delete(b.t.Context(), o.name, metav1.DeleteOptions{PropagationPolicy: &d.policy})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// clearFinalizer finds it first, since the collector's own finalizers are only ever added after it.
const clearFinalizer = `[{"op": "test", "path": "/metadata/finalizers/0", "value": "` + foreignFinalizer + `"},
	{"op": "remove", "path": "/metadata/finalizers/0"}]`

func (b *batch) clearFinalizers(g *randomGraph) error {
	for _, o := range g.objects {
		if slices.Contains(o.finalizers, foreignFinalizer) {
			if _, err := b.client(o).Patch(b.t.Context(), o.name, types.JSONPatchType, []byte(clearFinalizer), metav1.PatchOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}

func read(t *testing.T, cluster *testcluster.Cluster, options live.Options) *inventory.Inventory {
	t.Helper()
	client, err := live.Connect(cluster.Config, "")
	if err != nil {
		t.Fatal(err)
	}
	inv, err := client.Read(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func (b *batch) read() {
	whole := read(b.t, b.cluster, live.Options{})
	if len(whole.Gaps()) > 0 {
		b.t.Fatalf("the cluster was not read whole: %v", whole.Gaps())
	}
	b.left = map[*randomGraph]*inventory.Inventory{}
	for _, g := range b.graphs {
		var objects []*inventory.Object
		for _, o := range g.objects {
			if found := whole.ByUID(o.uid); found != nil {
				objects = append(objects, found)
			}
		}
		b.left[g] = subset(whole, objects)
		links := graph.New(b.left[g])
		for _, o := range objects {
			b.unresolvable[o.UID] = b.unresolvable[o.UID] || hasUnresolvable(links, o)
		}
	}
}

func (b *batch) compare(when string, answer answer) {
	b.cluster.Settle(b.t)
	b.read()
	deadline := time.Now().Add(longestRetry)
	for g := b.awaitingRetry(answer); g != nil && time.Now().Before(deadline); g = b.awaitingRetry(answer) {
		b.t.Logf("graph %d waits for the collector to retry a delete", g.seed)
		time.Sleep(10 * time.Second)
		b.cluster.Settle(b.t)
		b.read()
	}
	for _, g := range b.graphs {
		if problem := b.claims[g].disagreement(answer, b.left[g]); problem != "" {
			b.t.Errorf("graph %d, %s:\n%s", g.seed, when, problem)
		}
	}
}

// longestRetry allows for a batch's unresolvable references, which are all in the line for a retry.
const longestRetry = 15 * time.Minute

// awaitingRetry finds a graph that disagrees while the collector owes it a delete. When that breaks
// a cycle, its patch makes its own delete conflict, and mostly but not always it tries again at once.
// And it comes back only in its own time to an object that has lost its last unresolvable reference.
func (b *batch) awaitingRetry(answer answer) *randomGraph {
	conflicts := b.cluster.Conflicts(b.t)
	for _, g := range b.graphs {
		owed := func(o *inventory.Object) bool {
			freed := b.unresolvable[o.UID] && !hasUnresolvable(graph.New(b.left[g]), o)
			return !o.Terminating() && (freed || slices.Contains(conflicts, o.Name))
		}
		if b.claims[g].disagreement(answer, b.left[g]) != "" && slices.ContainsFunc(b.left[g].Objects(), owed) {
			return g
		}
	}
	return nil
}

func hasUnresolvable(g *graph.Graph, o *inventory.Object) bool {
	return slices.ContainsFunc(g.Links(o), func(l graph.Link) bool { return l.Class == graph.Unresolvable })
}
