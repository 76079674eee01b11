package rbac

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func TestDeletable(t *testing.T) {
	all := Grants{}
	add := func(kind int, namespace, name, body string) {
		object, err := yaml.YAMLToJSON([]byte(body))
		if err != nil {
			t.Fatal(err)
		}
		grant, err := Read(object)
		if err != nil {
			t.Fatal(err)
		}
		all[inventory.Key{GroupKind: Kinds[kind], Namespace: namespace, Name: name}] = []Grant{grant}
	}
	const role, clusterRole, binding, clusterBinding = 0, 1, 2, 3
	add(role, "shop", "r", `rules: [{apiGroups: [""], resources: [secrets], resourceNames: [a], verbs: [delete]}, {apiGroups: [""], resources: [pods], verbs: [get]}]`)
	add(clusterRole, "", "jobs", `rules: [{apiGroups: [batch], resources: [jobs, jobs/status], verbs: ["*"]}]`)
	add(clusterRole, "", "unfilled", `aggregationRule: {}`)
	add(binding, "shop", "1", `{roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: hook}]}`)
	add(binding, "depot", "namesake", `{roleRef: {kind: ClusterRole, name: jobs}, subjects: [{kind: ServiceAccount, name: hook}]}`)
	add(binding, "far", "2", `{roleRef: {kind: ClusterRole, name: unfilled}, subjects: [{kind: User, name: "system:serviceaccount:shop:hook"}]}`)
	add(clusterBinding, "", "3", `{roleRef: {kind: ClusterRole, name: jobs}, subjects: [{kind: Group, name: "system:serviceaccounts:shop"}]}`)

	want := []string{"anything in namespace far", "jobs.batch anywhere", "secrets named a in namespace shop"}
	if diff := cmp.Diff(want, all.Deletable("shop", "hook")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if rights := all.Deletable("other", "hook"); len(rights) > 0 {
		t.Errorf("an account with no binding may delete %v", rights)
	}
}
