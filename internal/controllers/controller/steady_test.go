package controller_test

import (
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
)

func TestSteady(t *testing.T) {
	c := inventorytest.Cluster(t)
	web := c.Add("apps/v1 Deployment shop/web")
	old, current := c.Add("apps/v1 ReplicaSet shop/web-1", inventorytest.OwnedBy(web)), c.Add("apps/v1 ReplicaSet shop/web-2", inventorytest.OwnedBy(web))
	c.Add("v1 Pod shop/a", inventorytest.OwnedBy(current))
	c.Add("v1 Pod shop/b", inventorytest.OwnedBy(current))
	check := func(name string, to controller.Spec, want bool) {
		t.Helper()
		if view := controller.NewView(graph.New(c.Inventory)); view.Steady(web, to) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
	check("as it is", controller.Spec{Replicas: new(int32(2))}, true)
	check("fewer replicas", controller.Spec{Replicas: new(int32(1))}, false)
	check("replicas that may be reset", controller.Spec{}, false)
	check("a shorter history", controller.Spec{Replicas: new(int32(2)), Revisions: new(int32(0))}, false)
	c.Add("v1 Pod shop/c", inventorytest.OwnedBy(old))
	check("in a rollout", controller.Spec{Replicas: new(int32(3))}, false)
}
