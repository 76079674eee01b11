package predict_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func TestRenames(t *testing.T) {
	pair := regexp.MustCompile(`(\S+) looks renamed to \S+ (\S+):`)
	for _, test := range []struct{ name, going, staying, applied, want string }{
		{"the only pair", "a/db", "a/keep", "a/keep a/postgres", "a/db>a/postgres"},
		{"like names among several", "a/orders a/cache", "", "a/redis a/orders-v2", "a/orders>a/orders-v2"},
		{"another namespace", "a/db a/x", "", "b/db", "a/db>b/db"},
		{"nothing new", "a/db", "a/db-2", "a/db-2", ""},
		{"a generated name", "a/settings-5f9hm2k47c", "", "a/settings-8tb2d6gk5m", ""},
	} {
		c, repository := inventorytest.Cluster(t, predict.SnapshotNeeds...), inventorytest.Cluster(t)
		var s predict.Scenario
		for name := range strings.FieldsSeq(test.going) {
			s.Deletes = append(s.Deletes, graph.Delete{Object: c.Add("v1 ConfigMap " + name)})
		}
		for name := range strings.FieldsSeq(test.staying) {
			c.Add("v1 ConfigMap " + name)
		}
		for name := range strings.FieldsSeq(test.applied) {
			s.Applied = append(s.Applied, controller.Manifest{Object: repository.Add("v1 ConfigMap " + name)})
		}
		var got []string
		for _, callout := range predict.New(c.Inventory).Impact(s).Callouts {
			got = append(got, strings.Join(pair.FindStringSubmatch(callout.Message)[1:], ">"))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
