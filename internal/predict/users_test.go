package predict_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

const mountsLogin = `{"volumes": [{"secret": {"secretName": "login"}}]}`

func usersAfter(b *Builder, applied []controller.Manifest, targets ...*inventory.Object) (messages []string) {
	s := predict.Scenario{Applied: applied}
	for _, target := range targets {
		s.Deletes = append(s.Deletes, graph.Delete{Object: target})
	}
	impact := predict.New(b.Inventory).Impact(s)
	impact.SearchUsers().Finish(nil, nil)
	for _, use := range impact.InUse {
		messages = append(messages, use.Message)
	}
	return append(messages, impact.UsersNotRead...)
}

func TestOnlyWhatStaysAndStillNeedsItIsAUser(t *testing.T) {
	b := Cluster(t, predict.SnapshotNeeds...)
	template := `{"spec": {"template": {"spec": ` + mountsLogin + `}}}`
	login, web := b.Add("v1 Secret shop/login"), b.Add("apps/v1 Deployment shop/web", Body(template))
	b.Add("v1 Pod shop/web-1-a", Body("spec: "+mountsLogin), OwnedBy(b.Add("apps/v1 ReplicaSet shop/web-1", Body(template), OwnedBy(web, Controller)), Controller))
	b.Add("v1 Pod shop/done", Body("{status: {phase: Succeeded}, spec: "+mountsLogin+"}"))
	b.Add("apps/v1 Deployment other/web", Body(template))
	manifest := func(id, body string) []controller.Manifest {
		return []controller.Manifest{{Object: b.Unlisted(id), Body: []byte(body)}}
	}
	byWeb := []string{"Deployment shop/web mounts this Secret, and its next Pod will not start"}
	for name, test := range map[string]struct{ got, want []string }{
		"a workload speaks for its Pods": {usersAfter(b, nil, login), byWeb},
		"it goes too":                    {usersAfter(b, nil, login, web), nil},
		"it is applied without it":       {usersAfter(b, manifest("apps/v1 Deployment web", `{"spec": {}}`), login), nil},
		"it is applied with it":          {usersAfter(b, manifest("apps/v1 Deployment shop/web", template), login), byWeb},
		"its manifest is not known":      {usersAfter(b, []controller.Manifest{{Object: web}}, login), []string{"deployments.apps"}},
		"the Secret is made again":       {usersAfter(b, manifest("v1 Secret shop/login", "{}"), login), nil},
	} {
		if diff := cmp.Diff(test.want, test.got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAStatefulSetsPodUsesItsClaim(t *testing.T) {
	b := Cluster(t, predict.SnapshotNeeds...)
	claim := b.Add("v1 PersistentVolumeClaim shop/data-db-0")
	b.Add("v1 Pod shop/db-0", OwnedBy(b.Add("apps/v1 StatefulSet shop/db"), Controller), Body("spec: {volumes: [{persistentVolumeClaim: {claimName: data-db-0}}]}"))
	if diff := cmp.Diff([]string{"Pod shop/db-0 mounts this claim, and the claim goes when that Pod does"}, usersAfter(b, nil, claim)); diff != "" {
		t.Error(diff)
	}
}

func TestARouteElsewhereCountsOnlyWithAGrant(t *testing.T) {
	b := Cluster(t, predict.SnapshotNeeds...)
	service := b.Add("v1 Service shop/web")
	b.Add("gateway.networking.k8s.io/v1 HTTPRoute edge/shop", Body("spec: {rules: [{backendRefs: [{name: web, namespace: shop}]}]}"))
	if users := usersAfter(b, nil, service); users != nil {
		t.Errorf("with no grant: %q", users)
	}
	b.Add("gateway.networking.k8s.io/v1beta1 ReferenceGrant shop/edge")
	if diff := cmp.Diff([]string{"HTTPRoute edge/shop sends requests to this Service, and those will fail"}, usersAfter(b, nil, service)); diff != "" {
		t.Error(diff)
	}
}

func TestNothingIsReadUnlessSomethingUsableGoes(t *testing.T) {
	b := Cluster(t)
	web, login := b.Add("apps/v1 Deployment shop/web"), b.Add("v1 Secret shop/login")
	b.Add("apps/v1 ReplicaSet shop/web-1", OwnedBy(web, Controller))
	b.Add("apps/v1 Deployment other/web")
	for target, want := range map[*inventory.Object]int{b.Add("example.com/v1 Widget shop/w"): 0, login: 1} {
		search := predict.New(b.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: target}}}).SearchUsers()
		if len(search.Bodies) != want || len(search.Scopes) > 0 {
			t.Errorf("for %s it reads %v and %v", target, search.Bodies, search.Scopes)
		}
	}
}
