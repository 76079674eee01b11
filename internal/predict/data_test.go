package predict_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func TestOnlyAnEphemeralVolumeIsScratch(t *testing.T) {
	for volume, want := range map[string]controller.Asset{
		"{name: data, ephemeral: {}}":                               controller.ScratchDisk,
		"{name: data, persistentVolumeClaim: {claimName: db-data}}": controller.Disk,
	} {
		b := cluster(t)
		pod := b.Add("v1 Pod shop/db", Body("spec: {volumes: ["+volume+"]}"))
		b.Add("v1 PersistentVolumeClaim shop/db-data", OwnedBy(pod, Controller), Body("spec: {volumeName: disk}"))
		b.Add("v1 PersistentVolume disk", Body("spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: db-data}}"))
		if got := deleting(b, pod).Outside; len(got) != 1 || got[0].What != want {
			t.Errorf("%s: got %v, want a %s", volume, got, want)
		}
	}
}

func TestANewAutoscalerScalesItsTargetDown(t *testing.T) {
	b := cluster(t)
	set := b.Add("apps/v1 StatefulSet shop/db", Body("spec: {replicas: 2}"))
	b.Add("v1 Pod shop/db-0", OwnedBy(set, Controller))
	b.Add("v1 Pod shop/db-1", OwnedBy(set, Controller))
	spec, err := controller.SpecOf([]byte(`{"spec": {"maxReplicas": 1, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	created := controller.Creation(inventory.Key{GroupKind: controller.Autoscaler, Namespace: "shop", Name: "db"}, spec)
	expect(t, predict.New(b.Inventory).Impact(predict.Scenario{Updates: []controller.Update{created}}),
		"db-1 deleted: StatefulSet shop/db is scaled to 1 replica")
}

func TestManyClaimsWantEachPodOnce(t *testing.T) {
	b := Cluster(t)
	var claims []*inventory.Object
	for i := range 50 {
		b.Add(fmt.Sprint("v1 Pod shop/pod-", i))
		claims = append(claims, b.Add(fmt.Sprint("v1 PersistentVolumeClaim shop/data-db-", i)))
	}
	model := predict.New(b.Inventory)
	if slices.ContainsFunc(claims, model.Unused) || len(model.Wants().Bodies) != 50 {
		t.Errorf("a claim is called unused, or %d bodies are wanted of 50 Pods", len(model.Wants().Bodies))
	}
}
