package owner_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// Dials have a field that is required and has a default, which only the server fills in.
const dialsWithDefault = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.printed.example.com}
spec:
  group: printed.example.com
  scope: Namespaced
  names: {kind: Dial, plural: dials}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [size]
            properties: {size: {type: integer, default: 1}, colour: {type: string}}
`

const ownedByApp = `
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  ownerReferences: [{apiVersion: v1, kind: ServiceAccount, name: app, uid: %[1]s}]
data: {answer: "yes"}
---
apiVersion: printed.example.com/v1
kind: Dial
metadata:
  name: knob
  ownerReferences: [{apiVersion: v1, kind: ServiceAccount, name: app, uid: %[1]s}]
spec: {colour: red, size: 2}
`

func TestMendedManifestsPassTheRealKubectl(t *testing.T) {
	c := testcluster.Shared(t)
	c.Load(t, dialsWithDefault)
	namespace := c.Namespace(t)
	shell := c.In(t, namespace).Shell(t, "kubectl", "kubectl-owner")
	pipe := func(t *testing.T, input, program, args string) string {
		t.Helper()
		cmd := shell.Command(t, program, strings.Fields(args)...)
		cmd.Stdin = strings.NewReader(input)
		result := testcluster.Capture(t, cmd)
		if result.Code != 0 {
			t.Fatalf("%s %s exited %d: %s", program, args, result.Code, result.Stderr)
		}
		return result.Stdout
	}
	const both = "configmap/settings dials.printed.example.com/knob"
	owner := c.LoadIn(t, namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}")[0]
	written := fmt.Sprintf(ownedByApp, "00000000-0000-0000-0000-000000000000")
	pipe(t, written, "kubectl", "create -f -")
	inputs := map[string]string{
		"written by hand":           written,
		"saved":                     pipe(t, "", "kubectl", "get "+both+" -o yaml"),
		"saved with managed fields": pipe(t, "", "kubectl", "get "+both+" -o yaml --show-managed-fields"),
	}
	for name, input := range inputs {
		for _, format := range []string{"yaml", "json"} {
			mended := pipe(t, input, "kubectl-owner", "fix -f - --against-cluster -o "+format)
			for _, verb := range []string{"apply", "create", "apply --server-side"} {
				t.Run(name+", "+format+", "+verb, func(t *testing.T) {
					for _, kind := range [][3]string{{"v1", "ConfigMap", "settings"}, {"printed.example.com/v1", "Dial", "knob"}} {
						if object := c.Get(t, kind[0], kind[1], namespace, kind[2]); object != nil {
							c.Delete(t, object, metav1.DeletePropagationBackground)
						}
					}
					owners := pipe(t, mended, "kubectl", verb+" -f - -o jsonpath={..ownerReferences[*].uid}")
					if strings.Count(owners, string(owner.GetUID())) != 2 {
						t.Errorf("the owners are %q, want %s twice", owners, owner.GetUID())
					}
				})
			}
		}
	}
}
