//go:build controllers

package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/argotest"
)

const (
	syncOptions   = "argocd.argoproj.io/sync-options"
	trackingID    = "argocd.argoproj.io/tracking-id"
	instanceLabel = "app.kubernetes.io/instance"
	pruning       = "automated: {prune: true}"
)

var (
	byAnnotation = argotest.Installation{
		Namespace: "argocd", Tenants: "teams", ApplicationSets: true,
		Settings: map[string]string{"resource.exclusions": "[{apiGroups: [''], kinds: [LimitRange]}]"},
	}
	byLabel = argotest.Installation{Namespace: "labelled", Tenants: "squads", Settings: map[string]string{"application.resourceTrackingMethod": "label"}}
)

// A trial is one delete or one commit. The name or the namespace of each of its objects starts with its id and a dash.
type trial struct {
	id   string
	argo argotest.Installation
	root *app
	// set, if any, generates the root, and is what is deleted.
	set *applicationSet
	// before is loaded first, and extras once the Applications are synced.
	before, extras string
	// commit changes the Applications. With none, the trial is a delete.
	commit func()
	// staleStatus empties the root's status.resources before the prediction.
	staleStatus bool
	// want has the outcome of some objects, by "Kind/name".
	want map[string]string
	seed int
}

func (c *trial) kind() string {
	if c.commit == nil {
		return "delete"
	}
	return "sync"
}

type applicationSet struct{ metadata, syncPolicy string }

type app struct {
	name, home, finalizer, policy, project string
	// instance is its name in marks.
	instance string
	objects  []*object
	children []*app
}

// newApp deploys to the namespace of its own name.
func newApp(argo argotest.Installation, name string, objects ...*object) *app {
	return &app{name: name, instance: name, home: argo.Namespace, finalizer: argotest.Finalizer, policy: pruning, project: "default", objects: objects}
}

// all lists it and its descendants.
func (a *app) all() []*app {
	all := []*app{a}
	for _, child := range a.children {
		all = append(all, child.all()...)
	}
	return all
}

func (a *app) manifest(r *argotest.Repository) string {
	manifest := r.Application(a.home, a.name, a.name, "finalizers: ["+a.finalizer+"]", a.syncPolicy())
	return strings.Replace(manifest, "project: default", "project: "+a.project, 1)
}

// syncPolicy turns validation off, which would take most of a sync's time.
func (a *app) syncPolicy() string {
	before, options, _ := strings.Cut(a.policy, "syncOptions: [")
	return "syncPolicy: {retry: {limit: 0}, syncOptions: [Validate=false, " + strings.TrimSuffix(options, "]") + "], " + before + "}"
}

func (a *app) render(r *argotest.Repository) (manifests string) {
	for _, o := range a.objects {
		manifests += o.String()
	}
	for _, child := range a.children {
		manifests += child.manifest(r)
	}
	return manifests
}

func (c *trial) rootManifest(r *argotest.Repository) string {
	if c.set == nil {
		return c.root.manifest(r)
	}
	return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %s-set, namespace: %s, %s}
spec:
  generators: [{list: {elements: [{name: %s}]}}]
  syncPolicy: {%s}
  template: {metadata: {name: "{{name}}"}, spec: {%s, %s}}
`, c.id, c.root.home, c.set.metadata, c.root.name, c.set.syncPolicy, r.Spec("{{name}}", "{{name}}"), c.root.syncPolicy())
}

type object struct {
	apiVersion, kind, namespace, name string
	labels, annotations               map[string]string
	// metadata and fields are further ones, in YAML's flow style. REPLICAS in the fields stands for replicas.
	metadata, fields string
	replicas         int
}

func newObject(apiVersion, kind, name, fields string) *object {
	return &object{apiVersion: apiVersion, kind: kind, name: name, fields: fields, labels: map[string]string{}, annotations: map[string]string{}}
}

func (o *object) String() string {
	labels, _ := json.Marshal(o.labels)           // strings always encode
	annotations, _ := json.Marshal(o.annotations) // likewise
	metadata := fmt.Sprintf("name: %s, labels: %s, annotations: %s", o.name, labels, annotations)
	if o.namespace != "" {
		metadata += ", namespace: " + o.namespace
	}
	replicas := ""
	if o.replicas >= 0 {
		replicas = fmt.Sprintf("replicas: %d, ", o.replicas)
	}
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s, %s}\n%s\n", o.apiVersion, o.kind, metadata, o.metadata, strings.Replace(o.fields, "REPLICAS", replicas, 1))
}

func (o *object) clone() *object {
	copied := *o
	copied.labels, copied.annotations = maps.Clone(o.labels), maps.Clone(o.annotations)
	return &copied
}

func (o *object) with(annotation, value string) *object {
	o.annotations[annotation] = strings.TrimPrefix(o.annotations[annotation]+","+value, ",")
	return o
}

func (o *object) in(namespace string) *object {
	o.namespace = namespace
	return o
}

// marked gives an object that is in no manifests both marks of an Application. Its annotation names the original.
func (o *object) marked(a *app, original string) *object {
	group, _, _ := strings.Cut(strings.TrimPrefix(o.apiVersion, "v1"), "/")
	o.labels[instanceLabel] = a.instance
	return o.with(trackingID, fmt.Sprintf("%s:%s/%s:%s/%s", a.instance, group, o.kind, o.namespace, original))
}

func (o *object) ownedBy(owner *object, namespace string) *object {
	o.metadata = fmt.Sprintf(`ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: "@%[2]s/%[4]s/%[3]s", controller: true, blockOwnerDeletion: true}]`,
		owner.apiVersion, owner.kind, owner.name, namespace)
	return o
}

func configMap(name string) *object { return newObject("v1", "ConfigMap", name, "") }

func namespace(name string) *object { return newObject("v1", "Namespace", name, "") }

const claimSpec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

func claim(name string) *object { return newObject("v1", "PersistentVolumeClaim", name, claimSpec) }

// workload selects its Pods as a Helm chart does, by the instance label.
func workload(kind, name, instance, more string) *object {
	labels := "{app: " + name + ", " + instanceLabel + ": " + instance + "}"
	o := newObject("apps/v1", kind, name, "spec: {REPLICAS selector: {matchLabels: "+labels+"}, template: {metadata: {labels: "+labels+"}, "+
		"spec: {terminationGracePeriodSeconds: 0, automountServiceAccountToken: false, containers: [{name: main, image: none}]}}, "+more+"}")
	o.replicas = 1
	return o
}

func statefulSet(name, instance, more string) *object {
	return workload("StatefulSet", name, instance, "podManagementPolicy: Parallel, volumeClaimTemplates: [{metadata: {name: data}, "+claimSpec+"}], "+more)
}

// definition is the CRD of the kind Widget in a group.
func definition(group string) *object {
	return newObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets."+group, "spec: {group: "+group+
		", scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}")
}

func (a *app) drop(name string) {
	a.objects = slices.DeleteFunc(a.objects, func(o *object) bool { return o.name == name })
}
