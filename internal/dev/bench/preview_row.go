package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

const objectsPerApplication, applicationsPerNamespace = 200, 5

// An application is five of a namespace's workloads, each with its Service, ServiceAccount and two ConfigMaps.
type application struct {
	name, namespace string
	isFlux          bool
	manifests       []*unstructured.Unstructured
}

// preview times a commit to a repository of many applications, half of them Argo CD's and half Flux's, that drops a workload from one.
func (b *bench) preview() {
	cluster := seed(b, b.objects) // its own, since it marks the objects
	defer cluster.StopAPIServer()
	applications := b.seedApplications(cluster)
	shell, manifests := cluster.Shell(b), 0
	must(b, os.Mkdir(filepath.Join(shell.Home, "rendered"), 0o700))
	applications[0].manifests = applications[0].manifests[1:]
	for _, a := range applications {
		var render strings.Builder
		for _, manifest := range a.manifests {
			document, err := yaml.Marshal(manifest.Object)
			must(b, err)
			fmt.Fprintf(&render, "---\n%s", document)
		}
		manifests += len(a.manifests)
		must(b, os.WriteFile(filepath.Join(shell.Home, "rendered", a.name+".yaml"), []byte(render.String()), 0o600))
	}
	each := []string{"preview", "sync", "-f", "rendered", "--each"}
	var impact predict.Impact
	must(b, json.Unmarshal([]byte(shell.Exits(b, 0, plugin, append(each, "-o", "json")...).Stdout), &impact))
	if deleted := impact.Total().Deleted; deleted < 7 || deleted > 8 {
		b.Fatalf("the preview deletes %d objects, and not one Deployment with its ReplicaSets, Pods and Secret", deleted)
	}
	audit, all := b.command("audit -A", shell, plugin, "audit", "-A"), b.command("preview sync --each", shell, plugin, each...)
	one := b.command("preview sync of the changed one alone", shell, plugin,
		"preview", "sync", "application/"+applications[0].name, "-n", "argocd", "-f", "rendered/"+applications[0].name+".yaml")
	b.raceOn(cluster, fmt.Sprintf("preview of %d applications with %d manifests, one of them changed", len(applications), manifests), audit, all, one)
	atMost("time over an audit's", all.time(), audit.time(), 2)
}

func (b *bench) seedApplications(cluster *testcluster.Cluster) []application {
	applications := make([]application, b.objects/objectsPerApplication)
	progress("marking the objects of %d applications", len(applications))
	cluster.Load(b, gitOpsInstallation)
	b.concurrently(len(applications)/applicationsPerNamespace, func(n int) error {
		namespace := fmt.Sprintf("team-%04d", n)
		workloads, err := cluster.Resource(b, "apps/v1", "Deployment", namespace).List(b.Context(), metav1.ListOptions{})
		must(b, err)
		for i, workload := range workloads.Items {
			at := n*applicationsPerNamespace + i%applicationsPerNamespace
			a, name := &applications[at], workload.GetName()
			a.name, a.namespace, a.isFlux = fmt.Sprint("app-", at), namespace, at%2 == 1
			for _, member := range []inventory.Ref{
				{APIVersion: "apps/v1", Kind: "Deployment", Name: name}, {APIVersion: "v1", Kind: "Service", Name: name}, {APIVersion: "v1", Kind: "ServiceAccount", Name: name},
				{APIVersion: "v1", Kind: "ConfigMap", Name: name + "-config"}, {APIVersion: "v1", Kind: "ConfigMap", Name: name + "-dashboards"},
			} {
				a.manifests = append(a.manifests, b.mark(cluster, a, member))
			}
		}
		return nil
	})
	var all strings.Builder
	for _, a := range applications {
		all.WriteString(a.manifest())
	}
	cluster.Load(b, all.String())
	return applications
}

// mark makes an object the application's, and returns the manifest that it was applied from.
func (b *bench) mark(cluster *testcluster.Cluster, a *application, member inventory.Ref) *unstructured.Unstructured {
	marks := fmt.Sprintf(`"annotations": {"argocd.argoproj.io/tracking-id": "%s:%s/%s:%s/%s"}`, a.name, member.Key().Group, member.Kind, a.namespace, member.Name)
	if a.isFlux {
		marks = fmt.Sprintf(`"labels": {"kustomize.toolkit.fluxcd.io/name": %q, "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}`, a.name)
	}
	marked, err := cluster.Resource(b, member.APIVersion, member.Kind, a.namespace).
		Patch(b.Context(), member.Name, types.MergePatchType, []byte(`{"metadata": {`+marks+`}}`), metav1.PatchOptions{})
	must(b, err)
	var manifest unstructured.Unstructured
	must(b, manifest.UnmarshalJSON([]byte(marked.GetAnnotations()[inventory.LastApplied])))
	manifest.SetNamespace(a.namespace)
	delete(manifest.Object, "status")
	return &manifest
}

func (a application) manifest() string {
	var listed []string
	for _, m := range a.manifests {
		kind := m.GroupVersionKind()
		if a.isFlux {
			listed = append(listed, fmt.Sprintf("{id: %s_%s_%s_%s, v: v1}", a.namespace, m.GetName(), kind.Group, kind.Kind))
		} else {
			listed = append(listed, fmt.Sprintf("{group: %q, version: v1, kind: %s, namespace: %s, name: %s, status: Synced}", kind.Group, kind.Kind, a.namespace, m.GetName()))
		}
	}
	if a.isFlux {
		return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system, finalizers: [finalizers.fluxcd.io]}
spec: {prune: true, path: %[1]s, sourceRef: {kind: GitRepository, name: fleet}}
status: {inventory: {entries: [%s]}}
`, a.name, strings.Join(listed, ", "))
	}
	return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example/fleet", path: %[1]s}
  destination: {name: in-cluster, namespace: %s}
  syncPolicy: {automated: {prune: true}}
status: {controllerNamespace: argocd, resources: [%s]}
`, a.name, a.namespace, strings.Join(listed, ", "))
}

var gitOpsInstallation = definition("argoproj.io", "v1alpha1", "Application") + definition("argoproj.io", "v1alpha1", "AppProject") +
	definition("kustomize.toolkit.fluxcd.io", "v1", "Kustomization") + `---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
data: {application.resourceTrackingMethod: annotation}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}
`
