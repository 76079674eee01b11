// Package argotest runs the real Argo CD against a test cluster, with Git repositories on disk.
// Argo CD listens on every address, so a test calls Prepare and then runs in testcluster.InOwnNetwork.
package argotest

import (
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// Prepare gets the programs and the CRDs, which may need the network.
func Prepare(t *testing.T) {
	t.Helper()
	for _, tool := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "argocd", "redis-server"} {
		testcluster.Tool(t, tool)
	}
	module(t)
}

// module is Argo CD's source, which has its CRDs.
func module(t *testing.T) (source struct{ Dir, Version string }) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", "github.com/argoproj/argo-cd/v3")
	cmd.Dir = testcluster.RepoPath(t, "tools", "argo-cd")
	result := testcluster.Capture(t, cmd)
	if err := json.Unmarshal([]byte(result.Stdout), &source); err != nil || source.Dir == "" {
		t.Fatalf("%s: %v\n%s%s", cmd, err, result.Stdout, result.Stderr)
	}
	return source
}

// Host is a cluster with Argo CD's CRDs, and the Redis and repo server that its installations share.
type Host struct {
	*testcluster.Cluster
	version, redis, repoServer string
}

// Start readies the cluster for Install. Nothing is collected there until the caller starts its controllers.
func Start(t *testing.T, c *testcluster.Cluster) *Host {
	t.Helper()
	source := module(t)
	h := &Host{Cluster: c, version: source.Version}
	serve(t, &h.redis, func(port string) *exec.Cmd {
		return testcluster.NewShell(t).Command(t, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")
	})
	serve(t, &h.repoServer, func(port string) *exec.Cmd {
		return h.command(t, "argocd-repo-server", "default", "--address=127.0.0.1", "--port="+port, "--metrics-port=0", "--disable-tls", "--redis="+h.redis)
	})
	for _, kind := range []string{"application", "applicationset", "appproject"} {
		c.InstallCRDs(t, filepath.Join(source.Dir, "manifests", "crds", kind+"-crd.yaml"))
	}
	return h
}

// serve starts a program on a free port, and waits until it listens.
func serve(t *testing.T, address *string, build func(port string) *exec.Cmd) {
	t.Helper()
	testcluster.StartServer(t, func() *exec.Cmd {
		port := strconv.Itoa(testcluster.FreePort(t))
		*address = "127.0.0.1:" + port
		return build(port)
	}, func() error {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", *address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

func (h *Host) command(t *testing.T, role, namespace string, args ...string) *exec.Cmd {
	t.Helper()
	shell := h.In(t, namespace).Shell(t)
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	shell.Env = append(shell.Env, "ARGOCD_BINARY_NAME="+role, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false", "ARGOCD_SYNC_WAVE_DELAY=0",
		"ARGOCD_K8S_CLIENT_QPS=500", "TMPDIR="+shell.Home, "ARGOCD_PLUGINSOCKFILEPATH="+shell.Home, "PATH="+filepath.Dir(git), "GOGC=400")
	return shell.Command(t, "argocd", append(args, "--loglevel=warn")...)
}

// Installation is one Argo CD. Several may share a Host, if their Applications have different names.
type Installation struct {
	// Namespace is where it runs.
	Namespace string
	// Settings are the data of argocd-cm.
	Settings map[string]string
	// Tenants is a further namespace in which it takes Applications, or "".
	Tenants string
	// ApplicationSets runs that controller too.
	ApplicationSets bool
}

// Install starts the controllers, with a default project that permits everything. Workloads that run no
// container stand for them in the cluster. Nothing polls the repositories: see Refresh.
func (h *Host) Install(t *testing.T, argo Installation) {
	t.Helper()
	data, err := json.Marshal(argo.Settings)
	if err != nil {
		t.Fatal(err)
	}
	const partOf = "labels: {app.kubernetes.io/part-of: argocd}"
	workload := func(kind, name string) string {
		return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {name: %s, %s}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: "argoproj/argocd:%[4]s"}]}}
`, kind, name, partOf, h.version)
	}
	manifests := `
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, ` + partOf + `}, data: ` + string(data) + `}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, ` + partOf + `}, stringData: {server.secretkey: test}}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec:
  sourceRepos: ["*"]
  sourceNamespaces: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
` + workload("StatefulSet", "argocd-application-controller")
	if argo.ApplicationSets {
		manifests += workload("Deployment", "argocd-applicationset-controller")
	}
	h.LoadIn(t, argo.Namespace, manifests)
	var address string
	serve(t, &address, func(port string) *exec.Cmd {
		return h.command(t, "argocd-application-controller", argo.Namespace, "--metrics-port="+port, "--redis="+h.redis, "--repo-server="+h.repoServer,
			"--repo-server-plaintext", "--app-resync=0", "--app-resync-jitter=0", "--application-namespaces="+argo.Tenants, "--self-heal-timeout-seconds=1", "--enable-k8s-event=none")
	})
	if argo.ApplicationSets {
		serve(t, &address, func(port string) *exec.Cmd {
			return h.command(t, "argocd-applicationset-controller", argo.Namespace, "--probe-addr=127.0.0.1:"+port, "--metrics-addr=0",
				"--webhook-addr=127.0.0.1:0", "--argocd-repo-server="+h.repoServer, "--repo-server-plaintext")
		})
	}
}
