//go:build controllers

package conformance

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/fluxtest"
)

const (
	kustomize = "kustomize.toolkit.fluxcd.io/"
	keep      = "helm.sh/resource-policy: keep"
)

// A scene is one random tree of applications. Every name in it starts with the scene's, which is also a namespace.
type scene struct {
	*rand.Rand
	name   string
	apps   []*app // parents first
	serial int
}

// An app is a Kustomization or a HelmRelease.
type app struct {
	name, namespace string
	helm            bool
	objects         []*object
	children        []*app

	prune, force                      bool
	deletionPolicy, target, prefix    string
	releaseName, storage, propagation string
	keepHistory                       bool
	// account is a service account that it impersonates.
	account string
	// These happen once it is installed.
	suspended, losesAccount bool
}

type object struct {
	kind, name          string
	labels, annotations string
	// replicas is 0 to leave the field out.
	replicas                int
	whenDeleted, whenScaled string
	// variant changes an immutable field.
	variant bool
	// patch is merged into its live metadata by that field manager.
	patch, patchedBy string
}

func pick[T any](s *scene, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *scene) chance(percent int) bool { return s.IntN(100) < percent }

func (s *scene) newName(what string) string {
	s.serial++
	return fmt.Sprintf("%s-%s%d", s.name, what, s.serial)
}

func newScene(kind string, seed int) *scene {
	s := &scene{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(len(kind)))), name: fmt.Sprintf("%s-%03d", kind, seed)}
	s.newApp(0)
	return s
}

func (s *scene) newApp(depth int) *app {
	a := &app{name: s.newName("app"), namespace: fluxtest.Namespace, helm: s.chance(20 + 15*depth), suspended: s.chance(8)}
	s.apps = append(s.apps, a)
	if a.helm {
		a.propagation, a.keepHistory = pick(s, "background", "background", "foreground", "orphan"), s.chance(20)
		if s.chance(50) {
			a.target = s.name // its records are then stored apart
		} else {
			a.namespace, a.storage = s.name, pick(s, "", "", fluxtest.Namespace)
		}
	} else {
		a.prune, a.force = s.chance(85), s.chance(30)
		a.deletionPolicy = pick(s, "", "", "", "MirrorPrune", "Delete", "WaitForTermination", "Orphan")
		if s.chance(30) {
			a.target, a.prefix = s.name, pick(s, "", "", "p-")
		}
	}
	if a.namespace == fluxtest.Namespace && s.chance(10) {
		a.account, a.losesAccount = s.newName("account"), s.chance(50)
	}
	for range 2 + s.IntN(3) {
		a.objects = append(a.objects, s.newObject(a))
	}
	// A targetNamespace would move a child too.
	for !a.helm && a.target == "" && depth < 2 && len(a.children) < 2 && s.chance(55-15*depth) {
		a.children = append(a.children, s.newApp(depth+1))
	}
	return a
}

func (s *scene) newObject(a *app) *object {
	o := &object{kind: pick(s, "ConfigMap", "ConfigMap", "ConfigMap", "Secret", "Secret", "Service", "Deployment", "ClusterRole",
		"StatefulSet", "StatefulSet", "PersistentVolumeClaim", "PersistentVolumeClaim")}
	if (a.helm || a.target == "") && s.chance(9) {
		o.kind = pick(s, "Namespace", "Namespace", "CustomResourceDefinition")
	}
	o.name, o.replicas = s.newName("o"), 1+s.IntN(2)
	o.whenDeleted, o.whenScaled = pick(s, "Retain", "Delete"), pick(s, "Retain", "Delete")
	switch {
	case !s.chance(30):
	case a.helm && s.chance(50):
		o.annotations = keep
	case a.helm:
		o.patch, o.patchedBy = "annotations: {"+pick(s, keep, "meta.helm.sh/release-name: another")+"}", "kubectl-annotate"
	case s.chance(20):
		o.labels = kustomize + "prune: disabled"
	case s.chance(35):
		o.annotations = kustomize + pick(s, "prune: disabled", "prune: Disabled", "ssa: IfNotPresent", "ssa: Merge", "force: enabled")
	case s.chance(25):
		o.patch, o.patchedBy = "labels: {"+kustomize+"name: another}", "another"
	default:
		o.patch = pick(s, "annotations", "labels") + ": {" + kustomize + pick(s, "prune: disabled", "reconcile: disabled", "ssa: Ignore") + "}"
		o.patchedBy = pick(s, "flux-client-side-apply", "flux-client-side-apply", "kubectl-annotate")
	}
	return o
}

func (a *app) kind() (apiVersion, kind string) {
	if a.helm {
		return fluxtest.HelmAPI, "HelmRelease"
	}
	return fluxtest.KustomizeAPI, "Kustomization"
}

// manifest is the application's own.
func (s *scene) manifest(a *app) string {
	spec := []string{"timeout: 2m"}
	for field, value := range map[string]string{
		"targetNamespace": a.target, "namePrefix": a.prefix, "deletionPolicy": a.deletionPolicy, "serviceAccountName": a.account,
		"releaseName": a.releaseName, "storageNamespace": a.storage,
	} {
		if value != "" {
			spec = append(spec, field+": "+value)
		}
	}
	slices.Sort(spec)
	if a.helm {
		spec = append(spec, fmt.Sprintf("uninstall: {deletionPropagation: %s, keepHistory: %t}", a.propagation, a.keepHistory))
		return fluxtest.HelmRelease(a.namespace, a.name, strings.Join(spec, ", "))
	}
	return fluxtest.Kustomization(a.name, s.name, a.name, strings.Join(append(spec, fmt.Sprintf("prune: %t, force: %t", a.prune, a.force)), ", "))
}

// render is what kustomize build or helm template gives for it.
func (s *scene) render(a *app) string {
	var rendered strings.Builder
	for _, o := range a.objects {
		namespace := s.name
		if a.helm || a.target != "" {
			namespace = ""
		}
		rendered.WriteString(o.manifest(namespace))
	}
	for _, child := range a.children {
		rendered.WriteString(s.manifest(child))
	}
	return rendered.String()
}

func (o *object) apiVersion() string {
	return cmp.Or(map[string]string{
		"Deployment": "apps/v1", "StatefulSet": "apps/v1", "ClusterRole": "rbac.authorization.k8s.io/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
	}[o.kind], "v1")
}

func (o *object) fullName() string {
	if o.kind == "CustomResourceDefinition" {
		return "widgets." + o.name + ".example"
	}
	return o.name
}

func (o *object) manifest(namespace string) string {
	variant, class, replicas := "a", "standard", ""
	if o.variant {
		variant, class = "b", "retain"
	}
	if o.replicas > 0 {
		replicas = fmt.Sprintf("replicas: %d, ", o.replicas)
	}
	claim := "{accessModes: [ReadWriteOnce], storageClassName: " + class + ", resources: {requests: {storage: 1024Mi}}}"
	pods := fmt.Sprintf("%sselector: {matchLabels: {app: %s-%s}}, template: {metadata: {labels: {app: %[2]s-%[3]s}}, "+
		"spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, image: main}]}}", replicas, o.name, variant)
	var body string
	switch o.kind {
	case "ConfigMap":
		body = "immutable: true\ndata: {key: " + variant + "}"
	case "Secret":
		body = "type: example.com/" + variant + "\nstringData: {key: value}"
	case "Service":
		body = "spec: {clusterIP: None, selector: {app: none}, ports: [{port: 80}]}"
	case "Deployment":
		body = "spec: {" + pods + "}"
	case "StatefulSet":
		body = fmt.Sprintf("spec: {%s, podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenDeleted: %s, whenScaled: %s},\n"+
			"  volumeClaimTemplates: [{metadata: {name: data}, spec: %s}]}", pods, o.whenDeleted, o.whenScaled, claim)
	case "PersistentVolumeClaim":
		body = "spec: " + claim
	case "CustomResourceDefinition":
		body, namespace = "spec: {group: "+o.name+".example, scope: Namespaced, names: {kind: Widget, plural: widgets},\n"+
			"  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}", ""
	default:
		namespace = ""
	}
	if namespace != "" {
		namespace = ", namespace: " + namespace
	}
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s%s, labels: {%s}, annotations: {%s}}\n%s\n",
		o.apiVersion(), o.kind, o.fullName(), namespace, o.labels, o.annotations, body)
}

// change makes one random edit of the kind that a pull request does.
func (s *scene) change() {
	a := pick(s, s.apps...)
	if len(a.objects) == 0 {
		return
	}
	at := s.IntN(len(a.objects))
	o := a.objects[at]
	scalable := slices.IndexFunc(a.objects, func(o *object) bool { return o.replicas > 1 && (o.kind == "StatefulSet" || o.kind == "Deployment") })
	switch roll := s.IntN(100); {
	case roll < 25 && len(a.children) > 0:
		a.children = a.children[1:]
	case roll < 50 && len(a.children) > 0:
		s.reconfigure(pick(s, a.children...))
	case roll < 40 && scalable >= 0:
		a.objects[scalable].replicas = s.IntN(2)
	case roll >= 90:
		o.name = s.newName("o")
	case roll >= 75 && !a.helm && (a.force || s.chance(25)):
		o.variant = true
	case roll >= 65 && len(s.apps) > 1 && a.prefix == "":
		if to := pick(s, s.apps...); to != a && to.prefix == "" && (to.helm || to.target == "" || o.kind != "Namespace") {
			a.objects, to.objects = slices.Delete(a.objects, at, at+1), append(to.objects, o)
		}
	default:
		a.objects = slices.Delete(a.objects, at, min(at+1+s.IntN(2), len(a.objects)))
	}
}

// reconfigure edits a child's spec.
func (s *scene) reconfigure(a *app) {
	switch {
	case a.helm && a.target != "" && s.chance(40):
		a.target = s.name + "-next"
	case a.helm && s.chance(60):
		a.releaseName = s.newName("release")
	case a.helm:
		a.storage = s.name + "-next"
	case a.target != "" && s.chance(60):
		a.target = s.name + "-next"
	case a.target != "":
		a.prefix = "q-"
	default:
		a.prune, a.deletionPolicy = !a.prune, pick(s, "", "Delete", "Orphan")
		a.objects = a.objects[min(1, len(a.objects)):]
	}
}
