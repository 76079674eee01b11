package pivot

import (
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
)

func savedVersion1(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/expected-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAVersion1ListVerifies(t *testing.T) {
	expected, err := ParseExpected([]byte(savedVersion1(t)))
	if err != nil {
		t.Fatal(err)
	}
	from, target := newLab(t), newLab(t)
	from.Add("v1 Secret vault/data")
	target.host("a", hostSpec{status: status("provisioned")})
	target.Add("v1 Secret lab/a-bmc")
	target.Add("v1 Secret vault/data")
	result := Verify(expected, from.Inventory, target.Inventory)
	same(t, "findings", found(t, result.Findings), []string{"error not-on-target r1", "warning not-on-target retired"})
	same(t, "the first host", result.Hosts[0], Arrival{
		Object: expected.Hosts[0].Object, OnTarget: true, State: "provisioned", Status: "status", Needs: 2, NeedsArrived: 2, Verified: true,
	})
}

func TestOtherFilesAreRefused(t *testing.T) {
	saved := savedVersion1(t)
	for file, want := range map[string]string{
		"":                   "not a list of hosts",
		`{"kind": "Report"}`: "not a list of hosts",
		saved[:len(saved)/2]: "not a list of hosts",
		strings.Replace(saved, `"formatVersion": 1`, `"formatVersion": 2`, 1): "upgrade the plugin",
		strings.Replace(saved, `"name": "a-bmc"`, `"nme": "a-bmc"`, 1):        "lacks its",
	} {
		if _, err := ParseExpected([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q, for:\n%s", err, want, file)
		}
	}
}

func TestAListKeepsTheHostsThatHaveLeft(t *testing.T) {
	list := func(names ...string) Preparation {
		l := newLab(t)
		for _, name := range names {
			l.host(name, carried(""))
		}
		return l.prepare(inLab)
	}
	departed := func(e Expected) map[string]bool {
		hosts := map[string]bool{}
		for _, h := range e.Hosts {
			hosts[h.Object.Name] = h.Departed
		}
		return hosts
	}
	earlier := list("a", "b").Expected
	same(t, "after half a move", departed(list("b").Succeed(earlier)), map[string]bool{"a": true, "b": false})
	same(t, "after a whole one", departed(list().Succeed(earlier)), map[string]bool{"a": false, "b": false})
	earlier.NamespaceUID = "an earlier namespace's"
	same(t, "in a new namespace", departed(list("b").Succeed(earlier)), map[string]bool{"b": false})
}

func TestHostsThatTheListDoesNotForesee(t *testing.T) {
	prepared := newLab(t)
	prepared.host("returned", carried(""))
	expected := prepared.prepare(inLab).Expected
	expected.Hosts[0].Departed = true
	saved := expected.SavedAt.Unix()

	from, target := newLab(t), newLab(t)
	from.host("returned", carried(""))
	target.host("its-own", hostSpec{status: status("provisioned")}).Created = saved - 60
	target.host("carried", carried("")).Created = saved + 60
	target.host("bare", hostSpec{}).Created = saved + 60
	target.host("afresh", hostSpec{status: status("inspecting")}).Created = saved + 60
	same(t, "findings", found(t, Verify(expected, from.Inventory, target.Inventory).Findings),
		[]string{"error not-on-target returned", "error status-lost bare", "warning status-lost afresh"})
}

func TestAListKeepsTheOtherKindsThatStillMove(t *testing.T) {
	l := newLab(t)
	l.host("a", carried(""))
	l.define("example.com/v1 Rack", SeenLabel)
	l.Add("example.com/v1 Rack lab/labelled", it.Label(HierarchyLabel, ""))
	l.Add("example.com/v1 Rack lab/reverted")
	withRacks := Request{Namespace: "lab", Scope: OnObjects, Kinds: []schema.GroupKind{{Group: "example.com", Kind: "Rack"}}}
	earlier := l.prepare(withRacks).Expected
	same(t, "without --crd", l.prepare(inLab).Succeed(earlier).Others, earlier.Others[:1])
	same(t, "with it again", l.prepare(withRacks).Succeed(earlier).Others, earlier.Others)
}
