package dump

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// clusterInfo gives a namespace's lists, as a stream and as files.
func clusterInfo(namespace string, pods ...string) (stream string, folder files) {
	folder = files{}
	for _, l := range clusterInfoLists {
		list := typedList(l.kind.WithVersion("v1").GroupVersion().String(), l.kind.Kind)
		if l.file == "pods" {
			list = typedList("v1", "Pod", pods...)
		}
		stream, folder[namespace+"/"+l.file+".json"] = stream+list, list
	}
	return stream, folder
}

func clusterInfoScopes(namespace string) []string {
	return strings.Split(strings.ReplaceAll(
		"DaemonSet *,Deployment *,Event *,Node,Pod *,ReplicaSet *,ReplicationController *,Service *", "*", namespace), ",")
}

func TestWhatEachLayoutProves(t *testing.T) {
	pods, nodes := typedList("v1", "Pod", "shop/a"), typedList("v1", "Node", "/n")
	widgets := "[" + objectJSON("example.com/v1", "Widget", "shop", "w") + "]"
	shopStream, shopFolder := clusterInfo("shop", "shop/a")
	emptyStream, _ := clusterInfo("idle")
	_, renamed := clusterInfo("copy", "shop/a")
	_, withNodes := clusterInfo("shop")
	maps.Copy(withNodes, files{"nodes.json": nodes})
	delete(shopFolder, "shop/services.json")
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"get --raw":                  {files{"shop/pods.json": pods, "nodes.json": nodes}, nil},
		"cluster-info stream":        {files{"a.json": nodes + emptyStream + shopStream}, clusterInfoScopes("shop")},
		"cluster-info, cut":          {files{"a.json": nodes + strings.TrimSuffix(shopStream, pods)}, nil},
		"cluster-info folder":        {withNodes, clusterInfoScopes("shop")},
		"cluster-info, a file short": {shopFolder, nil},
		"cluster-info, renamed":      {renamed, nil},
		"must-gather": {files{
			"image/namespaces/shop/core/pods.yaml":                         pods,
			"image/namespaces/shop/apps/deployments.yaml":                  "apiVersion: apps/v1\nitems: null\nkind: DeploymentList\n",
			"image/namespaces/shop/core/secrets.yaml":                      yamlList(secretYAML("a")),
			"image/namespaces/shop/core/services.yaml":                     typedList("v1", "Service", "other/a"),
			"image/namespaces/shop/mine/jobs.yaml":                         typedList("batch/v1", "Job"),
			"image/cluster-scoped-resources/core/nodes.yaml":               nodes,
			"image/cluster-scoped-resources/core/persistentvolumes/v.yaml": objectJSON("v1", "PersistentVolume", "", "v"),
		}, []string{"Deployment shop", "Node", "Pod shop"}},
		"one page": {files{"namespaces/shop/core/pods.yaml": strings.Replace(pods, `"metadata":{}`, `"metadata":{"continue":"x"}`, 1)}, nil},
		"support bundle": {files{
			"b/cluster-resources/pods/shop.json":                                 pods,
			"b/cluster-resources/pods/idle.json":                                 typedList("v1", "Pod"),
			"b/cluster-resources/nodes.json":                                     nodes,
			"b/cluster-resources/namespaces.json":                                typedList("v1", "Namespace", "/shop"),
			"b/cluster-resources/custom-resources/widgets.example.com/shop.json": widgets,
			"b/cluster-resources/custom-resources/fleets.example.com.json":       "[" + objectJSON("example.com/v1", "Fleet", "", "f") + "]",
		}, []string{"Fleet", "Node", "Pod idle", "Pod shop", "Widget shop"}},
		"a folder that shares its name": {files{"cluster-resources/widgets/shop.json": widgets, "cluster-resources/pods.json": pods}, nil},
		"clusterctl move":               {files{"Secret_shop_a.yaml": secretJSON("a")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inv, _, err := Read([]string{c.files.folder(t)}, Options{})
			must(t, err)
			same(t, c.want, covered(inv))
			same(t, c.want, covered(mustRead(t, gzipped(t, c.files.tar(t)))))
		})
	}
}

func TestCompleteCoversTheKindsHeld(t *testing.T) {
	inv, _, err := Read([]string{"-"}, Options{Stdin: strings.NewReader(secretJSON("a") + typedList("v1", "Pod")), Complete: true})
	must(t, err)
	same(t, []string{"Pod", "Secret"}, covered(inv))
}

func TestAnOwnerMadeAfterItsListIsNotAbsent(t *testing.T) {
	pod := func(name, version, owner string) string {
		return objectOwnedBy(name, version, owner) + "---\n"
	}
	inv := mustRead(t, files{
		"namespaces/shop/apps/replicasets.yaml": "apiVersion: apps/v1\nitems: []\nkind: ReplicaSetList\nmetadata: {resourceVersion: '100'}\n",
		"pods.yaml":                             pod("a", "99", "gone") + pod("b", "101", "gone") + pod("c", "101", "new"),
	}.tar(t))
	key := inventory.Key{GroupKind: schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}, Namespace: "shop", Name: "gone"}
	same(t, true, inv.ProvesAbsent(key))
	key.Name = "new"
	same(t, false, inv.ProvesAbsent(key))
}

func objectOwnedBy(name, version, replicaSet string) string {
	return secretYAML(name) + "  resourceVersion: '" + version + "'\n" +
		"  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: " + replicaSet + ", uid: x}]\n"
}

func TestWhatRealKubectlWrites(t *testing.T) {
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	loaded := cluster.LoadIn(t, namespace, `
apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations: {note: "---\nitems:\n- kind: Secret\n"}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: gone, uid: gone}]
spec:
  containers: [{name: app, image: app, args: ["-v", "0.5", "yes", "a: b"]}, {name: sidecar, image: app}]
`)
	shell := cluster.In(t, namespace).Shell(t)
	shell.Env = append(shell.Env, "KUBECTL_KYAML=true")
	kubectl := func(args ...string) string { return shell.Exits(t, 0, "kubectl", args...).Stdout }
	check := func(inv *inventory.Inventory, scopes []string) {
		t.Helper()
		same(t, loaded[0].GetOwnerReferences(), inv.ByUID(loaded[0].GetUID()).Owners)
		same(t, "Pod "+namespace+"/web", inv.ByUID(loaded[0].GetUID()).String())
		same(t, scopes, covered(inv))
		same(t, nil, inv.Doubted())
	}
	for _, format := range []string{"json", "yaml"} {
		check(mustRead(t, kubectl("get", "pods", "-o", format, "--show-managed-fields")), nil)
		check(mustRead(t, kubectl("cluster-info", "dump", "--namespaces", namespace, "-o", format)), clusterInfoScopes(namespace))

		kubectl("cluster-info", "dump", "--namespaces", namespace, "-o", format, "--output-directory", format)
		inv, stats, err := Read([]string{filepath.Join(shell.Home, format)}, Options{})
		must(t, err)
		check(inv, clusterInfoScopes(namespace))
		same(t, Stats{Files: 8, Skipped: 1}, stats)
	}
	check(mustRead(t, kubectl("get", "pods", "-o", "kyaml")), nil)
	check(mustRead(t, kubectl("get", "--raw", "/api/v1/namespaces/"+namespace+"/pods")), nil)
}
