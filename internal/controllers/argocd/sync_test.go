package argocd_test

import (
	"testing"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
)

func TestPruning(t *testing.T) {
	s := usual(t)
	s.Add("v1 ConfigMap edge/copy", Annotation(tracking, "app:/ConfigMap:shop/stays"))
	app := s.app(pruning, s.tracked("v1 ConfigMap shop/stays"), s.tracked("v1 ConfigMap shop/goes", Annotation(options, "Delete=false")),
		s.tracked("v1 ConfigMap shop/pinned", Annotation(options, "Prune=false")),
		s.tracked("v1 ConfigMap shop/hook", Annotation("helm.sh/hook", "pre-install")), s.Add("apiextensions.k8s.io/v1 CustomResourceDefinition crd"))
	expect(t, s.syncing(s.sync(app, configMap("stays"))), "crd kept", "goes deleted: prunes it", "hook kept", "pinned kept: Prune=false")
	expect(t, s.syncing(s.sync(app, configMap("stays"), configMap("goes"), configMap("pinned"))), "crd kept", "hook kept")
}

func TestWhenPruningIsOnlyPossible(t *testing.T) {
	another := []string{"{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: new}}"}
	for _, c := range []struct {
		policy, option, want string
		manifests            []string
	}{
		{"", "", "unknown: once someone syncs with pruning", another},
		{"automated: {prune: true, enabled: false}", "", "unknown: once someone syncs", another},
		{"automated: {prune: true}", "", "unknown: allowEmpty", nil},
		{"automated: {prune: true, allowEmpty: true}", "", "deleted", nil},
		{"automated: {prune: true}", "Prune=confirm", "unknown: confirms", another},
		{"automated: {prune: true}", "", "unknown: not served", []string{"{apiVersion: a.b/v1, kind: Typo, metadata: {name: x}}"}},
		{"automated: {prune: true}, syncOptions: [Prune=false]", "", "deleted", another},
	} {
		s := usual(t)
		app := s.app(here+", syncPolicy: {"+c.policy+"}", s.tracked("v1 ConfigMap shop/old", Annotation(options, c.option)))
		expect(t, s.syncing(s.sync(app, c.manifests...)), "old "+c.want)
	}
}

func TestOnlyTheFirstWaveOfPrunesIsCertain(t *testing.T) {
	const wave = "argocd.argoproj.io/sync-wave"
	s := usual(t)
	app := s.app(pruning, s.tracked("v1 ConfigMap shop/stays"), s.tracked("v1 ConfigMap shop/first", Annotation(wave, "2")),
		s.tracked("v1 ConfigMap shop/next"), s.tracked("v1 ConfigMap shop/last", Annotation(wave, "2"), Annotation(options, "PruneLast=true")))
	expect(t, s.syncing(s.sync(app, configMap("stays"))), "first deleted", "last unknown: earlier waves", "next unknown: earlier waves")
	early := "{apiVersion: v1, kind: ConfigMap, metadata: {name: stays, annotations: {" + wave + ": '-1'}}}"
	expect(t, s.syncing(s.sync(app, early, configMap("next"), configMap("last"))), "first unknown: earlier waves")
}

func TestMovesAndReplacements(t *testing.T) {
	s := usual(t)
	app := s.app(pruning, s.tracked("v1 ConfigMap shop/moves"), s.tracked("v1 ConfigMap shop/forced"))
	other := s.Add("argoproj.io/v1alpha1 Application argocd/other", applicationBody(here))
	forced := "{apiVersion: v1, kind: ConfigMap, metadata: {name: forced, annotations: {" + options + ": 'Replace=true,Force=true'}}}"
	expect(t, s.syncing(s.sync(app, forced, configMap("new")), s.sync(other, configMap("moves"))),
		"forced deleted: replaces", "moves unknown: unless Application argocd/other takes it over", "forced is replaced", "moves is moved")
}

func TestReplicas(t *testing.T) {
	const ignores = ", ignoreDifferences: [{group: apps, kind: StatefulSet, jsonPointers: [/spec/replicas]}]"
	for _, c := range []struct {
		spec, next string
		want       []string
	}{
		{pruning, "replicas: 2", nil},
		{pruning, "replicas: 1", []string{"db-1 deleted"}},
		{pruning, "", []string{"db-1 deleted"}},
		{here + ", syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}" + ignores, "replicas: 1", nil},
	} {
		s := usual(t)
		set := s.tracked("apps/v1 StatefulSet shop/db",
			Body(`{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"replicas":2}}'}}, spec: {replicas: 2}}`))
		s.Add("v1 Pod shop/db-0", OwnedBy(set, Controller))
		s.Add("v1 Pod shop/db-1", OwnedBy(set, Controller))
		expect(t, s.syncing(s.sync(s.app(c.spec, set), "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {"+c.next+"}}")), c.want...)
	}
}

func TestASyncThatRewritesAChild(t *testing.T) {
	const source = ", source: {repoURL: r, path: a}"
	s := usual(t)
	s.trackedBy("child", "v1 ConfigMap shop/extra")
	child := s.tracked("argoproj.io/v1alpha1 Application argocd/child", applicationBody(here+source, s.trackedBy("child", "v1 ConfigMap shop/listed")))
	app := s.app(pruning, child)
	manifest := func(spec string) string {
		return "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: child, namespace: argocd}, spec: {" + spec + "}}"
	}
	expect(t, s.syncing(s.sync(app, manifest(here+", source: {path: a, repoURL: r, directory: {recurse: false}}"))))
	expect(t, s.syncing(s.sync(app, manifest(pruning+source))), "extra unknown: next commit")
	expect(t, s.syncing(s.sync(app, manifest(here+source+", syncPolicy: {automated: {prune: true, selfHeal: true}}"))), "extra deleted")
	moved := s.sync(app, manifest(pruning+", source: {repoURL: r, path: b}"))
	expect(t, s.syncing(moved), "gap: the sync changes the source or destination of Application argocd/child, whose new manifests were not given")
	expect(t, s.syncing(moved, s.sync(child, configMap("extra"))), "listed deleted")
}

func TestASyncThatRewritesAnApplicationSet(t *testing.T) {
	spec := func(generator string) string {
		return "spec: {generators: [" + generator + "], template: {metadata: {name: 'team-{{ .name }}'}}}"
	}
	s := usual(t)
	set := s.tracked("argoproj.io/v1alpha1 ApplicationSet argocd/set", Body(spec("{list: {elements: [{name: a}, {name: b}]}}")))
	for _, name := range []string{"team-a", "team-b"} {
		s.Add("argoproj.io/v1alpha1 Application argocd/"+name, OwnedBy(set, Blocking), Finalizers(finalizer), applicationBody(here))
		s.trackedBy(name, "v1 ConfigMap shop/of-"+name)
	}
	app := s.app(pruning, set)
	for generator, want := range map[string][]string{
		"{list: {elements: [{name: b}, {name: a}]}}": nil,
		"{list: {elements: [{name: a}]}}":            {"of-team-b deleted", "team-b deleted: no longer generates it"},
		"{git: {repoURL: r}}":                        {"gap: the sync changes the generators or the policy of ApplicationSet argocd/set, whose new Applications were not given"},
	} {
		expect(t, s.syncing(s.sync(app, "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: set, namespace: argocd}, "+spec(generator)+"}")), want...)
	}
	expect(t, s.syncing(s.sync(set, "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: team-b}, spec: {"+here+"}}")),
		"of-team-a deleted", "team-a deleted")
}

func TestASetThatMovesAnApplicationIsAGapEvenWithItsRender(t *testing.T) {
	spec := func(element string) string {
		return "spec: {generators: [{list: {elements: [{name: team, " + element + "}]}}], " +
			"template: {metadata: {name: '{{name}}'}, spec: {source: {path: '{{folder}}'}, destination: {namespace: '{{ns}}'}}}}"
	}
	for element, want := range map[string][]string{
		"ns: shop, folder: b":  nil,
		"ns: store, folder: a": {"gap: the sync changes where ApplicationSet argocd/set sends its Applications; give the Applications that it will generate too"},
	} {
		s := usual(t)
		set := s.tracked("argoproj.io/v1alpha1 ApplicationSet argocd/set", Body(spec("ns: shop, folder: a")))
		team := s.Add("argoproj.io/v1alpha1 Application argocd/team", OwnedBy(set), applicationBody(pruning))
		manifest := "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: set, namespace: argocd}, " + spec(element) + "}"
		expect(t, s.syncing(s.sync(s.app(pruning, set), manifest), s.sync(team, configMap("new"))), want...)
	}
}

func TestOfWhatWasSetOnALiveChildOnlyAnImageIsHarmless(t *testing.T) {
	reverted := []string{"gap: the sync changes the source or destination of Application argocd/child, whose new manifests were not given"}
	for live, want := range map[string][]string{
		"helm: {parameters: [{name: web.image.tag, value: v2}]}": nil, "kustomize: {images: ['web:v2']}": nil,
		"helm: {parameters: [{name: persistence.enabled, value: 'true'}]}": reverted, "targetRevision: v2": reverted,
	} {
		s := usual(t)
		child := s.tracked("argoproj.io/v1alpha1 Application argocd/child", applicationBody(here+", source: {path: a, "+live+"}"))
		expect(t, s.syncing(s.sync(s.app(pruning, child),
			"{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: child, namespace: argocd}, spec: {"+here+", source: {path: a}}}")), want...)
	}
}

func TestForceOnTheLiveObjectCountsFromVersion33(t *testing.T) {
	for image, want := range map[string][]string{
		"argocd:v3.2.11": nil, "argocd:v3.3.0": {"forced deleted", "forced is replaced"}, "argocd:latest": {"forced unknown: 3.3 or later", "forced is replaced"},
	} {
		s := newSite(t, image, "application.resourceTrackingMethod: annotation")
		app := s.app(pruning, s.tracked("v1 ConfigMap shop/forced", Annotation(options, "Replace=true,Force=true")))
		expect(t, s.syncing(s.sync(app, configMap("forced"), configMap("new"))), want...)
	}
}

func TestAChildMaySyncBeforeItsPolicyChanges(t *testing.T) {
	s := newSite(t, "argocd:v3.4.0", "")
	child := s.tracked("argoproj.io/v1alpha1 Application argocd/child", applicationBody(pruning, s.trackedBy("child", "v1 Secret shop/dropped")))
	spared := "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: child, namespace: argocd}, spec: {" + here +
		", syncPolicy: {automated: {prune: true}, syncOptions: [Prune=false]}}}"
	expect(t, s.syncing(s.sync(s.app(pruning, child), spared), s.sync(child, configMap("new"))), "dropped unknown: before it is given its new spec")
}
