//go:build controllers

package conformance

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/standin"
)

// TestSnapshotsAndLoadBalancers runs the real snapshot-controller, csi-snapshotter and service
// controller beside kube-controller-manager.
func TestSnapshotsAndLoadBalancers(t *testing.T) {
	snapshotController, cloud := testcluster.Tool(t, "snapshot-controller"), testcluster.Tool(t, "cloud")
	cluster, destroyed := startCluster(t), t.TempDir()
	crds, err := filepath.Glob(filepath.Join(snapshotClientDir(t), "config", "crd", "snapshot.*.yaml"))
	must(t, err)
	cluster.LoadFiles(t, crds...)
	for _, command := range [][]string{
		{snapshotController, "--kubeconfig=" + cluster.Kubeconfig, "--kube-api-qps=500", "--kube-api-burst=500", "--retry-interval-max=1s"},
		{cloud, cluster.Kubeconfig, standin.Driver, destroyed},
	} {
		testcluster.StartServer(t, func() *exec.Cmd { return exec.CommandContext(context.Background(), command[0], command[1:]...) },
			func() error { return nil })
	}
	awaitAddons(t, cluster)
	tryDirected(t, cluster, "testdata/addons.txtar", func(name string) bool {
		_, err := os.Stat(filepath.Join(destroyed, name))
		return err == nil
	})
}

// snapshotClientDir is the module that has the CRDs.
func snapshotClientDir(t *testing.T) string {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Module.Dir}}", "github.com/kubernetes-csi/external-snapshotter/client/v8/clientset/versioned")
	list.Dir, list.Stderr = testcluster.RepoPath(t, "tools", "addons"), os.Stderr
	dir, err := list.Output()
	must(t, err)
	return strings.TrimSpace(string(dir))
}

// awaitAddons waits until both programs work, which it takes both to make a snapshot ready.
func awaitAddons(t *testing.T, cluster *testcluster.Cluster) {
	cluster.Load(t, `
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata: {name: delete}
driver: `+standin.Driver+`
deletionPolicy: Delete
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata: {name: retain}
driver: `+standin.Driver+`
deletionPolicy: Retain
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: first}
spec: {`+size+`}
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshot
metadata: {name: first}
spec: {volumeSnapshotClassName: delete, source: {persistentVolumeClaimName: first}}`)
	cluster.Shell(t).Exits(t, 0, "kubectl", "wait", "volumesnapshot/first", "--for=jsonpath={.status.readyToUse}=true", "--timeout=4m")
}
