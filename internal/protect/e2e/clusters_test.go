package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A generator writes one namespace's random objects. Its cluster-scoped ones have names that start with the namespace's.
type generator struct {
	*rand.Rand
	namespace string
	// definition is its CRD, if it has one.
	definition string
	manifests  []string
	// owners are references to the objects that later ones may belong to.
	owners []string
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[V any](g *generator, values ...V) V { return values[g.IntN(len(values))] }

// add gives the object up to two owners.
func (g *generator) add(apiVersion, kind, name, rest string) {
	var refs []string
	for _, i := range g.Perm(len(g.owners))[:min(len(g.owners), pick(g, 0, 1, 1, 2, 2))] {
		refs = append(refs, fmt.Sprintf("{%s, blockOwnerDeletion: %t}", g.owners[i], g.oneIn(2)))
	}
	g.manifests = append(g.manifests, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, ownerReferences: [%s]}, %s}",
		apiVersion, kind, name, strings.Join(refs, ", "), rest))
}

func (g *generator) addOwner(apiVersion, kind, name string) {
	g.add(apiVersion, kind, name, "")
	g.owners = append(g.owners, fmt.Sprintf(`apiVersion: %s, kind: %s, name: %s, uid: "@%[2]s/%[3]s"`, apiVersion, kind, name))
}

func (g *generator) populate(withDefinition bool) {
	if g.oneIn(5) {
		g.addOwner("rbac.authorization.k8s.io/v1", "ClusterRole", g.namespace+"-tenant")
	}
	if withDefinition {
		g.definition = fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%s.example.com},
  spec: {group: %[1]s.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, g.namespace)
		g.addOwner(g.namespace+".example.com/v1", "Widget", "widget")
	}
	for i := range g.IntN(4) {
		g.addOwner("v1", "ConfigMap", fmt.Sprint("parent-", i))
	}
	g.add("v1", "Secret", "login", "")
	if g.oneIn(4) {
		g.add("v1", "ServiceAccount", "robot", "")
		g.manifests = append(g.manifests, "{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, "+
			"metadata: {name: token, annotations: {kubernetes.io/service-account.name: robot}}}")
	}
	mounts := ""
	if g.oneIn(3) {
		g.add("v1", "PersistentVolumeClaim", "files", "spec: "+g.claimSpec())
		mounts = "{name: files, persistentVolumeClaim: {claimName: files}}"
	} else if g.oneIn(4) {
		mounts = "{name: scratch, ephemeral: {volumeClaimTemplate: {spec: " + g.claimSpec() + "}}}"
	}
	pods := "replicas: " + pick(g, "1", "2", "2", "3") + ", selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, " +
		"spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, image: example}], volumes: [" + mounts + "]}}"
	if g.oneIn(4) {
		g.add("apps/v1", "Deployment", "db", "spec: {"+pods+"}")
		return
	}
	g.add("apps/v1", "StatefulSet", "db", fmt.Sprintf("spec: {%s, ordinals: {start: %d}, podManagementPolicy: %s, "+
		"persistentVolumeClaimRetentionPolicy: {whenDeleted: %s, whenScaled: %s}, volumeClaimTemplates: [{metadata: {name: data}, spec: %s}]}",
		pods, pick(g, 0, 0, 1), pick(g, "OrderedReady", "Parallel"), pick(g, "Retain", "Delete", "Delete"), pick(g, "Retain", "Delete", "Delete"), g.claimSpec()))
}

func (g *generator) claimSpec() string {
	return "{storageClassName: " + pick(g, "standard", "standard", "retain") + ", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
}
