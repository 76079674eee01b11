//go:build controllers

package conformance

import (
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/argotest"
)

// ruleTrials each hold one rule, with the outcome that both the prediction and Argo CD must have.
func ruleTrials() (trials []*trial) {
	add := func(id string, argo argotest.Installation, want map[string]string, objects ...*object) *trial {
		trials = append(trials, &trial{id: id, argo: argo, root: newApp(argo, id+"-app", objects...), want: want})
		return trials[len(trials)-1]
	}
	type outcomes = map[string]string

	// Label tracking takes a StatefulSet's claims, also one's that an operator made. Annotation tracking does not.
	operated := configMap("operated")
	add("label", byLabel, outcomes{"PersistentVolumeClaim/data-db-0": "deleted", "PersistentVolumeClaim/data-made-0": "deleted", "PersistentVolumeClaim/data-pinned-0": "kept"},
		statefulSet("db", "label-app", ""), statefulSet("pinned", "label-app", "").with(syncOptions, "Delete=false"), operated,
	).extras = statefulSet("made", "label-app", "").in("label-app").ownedBy(operated, "label-app").String()
	c := add("annotation", byAnnotation, outcomes{"PersistentVolumeClaim/data-db-0": "kept", "ConfigMap/copy": "deleted", "LimitRange/excluded": "kept"},
		statefulSet("db", "annotation-app", ""))
	c.extras = configMap("copy").in("annotation-far").marked(c.root, "original").String() +
		newObject("v1", "LimitRange", "excluded", "").in("annotation-app").marked(c.root, "excluded").String()

	add("stale", byAnnotation, outcomes{"ConfigMap/a": "deleted", "ConfigMap/b": "deleted"}, configMap("a"), configMap("b").in("stale-far")).staleStatus = true

	// This version does not honour the Application's own Delete=false.
	add("inherit", byAnnotation, outcomes{"ConfigMap/a": "deleted"}, configMap("a")).root.policy += ", syncOptions: [Delete=false]"

	add("confirm", byAnnotation, outcomes{"ConfigMap/a": "unknown", "ConfigMap/b": "unknown"}, configMap("a").with(syncOptions, "Delete=confirm"), configMap("b"))

	c = add("project", byAnnotation, outcomes{"ConfigMap/inside": "deleted", "ConfigMap/outside": "kept"}, configMap("inside"))
	c.root.project, c.extras = "project-narrow", configMap("outside").in("project-far").marked(c.root, "outside").String()
	c.before = newObject("argoproj.io/v1alpha1", "AppProject", "project-narrow", "spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: project-app}]}").in("argocd").String()

	// A project with its finalizer outlasts the Application that is deleted beside it.
	project := newObject("argoproj.io/v1alpha1", "AppProject", "held-own", "spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}]}").in("argocd")
	project.metadata = "finalizers: [" + argotest.Finalizer + "]"
	c = add("held", byAnnotation, outcomes{"AppProject/held-own": "deleted", "ConfigMap/a": "deleted"}, project)
	c.root.children = []*app{newApp(byAnnotation, "held-child", configMap("a"))}
	c.root.children[0].project = project.name

	add("set", byAnnotation, outcomes{"ConfigMap/a": "deleted"}, configMap("a")).set = &applicationSet{}
	add("preserve", byAnnotation, outcomes{"Application/preserve-app": "deleted", "ConfigMap/a": "kept"}, configMap("a")).set =
		&applicationSet{syncPolicy: "preserveResourcesOnDeletion: true"}
	add("policy", byAnnotation, outcomes{"Application/policy-app": "kept", "ConfigMap/a": "kept"}, configMap("a")).set =
		&applicationSet{metadata: "finalizers: [" + argotest.Finalizer + "]", syncPolicy: "applicationsSync: create-update"}

	prune := add("prune", byLabel, outcomes{"PersistentVolumeClaim/data-db-0": "deleted", "PersistentVolumeClaim/forced": "deleted", "ConfigMap/hook": "deleted"},
		statefulSet("db", "prune-app", ""), claim("forced").with(syncOptions, "Replace=true,Force=true"), configMap("hook").with("argocd.argoproj.io/hook", "PreSync"))
	prune.root.policy, prune.commit = "automated: {prune: true, selfHeal: true}", func() { prune.root.drop("db") }

	for id, options := range []string{"", "ServerSideApply=true"} {
		db := statefulSet("db", "none", "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}")
		db.replicas = 2
		c = add([]string{"unset", "serverside"}[id], byAnnotation, outcomes{"PersistentVolumeClaim/data-db-1": "deleted", "PersistentVolumeClaim/data-db-0": "kept"}, db)
		c.root.policy, c.commit = pruning+", syncOptions: ["+options+"]", func() { db.replicas = -1 }
	}

	changed, same := claim("changed").with(syncOptions, "Force=true"), claim("same").with(syncOptions, "Force=true")
	add("force", byAnnotation, outcomes{"PersistentVolumeClaim/changed": "deleted", "PersistentVolumeClaim/same": "kept"}, changed, same).commit = func() {
		changed.fields = strings.Replace(changed.fields, "ReadWriteOnce", "ReadWriteMany", 1)
	}

	entry := add("entry", byAnnotation, outcomes{"Application/entry-b": "deleted", "Application/entry-a": "kept"})
	list := func(elements string) *object {
		return newObject("argoproj.io/v1alpha1", "ApplicationSet", "entry-set", "spec: {generators: [{list: {elements: ["+elements+"]}}], template: {metadata: {name: 'entry-{{name}}'}, "+
			"spec: {project: default, source: {repoURL: 'file:///nowhere', path: none}, destination: {server: 'https://kubernetes.default.svc'}}}}").in("argocd")
	}
	entry.root.objects, entry.commit = []*object{list("{name: a}, {name: b}")}, func() { entry.root.objects[0] = list("{name: a}") }
	return trials
}
