package graph_test

import (
	"errors"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// Namespaces, CRDs, kubelets and claim protection, each predicted and then left to the real controllers.
func TestOtherControllersBearTheModelOut(t *testing.T) {
	c := testcluster.New(t)
	c.Load(t, crd("doomed.example.com", "Lantern", "Namespaced"))
	objects := c.LoadFiles(t, "testdata/controllers.yaml")
	c.StartCollector(t)

	inv := read(t, c, live.Options{Needs: graph.SnapshotNeeds})
	made := claim{inv: subset(inv, nil)}
	lanterns := inv.Get(inventory.Key{GroupKind: graph.CRD, Name: "lanterns.doomed.example.com"})
	made.inv.Add(lanterns)
	made.deletes = append(made.deletes, graph.Delete{Object: lanterns, Policy: metav1.DeletePropagationOrphan})
	for _, o := range objects {
		made.inv.Add(inv.ByUID(o.GetUID()))
		if policy := o.GetLabels()["delete"]; policy != "" {
			made.deletes = append(made.deletes, graph.Delete{Object: inv.ByUID(o.GetUID()), Policy: metav1.DeletionPropagation(policy)})
		}
	}
	made.prediction = graph.New(inv).Predict(graph.Scenario{Deletes: made.deletes})
	for _, o := range objects {
		want := finding.Outcome{Fate: finding.Fate(o.GetLabels()["fate"]), Eventually: finding.Fate(o.GetLabels()["eventually"])}
		if got := made.prediction.Outcome(inv.ByUID(o.GetUID())); got != want {
			t.Errorf("%s %s: predicted %v, want %v", o.GetKind(), o.GetName(), got, want)
		}
	}

	client := func(o *inventory.Object) dynamic.ResourceInterface {
		return c.Resource(t, o.Ref().APIVersion, o.Type.Kind, o.Namespace)
	}
	agree := func(answer answer) {
		c.Settle(t)
		testcluster.Eventually(t, func() error {
			if problem := made.disagreement(answer, read(t, c, live.Options{})); problem != "" {
				return errors.New(problem)
			}
			return nil
		})
	}
	for _, d := range made.deletes {
		if err := client(d.Object).Delete(t.Context(), d.Object.Name, metav1.DeleteOptions{PropagationPolicy: &d.Policy}); err != nil {
			t.Fatal(err)
		}
	}
	agree(fate)

	// The test stands in for the kubelet, and for the controller behind the finalizer.
	c.StartCollector(t, "pvc-protection")
	for _, o := range read(t, c, live.Options{}).Objects() {
		var err error
		if slices.Contains(o.Finalizers, foreignFinalizer) {
			_, err = client(o).Patch(t.Context(), o.Name, types.JSONPatchType, []byte(clearFinalizer), metav1.PatchOptions{})
		} else if o.GroupKind() == graph.Pod && o.Terminating() {
			err = client(o).Delete(t.Context(), o.Name, *metav1.NewDeleteOptions(0))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	agree(eventually)
}

// No event tells the collector of this object, so it goes only at its next retry.
func TestAnObjectFreedOfItsUnresolvableReferenceIsCollected(t *testing.T) {
	c := testcluster.New(t)
	namespace := c.Namespace(t)
	objects := c.LoadIn(t, namespace, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: owner}}
---
{apiVersion: v1, kind: Secret, metadata: {name: dependent, ownerReferences: [
  {apiVersion: v1alpha1, kind: ConfigMap, name: owner, uid: "@ConfigMap/owner"},
  {apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}}
`)
	dependent := objects.Get(t, "Secret/dependent")
	c.StartCollector(t)
	c.Settle(t)
	if c.Current(t, dependent) == nil {
		t.Fatal("the unresolvable reference did not keep the Secret")
	}
	orphan := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}
	if err := c.Resource(t, "v1", "ConfigMap", namespace).Delete(t.Context(), "owner", orphan); err != nil {
		t.Fatal(err)
	}
	c.AwaitGone(t, dependent)
}
