//go:build controllers

package conformance

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/managerstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/fluxtest"
	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
)

func init() {
	faults["managers: a move between Kustomizations"] = moveBetweenKustomizations
	faults["managers: a release and a Kustomization"] = releaseAndKustomization
	faults["managers: a Kustomization that stays"] = kustomizationThatStays
}

// deployer gives each Kustomization a repository of its name, and creates it with its first commit.
func deployer(t *testing.T, f *fluxtest.Flux, spec string) func(name, manifests string) {
	return func(name, manifests string) {
		f.Commit(t, name, map[string]string{"app": manifests})
		if f.Get(t, fluxtest.KustomizeAPI, "Kustomization", fluxtest.Namespace, name) == nil {
			f.Load(t, fluxtest.Kustomization(name, name, "app", spec))
		}
		f.AwaitReady(t, name)
	}
}

func moveBetweenKustomizations(t *testing.T, f *fluxtest.Flux) {
	managerstest.Moves(managerstest.NewUser(t, f.Cluster, "fault-move"), managerstest.Applications{
		Tool: gitops.Tools[1], Home: fluxtest.Namespace, Old: "fault-move-old", New: "fault-move-new",
		Keep: map[string]string{"kustomize.toolkit.fluxcd.io/prune": "disabled"}, Deploy: deployer(t, f, "prune: true"),
		Delete: func(name string, cascade bool) {
			if !cascade {
				patch(t, f, fluxtest.KustomizeAPI, "Kustomization", fluxtest.Namespace, name, "flux", "spec: {deletionPolicy: Orphan}")
			}
			k := f.Get(t, fluxtest.KustomizeAPI, "Kustomization", fluxtest.Namespace, name)
			f.Delete(t, k, metav1.DeletePropagationBackground)
			f.AwaitGone(t, k)
		},
	})
}

func releaseAndKustomization(t *testing.T, f *fluxtest.Flux) {
	const chart, parent = "fault-mixed-chart", "fault-mixed-apps"
	u, deploy := managerstest.NewUser(t, f.Cluster, "fault-mixed"), deployer(t, f, "prune: true")
	templates := managerstest.Folder{"moved": nil, "ignored": nil}
	publish := func() {
		f.Publish(t, chart, templates.Manifests(u.Namespace)+`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}
`)
		f.AwaitReady(t, chart)
	}
	publish()
	release := fluxtest.HelmRelease(u.Namespace, chart, "maxHistory: 5")
	deploy(parent, release)
	f.AwaitReady(t, chart)
	u.Finds("")

	pod := u.AnyPod()
	for command, want := range map[string]string{
		"tree " + pod + " --up":                            `(?s)─ Deployment web .*─ HelmRelease ` + chart + ` +Ready .*─ Kustomization flux-system/` + parent + ` .*─ Repository ` + fluxtest.RepositoryURL + parent + `, path ./app`,
		"tree kustomization/" + parent + " -n flux-system": `(?s)─ HelmRelease fault-mixed/` + chart + ` +Ready .*─ Deployment fault-mixed/web .*─ Pod fault-mixed/web-`,
	} {
		if got := u.Show(0, command); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s does not match %s", command, want)
		}
	}

	deploy(parent, release+templates.Manifests(u.Namespace))
	remedy := u.Finds("", "ignored gitops-contested error kept", "moved gitops-contested error kept")["moved"].Remedy
	moved := u.UID("ConfigMap", "moved")
	u.Show(1, "audit configmap/moved --settle=0")
	templates["moved"] = u.Ask(remedy).Steps[0].Annotations
	deploy(parent, release+templates.Manifests(u.Namespace))
	publish()
	if next := u.Ask(remedy).Steps[0].Action; next != gitops.Move {
		t.Errorf("after the first commit, the next step is %s", next)
	}
	clear(templates)
	publish()
	if u.UID("ConfigMap", "moved") != moved || u.UID("ConfigMap", "ignored") != "" {
		t.Error("helm-controller did not delete just the object that the steps left out")
	}
	if r := u.Ask(remedy); r.Code != 0 {
		t.Errorf("the move is over, and exits %d with %+v", r.Code, r.Steps)
	}
	u.Finds("")
}

func kustomizationThatStays(t *testing.T, f *fluxtest.Flux) {
	const name = "fault-stays"
	u := managerstest.NewUser(t, f.Cluster, name)
	f.LoadIn(t, fluxtest.Namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: "+name+"}}")
	f.LoadIn(t, name, `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: no-deletes}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: no-deletes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: no-deletes}
subjects: [{kind: ServiceAccount, name: `+name+`, namespace: flux-system}]`)
	deployer(t, f, "prune: true, serviceAccountName: "+name)(name, managerstest.Folder{"settings": nil}.Manifests(name))
	k := f.Get(t, fluxtest.KustomizeAPI, "Kustomization", fluxtest.Namespace, name)
	f.Delete(t, k, metav1.DeletePropagationBackground)

	why := "why kustomization/" + name + " -n flux-system --fail-on=never"
	u.Show(0, why)
	cause := u.Ask(why).Causes[0]
	if cause.Kind != "application" || !strings.Contains(cause.Message, "service account "+name) {
		t.Fatalf("the first cause is %+v", cause)
	}
	u.Paste(cause.Remedies[0].Command)
	f.AwaitGone(t, k)
	if u.UID("ConfigMap", "settings") == "" {
		t.Error("the remedy says that it leaves its objects")
	}
}
