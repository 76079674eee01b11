package live_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory/live"
	"github.com/kubectl-owner/kubectl-owner/internal/testcluster"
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

func TestATunnelOnLoopbackStillGetsGzip(t *testing.T) {
	f := newFixture(t, numbered(4, func(name string) string {
		return object("Secret", name, "annotations: {bulk: "+strings.Repeat("x", 100_000)+"}")
	}))
	link := faultproxy.StartLink(t, f.cluster.Access, 10*time.Millisecond, 1e9)
	far, err := live.Connect(link.Config, "")
	f.must(err)
	inv, err := far.Read(t.Context(), live.Options{Namespace: f.namespace, Kinds: only(secrets)})
	f.must(err)
	if got := len(inv.OfKind(secrets)); got != 4 || link.Downloaded() > 200_000 {
		t.Errorf("read %d Secrets in %d bytes", got, link.Downloaded())
	}
}

type payload struct {
	Kind string            `json:"kind"`
	Data map[string]string `json:"data"`
}

func payloadOf(need inventory.Need) inventory.Detail[payload] {
	need.Name, need.Kinds = "payload", []schema.GroupKind{configMaps}
	return inventory.NewDetail(need, inventory.Fields[payload])
}

func named(names ...string) func(*inventory.Inventory) func(*inventory.Object) bool {
	return func(*inventory.Inventory) func(*inventory.Object) bool {
		return func(o *inventory.Object) bool { return slices.Contains(names, o.Name) }
	}
}

func withData(name, label string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", labels: {size: " + label + "}}, data: {is: " + name + "}}\n"
}

func TestDetailsAreFetchedTheCheapestWay(t *testing.T) {
	f := newFixture(t, numbered(20, func(name string) string { return withData(name, "many") })+withData("single", "few"))
	for name, test := range map[string]struct {
		need                   inventory.Need
		collected, lists, gets int
	}{
		"all":           {inventory.Need{}, 21, 1, 0},
		"many by label": {inventory.Need{Selector: labels.Set{"size": "many"}.AsSelector()}, 20, 2, 0},
		"few by label":  {inventory.Need{Selector: labels.Set{"size": "few"}.AsSelector()}, 1, 1, 1},
		"few wanted":    {inventory.Need{Wanted: named("n01", "n02")}, 2, 1, 2},
		"none wanted":   {inventory.Need{Wanted: named()}, 0, 1, 0},
	} {
		f.as(f.cluster.Access)
		detail := payloadOf(test.need)
		inv, collected := f.read(detail.Need), 0
		for _, o := range inv.OfKind(configMaps) {
			if got, has := detail.Of(o); has {
				collected++
				wantEqual(t, name, got, payload{"ConfigMap", map[string]string{"is": o.Name}})
			}
		}
		lists := f.requests(func(r faultproxy.Request) bool { return r.Resource == "configmaps" && r.IsList() })
		wantEqual(t, name+": details, lists and GETs", [3]int{collected, lists, f.requests(of("configmaps")) - lists}, [3]int{test.collected, test.lists, test.gets})
		f.wantGaps(inv)
	}
}

func TestAWantedThatNeedsShareIsWorkedOutOnce(t *testing.T) {
	f, asked := newFixture(t, withData("a", "few")), 0
	first := payloadOf(inventory.Need{Wanted: func(inv *inventory.Inventory) func(*inventory.Object) bool {
		asked++
		return named("a")(inv)
	}}).Need
	first.WantedWith = &first
	second := first
	second.Name = "second"
	details := f.read(first, second).Get(f.key(configMaps, "a")).Details.All()
	wantEqual(t, "details, and calls", [2]int{len(details), asked}, [2]int{2, 1})
}

func TestADetailThatCannotBeHadIsAGap(t *testing.T) {
	f := newFixture(t, withData("a", "few"))
	garbled := inventory.NewDetail(payloadOf(inventory.Need{}).Need, func([]byte) (int, error) { return 0, errors.New("garbled") })
	f.wantGaps(f.read(garbled.Need), "configmaps: not-collected")

	f.inject(-1, func(r faultproxy.Request) bool { return r.Name == "a" }, faultproxy.InternalError)
	inv := f.read(payloadOf(inventory.Need{Wanted: named("a")}).Need)
	f.wantGaps(inv, "configmaps: unavailable")
	wantEqual(t, "objects still known", len(inv.OfKind(configMaps)), 1)
}

func TestADetailIsOfTheSameVersionAsItsRecord(t *testing.T) {
	f := newFixture(t, withData("edited", "few")+withData("deleted", "few"))
	f.inject(-1, func(r faultproxy.Request) bool { return r.Name != "" }, once(func() {
		f.patch("ConfigMap", "edited", `{"data": {"is": "newer"}}`)
		f.delete("ConfigMap", "deleted")
	}))
	detail := payloadOf(inventory.Need{Wanted: named("edited", "deleted")})
	inv := f.read(detail.Need)
	f.wantGaps(inv)
	edited := inv.Get(f.key(configMaps, "edited"))
	got, _ := detail.Of(edited)
	wantEqual(t, "detail", got.Data["is"], "newer")
	wantEqual(t, "version", edited.ResourceVersion, f.cluster.Get(t, "v1", "ConfigMap", f.namespace, "edited").GetResourceVersion())
	wantEqual(t, "objects", len(inv.OfKind(configMaps)), 1)
}

func TestGetTellsAnAbsentObjectFromAnAbsentResource(t *testing.T) {
	f := newFixture(t, withData("a", "few")+object("Secret", "s", ""))
	ref := func(kind, name string) inventory.Ref {
		return inventory.Ref{APIVersion: "v1", Kind: kind, Namespace: f.namespace, Name: name}
	}
	body, err := f.client.Get(t.Context(), ref("ConfigMap", "a"))
	f.must(err)
	wantEqual(t, "the body has its data", strings.Contains(string(body), `"data":{"is":"a"}`), true)
	for _, name := range []string{"b", "", "../secrets/s"} {
		if _, err := f.client.Get(t.Context(), ref("ConfigMap", name)); !apierrors.IsNotFound(err) {
			t.Errorf("%q: %v", name, err)
		}
	}
	f.inject(-1, of("configmaps"), faultproxy.NoRoute)
	for _, kind := range []string{"ConfigMap", "Nonesuch"} {
		if _, err := f.client.Get(t.Context(), ref(kind, "a")); apierrors.IsNotFound(err) || !errors.Is(err, live.ErrNotServed) {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestListDeliversEachBodyOnceThoughAPageIsReadTwice(t *testing.T) {
	f := newFixture(t, numbered(6, func(name string) string { return withData(name, "many") })+withData("other", "few"))
	f.inject(1, of("configmaps"), faultproxy.Cut(0.7))
	var got []string
	many := labels.Set{"size": "many"}.AsSelector()
	f.must(f.client.List(t.Context(), configMaps, f.namespace, many, func(body []byte) error {
		p, err := inventory.Fields[payload](body)
		got = append(got, p.Data["is"])
		return err
	}))
	wantEqual(t, "bodies", got, []string{"n00", "n01", "n02", "n03", "n04", "n05"})

	objects, err := f.client.Objects(t.Context(), configMaps, f.namespace, many, payloadOf(inventory.Need{}).Need)
	f.must(err)
	wantEqual(t, "records, and details of one", [2]int{len(objects), len(objects[0].Details.All())}, [2]int{6, 1})
}
