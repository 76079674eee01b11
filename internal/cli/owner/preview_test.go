package owner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestPreviewScripts(t *testing.T) {
	testcluster.Scripts(t, testscript.Params{Dir: "testdata/preview"}, "kubectl-owner")
}

const syncedSecret = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
spec:
  group: kustomize.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: Kustomization, plural: kustomizations}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app}
spec: {prune: true, targetNamespace: HOME}
status: {inventory: {entries: [{id: HOME_login__Secret, v: v1}]}}
---
apiVersion: v1
kind: Secret
metadata: {name: login, labels: {kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: HOME}}
`

func TestUnreadSecretsBearOnASyncOnlyIfItDeletes(t *testing.T) {
	c := testcluster.Shared(t)
	home := c.Namespace(t)
	c.LoadIn(t, home, strings.ReplaceAll(syncedSecret, "HOME", home))
	read := []string{"get", "list"}
	shell := c.User(t, testcluster.Grant{Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps", "services", "replicationcontrollers", "persistentvolumes", "persistentvolumeclaims"}, Verbs: read},
		{APIGroups: []string{"apps", "batch", "autoscaling", "kustomize.toolkit.fluxcd.io", "argoproj.io", "helm.toolkit.fluxcd.io"}, Resources: []string{"*"}, Verbs: read},
	}}).Shell(t)
	for name, code := range map[string]int{"login": 0, "other": 3} {
		if err := os.WriteFile(filepath.Join(shell.Home, "next.yaml"), []byte("apiVersion: v1\nkind: Secret\nmetadata: {name: "+name+"}\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		shell.Exits(t, code, "kubectl-owner", "preview", "sync", "kustomization/app", "-n", home, "-f", "next.yaml")
	}
}
