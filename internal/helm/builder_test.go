package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const secretValue = "hunter2-do-not-print"

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// written is a release as Helm marshals it.
type written struct {
	Name string `json:"name"`
	Info struct {
		Status string `json:"status"`
	} `json:"info"`
	Chart     json.RawMessage `json:"chart"`
	Config    json.RawMessage `json:"config"`
	Manifest  string          `json:"manifest"`
	Hooks     []writtenHook   `json:"hooks,omitempty"`
	Version   int             `json:"version"`
	Namespace string          `json:"namespace"`
}

type writtenHook struct {
	Manifest string   `json:"manifest"`
	Events   []string `json:"events"`
}

func newWritten(id ID, number int, status, manifest string) written {
	w := written{
		Name: id.Name, Namespace: id.Namespace, Version: number, Manifest: manifest,
		Chart: json.RawMessage(`{"metadata":{"name":"c"}}`), Config: json.RawMessage(`{"password":"` + secretValue + `"}`),
	}
	w.Info.Status = status
	return w
}

func marshal[T any](t testing.TB, value T) []byte {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// packed encodes with the standard library, as Helm does.
func packed(release []byte) []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(release)
	_ = w.Close()
	return base64.StdEncoding.AppendEncode(nil, zipped.Bytes())
}

type holder[Value string | []byte] struct {
	Data map[string]Value `json:"data"`
}

func secretBody(t testing.TB, value []byte) []byte {
	return marshal(t, holder[[]byte]{map[string][]byte{"release": value}})
}

var testKinds = []inventory.Resource{
	{Kind: "Secret", Plural: "secrets", Namespaced: true},
	{Kind: "ConfigMap", Plural: "configmaps", Namespaced: true},
	{Kind: "Service", Plural: "services", Namespaced: true},
	{Kind: "Pod", Plural: "pods", Namespaced: true},
	{Kind: "Namespace", Plural: "namespaces"},
	{Group: "apps", Kind: "Deployment", Plural: "deployments", Namespaced: true},
	{Group: "apps", Kind: "ReplicaSet", Plural: "replicasets", Namespaced: true},
	{Group: "batch", Kind: "Job", Plural: "jobs", Namespaced: true},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Plural: "clusterroles"},
}

func typeOf(kind string) *schema.GroupVersionKind {
	for _, r := range testKinds {
		if r.Kind == kind {
			return new(r.GroupKind().WithVersion("v1"))
		}
	}
	return &schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: kind}
}

// split reads "Kind name" or "Kind namespace/name".
func split(object string) (kind, namespace, name string) {
	kind, name, _ = strings.Cut(object, " ")
	if namespace, rest, qualified := strings.Cut(name, "/"); qualified {
		return kind, namespace, rest
	}
	return kind, "", name
}

// manifestOf renders objects as split reads them. A final " keep" adds the resource policy.
func manifestOf(objects ...string) string {
	var manifest strings.Builder
	for _, object := range objects {
		object, keep := strings.CutSuffix(object, " keep")
		kind, namespace, name := split(object)
		fmt.Fprintf(&manifest, "---\n# Source: c/templates/%s.yaml\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n",
			name, typeOf(kind).GroupVersion(), kind, name)
		if namespace != "" {
			fmt.Fprintf(&manifest, "  namespace: %s\n", namespace)
		}
		if keep {
			manifest.WriteString("  annotations:\n    helm.sh/resource-policy: keep\n")
		}
		manifest.WriteString("data:\n  password: " + secretValue + "\n")
	}
	return manifest.String()
}

// world builds the inventory of a cluster.
type world struct {
	*testing.T
	inv *inventory.Inventory
}

// newWorld has read one namespace or, with none, all of them.
func newWorld(t *testing.T, namespace string) world {
	w := newDump(t)
	w.inv.Cluster, w.inv.Namespace, w.inv.Catalog.Discovered = &inventory.Cluster{}, namespace, true
	for _, r := range testKinds {
		r.Versions, r.Verbs = []string{"v1"}, []string{"get", "list", "watch", "delete", "deletecollection"}
		w.inv.Catalog.Add(r)
		scope := inventory.Scope{GroupKind: r.GroupKind()}
		if r.Namespaced {
			scope.Namespace = namespace
		}
		w.inv.Cover(scope)
	}
	return w
}

func newDump(t *testing.T) world { return world{t, inventory.New(now)} }

func id(release string) ID {
	namespace, name, _ := strings.Cut(release, "/")
	return ID{namespace, name}
}

// object adds an object that names a release, if one is given.
func (w world) object(object, release string, owners ...*inventory.Object) *inventory.Object {
	object, keep := strings.CutSuffix(object, " keep")
	kind, namespace, name := split(object)
	meta := metav1.ObjectMeta{
		Namespace: namespace, Name: name, UID: types.UID(object), ResourceVersion: "1",
		CreationTimestamp: metav1.NewTime(now.Add(-time.Hour)), Annotations: map[string]string{},
	}
	if release != "" {
		meta.Labels = map[string]string{managedByLabel: "Helm"}
		meta.Annotations = map[string]string{nameAnnotation: id(release).Name, namespaceAnnotation: id(release).Namespace}
	}
	if keep {
		meta.Annotations[policyAnnotation] = "keep"
	}
	for _, owner := range owners {
		ref := owner.Ref()
		meta.OwnerReferences = append(meta.OwnerReferences,
			metav1.OwnerReference{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name, UID: ref.UID})
	}
	o := inventory.NewObject(typeOf(kind), &meta)
	w.inv.Add(o)
	return o
}

// revision adds a record, in a Secret of the release's namespace.
func (w world) revision(release string, number int, status string, objects ...string) *inventory.Object {
	return w.store("Secret", id(release).Namespace, newWritten(id(release), number, status, manifestOf(objects...)))
}

func (w world) hooked(release string, number int, status, event, hook string) *inventory.Object {
	stored := newWritten(id(release), number, status, "")
	stored.Hooks = []writtenHook{{manifestOf(hook), []string{event}}}
	return w.store("Secret", id(release).Namespace, stored)
}

func (w world) store(driver, namespace string, release written) *inventory.Object {
	o := w.object(fmt.Sprintf("%s %s/sh.helm.release.v1.%s.v%d", driver, namespace, release.Name, release.Version), "")
	o.Labels = inventory.PairsOf(map[string]string{
		"owner": "helm", "name": release.Name, "status": release.Info.Status, "version": strconv.Itoa(release.Version),
	})
	w.fill(o, packed(marshal(w, release)))
	return o
}

func (w world) fill(record *inventory.Object, value []byte) {
	body := secretBody(w, value)
	if record.GroupKind() == graph.ConfigMap {
		body = marshal(w, holder[string]{map[string]string{"release": string(value)}})
	}
	for _, need := range Needs() {
		if need.Applies(record) {
			if err := need.Collect(record, body); err != nil {
				w.Fatal(err)
			}
		}
	}
}

// adopted is the hazard itself: b has taken x, which a still lists.
func (w world) adopted() *inventory.Object {
	w.revision("shop/a", 1, "superseded")
	w.revision("shop/a", 2, "deployed", "ConfigMap x")
	w.revision("shop/b", 1, "deployed", "ConfigMap x")
	return w.object("ConfigMap shop/x", "shop/b")
}
