package argocd_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

const (
	finalizer = "resources-finalizer.argocd.argoproj.io"
	options   = "argocd.argoproj.io/sync-options"
	tracking  = "argocd.argoproj.io/tracking-id"
	instance  = "app.kubernetes.io/instance"
	here      = "destination: {server: 'https://kubernetes.default.svc', namespace: shop}"
	pruning   = here + ", syncPolicy: {automated: {prune: true}}"
	anything  = "destinations: [{server: '*', namespace: '*'}], clusterResourceWhitelist: [{group: '*', kind: '*'}]"
	unsure    = "gap: Argo CD's version or tracking method was not found, and decides what Application argocd/app deletes"
)

// site is a cluster with an Argo CD in the namespace argocd.
type site struct {
	*Builder
	t *testing.T
}

var partOf = Label("app.kubernetes.io/part-of", "argocd")

// newSite leaves out the workload if there is no image, and argocd-cm if its data is "-".
func newSite(t *testing.T, image, data string) site {
	s := site{Cluster(t, predict.SnapshotNeeds...), t}
	if image != "" {
		s.workload("StatefulSet argocd/argocd-application-controller", "image: '"+image+"'")
	}
	if data != "-" {
		s.Add("v1 ConfigMap argocd/argocd-cm", partOf, Body("data: {"+data+"}"))
	}
	s.project("default", anything)
	return s
}

func usual(t *testing.T) site { return newSite(t, "quay.io/argoproj/argocd:v3.2.11", "") }

func (s site) workload(id, container string) {
	s.Add("apps/v1 "+id, partOf, Body("spec: {template: {spec: {containers: [{"+container+"}]}}}"))
}

func (s site) project(name, spec string) {
	s.Add("argoproj.io/v1alpha1 AppProject argocd/"+name, Body("spec: {"+spec+"}"))
}

// trackedBy adds an object with that instance's tracking annotation.
func (s site) trackedBy(instance, id string, options ...Option) *inventory.Object {
	o := s.Unlisted(id)
	return s.Add(id, append(options, Annotation(tracking, fmt.Sprintf("%s:%s/%s:%s/%s", instance, o.Type.Group, o.Type.Kind, o.Namespace, o.Name)))...)
}

func (s site) tracked(id string, options ...Option) *inventory.Object {
	return s.trackedBy("app", id, options...)
}

func applicationBody(spec string, listed ...*inventory.Object) Option {
	var resources []string
	for _, o := range listed {
		resources = append(resources, fmt.Sprintf("{group: %q, kind: %s, namespace: %q, name: %q}", o.Type.Group, o.Type.Kind, o.Namespace, o.Name))
	}
	return Body("{spec: {" + spec + "}, status: {controllerNamespace: argocd, resources: [" + strings.Join(resources, ", ") + "]}}")
}

// app adds the Application argocd/app, with the finalizer.
func (s site) app(spec string, listed ...*inventory.Object) *inventory.Object {
	return s.Add("argoproj.io/v1alpha1 Application argocd/app", Finalizers(finalizer), applicationBody(spec, listed...))
}

func (s site) deleting(o *inventory.Object) *predict.Impact {
	return predict.New(s.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: o}}})
}

func (s site) sync(app *inventory.Object, documents ...string) controller.Sync {
	sync := controller.Sync{Application: app}
	for _, document := range documents {
		body, err := yaml.YAMLToJSON([]byte(document))
		meta, metaErr := inventory.Fields[metav1.PartialObjectMetadata](body)
		if err != nil || metaErr != nil {
			s.t.Fatal(err, metaErr)
		}
		sync.Manifests = append(sync.Manifests, controller.Manifest{Object: inventory.NewObject(new(meta.GroupVersionKind()), &meta.ObjectMeta), Body: body})
	}
	return sync
}

func (s site) syncing(syncs ...controller.Sync) *predict.Impact {
	return predict.New(s.Inventory).Impact(predict.Scenario{Syncs: syncs})
}

func configMap(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}"
}

// expect checks a "NAME EVENTUALLY" for every object but the Application argocd/app, and then every callout and gap.
// A wanted line may go on with ": " and a part of the reason.
func expect(t *testing.T, r *predict.Impact, want ...string) {
	t.Helper()
	var got []string
	for _, o := range r.Objects {
		line := fmt.Sprintf("%s %s: %s", o.Object.Name, o.Eventually, o.Reason)
		for _, wanted := range want {
			if outcome, part, _ := strings.Cut(wanted, ": "); strings.HasPrefix(line, outcome+": ") && strings.Contains(o.Reason, part) {
				line = wanted
			}
		}
		if o.Object.Name != "app" {
			got = append(got, line)
		}
	}
	slices.Sort(got)
	for _, callout := range r.Callouts {
		got = append(got, fmt.Sprintf("%s is %s", callout.Object.Name, callout.Hazard))
	}
	for _, gap := range r.Gaps {
		got = append(got, "gap: "+gap.Message)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
