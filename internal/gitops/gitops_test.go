package gitops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// The cases that the real controllers can judge are in their conformance packages, in managers_test.go.

const (
	kustomizationID = "kustomize.toolkit.fluxcd.io/v1 Kustomization "
	syncOptions     = "argocd.argoproj.io/sync-options"
	automated       = "automated: {prune: true}"
	inManifests     = "{kind: PersistentVolumeClaim, namespace: shop, name: data}"
	dropped         = "{kind: PersistentVolumeClaim, namespace: shop, name: data, requiresPruning: true}"
)

type site struct{ *Builder }

func newSite(t testing.TB) site {
	s := site{Cluster(t, predict.SnapshotNeeds...)}
	for _, namespace := range []string{"shop", "argocd", "flux-system"} {
		s.Add("v1 Namespace " + namespace)
	}
	s.Add("argoproj.io/v1alpha1 AppProject argocd/default", Body("spec: {destinations: [{server: '*', namespace: '*'}], clusterResourceWhitelist: [{group: '*', kind: '*'}]}"))
	return s
}

func (s site) argoCD(method string, options ...Option) {
	s.Add("v1 ConfigMap argocd/argocd-cm", append(options, Label("app.kubernetes.io/part-of", "argocd"), Body("data: {application.resourceTrackingMethod: "+method+"}"))...)
}

func (s site) application(name, policy, resources string, options ...Option) {
	s.Add("argoproj.io/v1alpha1 Application argocd/"+name, append(options, Body(fmt.Sprintf(
		"{spec: {project: default, destination: {name: in-cluster}, syncPolicy: {%s}}, status: {controllerNamespace: argocd, resources: [%s]}}", policy, resources)))...)
}

func (s site) kustomization(name, spec string, listsClaim bool) {
	entries := ""
	if listsClaim {
		entries = "{id: shop_data__PersistentVolumeClaim}"
	}
	s.Add(kustomizationID+"flux-system/"+name, Finalizers("finalizers.fluxcd.io"), Body(fmt.Sprintf("{spec: {%s}, status: {inventory: {entries: [%s]}}}", spec, entries)))
}

func (s site) claim(options ...Option) *inventory.Object {
	return s.Add("v1 PersistentVolumeClaim shop/data", options...)
}

func trackedBy(application string) Option {
	return Annotation("argocd.argoproj.io/tracking-id", application+":/PersistentVolumeClaim:shop/data")
}

func labelled(namespace, kustomization string, more ...Option) []Option {
	return append(more, Label("kustomize.toolkit.fluxcd.io/name", kustomization), Label("kustomize.toolkit.fluxcd.io/namespace", namespace))
}

func TestChecks(t *testing.T) {
	for name, test := range map[string]struct {
		build func(site)
		want  string
	}{
		"two that cannot delete it": {func(s site) {
			s.kustomization("a", "prune: false", true)
			s.kustomization("b", "prune: false", true)
			s.claim(labelled("flux-system", "a")...)
		}, "gitops-contested info kept"},
		"the one that prunes does not have the labels just now": {func(s site) {
			s.kustomization("a", "prune: false", true)
			s.kustomization("b", "prune: true", true)
			s.claim(labelled("flux-system", "a")...)
		}, "gitops-contested error kept"},
		"the other deploys to another cluster": {func(s site) {
			s.kustomization("a", "prune: true", true)
			s.kustomization("b", "prune: true, kubeConfig: {}", true)
			s.claim(labelled("flux-system", "a")...)
		}, ""},
		"only a sync by hand prunes": {func(s site) {
			s.argoCD("annotation")
			s.application("a", "", inManifests)
			s.application("b", "", inManifests)
			s.claim(trackedBy("a"))
		}, "gitops-contested warning kept"},
		"one has dropped it, and the other has yet to sync": {func(s site) {
			s.argoCD("annotation")
			s.application("a", automated, dropped)
			s.application("b", automated, inManifests)
			s.claim(trackedBy("a"))
		}, "gitops-contested error unknown"},
		"Argo CD and Flux": {func(s site) {
			s.argoCD("annotation")
			s.application("a", "", inManifests)
			s.kustomization("b", "prune: true", true)
			s.claim(labelled("flux-system", "b", trackedBy("a"))...)
		}, "gitops-contested error kept"},
		"a chart that Argo CD renders": {func(s site) {
			s.argoCD("annotation")
			s.application("a", automated, inManifests)
			s.claim(trackedBy("a"), Annotation("meta.helm.sh/release-name", "a"), Annotation("meta.helm.sh/release-namespace", "shop"))
		}, ""},

		"a Kustomization is gone": {func(s site) {
			s.kustomization("other", "", false)
			s.claim(labelled("flux-system", "gone")...)
		}, "gitops-manager-gone warning kept"},
		"and the object was meant to stay": {func(s site) {
			s.kustomization("other", "", false)
			s.claim(labelled("flux-system", "gone", Annotation("kustomize.toolkit.fluxcd.io/prune", "disabled"))...)
		}, "gitops-manager-gone info kept"},
		"an Application is gone": {func(s site) {
			s.argoCD("annotation")
			s.application("other", "", "")
			s.claim(trackedBy("gone"))
		}, "gitops-manager-gone warning kept"},
		"its look-up failed": {func(s site) {
			s.kustomization("other", "", false)
			s.Doubt(s.Unlisted(kustomizationID + "flux-system/gone").Key())
			s.claim(labelled("flux-system", "gone")...)
		}, ""},
		"the last Kustomization is gone": {func(s site) {
			s.Serve("kustomize.toolkit.fluxcd.io/v1", "Kustomization", true)
			s.claim(labelled("flux-system", "gone")...)
		}, "gitops-manager-gone warning kept"},
		"a hub, and no Argo CD here": {func(s site) { s.claim(trackedBy("on-hub")) }, ""},
		"a hub, where only the CRD is installed here": {func(s site) {
			s.Remove(func(o *inventory.Object) bool { return o.Name == "argocd" || o.Namespace == "argocd" })
			s.Serve("argoproj.io/v1alpha1", "Application", true)
			s.claim(trackedBy("on-hub"))
		}, ""},
		"a hub that has installed the local Argo CD": {func(s site) {
			s.argoCD("annotation", Annotation("argocd.argoproj.io/tracking-id", "argocd-of-spoke:/ConfigMap:argocd/argocd-cm"))
			s.application("other", "", "")
			s.claim(trackedBy("on-hub"))
		}, ""},
		"a hub with an installation ID": {func(s site) {
			s.argoCD("annotation")
			s.application("other", "", "")
			s.claim(trackedBy("on-hub"), Annotation("argocd.argoproj.io/installation-id", "hub"))
		}, ""},
		"a hub's namespace": {func(s site) {
			s.kustomization("other", "", false)
			s.claim(labelled("fleet-7", "on-hub")...)
		}, ""},
		"a label that any chart sets": {func(s site) {
			s.argoCD("label")
			s.application("other", "", "")
			s.claim(Label("app.kubernetes.io/instance", "some-release"))
		}, ""},
		"labels left over from Flux": {func(s site) {
			s.argoCD("annotation")
			s.application("a", "", inManifests)
			s.kustomization("other", "", false)
			s.claim(labelled("flux-system", "gone", trackedBy("a"))...)
		}, ""},

		"a copied label that the next sync prunes": {func(s site) {
			s.argoCD("label")
			s.application("a", automated, "{kind: Namespace, name: shop}, "+dropped)
			s.claim(Label("app.kubernetes.io/instance", "a"))
		}, "gitops-copied-label error unknown"},
		"the same label under annotation tracking": {func(s site) {
			s.argoCD("annotation")
			s.application("a", automated, "{kind: Namespace, name: shop}")
			s.claim(Label("app.kubernetes.io/instance", "a"))
		}, ""},
		"an Application that has compared nothing yet": {func(s site) {
			s.argoCD("label")
			s.application("a", automated, "")
			s.claim(Label("app.kubernetes.io/instance", "a"))
		}, ""},
	} {
		s := newSite(t)
		test.build(s)
		result := audit.Run(predict.New(s.Inventory), audit.Options{Checks: []string{gitops.Contested, gitops.ManagerGone, gitops.CopiedLabel}})
		var got []string
		for _, f := range result.Findings {
			got = append(got, fmt.Sprint(f.Check, " ", f.Severity, " ", f.Eventually))
			if !slices.Contains(result.Managers, f.Owner.Key()) {
				t.Errorf("%s: a second look would not read %s", name, f.Owner)
			}
		}
		if strings.Join(got, "; ") != test.want || len(result.Gaps) > 0 {
			t.Errorf("%s: got %q with gaps %v, want %q", name, got, result.Gaps, test.want)
		}
	}
}

func TestAnApplicationThatWasNotReadIsAGap(t *testing.T) {
	c := Cluster(t)
	c.Add(kustomizationID + "flux-system/a")
	model := predict.New(c.Inventory)
	if _, gaps := gitops.Audit(model); len(gaps) != 1 || len(model.Wants().Bodies) != 1 {
		t.Errorf("gaps %v, wanted %v", gaps, model.Wants().Bodies)
	}
}

func TestWithoutApplicationsNoObjectCostsAnything(t *testing.T) {
	allocations := func(objects int) float64 {
		c := Cluster(t)
		for i := range objects {
			c.Add(fmt.Sprint("v1 Secret shop/s", i), labelled("flux-system", "on-hub")...)
		}
		model := predict.New(c.Inventory)
		return testing.AllocsPerRun(1, func() { gitops.Audit(model) })
	}
	if few, many := allocations(1), allocations(1000); many > few {
		t.Errorf("%v allocations for one object, and %v for a thousand", few, many)
	}
}

// BenchmarkAudit has 500 Applications of 100 objects, each with a claim that has a copied label.
func BenchmarkAudit(b *testing.B) {
	s := newSite(b)
	s.argoCD("label")
	for i := range 500 {
		name := fmt.Sprint("app", i)
		var resources []string
		for j := range 100 {
			o := s.Add(fmt.Sprint("v1 Service shop/", name, "-", j), Label("app.kubernetes.io/instance", name))
			resources = append(resources, "{kind: Service, namespace: shop, name: "+o.Name+"}")
		}
		s.Add("v1 PersistentVolumeClaim shop/"+name, Label("app.kubernetes.io/instance", name))
		s.application(name, automated, strings.Join(resources, ", "), Finalizers("resources-finalizer.argocd.argoproj.io"))
	}
	for b.Loop() {
		if findings, _ := gitops.Audit(predict.New(s.Inventory)); len(findings) != 500 {
			b.Fatalf("%d findings", len(findings))
		}
	}
}

func TestTransfer(t *testing.T) {
	protected := Annotation(syncOptions, "Prune=false, Delete=false")
	markedBy := func(s site, manager string) *inventory.Object {
		const mark = "kustomize.toolkit.fluxcd.io/prune"
		s.kustomization("a", "prune: true", true)
		s.application("b", automated, "")
		return s.claim(labelled("flux-system", "a", Annotation(mark, "disabled"),
			Body("metadata: {managedFields: [{manager: "+manager+", fieldsV1: {'f:metadata': {'f:annotations': {'f:"+mark+"': {}}}}}]}"))...)
	}
	for name, test := range map[string]struct {
		build func(site) *inventory.Object
		want  string
	}{
		"other options stay": {func(s site) *inventory.Object {
			s.application("a", automated, inManifests)
			s.application("b", automated, "")
			return s.claim(trackedBy("a"), Annotation(syncOptions, "ServerSideApply=true,Delete=confirm"))
		}, "protect=ServerSideApply=true,Prune=false,Delete=false await-protected move await-moved unprotect"},
		"the mark may be only in the new manifest": {func(s site) *inventory.Object {
			s.application("a", automated, inManifests)
			s.application("b", automated, inManifests)
			return s.claim(trackedBy("b"), protected)
		}, "protect=Prune=false,Delete=false await-protected move await-moved unprotect"},
		"the old one is being deleted, so no commit is applied": {func(s site) *inventory.Object {
			s.application("a", automated, inManifests, Terminating("resources-finalizer.argocd.argoproj.io"))
			s.application("b", automated, "")
			return s.claim(trackedBy("a"))
		}, "patch move await-moved unprotect"},
		"the old one may be on a hub": {func(s site) *inventory.Object {
			return s.claim(trackedBy("on-hub"))
		}, "warning protect=Prune=false,Delete=false await-protected move await-moved unprotect"},
		"the Namespace stays behind": {func(s site) *inventory.Object {
			s.application("a", automated, inManifests+", {kind: Namespace, name: shop}", Finalizers("resources-finalizer.argocd.argoproj.io"))
			s.application("b", automated, "")
			namespace := s.Get(s.Unlisted("v1 Namespace shop").Key())
			namespace.Annotations = namespace.Annotations.With("argocd.argoproj.io/tracking-id", "a:/Namespace:/shop")
			return s.claim(trackedBy("a"), protected)
		}, "warning move await-moved unprotect"},
		"from Flux": {func(s site) *inventory.Object {
			s.kustomization("a", "prune: true", true)
			s.application("b", automated, "")
			return s.claim(labelled("flux-system", "a")...)
		}, "protect=disabled await-protected move await-moved unprotect"},
		"from Flux, with its mark in Git": {func(s site) *inventory.Object {
			return markedBy(s, "kustomize-controller")
		}, "move await-moved unprotect"},
		"from Flux, which will undo kubectl's mark": {func(s site) *inventory.Object {
			return markedBy(s, "kubectl-annotate")
		}, "protect=disabled await-protected move await-moved unprotect"},
		"the old one knows this cluster by a name": {func(s site) *inventory.Object {
			s.Add("argoproj.io/v1alpha1 Application argocd/a", Body("spec: {destination: {name: prod}}"))
			s.application("b", automated, "")
			return s.claim(trackedBy("a"))
		}, "protect=Prune=false,Delete=false await-protected move await-moved unprotect"},
		"the new one has applied it, and Flux on a hub may still list it": {func(s site) *inventory.Object {
			s.application("b", automated, inManifests)
			return s.claim(labelled("hub", "a", trackedBy("b"))...)
		}, "protect=disabled await-protected move untrack await-moved unprotect"},
		"a controller's object": {func(s site) *inventory.Object {
			return s.claim(OwnedBy(s.Add("apps/v1 StatefulSet shop/db"), Controller))
		}, "PersistentVolumeClaim shop/data is in no application's manifests: it belongs to StatefulSet db, so move that"},
		"to another cluster": {func(s site) *inventory.Object {
			s.Add("argoproj.io/v1alpha1 Application argocd/b", Body("spec: {destination: {name: edge}}"))
			return s.claim()
		}, "Application argocd/b deploys to another cluster, edge"},
	} {
		s := newSite(t)
		s.argoCD("annotation")
		o := test.build(s)
		var got []string
		transfer, err := gitops.NewIndex(predict.New(s.Inventory)).Transfer([]*inventory.Object{o}, gitops.Destination{Tool: gitops.Tools[0], Namespace: "argocd", Name: "b"})
		if err != nil {
			got = []string{err.Error()}
		} else {
			got = slices.Concat(slices.Repeat([]string{"warning"}, len(transfer.Plan.Warnings)), slices.Repeat([]string{"patch"}, len(transfer.Plan.Changes())))
			for _, step := range transfer.Steps {
				word := string(step.Action)
				for _, value := range step.Annotations {
					if step.Action == gitops.Protect {
						word += "=" + value
					}
				}
				got = append(got, word)
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAMoveToFluxEndsArgoCDsTracking(t *testing.T) {
	for method, want := range map[string]string{"annotation": "argocd.argoproj.io/tracking-id", "label": "untrack"} {
		s := newSite(t)
		s.argoCD(method)
		s.application("a", automated, dropped)
		s.kustomization("b", "prune: true", true)
		mark := map[string]Option{"annotation": trackedBy("a"), "label": Label("app.kubernetes.io/instance", "a")}[method]
		o := s.claim(labelled("flux-system", "b", mark, Annotation(syncOptions, "Prune=false,Delete=false"))...)
		transfer, err := gitops.NewIndex(predict.New(s.Inventory)).Transfer([]*inventory.Object{o}, gitops.Destination{Tool: gitops.Tools[1], Namespace: "flux-system", Name: "b"})
		if err != nil {
			t.Fatal(err)
		}
		got := string(transfer.Steps[0].Action)
		for _, c := range transfer.Plan.Changes() {
			got = c.Edits[0].Path[2]
		}
		if got != want {
			t.Errorf("with %s tracking, got %s, want %s", method, got, want)
		}
	}
}
