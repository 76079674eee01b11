package owner_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestDeletionScripts(t *testing.T) {
	testcluster.Scripts(t, testscript.Params{
		Dir: "testdata/deletion", Cmds: map[string]func(*testscript.TestScript, bool, []string){"remedy": runRemedy},
	}, "kubectl-owner")
}

func TestBuiltInControllers(t *testing.T) {
	testcluster.Scripts(t, testscript.Params{Dir: "testdata/controllers"}, "kubectl-owner")
}

const gitOpsObjects = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: applications.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Application, plural: applications}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: app, namespace: HOME, finalizers: [resources-finalizer.argocd.argoproj.io]}
spec: {destination: {name: in-cluster}}
status: {resources: [{kind: ConfigMap, namespace: AWAY, name: deployed}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: local, namespace: HOME}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: deployed, namespace: AWAY}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: HOME}}
---
apiVersion: v1
kind: Secret
metadata:
  name: below-deployed
  namespace: AWAY
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: deployed, uid: "@ConfigMap/AWAY/deployed"}]
---
apiVersion: v1
kind: Secret
metadata:
  name: below-role
  namespace: AWAY
  ownerReferences: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: HOME, uid: "@ClusterRole/HOME"}]
`

func TestOtherNamespacesAreReadOnlyWhenTheAnswerLeadsThere(t *testing.T) {
	c := testcluster.Shared(t)
	home, away := c.Namespace(t), c.Namespace(t)
	c.Load(t, strings.NewReplacer("HOME", home, "AWAY", away).Replace(gitOpsObjects))
	for _, test := range []struct {
		command, names string
		lists          []string
	}{
		{"tree cm/local", "local", []string{home}},
		{"impact cm/local", "local", []string{home}},
		{"impact application/app", "below-deployed", []string{home, ""}},
		{"tree clusterrole/" + home, "below-role", []string{home, ""}},
		{"impact clusterrole/" + home, "below-role", []string{home, ""}},
		{"impact crd/applications.argoproj.io", "below-deployed", []string{home, ""}},
	} {
		proxy := faultproxy.Start(t, c.Access)
		out := proxy.Shell(t).Exits(t, 0, "kubectl-owner", append(strings.Fields(test.command), "-n", home)...).Stdout
		listed := map[string]bool{}
		for _, request := range proxy.Requests() {
			if request.Method != http.MethodGet {
				t.Errorf("%s sent a %s", test.command, request.Method)
			}
			if request.IsList() && (request.Resource == "secrets" || request.Namespace != "") {
				listed[request.Namespace] = true
			}
		}
		slices.Sort(test.lists)
		if got := slices.Sorted(maps.Keys(listed)); !slices.Equal(got, test.lists) || !strings.Contains(out, test.names) {
			t.Errorf("%s read %q, want %q, and printed:\n%s", test.command, got, test.lists, out)
		}
	}

	// Someone with rights in one namespace learns that the answer is a lower bound.
	user := c.User(t, testcluster.Grant{Namespace: home, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}}}})
	if out := user.Shell(t).Exits(t, 3, "kubectl-owner", "impact", "application/app").Stdout; !strings.Contains(out, "lower bound") || strings.Contains(out, "below-deployed") {
		t.Errorf("printed:\n%s", out)
	}
}
