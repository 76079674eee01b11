package owner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestAnApplicationIsFollowedIntoAnotherCluster(t *testing.T) {
	hub, spoke := testcluster.Shared(t), testcluster.New(t)
	home := hub.Namespace(t)
	crd, _, _ := strings.Cut(gitOpsObjects, "---")
	hub.Load(t, crd+`---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: far, namespace: `+home+`, finalizers: [resources-finalizer.argocd.argoproj.io]}
spec: {destination: {server: "`+spoke.Config.Host+`/", namespace: shop}}
`)
	spoke.Load(t, `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "far:/PersistentVolumeClaim:shop/data"}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: disk}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  persistentVolumeReclaimPolicy: Delete
  csi: {driver: example.com, volumeHandle: disk}
  claimRef: {namespace: shop, name: data, uid: "@PersistentVolumeClaim/data"}
`)
	shell := hub.Shell(t)
	impact := func(code int, args ...string) string {
		t.Helper()
		return shell.Exits(t, code, "kubectl-owner", append([]string{"impact", "application/far", "-n", home}, args...)...).Stdout
	}
	if out := impact(3); !strings.Contains(out, "another cluster") {
		t.Errorf("with no context for the server:\n%s", out)
	}

	// addContext keeps the hub's context current.
	addContext := func(name string, edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) {
		t.Helper()
		config, err := clientcmd.LoadFromFile(hub.Kubeconfig)
		far, farErr := clientcmd.LoadFromFile(spoke.Kubeconfig)
		if err != nil || farErr != nil {
			t.Fatal(err, farErr)
		}
		context := far.Contexts[far.CurrentContext]
		config.Clusters[name], config.AuthInfos[name] = far.Clusters[context.Cluster], far.AuthInfos[context.AuthInfo]
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
		edit(config.Clusters[name], config.AuthInfos[name])
		path := filepath.Join(shell.Home, name)
		if err := clientcmd.WriteToFile(*config, path); err != nil {
			t.Fatal(err)
		}
		shell.Env = append(shell.Env, "KUBECONFIG="+path)
	}
	addContext("expired", func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Token = "expired" })
	if out := impact(3); !strings.Contains(out, "could not be read") {
		t.Errorf("with a context that does not work:\n%s", out)
	}

	addContext("spoke", func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {})
	got := impact(0, `-o=jsonpath={range .objects[*]}{.cluster}/{.object.name}={.eventually} {end}{.outside[*].cluster} {.elsewhere[*].cluster.context}`)
	if want := "/far=deleted spoke/disk=deleted spoke/data=deleted spoke spoke"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if out := impact(0); !strings.Contains(out, "context spoke:") || !strings.Contains(out, "3 objects") || !strings.Contains(out, "Data is destroyed: 1 disk") {
		t.Errorf("printed:\n%s", out)
	}

	// A preview passes if nothing goes there, and otherwise shows what does.
	for name, code := range map[string]int{"data": 0, "other": 3} {
		render := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
		if err := os.WriteFile(filepath.Join(shell.Home, "render.yaml"), []byte("---\n"+render+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		out := shell.Exits(t, code, "kubectl-owner", "preview", "sync", "application/far", "-n", home, "-f", "render.yaml").Stdout
		if strings.Contains(out, "Data may be destroyed") != (code == 3) {
			t.Errorf("a render of the claim %s printed:\n%s", name, out)
		}
	}
}
