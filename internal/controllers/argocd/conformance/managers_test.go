//go:build controllers

package conformance

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/managerstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/argotest"
	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
)

// betweenManagers holds the checks, their remedies, a transfer, tree and why to Argo CD.
func betweenManagers(t *testing.T, h *argotest.Host) {
	for name, test := range map[string]func(site){
		"a move by annotation": func(s site) { s.move(byAnnotation.Namespace, "move") },
		"a copied label":       copiedLabel,
		"a set and its Pod":    setAndItsPod,
		"a protected object":   protectedObject,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(site{t, h, map[string]*argotest.Repository{}}) })
	}
	if testcluster.Size(0, 1) > 0 {
		t.Run("a move by label", func(t *testing.T) {
			t.Parallel()
			site{t, h, map[string]*argotest.Repository{}}.move(byLabel.Namespace, "relabel")
		})
	}
}

// site gives each Application a repository of its own, so that they sync in the order that a test chooses.
type site struct {
	t *testing.T
	*argotest.Host
	repositories map[string]*argotest.Repository
}

const applicationAPI = "argoproj.io/v1alpha1"

func (s site) deploy(home, name, destination, manifests string) {
	r := s.repositories[name]
	if r == nil {
		r = argotest.NewRepository(s.t)
	}
	r.Commit(s.t, map[string]string{name: manifests})
	if s.repositories[name] == nil {
		s.repositories[name] = r
		s.Load(s.t, r.Application(home, name, destination, "finalizers: ["+argotest.Finalizer+"]", "syncPolicy: {automated: {prune: true}}"))
	}
	s.Sync(s.t, r, argotest.SyncOptions{}, name)
}

func (s site) remove(home, name string) {
	s.Delete(s.t, s.Get(s.t, applicationAPI, "Application", home, name), metav1.DeletePropagationBackground)
	s.awaitGone(home, name)
}

func (s site) awaitGone(home, name string) {
	testcluster.Eventually(s.t, func() error {
		if s.Get(s.t, applicationAPI, "Application", home, name) == nil {
			return nil
		}
		s.Nudge(s.t)
		return fmt.Errorf("%s is still there", name)
	})
}

func (s site) move(home, namespace string) {
	u := managerstest.NewUser(s.t, s.Cluster, namespace)
	managerstest.Moves(u, managerstest.Applications{
		Tool: gitops.Tools[0], Home: home, Old: namespace + "-old", New: namespace + "-new", ByLabel: home == byLabel.Namespace,
		Keep:   map[string]string{syncOptions: "Prune=false,Delete=false"},
		Deploy: func(name, manifests string) { s.deploy(home, name, namespace, manifests) },
		Delete: func(name string, cascade bool) {
			if !cascade {
				s.Patch(s.t, s.Applications(s.t)[name], `{"metadata":{"finalizers":null}}`)
			}
			s.remove(home, name)
		},
	})
}

func protectedObject(s site) {
	const name = "guarded"
	managerstest.Guards(managerstest.NewUser(s.t, s.Cluster, name), "applications",
		func(manifests string) { s.deploy(byAnnotation.Namespace, name, name, manifests) },
		func(manifests string) {
			s.repositories[name].Commit(s.t, map[string]string{name: manifests})
			s.Refresh(s.t, s.Applications(s.t)[name])
		})
}

func copiedLabel(s site) {
	const name = "copied"
	u := managerstest.NewUser(s.t, s.Cluster, name)
	sets := func(names ...string) (manifests string) {
		for _, set := range names {
			manifests += statefulSet(set, name, "").String()
		}
		return manifests
	}
	s.deploy(byLabel.Namespace, name, name, sets("mended", "ignored", "dropped", "handed"))
	const warned = "-0 gitops-copied-label warning kept"
	found := u.Finds("", "data-dropped"+warned, "data-handed"+warned, "data-ignored"+warned, "data-mended"+warned)
	u.Show(0, "audit pvc/data-mended-0 --settle=0")
	u.Paste(found["data-mended-0"].Remedy)
	// No commit can annotate a claim that no manifest has, so a transfer does.
	u.Show(1, "transfer pvc/data-handed-0 --to-application "+byLabel.Namespace+"/later --yes")
	u.Finds("-A pvc", "data-dropped"+warned, "data-ignored"+warned)

	// Both ways that the finding names take a claim, and neither takes one that was annotated.
	s.deploy(byLabel.Namespace, name, name, sets("ignored"))
	testcluster.Eventually(s.t, func() error {
		if s.Get(s.t, "apps/v1", "StatefulSet", name, "dropped") != nil || s.Get(s.t, "apps/v1", "StatefulSet", name, "mended") != nil {
			return errors.New("the StatefulSets have not been pruned")
		}
		if u.UID("PersistentVolumeClaim", "data-dropped-0") != "" {
			s.deploy(byLabel.Namespace, name, name, sets("ignored"))
			return errors.New("a further commit has not pruned the claim")
		}
		return nil
	})
	s.remove(byLabel.Namespace, name)
	if u.UID("PersistentVolumeClaim", "data-mended-0") == "" || u.UID("PersistentVolumeClaim", "data-handed-0") == "" || u.UID("PersistentVolumeClaim", "data-ignored-0") != "" {
		s.t.Error("Argo CD did not keep just the claims that were annotated")
	}
}

func setAndItsPod(s site) {
	const name = "lineage"
	t, u, r := s.t, managerstest.NewUser(s.t, s.Cluster, name), argotest.NewRepository(s.t)
	r.Commit(t, map[string]string{name: workload("Deployment", "web", "none", "").String() + configMap("settings").with(syncOptions, "Delete=confirm").String()})
	set := s.LoadIn(t, byAnnotation.Namespace, fmt.Sprintf(`
apiVersion: %s
kind: ApplicationSet
metadata: {name: %s-set}
spec:
  generators: [{list: {elements: [{name: %[2]s}]}}]
  template: {metadata: {name: '{{name}}'}, spec: {%s, syncPolicy: {automated: {}}}}`, applicationAPI, name, r.Spec(name, name)))[0]
	s.Sync(t, r, argotest.SyncOptions{}, name)
	pod := u.AnyPod()
	for command, want := range map[string]string{
		"tree " + pod + " --up": `(?s)─ Deployment web .*─ Application argocd/lineage .*─ Repository ` + regexp.QuoteMeta(r.URL) + `, path lineage.*─ ApplicationSet argocd/lineage-set`,
		"tree applicationset/lineage-set -n " + set.GetNamespace(): `(?s)─ Application lineage .*─ Deployment lineage/web .*─ Pod lineage/web-`,
	} {
		if got := u.Show(0, command); !regexp.MustCompile(want).MatchString(got) || strings.Contains(got, "shown above") {
			t.Errorf("%s does not match %s", command, want)
		}
	}

	s.Delete(t, set, metav1.DeletePropagationBackground)
	why := "why application/" + name + " -n argocd --fail-on=never"
	var report managerstest.Report
	testcluster.Eventually(t, func() error {
		if report = u.Ask(why); len(report.Causes) == 0 {
			return errors.New("the Application is not terminating yet")
		}
		return nil
	})
	u.Show(0, why)
	if cause := report.Causes[0]; cause.Kind != "application" || !strings.Contains(cause.Message, "Delete=confirm") || u.UID("ConfigMap", "settings") == "" {
		t.Fatalf("the first cause is %+v", cause)
	}
	u.Paste(report.Causes[0].Remedies[0].Command)
	s.awaitGone(byAnnotation.Namespace, name)
}
