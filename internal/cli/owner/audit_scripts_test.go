package owner_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func TestAuditScripts(t *testing.T) {
	testcluster.Scripts(t, testscript.Params{Dir: "testdata/audit"}, "kubectl-owner")
}

func TestAuditWithRightsInOneNamespace(t *testing.T) {
	c := testcluster.Shared(t)
	c.StopCollector()
	ns := c.Namespace(t)
	c.LoadIn(t, ns, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: provable, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: u1}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hidden, ownerReferences: [{apiVersion: v1, kind: Secret, name: gone, uid: u2}]}}
`)
	user := c.User(t, testcluster.Grant{Namespace: ns, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list"}},
	}})

	r := auditReport(t, user.Shell(t), 1, "--settle=0")
	if len(r.Findings) != 1 || r.Findings[0].Object.Name != "provable" || r.Findings[0].Check != "owner-missing" {
		t.Errorf("findings: %v", briefFindings(r, ""))
	}
	named := false
	for _, gap := range r.Gaps {
		named = named || gap.Resource == "secrets" && gap.Namespace == ns && gap.Reason == inventory.Forbidden
	}
	if !named {
		t.Errorf("the forbidden Secrets are not among the gaps: %v", r.Gaps)
	}
	auditReport(t, user.Shell(t), 3, "--settle=0", "--fail-on=never")
}
