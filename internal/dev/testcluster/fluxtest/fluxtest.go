// Package fluxtest runs Flux's real kustomize-controller and helm-controller on a test cluster, and stands in for source-controller.
package fluxtest

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// Namespace holds the sources, and the Deployments that stand for the controllers.
const Namespace = "flux-system"

// The API versions of the two kinds of application.
const (
	KustomizeAPI = "kustomize.toolkit.fluxcd.io/v1"
	HelmAPI      = "helm.toolkit.fluxcd.io/v2"
)

var programs = []string{"kustomize-controller", "helm-controller"}

// Flux is a cluster on which both controllers run. Its methods are safe in parallel tests.
type Flux struct {
	*testcluster.Cluster
	server *httptest.Server
	// archives are the served bytes, by URL path.
	archives sync.Map
	metrics  []string
}

// Run calls body in a network of its own, so it needs a top-level test; see testcluster.InOwnNetwork.
// Kubernetes' own controllers run only once body calls StartControllers or StartCollector.
func Run(t *testing.T, body func(*Flux)) {
	t.Helper()
	Prepare(t)
	testcluster.InOwnNetwork(t, func() { body(Start(t, testcluster.New(t))) })
}

// Prepare gets all that Start needs from the network.
func Prepare(t testcluster.T) {
	t.Helper()
	for _, tool := range append([]string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"}, programs...) {
		testcluster.Tool(t, tool)
	}
	for _, program := range programs {
		definitionOf(t, program)
	}
}

// definitionOf returns a controller's CRD from its source, at the version that tools/flux pins. It downloads that if need be.
func definitionOf(t testcluster.T, program string) (crd, version string) {
	t.Helper()
	pins, err := os.ReadFile(testcluster.RepoPath(t, "tools", "flux", "go.mod"))
	must(t, err)
	version = string(regexp.MustCompile(`github\.com/fluxcd/` + program + ` (v\S+)`).FindSubmatch(pins)[1])
	module := "github.com/fluxcd/" + program + "@" + version
	cmd := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	cmd.Dir = testcluster.RepoPath(t)
	result := testcluster.Capture(t, cmd)
	// A Go that is too old to compile the module names its archive, and not its folder.
	var download struct{ Zip string }
	if err := json.Unmarshal([]byte(result.Stdout), &download); err != nil || download.Zip == "" {
		t.Fatalf("%s: %v\n%s%s", cmd, err, result.Stdout, result.Stderr)
	}
	archive, err := zip.OpenReader(download.Zip)
	must(t, err)
	defer archive.Close()
	paths, err := fs.Glob(archive, module+"/config/crd/bases/*.yaml")
	if len(paths) != 1 {
		t.Fatalf("%s has the CRDs %q: %v", module, paths, err)
	}
	content, err := fs.ReadFile(archive, paths[0])
	must(t, err)
	return string(content), version
}

// Start is Run for a test that has called Prepare, and is in its own network.
func Start(t testcluster.T, cluster *testcluster.Cluster) *Flux {
	t.Helper()
	f := &Flux{Cluster: cluster}
	f.server = httptest.NewServer(http.HandlerFunc(f.serve))
	t.Cleanup(f.server.Close)
	manifests := sourceCRDs()
	for _, program := range programs {
		crd, version := definitionOf(t, program)
		manifests += "---\n" + crd + fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: manager, image: "registry.example/fluxcd/%[1]s:%[3]s"}]}}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
`, program, Namespace, version)
	}
	cluster.Load(t, manifests)
	for _, program := range programs {
		f.launch(t, program)
	}
	return f
}

func (f *Flux) launch(t testcluster.T, program string) {
	t.Helper()
	shell := f.Shell(t)
	shell.Env = append(shell.Env, "TMPDIR="+shell.Home, "RUNTIME_NAMESPACE="+Namespace, "GOGC=400")
	var metrics string
	testcluster.StartServer(t, func() *exec.Cmd {
		metrics = fmt.Sprint("127.0.0.1:", testcluster.FreePort(t))
		return shell.Command(t, program, "--metrics-addr="+metrics, "--health-addr=0", "--concurrent=16",
			"--requeue-dependency=1s", "--min-retry-delay=200ms", "--log-level=error")
	}, func() error { return idle(t, metrics) })
	f.metrics = append(f.metrics, metrics)
}

var workload = regexp.MustCompile(`(?m)^(?:workqueue_depth|controller_runtime_active_workers)\{.*\} (\S+)$`)

func idle(t testcluster.T, address string) error {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", http.NoBody)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	gauges := workload.FindAllSubmatch(metrics, -1)
	if len(gauges) == 0 {
		return errors.New("the controller has not started")
	}
	for _, gauge := range gauges {
		if string(gauge[1]) != "0" {
			return fmt.Errorf("the controller is at work: %s", gauge[0])
		}
	}
	return err
}

func (f *Flux) idle(t testcluster.T) error {
	return errors.Join(idle(t, f.metrics[0]), idle(t, f.metrics[1]))
}

// Await waits until both controllers are idle, and each application that is not suspended has tried its source's latest
// revision. It returns the messages of those that failed, by "Kind/namespace/name". With names, it waits only for
// the applications whose names start with one of them.
func (f *Flux) Await(t testcluster.T, names ...string) (failures map[string]string) {
	t.Helper()
	var last string
	testcluster.Eventually(t, func() error {
		failures = map[string]string{}
		// Asking that is cheap, and listing every application is not.
		if err := f.idle(t); err != nil && len(names) == 0 {
			return err
		}
		revisions := f.revisions(t)
		var seen strings.Builder
		for _, a := range f.applications(t, names) {
			seen.WriteString(a.Metadata.ResourceVersion + " ")
			if failure, err := a.outcome(revisions); err != nil {
				return err
			} else if failure != "" {
				failures[a.String()] = failure
			}
		}
		// A parent that has just finished may have made a child that an earlier list lacks.
		if seen.String() != last {
			last = seen.String()
			return errors.New("the applications are still changing")
		}
		if len(names) > 0 {
			return nil
		}
		return f.idle(t)
	})
	return failures
}

// AwaitReady is Await, and fails the test if an application has failed.
func (f *Flux) AwaitReady(t testcluster.T, names ...string) {
	t.Helper()
	if failures := f.Await(t, names...); len(failures) > 0 {
		t.Fatalf("not ready: %v", failures)
	}
}

// Settle waits until Flux and Kubernetes' own controllers, which must be running, have done all that they will.
func (f *Flux) Settle(t testcluster.T) {
	t.Helper()
	for settled := false; !settled; settled = f.idle(t) == nil {
		f.Await(t)
		f.Cluster.Settle(t)
	}
}

// application is the part of either kind that says how far its controller has got.
type application struct {
	Kind     string
	Metadata metav1.ObjectMeta
	Spec     struct {
		Suspend             bool
		SourceRef, ChartRef struct{ Name string }
	}
	Status struct {
		LastAttemptedRevision string
		Conditions            []metav1.Condition
	}
}

func (a application) String() string {
	return a.Kind + "/" + a.Metadata.Namespace + "/" + a.Metadata.Name
}

func (a application) outcome(revisions map[string]string) (failure string, err error) {
	if len(a.Metadata.Finalizers) == 0 {
		return "", fmt.Errorf("%s has no finalizer yet", a)
	}
	if a.Spec.Suspend || a.Metadata.DeletionTimestamp != nil {
		return "", nil
	}
	wanted := revisions["GitRepository/"+a.Spec.SourceRef.Name] + revisions["HelmChart/"+a.Spec.ChartRef.Name]
	for _, c := range a.Status.Conditions {
		tried := wanted == "" || a.Status.LastAttemptedRevision == wanted || c.Reason == "ArtifactFailed"
		if c.Type != "Ready" || c.ObservedGeneration != a.Metadata.Generation || !tried || c.Status == metav1.ConditionUnknown {
			continue
		}
		if c.Status == metav1.ConditionFalse {
			return c.Message, nil
		}
		return "", nil
	}
	return "", fmt.Errorf("%s has not finished with revision %s: %+v", a, wanted, a.Status)
}

func (f *Flux) applications(t testcluster.T, names []string) (found []application) {
	t.Helper()
	for _, o := range append(f.list(t, KustomizeAPI, "Kustomization"), f.list(t, HelmAPI, "HelmRelease")...) {
		wanted := len(names) == 0
		for _, name := range names {
			wanted = wanted || strings.HasPrefix(o.GetName(), name)
		}
		if wanted {
			encoded, err := o.MarshalJSON()
			var a application
			must(t, errors.Join(err, json.Unmarshal(encoded, &a)))
			found = append(found, a)
		}
	}
	return found
}

func (f *Flux) list(t testcluster.T, apiVersion, kind string) []unstructured.Unstructured {
	t.Helper()
	list, err := f.Resource(t, apiVersion, kind, "").List(t.Context(), metav1.ListOptions{})
	must(t, err)
	return list.Items
}

// Kustomization is the manifest of one in Namespace, for a folder of a repository. Spec is more fields, in flow style: "prune: true".
func Kustomization(name, repository, folder, spec string) string {
	return fmt.Sprintf(`---
apiVersion: %s
kind: Kustomization
metadata: {name: %s, namespace: %s}
spec: {interval: 1h, sourceRef: {kind: GitRepository, name: %s, namespace: %[3]s}, path: ./%[5]s, %[6]s}
`, KustomizeAPI, name, Namespace, repository, folder, spec)
}

// HelmRelease is the manifest of one, for the chart of its own name. It does not wait for its objects to be ready.
func HelmRelease(namespace, name, spec string) string {
	return fmt.Sprintf(`---
apiVersion: %s
kind: HelmRelease
metadata: {name: %s, namespace: %s}
spec: {interval: 1h, chartRef: {kind: HelmChart, name: %[2]s, namespace: %[4]s},
  install: {disableWait: true, disableOpenAPIValidation: true}, upgrade: {disableWait: true, disableOpenAPIValidation: true}, %[5]s}
`, HelmAPI, name, namespace, Namespace, spec)
}

func must(t testcluster.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
