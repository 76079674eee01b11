package argocd_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func TestAnApplicationDeletesWhatItTracks(t *testing.T) {
	s := newSite(t, "argocd:v3.2.11", `resource.exclusions: "[{apiGroups: ['*.example.com'], kinds: [Widget]}]"`)
	web := s.tracked("apps/v1 Deployment shop/web")
	s.Add("apps/v1 ReplicaSet shop/web-1", OwnedBy(web, Blocking))
	s.tracked("v1 ConfigMap edge/unlisted")
	s.Add("v1 Secret edge/copy", Annotation(tracking, "app:/Secret:shop/copy"))
	s.Add("v1 ConfigMap shop/labelled", Label(instance, "app"))
	s.tracked("v1 ConfigMap shop/other-argo", Annotation("argocd.argoproj.io/installation-id", "b"))
	app := s.app(here, web, s.Unlisted("apps/v1 Deployment shop/missing"),
		s.tracked("rbac.authorization.k8s.io/v1 ClusterRole role"),
		s.tracked("apiextensions.k8s.io/v1 CustomResourceDefinition crd"),
		s.tracked("a.example.com/v1 Widget shop/excluded"),
		s.tracked("v1 ConfigMap shop/false", Annotation(options, "Prune=false, Delete=false")),
		s.tracked("v1 ConfigMap shop/keep", Annotation("helm.sh/resource-policy", "keep")),
		s.tracked("v1 ConfigMap shop/no-prune", Annotation(options, "Prune=false")),
		s.tracked("v1 ConfigMap shop/owned", OwnedBy(s.Add("v1 ConfigMap shop/owner"))),
		s.trackedBy("team_other", "v1 ConfigMap shop/taken"), s.Add("v1 ConfigMap shop/unmarked"))
	expect(t, s.deleting(app),
		"copy deleted: a copy of another object's tracking annotation", "crd kept: never deletes a CRD", "excluded kept: excluded",
		"false kept: Delete=false", "keep kept: resource-policy", "no-prune deleted", "owned kept: it has an owner", "role deleted",
		"taken kept: Application team/other", "unlisted deleted", "unmarked kept: lacks the mark", "web deleted", "web-1 deleted")
}

func TestTheTrackingMethodDecidesOnClaims(t *testing.T) {
	goes, stays := []string{"data-db-0 deleted: it has the label " + instance, "db deleted"}, []string{"db deleted"}
	open := []string{"data-db-0 unknown: if it tracks by label", "db deleted", unsure}
	for name, c := range map[string]struct {
		image, data string
		annotated   bool
		want        []string
	}{
		"label":                      {"", "application.resourceTrackingMethod: label", false, goes},
		"the default of 2.14":        {"argocd:v2.14.1", "", false, goes},
		"the default of 3.0":         {"argocd:v3.0.0@sha256:0", "", true, stays},
		"annotation and label":       {"argocd:v2.14.1", "application.resourceTrackingMethod: annotation+label", true, stays},
		"an unknown default":         {"example.com/argocd-rhel9:v3.1.0", "", false, open},
		"a default that annotates":   {"", "", true, stays},
		"no settings":                {"argocd:v3.2.11", "-", true, open},
		"another label, as is usual": {"argocd:v2.14.1", "application.instanceLabelKey: team", false, stays},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.image, c.data)
			marks := []Option{Label(instance, "app"), Body("spec: {volumeClaimTemplates: [{metadata: {name: data}}]}")}
			if c.annotated {
				marks = append(marks, Annotation(tracking, "app:apps/StatefulSet:shop/db"))
			} else if strings.Contains(c.data, "team") {
				marks = append(marks, Label("team", "app"))
			}
			s.Add("v1 PersistentVolumeClaim shop/data-db-0", Label(instance, "app"))
			s.Add("v1 Endpoints shop/db-endpoints", Label(instance, "app"))
			expect(t, s.deleting(s.app(here, s.Add("apps/v1 StatefulSet shop/db", marks...))), c.want...)
		})
	}
}

func TestClaimsFollowTheirStatefulSet(t *testing.T) {
	s := newSite(t, "argocd:v2.14.1", "")
	label, templates := Label(instance, "app"), Body("spec: {volumeClaimTemplates: [{metadata: {name: data}}]}")
	operated := s.Add("example.com/v1 Database shop/operated", label)
	s.Add("apps/v1 StatefulSet shop/made", label, templates, OwnedBy(operated, Blocking))
	s.Add("apps/v1 StatefulSet shop/spared", label, templates, Annotation(options, "Delete=false"))
	s.Add("v1 PersistentVolumeClaim shop/data-made-0", label)
	s.Add("v1 PersistentVolumeClaim shop/data-spared-0", label)
	expect(t, s.deleting(s.app(here)), "data-made-0 deleted", "data-spared-0 kept: it takes StatefulSet shop/spared for its owner",
		"made deleted", "operated deleted", "spared kept")
}

func TestSparingDependsOnTheVersion(t *testing.T) {
	for image, want := range map[string][]string{
		"argocd:v2.6.15": {"inherits deleted", "marked deleted", "overrides deleted"},
		"argocd:v3.3.9":  {"inherits deleted", "marked kept", "overrides deleted"},
		"argocd:v3.4.0":  {"inherits kept: Delete=false on the Application", "marked kept", "overrides deleted"},
		"argocd:latest":  {"inherits unknown: unless Argo CD is 3.4 or newer", "marked kept", "overrides deleted", unsure},
	} {
		s := newSite(t, image, "application.resourceTrackingMethod: annotation")
		s.tracked("v1 ConfigMap shop/inherits")
		s.tracked("v1 ConfigMap shop/marked", Annotation(options, "Delete=false"))
		s.tracked("v1 ConfigMap shop/overrides", Annotation(options, "Delete=true"))
		expect(t, s.deleting(s.app(here+", syncPolicy: {syncOptions: [Delete=false]}")), want...)
	}
}

func TestAnOrdinaryApplicationNeedsNoSettings(t *testing.T) {
	s := newSite(t, "", "-")
	expect(t, s.deleting(s.app(here, s.tracked("v1 ConfigMap shop/a"), s.Add("v1 ConfigMap shop/b", Label("custom", "app")))), "a deleted", "b deleted")
}

func TestProjects(t *testing.T) {
	for spec, want := range map[string][]string{
		"destinations: [{server: '*', namespace: 'sh*'}]":                                   {"edge kept: AppProject p does not permit it", "role kept", "shop deleted"},
		"destinations: [{server: '*', namespace: '*'}, {server: '*', namespace: '!edge'}]":  {"edge kept", "role kept", "shop deleted"},
		"destinations: [{name: some, namespace: '{shop,x}'}]":                               {"edge deleted", "role kept", "shop deleted"},
		"destinations: [{server: 'https://far', namespace: '*'}]":                           {"edge kept", "role kept", "shop kept"},
		anything + ", namespaceResourceBlacklist: [{group: '', kind: ConfigMap}]":           {"edge kept", "role deleted", "shop kept"},
		anything + ", clusterResourceBlacklist: [{group: '*', kind: '*', name: 'other-*'}]": {"edge deleted", "role deleted", "shop deleted"},
	} {
		s := usual(t)
		s.project("p", spec)
		s.tracked("v1 ConfigMap shop/shop")
		s.tracked("v1 ConfigMap edge/edge")
		s.tracked("rbac.authorization.k8s.io/v1 ClusterRole role")
		expect(t, s.deleting(s.app(here+", project: p")), want...)
	}
}

func TestAProjectMayPermitMoreThanItSays(t *testing.T) {
	for _, data := range []string{"-", "globalProjects: '[{projectName: all}]'"} {
		s := newSite(t, "argocd:v3.2.11", data)
		s.project("p", "destinations: [{server: '*', namespace: shop}]")
		s.tracked("v1 ConfigMap edge/edge")
		expect(t, s.deleting(s.app(here+", project: p")), "edge deleted")
	}
}

func TestWhatHoldsADeletionUp(t *testing.T) {
	for _, c := range []struct{ spec, annotations, option, want, stall string }{
		{"", "", "Delete=confirm", "unknown: once someone confirms the deletion of ConfigMap shop/a", "deletion-approved=2026-03-01T11:00:00Z"},
		{"", "argocd.argoproj.io/deletion-approved: '2026-03-01T10:00:00Z'", "Delete=confirm", "unknown", "confirm"},
		{"", "argocd.argoproj.io/deletion-approved: '2026-03-01T11:00:00Z'", "Delete=confirm", "deleted", ""},
		{", project: gone", "", "", "unknown: its AppProject, gone, does not exist", "gone, does not exist"},
		{"", "argocd.argoproj.io/skip-reconcile: 'true'", "", "unknown", "skip-reconcile-"},
	} {
		s := usual(t)
		s.tracked("v1 ConfigMap shop/a", Annotation(options, c.option))
		s.tracked("v1 ConfigMap shop/b")
		app := s.Add("argoproj.io/v1alpha1 Application argocd/app", Terminating(finalizer),
			Body("{metadata: {annotations: {"+c.annotations+"}}, spec: {"+here+c.spec+"}}"))
		expect(t, s.deleting(app), "a "+c.want, "b "+c.want)
		described, _ := predict.New(s.Inventory).Application(app)
		if got := described.Stalled; (len(got) == 0) != (c.stall == "") || len(got) > 0 && !strings.Contains(got[0].Reason+got[0].Remedy, c.stall) {
			t.Errorf("it stalls on %v, want %q", got, c.stall)
		}
	}
}

func TestWithoutItsFinalizerAnApplicationDeletesNothing(t *testing.T) {
	s := usual(t)
	app := s.Add("argoproj.io/v1alpha1 Application argocd/app", Terminating(finalizer), applicationBody(here, s.tracked("v1 ConfigMap shop/cm")))
	expect(t, predict.New(s.Inventory).Impact(predict.Scenario{RemovedFinalizers: map[*inventory.Object][]string{app: {finalizer}}}),
		"cm kept: has no resources finalizer")
}

func TestAnApplicationInAnotherNamespaceHasALongerName(t *testing.T) {
	s := usual(t)
	s.trackedBy("team_app", "v1 ConfigMap shop/its")
	s.tracked("v1 ConfigMap shop/namesakes")
	expect(t, s.deleting(s.Add("argoproj.io/v1alpha1 Application team/app", Finalizers(finalizer), applicationBody(here))), "its deleted")
}

func TestWhatCannotBeFollowedIsAGap(t *testing.T) {
	s := usual(t)
	app := s.Add("argoproj.io/v1alpha1 Application argocd/app", Finalizers(finalizer, "post-delete-finalizer.argocd.argoproj.io"),
		applicationBody("destination: {server: 'https://admin:hunter2@far.example.com'}, "+
			"source: {repoURL: 'https://me:hunter2@git.example.com/a.git?token=hunter2', path: shop, helm: {values: hunter2}}"))
	expect(t, s.deleting(app), "gap: Application argocd/app deletes its objects in another cluster, far.example.com",
		"gap: the controller behind finalizer post-delete-finalizer.argocd.argoproj.io may delete more")
	if stored := string(app.Details.Get("argocd-application").JSON()); strings.Contains(stored, "hunter2") || !strings.Contains(stored, "https://git.example.com/a.git") {
		t.Errorf("a snapshot would hold %s", stored)
	}
}

func TestAnOldSnapshotIsAGap(t *testing.T) {
	s := newSite(t, "", "-")
	s.Add("v1 ConfigMap shop/cm")
	app := s.app(here)
	app.Details = app.Details.With("argocd-application", inventory.Encoded(
		`{"spec":{"destination":{"name":"in-cluster"},"syncPolicy":{}},"status":{"resources":[{"kind":"ConfigMap","namespace":"shop","name":"cm"}]}}`))
	expect(t, s.deleting(app), "cm deleted", "gap: the snapshot does not record how Argo CD tracks objects; take a new one")
}

func TestAnApplicationSetsPolicy(t *testing.T) {
	goes, stays := []string{"child deleted", "cm deleted", "set deleted"}, []string{"child kept: forbids deletes", "set deleted"}
	for _, c := range []struct {
		container, policy string
		finalizers, want  []string
	}{
		{"args: []", "", []string{finalizer}, goes},
		{"args: []", "create-update", nil, goes},
		{"args: []", "create-update", []string{finalizer}, stays},
		{"args: [--policy, create-only]", "", []string{finalizer}, stays},
		{"env: [{name: ARGOCD_APPLICATIONSET_CONTROLLER_POLICY, value: sync}]", "create-only", []string{finalizer}, goes},
		{"", "create-only", []string{finalizer}, goes},
	} {
		s := usual(t)
		if c.container != "" {
			s.workload("Deployment argocd/argocd-applicationset-controller", c.container)
		}
		set := s.Add("argoproj.io/v1alpha1 ApplicationSet argocd/set", Finalizers(c.finalizers...), Body("spec: {syncPolicy: {applicationsSync: '"+c.policy+"'}}"))
		s.Add("argoproj.io/v1alpha1 Application argocd/child", OwnedBy(set, Blocking), Finalizers(finalizer), applicationBody(here))
		s.trackedBy("child", "v1 ConfigMap shop/cm")
		expect(t, s.deleting(set), c.want...)
	}
}

func TestMembersAndManagers(t *testing.T) {
	s := usual(t)
	s.tracked("v1 ConfigMap shop/extra")
	s.Add("v1 ConfigMap edge/copy", Annotation(tracking, "app:/ConfigMap:shop/copy"))
	app := s.app(pruning, s.tracked("v1 ConfigMap shop/pinned", Annotation(options, "Prune=false")), s.trackedBy("team_other", "v1 ConfigMap shop/shared"))
	described, gaps := predict.New(s.Inventory).Application(app)
	got := map[string][]bool{}
	for _, m := range described.Members {
		managers := controllers.ManagersOf(m.Object)
		got[m.Object.Name] = []bool{m.Listed, m.Tracked, m.Prunable, slices.Contains(managers, described.Manager)}
	}
	if diff := cmp.Diff(map[string][]bool{
		"extra": {false, true, true, true}, "copy": {false, true, false, false}, "pinned": {true, true, false, true}, "shared": {true, false, false, false},
	}, got); diff != "" || !described.Prunes || len(gaps) > 0 {
		t.Error(diff, described.Prunes, gaps)
	}
}
