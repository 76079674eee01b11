package live_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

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

func TestObjectsListsEachOnceThoughAPageIsReadTwice(t *testing.T) {
	f := newFixture(t, numbered(6, func(name string) string { return withData(name, "many") })+withData("other", "few"))
	f.inject(1, of("configmaps"), faultproxy.Cut(0.7))
	many := labels.Set{"size": "many"}.AsSelector()
	objects, err := f.client.Objects(t.Context(), configMaps, f.namespace, many, payloadOf(inventory.Need{}).Need)
	f.must(err)
	wantEqual(t, "records, and details of one", [2]int{len(objects), len(objects[0].Details.All())}, [2]int{6, 1})
}

func TestDataIsTheSameAsProtobufAndAsJSON(t *testing.T) {
	type read struct{ Way, Data string }
	f := newFixture(t, numbered(20, func(name string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {is: " + name + ", empty: '', " + name + ": é}}\n"
	}))
	detail := inventory.NewDetail(inventory.Need{Name: "data", Kinds: []schema.GroupKind{secrets}}, func(body []byte) (read, error) {
		secret, err := inventory.Fields[struct{ Data inventory.Data }](body)
		return read{"JSON", fmt.Sprintf("%q", secret.Data)}, err
	}).OrFromData(func(data inventory.Data) read { return read{"protobuf", fmt.Sprintf("%q", data)} })
	another := inventory.NewDetail(inventory.Need{Name: "whole", Kinds: detail.Kinds}, inventory.Fields[struct{ Type string }])

	for name, test := range map[string]struct {
		fault faultproxy.Fault
		needs []inventory.Need
		way   string
	}{
		"alone":                 {nil, []inventory.Need{detail.Need}, "protobuf"},
		"beside a whole body":   {nil, []inventory.Need{detail.Need, another.Need}, "JSON"},
		"from a server of JSON": {faultproxy.PlainJSON, []inventory.Need{detail.Need}, "JSON"},
	} {
		f.proxy.LimitPages(3)
		f.inject(-1, faultproxy.Request.IsList, test.fault)
		inv := f.read(test.needs...)
		f.wantGaps(inv)
		wantEqual(t, name+": Secrets", len(inv.OfKind(secrets)), 20)
		for _, o := range inv.OfKind(secrets) {
			got, _ := detail.Of(o)
			wantEqual(t, name, got, read{test.way, fmt.Sprintf(`map["empty":"" "is":%q %[1]q:"é"]`, o.Name)})
		}
	}
}

func TestBodiesListedDuringTheScanAreOfTheSameVersionAsTheirRecords(t *testing.T) {
	f := newFixture(t, numbered(20, func(name string) string { return withData(name, "many") }))
	f.inject(1, func(r faultproxy.Request) bool { return r.Query.Has("labelSelector") }, once(func() {
		f.patch("ConfigMap", "n01", `{"metadata": {"labels": {"is": "newer"}}, "data": {"is": "newer"}}`)
		f.delete("ConfigMap", "n02")
	}))
	detail := payloadOf(inventory.Need{Selector: labels.Set{"size": "many"}.AsSelector()})
	inv := f.read(detail.Need)
	f.wantGaps(inv)
	edited := inv.Get(f.key(configMaps, "n01"))
	got, _ := detail.Of(edited)
	wantEqual(t, "label and data", [2]string{edited.Labels.Get("is"), got.Data["is"]}, [2]string{"newer", "newer"})
	wantEqual(t, "ConfigMaps", len(inv.OfKind(configMaps)), 19)
}
