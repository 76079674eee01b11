package owner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// deployedIn is the Application CRD, and a ConfigMap in each of those namespaces.
func deployedIn(namespaces ...string) string {
	manifests, _, _ := strings.Cut(gitOpsObjects, "---")
	for _, namespace := range namespaces {
		manifests += "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: deployed, namespace: " + namespace + "}}\n"
	}
	return manifests
}

// application is one that lists those ConfigMaps.
func application(home, name, metadata string, namespaces ...string) string {
	var resources []string
	for _, namespace := range namespaces {
		resources = append(resources, "{kind: ConfigMap, name: deployed, namespace: "+namespace+"}")
	}
	return `---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: ` + name + `, namespace: ` + home + `, finalizers: [resources-finalizer.argocd.argoproj.io], ` + metadata + `}
spec: {destination: {name: in-cluster}}
status: {resources: [` + strings.Join(resources, ", ") + `]}
`
}

func TestEveryCommandKnowsWhatArgoCDWouldDelete(t *testing.T) {
	c := testcluster.New(t)
	home, away := c.Namespace(t), c.Namespace(t)
	c.Load(t, deployedIn(away)+application(home, "app", "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]", away))
	shell := c.In(t, home).Shell(t)
	const affects = "-o=jsonpath={range .findings[*].affects[*]}{.object.namespace}/{.object.name}={.eventually}{end}"
	snapshot := filepath.Join(shell.Home, "snapshot.json")
	if err := os.WriteFile(snapshot, []byte(shell.Exits(t, 0, "kubectl-owner", "snapshot", "-A", "--settle=0").Stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"audit", "audit -A", "audit -f snapshot.json", "fix --orphans=keep --dry-run=client"} {
		got := shell.Exits(t, 1, "kubectl-owner", append(strings.Fields(command), "--settle=0", affects)...).Stdout
		if want := away + "/deployed=deleted"; got != want {
			t.Errorf("%s: the finding affects %q, want %q", command, got, want)
		}
	}
	shell.Exits(t, 0, "kubectl-owner", "fix", "--orphans=keep", "--settle=0", "--yes")
	if warned := shell.Exits(t, 1, "kubectl-owner", "undo", "--yes").Stderr; !strings.Contains(warned, "ConfigMap "+away+"/deployed") {
		t.Errorf("undo does not name what Argo CD would delete:\n%s", warned)
	}
}

func TestAnAuditOfOneNamespaceSeesTheApplicationThatDoomsIt(t *testing.T) {
	c := testcluster.New(t)
	home, away := c.Namespace(t), c.Namespace(t)
	c.Load(t, deployedIn(away)+application(home, "app", "", away))
	shell := c.In(t, away).Shell(t)
	shell.Exits(t, 0, "kubectl", "annotate", "configmap/deployed", "argocd.argoproj.io/tracking-id=app:/ConfigMap:"+away+"/deployed")
	shell.Exits(t, 0, "kubectl-owner", "audit", "--settle=0")

	shell.Exits(t, 0, "kubectl", "patch", "application/app", "-n", home, "--type=merge",
		"-p", `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"gone","uid":"gone"}]}}`)
	const findings = "-o=jsonpath={range .findings[*]}{.check} {.object.name} {.owner.name} {.eventually}{end}"
	if got, want := shell.Exits(t, 1, "kubectl-owner", "audit", "--settle=0", findings).Stdout, "owner-missing deployed app deleted"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	everything := []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}}}
	tenant := c.User(t, testcluster.Grant{Namespace: away, Rules: everything}).Shell(t)
	if gaps := tenant.Exits(t, 3, "kubectl-owner", "audit", "-n", away, "-o=jsonpath={.gaps[*].resource}").Stdout; !strings.Contains(gaps, "applications.argoproj.io") {
		t.Errorf("a user who may not look has the gaps %q", gaps)
	}

	shell.Exits(t, 0, "kubectl-owner", "fix", "--orphans=keep", "--settle=0", "--yes")
	shell.Exits(t, 0, "kubectl-owner", "audit", "-A", "--settle=0")
}

func TestAnApplicationOverManyNamespacesIsReadWithAFewLists(t *testing.T) {
	c := testcluster.New(t)
	home, namespaces := c.Namespace(t), make([]string, 200)
	for i := range namespaces {
		namespaces[i] = fmt.Sprint("tenant-", i)
	}
	c.Load(t, deployedIn(namespaces...)+application(home, "app", "", namespaces...))
	const deleted = `-o=jsonpath={.counts[?(@.kind=="ConfigMap")].deleted}`
	proxy := faultproxy.Start(t, c.Access)
	got := proxy.Shell(t).Exits(t, 0, "kubectl-owner", "impact", "application/app", "-n", home, deleted).Stdout
	if requests := len(proxy.Requests()); got != "200" || requests > 200 {
		t.Errorf("%s ConfigMaps are deleted, by %d requests; want 200, by at most 200", got, requests)
	} else {
		t.Log(requests, "requests")
	}

	// Where the cluster cannot be listed, the namespaces that can are still read.
	everything := []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}}}
	grants := []testcluster.Grant{{Namespace: home, Rules: everything}}
	for _, namespace := range namespaces[:3] {
		grants = append(grants, testcluster.Grant{Namespace: namespace, Rules: everything})
	}
	c.Load(t, application(home, "small", "", namespaces[:4]...))
	if got := c.User(t, grants...).Shell(t).Exits(t, 3, "kubectl-owner", "impact", "application/small", "-n", home, deleted).Stdout; got != "3" {
		t.Errorf("with rights in 3 of 4 namespaces, %s ConfigMaps are deleted", got)
	}
}
