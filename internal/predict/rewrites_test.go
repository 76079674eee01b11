package predict_test

import (
	"regexp"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

const (
	database = "example.com/v1 Database shop/db"
	machines = "cluster.x-k8s.io/v1beta2 Cluster shop/db"
	host     = "metal3.io/v1alpha1 BareMetalHost shop/db"
	release  = "helm.toolkit.fluxcd.io/v2 HelmRelease shop/db"
	child    = "argoproj.io/v1alpha1 Application shop/db"
)

// appliers are the tools that can write a manifest over its object.
var appliers = map[string]func(*Builder, controller.Manifest) predict.Scenario{
	"kubectl and Helm": func(_ *Builder, m controller.Manifest) predict.Scenario {
		return predict.Scenario{Applied: []controller.Manifest{m}}
	},
	"Flux": func(b *Builder, m controller.Manifest) predict.Scenario {
		return syncOf(b.Add("kustomize.toolkit.fluxcd.io/v1 Kustomization flux/apps"), m)
	},
	"Argo CD": func(b *Builder, m controller.Manifest) predict.Scenario {
		return syncOf(b.Add("argoproj.io/v1alpha1 Application argocd/apps", Body("spec: {destination: {name: in-cluster}}")), m)
	},
}

func syncOf(application *inventory.Object, m controller.Manifest) predict.Scenario {
	return predict.Scenario{Syncs: []controller.Sync{{Application: application, Manifests: []controller.Manifest{m}}}}
}

func TestAChangeOnWhichAnotherControllerMayDeleteIsAGap(t *testing.T) {
	const pools = "pools: [{name: hot, count: 2}, {name: cold, count: 1}]"
	for _, c := range []struct {
		id, was, is string
		stateless   bool
		want        string
	}{
		{id: database, was: "instances: 3", is: "instances: 2", want: "lowers spec.instances from 3 to 2"},
		{id: database, was: "instances: 3", is: "instances: 2", stateless: true},
		{id: database, was: "instances: 3, version: a", is: "instances: 3, version: b"},
		{id: database, was: "instances: 3", is: "instances: 4"},
		{id: database, was: "replicas: 3, shards: 1", is: "shards: 1"},
		{id: database, was: pools, is: "pools: [{name: cold, count: 1}, {name: hot, count: 2}]"},
		{id: database, was: pools, is: "pools: [{name: cold, count: 1}]", want: `lowers spec.pools\[hot].count from 2 to 0`},
		{id: machines, was: "pools: [{name: db, replicas: 3}, {name: web}]", is: "pools: [{name: web}]", want: `lowers spec.pools\[db].replicas`},
		{id: machines, was: "pools: [{name: db, replicas: 3}, {name: web}]", is: "pools: [{name: db}, {name: web}]"},
		{id: machines, was: "replicas: 3", is: "replicas: '${N}'", want: "a variable"},
		{id: release, was: "suspend: true", is: "suspend: false", want: "suspend|resumes"},
		{id: release, was: "uninstall: {keepHistory: true, deletionPropagation: background}", is: "uninstall: {keepHistory: true}"},
		{id: child, was: "source: {path: a, kustomize: {images: ['web:v2']}}", is: "source: {path: a}"},
		{id: host, was: "image: {url: a}", is: "image: {url: a}, online: true"},
		{id: host, was: "image: {url: a}", is: "image: {url: b}", want: "another image"},
		{id: release, was: "chart: {spec: {chart: db, version: '*'}}, suspend: true", is: "chart: {spec: {chart: db}}, interval: 1m"},
		{id: release, was: "values: {a: 1}", is: "values: {a: 1, persistence: false}", want: "changes"},
		{id: child, was: "source: {path: a}", is: "source: {path: a, directory: {recurse: false}}"},
		{id: child, was: "source: {path: a}", is: "source: {path: a, helm: {valuesObject: {persistence: false}}}", want: "changes"},
	} {
		for tool, apply := range appliers {
			b, options := Cluster(t, predict.SnapshotNeeds...), []Option{Body("{metadata: {managedFields: [{manager: flux, fieldsV1: {'f:spec': {'f:suspend': {}}}}]}, spec: {" + c.was + "}}")}
			if !c.stateless {
				options = append(options, Finalizers("example.com/cleanup"))
			}
			b.Add(c.id, options...)
			body, err := yaml.YAMLToJSON([]byte("spec: {" + c.is + "}"))
			if err != nil {
				t.Fatal(err)
			}
			gaps := predict.New(b.Inventory).Impact(apply(b, controller.Manifest{Object: b.Unlisted(c.id), Body: body})).Gaps
			if c.want == "" && len(gaps) > 0 || c.want != "" && (len(gaps) != 1 || !regexp.MustCompile(c.want).MatchString(gaps[0].Message)) {
				t.Errorf("%s, %+v: got the gaps %v", tool, c, gaps)
			}
		}
	}
}

func TestReplicasThatArgoCDIgnoresAreNotLowered(t *testing.T) {
	for options, gaps := range map[string]int{"RespectIgnoreDifferences=true": 0, "": 1} {
		b := Cluster(t, predict.SnapshotNeeds...)
		b.Add(database, Finalizers("example.com/cleanup"), Body("spec: {replicas: 7}"))
		app := b.Add("argoproj.io/v1alpha1 Application argocd/apps", Body("spec: {destination: {name: in-cluster}, syncPolicy: {syncOptions: ["+options+"]}, "+
			"ignoreDifferences: [{group: example.com, kind: Database, jsonPointers: [/spec/replicas]}]}"))
		got := predict.New(b.Inventory).Impact(syncOf(app, controller.Manifest{Object: b.Unlisted(database), Body: []byte(`{"spec":{"replicas":2}}`)})).Gaps
		if len(got) != gaps {
			t.Errorf("with the options [%s]: got the gaps %v", options, got)
		}
	}
}
