package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func TestJudge(t *testing.T) {
	c := inventorytest.Cluster(t, predict.SnapshotNeeds...)
	shop, depot := c.Add("v1 Namespace shop"), c.Add("v1 Namespace depot")
	own := c.Add("apps/v1 Deployment shop/own")
	c.Add("v1 Pod shop/own-1", inventorytest.OwnedBy(c.Add("apps/v1 ReplicaSet shop/own", inventorytest.OwnedBy(own))))
	c.Add("v1 ServiceAccount shop/default")
	c.Add("v1 ConfigMap shop/kube-root-ca.crt")
	c.Add("v1 Pod shop/theirs-1", inventorytest.OwnedBy(c.Add("apps/v1 ReplicaSet shop/theirs")))
	c.Add("v1 Secret shop/key")
	c.Add("v1 Secret depot/key")
	hen := c.Add("v1 ConfigMap shop/hen")
	inventorytest.Own(c.Add("v1 ConfigMap shop/egg", inventorytest.OwnedBy(hen)), hen)
	change := gate.Change{
		Subject: "go", NotMade: "was made by someone else", Namespace: "elsewhere", Inventory: c.Inventory,
		Impact: predict.New(c.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: shop}, {Object: depot}}}),
		Made:   func(o *inventory.Object) bool { return o == shop || o == depot || o == own },
	}
	judge := func(options gate.Options) (gate.Verdict, error) {
		policy, err := options.Resolve(c.Inventory)
		if err != nil {
			t.Fatal(err)
		}
		return policy.Judge(change)
	}

	verdict, err := judge(gate.Options{Allow: []string{"secret/depot/key", "replicaset/theirs", "secret/typo"}, AllowDataLoss: true})
	var got []string
	for _, f := range verdict.Findings {
		got = append(got, fmt.Sprintf("%s %s +%d %s", f.Check, f.Object, len(f.Affects), f.Accepted))
	}
	want := []string{
		"deletes-unowned ConfigMap shop/egg +1 ", "deletes-unowned Secret shop/key +0 ",
		"deletes-unowned Secret depot/key +0 --allow secret/depot/key", "deletes-unowned ReplicaSet shop/theirs +1 --allow replicaset/theirs",
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); err != nil || diff != "" || !cmp.Equal(verdict.Unused, []string{"secret/typo"}) {
		t.Errorf("%v, with %v unused (-want +got):\n%s", err, verdict.Unused, diff)
	}
	if _, err := judge(gate.Options{Allow: []string{"secret/key"}}); err == nil || !strings.Contains(err.Error(), "depot and shop") {
		t.Errorf("one name must not accept two losses: %v", err)
	}
}
