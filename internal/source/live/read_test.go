package live_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

func TestReadRecordsWhatTheServerHolds(t *testing.T) {
	f := newFixture(t, crd("versions.example", "Gadget", "v1", "v2")+crd("versions.example", "Relic", "v1alpha1")+
		object("ConfigMap", "owner", `finalizers: [example.com/hold], deletionTimestamp: "2020-01-01T00:00:00Z"`)+
		object("Secret", "owned", "labels: {app: web}, annotations: {helm.sh/hook: test, note: private}, "+ownedBy("ConfigMap", "owner", "@ConfigMap/owner"))+
		"---\n{apiVersion: versions.example/v1alpha1, kind: Relic, metadata: {name: old}}\n")

	for name, fault := range map[string]faultproxy.Fault{"aggregated discovery and protobuf": nil, "legacy discovery and JSON": faultproxy.PlainJSON} {
		f.proxy.Inject(func(faultproxy.Request) faultproxy.Fault { return fault })
		var done, total, counted int
		inv, err := f.client.Read(t.Context(), live.Options{Progress: func(d, r, o int) { done, total, counted = d, r, o }})
		f.must(err)
		f.wantGaps(inv)
		for _, stored := range f.loaded {
			var head metav1.PartialObjectMetadata
			body, err := f.cluster.Current(t, stored).MarshalJSON()
			f.must(errors.Join(err, json.Unmarshal(body, &head)))
			want := inventory.NewObject(new(stored.GroupVersionKind()), &head.ObjectMeta)
			wantEqual(t, name+": "+want.String(), inv.Get(want.Key()), want)
		}
		wantEqual(t, name+": versions", inv.Catalog.Resource(schema.GroupKind{Group: "versions.example", Kind: "Gadget"}).Versions, []string{"v2", "v1"})
		wantEqual(t, name+": absence is proved", inv.ProvesAbsent(f.key(secrets, "other")), true)
		wantEqual(t, name+": progress", [2]int{done, counted}, [2]int{total, len(inv.Objects())})
		wantEqual(t, name+": cluster", *inv.Cluster, inventory.Cluster{
			Context: "test", Server: f.proxy.Config.Host, UID: f.cluster.Get(t, "v1", "Namespace", "", "kube-system").GetUID(),
		})
	}
	wantEqual(t, "lists of bodies", f.requests(func(r faultproxy.Request) bool { return r.IsList() && !r.MetadataOnly }), 0)
	wantEqual(t, "unpaged lists", f.requests(func(r faultproxy.Request) bool { return r.IsList() && !r.Query.Has("limit") }), 0)
}

func TestOneNamespaceProvesNothingOfAnother(t *testing.T) {
	f := newFixture(t, object("Secret", "here", ""))
	inv := f.readWith(live.Options{})
	wantEqual(t, "absent here", inv.ProvesAbsent(f.key(secrets, "other")), true)
	wantEqual(t, "absent elsewhere", inv.ProvesAbsent(inventory.Key{GroupKind: secrets, Namespace: "default", Name: "other"}), false)
	wantEqual(t, "absent at cluster scope", inv.ProvesAbsent(inventory.Key{GroupKind: schema.GroupKind{Kind: "Node"}, Name: "other"}), true)
}

func TestEventsAreListedOnlyIfOneOwnsSomething(t *testing.T) {
	f := newFixture(t, "")
	f.load("{apiVersion: v1, kind: Event, metadata: {name: e}, involvedObject: {namespace: " + f.namespace + "}}")
	f.readWith(live.Options{})
	wantEqual(t, "idle requests", f.requests(of("events"))+f.requests(of("events.events.k8s.io"))+f.requests(of("componentstatuses")), 0)

	f.load(object("Secret", "owned", ownedBy("event", "e", "@Event/e")))
	wantEqual(t, "the Event was read", f.readWith(live.Options{}).Get(f.key(schema.GroupKind{Kind: "Event"}, "e")) != nil, true)
}

func TestExcludedResourcesAreNeverRequested(t *testing.T) {
	f := newFixture(t, object("ConfigMap", "owned", ownedBy("Secret", "gone", "1")))
	inv := f.readWith(live.Options{Exclude: []string{"Secret", "deploy", "jobs.v1.batch", "pods.apps", "namespaces"}})
	_, err := f.client.Recheck(t.Context(), inv, inv.OfKind(configMaps), nil)
	f.must(err)
	f.wantGaps(inv, "deployments.apps: excluded", "jobs.batch: excluded", "namespaces: excluded", "secrets: excluded")
	wantEqual(t, "requests", f.requests(of("secrets"))+f.requests(of("namespaces")), 0)
	wantEqual(t, "absence is proved", inv.ProvesAbsent(f.key(secrets, "gone")), false)
}

func TestRightsInOneNamespaceGiveAnAnswerWithGaps(t *testing.T) {
	f := newFixture(t, object("ConfigMap", "seen", "")+object("Secret", "hidden", ""))
	f.as(f.cluster.User(t, testcluster.Grant{Namespace: f.namespace, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps", "namespaces"}, Verbs: []string{"get", "list"}},
	}}))
	namespaces := schema.GroupKind{Kind: "Namespace"}
	inv := f.readWith(live.Options{Kinds: only(configMaps, secrets, namespaces)})
	f.wantGaps(inv, "namespaces: forbidden", "secrets: forbidden")
	wantEqual(t, "ConfigMaps", len(inv.OfKind(configMaps)), 1)
	wantEqual(t, "its own Namespace", len(inv.OfKind(namespaces)), 1)
	wantEqual(t, "absence is proved", inv.ProvesAbsent(f.key(secrets, "hidden")), false)
}

func TestConcurrencyBoundsTheRequestsInFlight(t *testing.T) {
	f := fiveSecrets(t)
	f.proxy.LimitPages(1)
	var inFlight atomic.Int32
	f.inject(-1, faultproxy.Request.IsList, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if n := inFlight.Add(1); n > 2 {
			t.Errorf("%d lists in flight", n)
		}
		defer inFlight.Add(-1) // before the stream ends, which the client waits for
		server.ServeHTTP(w, r)
	})
	f.readWith(live.Options{Concurrency: 2})
}

func TestOneListHasOnlyAFewPagesInFlight(t *testing.T) {
	f := newFixture(t, numbered(12, func(name string) string { return object("Secret", name, "") }))
	f.proxy.LimitPages(1)
	pages := &slowPages{}
	config := testcluster.NewOutside(t).Config(f.proxy.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		pages.next = next
		return pages
	})
	synctest.Test(t, func(t *testing.T) {
		var err error
		f.T = t
		f.client, err = live.Connect(config, "")
		f.must(err)
		wantEqual(t, "Secrets", len(f.read().OfKind(secrets)), 12)
	})
	wantEqual(t, "most pages in flight", pages.most, 4)
}

// slowPages has each page of Secrets arrive at once, and end a second later.
type slowPages struct {
	next http.RoundTripper

	mu             sync.Mutex
	inFlight, most int
}

func (s *slowPages) count(step int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight += step
	s.most = max(s.most, s.inFlight)
}

func (s *slowPages) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(r)
	if err == nil && path.Base(r.URL.Path) == "secrets" {
		s.count(1)
		end, ending := io.Pipe()
		time.AfterFunc(time.Second, func() {
			s.count(-1)
			_ = ending.Close()
		})
		response.Body = io.NopCloser(io.MultiReader(response.Body, end))
	}
	return response, err
}
