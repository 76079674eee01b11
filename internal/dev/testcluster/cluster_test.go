package testcluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func TestScripts(t *testing.T) {
	testcluster.Scripts(t, testscript.Params{Dir: "testdata"})
}

const kilns = `
apiVersion: v1
kind: Pod
metadata:
  name: firing
  ownerReferences: [{apiVersion: load.example.com/v1, kind: Kiln, name: big, uid: "@Kiln/big"}]
spec: {containers: [{name: main, image: example}]}
status: {phase: Running}
---
apiVersion: load.example.com/v1
kind: Kiln
metadata:
  name: big
  deletionTimestamp: "2026-01-01T00:00:00Z"
  finalizers: [orphan]
  ownerReferences: [{apiVersion: v1, kind: Pod, name: firing, uid: "@Pod/firing"}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.load.example.com}
spec:
  group: load.example.com
  scope: Namespaced
  names: {kind: Kiln, plural: kilns}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func TestLoad(t *testing.T) {
	c := testcluster.Shared(t)
	namespace := c.Namespace(t)
	loaded := c.LoadIn(t, namespace, kilns)
	pod, kiln := c.Current(t, loaded.Get(t, "Pod/firing")), c.Current(t, loaded.Get(t, "Kiln/big"))
	later := c.LoadIn(t, namespace+"-other", `
apiVersion: v1
kind: Secret
metadata:
  name: later
  ownerReferences: [{apiVersion: v1, kind: Pod, name: firing, uid: "@Pod/`+namespace+`/firing"}]`)[0]

	for dependent, owner := range map[*unstructured.Unstructured]*unstructured.Unstructured{pod: kiln, kiln: pod, later: pod} {
		if refs := dependent.GetOwnerReferences(); len(refs) != 1 || refs[0].UID != owner.GetUID() {
			t.Errorf("%s has owners %v, want UID %s", dependent.GetName(), refs, owner.GetUID())
		}
	}
	if phase, _, _ := unstructured.NestedString(pod.Object, "status", "phase"); phase != "Running" {
		t.Errorf("the Pod's phase is %q, want Running", phase)
	}
	if kiln.GetDeletionTimestamp() == nil || !cmp.Equal(kiln.GetFinalizers(), []string{"orphan"}) {
		t.Errorf("the Kiln is not terminating with the orphan finalizer: %v", kiln)
	}
}

func TestSettleOutlastsACascade(t *testing.T) {
	c := testcluster.Shared(t)
	c.StartCollector(t)
	const link = `
---
apiVersion: v1
kind: %[1]s
metadata:
  name: link-%[2]d
  ownerReferences: [{apiVersion: v1, kind: %[3]s, name: link-%[4]d, uid: "@%[3]s/link-%[4]d", blockOwnerDeletion: true}]`
	kinds := []string{"Secret", "ServiceAccount"}
	var chain strings.Builder
	chain.WriteString("{apiVersion: v1, kind: Secret, metadata: {name: link-0}}")
	for i := 1; i < 60; i++ {
		fmt.Fprintf(&chain, link, kinds[i%2], i, kinds[(i-1)%2], i-1)
	}
	doomed := c.LoadIn(t, c.Namespace(t), "---\n"+chain.String())
	// The collector retries this one for ever, which must not count as work.
	leaked := c.LoadIn(t, c.Namespace(t), `
apiVersion: v1
kind: ConfigMap
metadata:
  name: leaked
  ownerReferences: [{apiVersion: gone.example.com/v1, kind: Gone, name: gone, uid: gone}]`)[0]
	doomed = append(doomed, c.Get(t, "v1", "Namespace", "", c.Namespace(t)))

	for _, object := range []*unstructured.Unstructured{doomed[0], doomed[len(doomed)-1]} {
		c.Delete(t, object, metav1.DeletePropagationBackground)
		c.Settle(t)
		if last := doomed[len(doomed)-2]; c.Current(t, last) != nil || c.Current(t, object) != nil {
			t.Errorf("Settle returned before the deletion of %s had run its course", object.GetName())
		}
	}
	if c.Current(t, leaked) == nil {
		t.Error("the object with an unresolvable owner has gone")
	}
}

func TestUserHasOnlyItsGrants(t *testing.T) {
	c := testcluster.Shared(t)
	shell := c.User(t, testcluster.Grant{
		Namespace: c.Namespace(t),
		Rules:     []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list"}}},
	}).Shell(t)
	shell.Exits(t, 0, "kubectl", "get", "configmaps")
	for _, args := range [][]string{{"get", "secrets"}, {"get", "configmaps", "-A"}} {
		if result := shell.Exits(t, 1, "kubectl", args...); !strings.Contains(result.Stderr, "Forbidden") {
			t.Errorf("kubectl %v: %s", args, result.Stderr)
		}
	}
}

func TestAPIServerRestarts(t *testing.T) {
	c := testcluster.Shared(t)
	namespace := c.Namespace(t)
	c.StopAPIServer()
	c.Shell(t).Exits(t, 1, "kubectl", "get", "namespace", namespace)
	c.RestartAPIServer(t)
	c.Shell(t).Exits(t, 0, "kubectl", "get", "namespace", namespace)
}
