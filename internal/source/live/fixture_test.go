package live_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var (
	configMaps = schema.GroupKind{Kind: "ConfigMap"}
	secrets    = schema.GroupKind{Kind: "Secret"}
)

// crd defines a namespaced kind at those versions, of which the first is stored.
func crd(group, kind string, versions ...string) string {
	var served []string
	for i, version := range versions {
		served = append(served, fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}", version, i == 0))
	}
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]ss.%[1]s}
spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]ss}, versions: [%[4]s]}
`, group, kind, strings.ToLower(kind), strings.Join(served, ", "))
}

// object is a manifest of a core kind; metadata is more fields, in flow style.
func object(kind, name, metadata string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {name: %s, %s}}\n", kind, name, metadata)
}

func ownedBy(kind, name, uid string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: %s, name: %q, uid: %q}]", kind, name, uid)
}

func numbered(n int, manifest func(name string) string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(manifest(fmt.Sprintf("n%02d", i)))
	}
	return all.String()
}

// fixture is a namespace of its own on the shared cluster, read through a proxy.
type fixture struct {
	*testing.T
	cluster   *testcluster.Cluster
	namespace string
	loaded    testcluster.Objects
	proxy     *faultproxy.Proxy
	client    *live.Client
}

func newFixture(t *testing.T, manifests string) *fixture {
	t.Helper()
	f := &fixture{T: t, cluster: testcluster.Shared(t)}
	f.namespace = f.cluster.Namespace(t)
	f.loaded = f.load(manifests)
	f.as(f.cluster.Access)
	return f
}

func (f *fixture) load(manifests string) testcluster.Objects {
	f.Helper()
	return f.cluster.LoadIn(f, f.namespace, manifests)
}

func (f *fixture) as(user testcluster.Access) {
	f.Helper()
	f.proxy = faultproxy.Start(f, user)
	var err error
	f.client, err = live.Connect(f.proxy.Config, "test")
	f.must(err)
	f.client.Hurry()
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// read reads the namespace's ConfigMaps and Secrets.
func (f *fixture) read(needs ...inventory.Need) *inventory.Inventory {
	f.Helper()
	return f.readWith(live.Options{Needs: needs, Kinds: only(configMaps, secrets)})
}

func (f *fixture) readWith(options live.Options) *inventory.Inventory {
	f.Helper()
	options.Namespace = f.namespace
	inv, err := f.client.Read(f.Context(), options)
	f.must(err)
	return inv
}

func only(kinds ...schema.GroupKind) func(*inventory.Resource) bool {
	return func(r *inventory.Resource) bool { return slices.Contains(kinds, r.GroupKind()) }
}

func (f *fixture) key(kind schema.GroupKind, name string) inventory.Key {
	return inventory.Key{GroupKind: kind, Namespace: f.namespace, Name: name}
}

func (f *fixture) delete(kind, name string) {
	f.Helper()
	f.must(f.cluster.Resource(f, "v1", kind, f.namespace).Delete(f.Context(), name, metav1.DeleteOptions{}))
}

func (f *fixture) patch(kind, name, patch string) {
	f.Helper()
	_, err := f.cluster.Resource(f, "v1", kind, f.namespace).Patch(f.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	f.must(err)
}

// inject gives the fault to the first requests that match, or to all if times is negative.
func (f *fixture) inject(times int, matches func(faultproxy.Request) bool, fault faultproxy.Fault) {
	f.proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if times == 0 || !matches(r) {
			return nil
		}
		times--
		return fault
	})
}

// once is a fault that acts before the first request that it is given.
func once(act func()) faultproxy.Fault { return faultproxy.Before(sync.OnceFunc(act)) }

func of(resource string) func(faultproxy.Request) bool {
	return func(r faultproxy.Request) bool { return r.Resource == resource }
}

func (f *fixture) requests(matches func(faultproxy.Request) bool) int {
	return len(slices.DeleteFunc(f.proxy.Requests(), func(r faultproxy.Request) bool { return !matches(r) }))
}

// wantGaps compares the gaps, each as "resource: reason".
func (f *fixture) wantGaps(inv *inventory.Inventory, want ...string) {
	f.Helper()
	var got []string
	for _, gap := range inv.Gaps() {
		got = append(got, gap.Resource+": "+string(gap.Reason))
	}
	if !slices.Equal(got, want) {
		f.Errorf("gaps are %+v, want %q", inv.Gaps(), want)
	}
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
