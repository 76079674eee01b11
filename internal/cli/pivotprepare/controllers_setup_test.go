//go:build controllers

package pivotprepare_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
)

// release is one of the real controllers, and how its own manifests install it.
type release struct {
	tool, module   string
	crds, webhooks string // in the module
	prefix         string // of its namespace and its objects' names
	image          string
	// provider is its name in clusterctl's inventory. The operator has none.
	provider, providerName, providerType string
	flags                                []string
}

const capiManagerFlags = "--diagnostics-address=0 --skip-crd-migration-phases=StorageVersionMigration --skip-crd-migration-phases=CleanupManagedFields"

var (
	clusterAPI = &release{
		tool: "cluster-api", module: "sigs.k8s.io/cluster-api", crds: "core/config/crd/bases", webhooks: "core/config/webhook/manifests.yaml",
		prefix: "capi", image: "registry.k8s.io/cluster-api/cluster-api-controller",
		provider: "cluster-api", providerName: "cluster-api", providerType: "CoreProvider",
		flags: strings.Fields(capiManagerFlags),
	}
	capm3 = &release{
		tool: "capm3", module: "github.com/metal3-io/cluster-api-provider-metal3", crds: "config/crd/bases", webhooks: "config/webhook/manifests.yaml",
		prefix: "capm3", image: "quay.io/metal3-io/cluster-api-provider-metal3",
		provider: "infrastructure-metal3", providerName: "metal3", providerType: "InfrastructureProvider",
		flags: strings.Fields(capiManagerFlags + " --kube-api-qps=200 --kube-api-burst=400"),
	}
	operator = &release{
		tool: "baremetal-operator", module: "github.com/metal3-io/baremetal-operator", crds: "config/base/crds/bases", webhooks: "config/base/webhook/manifests.yaml",
		prefix: "baremetal-operator", image: "quay.io/metal3-io/baremetal-operator",
		// It exits if it cannot renew its Lease, for which a loaded machine needs longer than the usual 10 seconds.
		flags: strings.Fields("--test-mode --metrics-addr=0 --kube-api-qps=200 --kube-api-burst=400 " +
			"--enable-leader-election --lease-duration-seconds=600 --renew-deadline-seconds=500 --retry-period-seconds=5"),
	}
	releases = []*release{clusterAPI, capm3, operator}
)

func (r *release) namespace() string { return r.prefix + "-system" }

func (r *release) deployment() string { return r.prefix + "-controller-manager" }

// source downloads the module if need be, at the version that tools/ pins.
func (r *release) source(t *testing.T) (dir, version string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", r.module)
	cmd.Dir = testcluster.RepoPath(t, "tools", r.tool)
	result := testcluster.Capture(t, cmd)
	var module struct{ Dir, Version string }
	if err := json.Unmarshal([]byte(result.Stdout), &module); err != nil || module.Dir == "" {
		t.Fatalf("%s: %v\n%s%s", cmd, err, result.Stdout, result.Stderr)
	}
	return module.Dir, module.Version
}

// managementCluster is an API server with the three controllers, each a process that its Deployment stands for.
type managementCluster struct {
	*testcluster.Cluster
	owner     *testing.T
	shell     *testcluster.Shell
	processes map[*release]*process
}

type process struct {
	webhookPort, healthPort int
	cmd                     *exec.Cmd // nil while it is stopped
	server                  *testcluster.Server
}

// Ports are fixed, so that a controller comes back where its webhooks point. The network is the test's own.
var nextPort = 9440

func newManagementCluster(t *testing.T) *managementCluster {
	t.Helper()
	m := &managementCluster{Cluster: testcluster.New(t), owner: t, processes: map[*release]*process{}}
	m.shell = m.Shell(t)
	// Under --test-mode all hosts share one power state, so CAPM3 must not turn a released host off.
	m.shell.Env = append(m.shell.Env, "TMPDIR="+m.shell.Home, "POD_NAMESPACE="+operator.namespace(), "CAPM3_FAST_TRACK=true")
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	must(t, os.MkdirAll(m.certDir(), 0o700))
	must(t, os.WriteFile(filepath.Join(m.certDir(), "tls.crt"), certificate, 0o600))
	must(t, os.WriteFile(filepath.Join(m.certDir(), "tls.key"), key, 0o600))

	capiDir, _ := clusterAPI.source(t)
	m.InstallCRDs(t, filepath.Join(capiDir, "cmd/clusterctl/config/manifest/clusterctl-api.yaml"))
	for _, r := range releases {
		m.processes[r] = &process{webhookPort: nextPort, healthPort: nextPort + 1}
		nextPort += 2
		m.install(t, r, certificate)
	}
	m.runDeployments(t)
	return m
}

// certDir is the only place where the operator looks.
func (m *managementCluster) certDir() string {
	return filepath.Join(m.shell.Home, "k8s-webhook-server", "serving-certs")
}

func readManifests(t *testing.T, pattern string) (objects testcluster.Objects) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	must(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		objects = append(objects, testcluster.Parse(t, string(data))...)
	}
	return objects
}

func decode[T any](t testing.TB, o *unstructured.Unstructured) (typed T) {
	t.Helper()
	must(t, json.Unmarshal(field(t, o), &typed))
	return typed
}

// install does what the release's kustomization and `clusterctl init` would, with webhooks on loopback.
func (m *managementCluster) install(t *testing.T, r *release, certificate []byte) {
	t.Helper()
	dir, version := r.source(t)
	url := fmt.Sprintf("https://127.0.0.1:%d", m.processes[r].webhookPort)
	var stream strings.Builder
	add := func(o any) {
		encoded, err := json.Marshal(o)
		must(t, err)
		fmt.Fprintf(&stream, "---\n%s\n", encoded)
	}
	labels := map[string]string{}
	if r.provider != "" {
		labels = map[string]string{
			pivot.SeenLabel: "", "cluster.x-k8s.io/provider": r.provider, "cluster.x-k8s.io/v1beta1": "v1beta1", "cluster.x-k8s.io/v1beta2": "v1beta2",
		}
		fmt.Fprintf(&stream, "---\n{apiVersion: %s, kind: Provider, metadata: {name: %s}, providerName: %s, type: %s, version: %s}\n",
			kinds["Provider"].apiVersion, r.provider, r.providerName, r.providerType, version)
	}
	for _, crd := range readManifests(t, filepath.Join(dir, r.crds, "*.yaml")) {
		crd.SetLabels(labels)
		if versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions"); len(versions) > 1 {
			conversion := testcluster.Parse(t, fmt.Sprintf(
				"{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: '%s/convert', caBundle: %s}}}",
				url, base64.StdEncoding.EncodeToString(certificate)))
			must(t, unstructured.SetNestedMap(crd.Object, conversion[0].Object, "spec", "conversion"))
		}
		add(crd)
	}
	for _, o := range readManifests(t, filepath.Join(dir, r.webhooks)) {
		// A mutating configuration has every field of a validating one.
		configuration := decode[admissionv1.MutatingWebhookConfiguration](t, o)
		configuration.Name = r.prefix + "-" + configuration.Name
		for i, webhook := range configuration.Webhooks {
			configuration.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{URL: new(url + *webhook.ClientConfig.Service.Path), CABundle: certificate}
		}
		add(configuration)
	}
	deployment := deployment(r.deployment(), r.image+":"+version)
	deployment.meta.Labels = labels
	m.LoadIn(t, r.namespace(), stream.String()+manifests(deployment))
}

func (m *managementCluster) deployment(t testing.TB, r *release) *unstructured.Unstructured {
	return m.Get(t, "apps/v1", "Deployment", r.namespace(), r.deployment())
}

func (m *managementCluster) scale(t *testing.T, r *release, replicas int) {
	t.Helper()
	patch(t, m.Cluster, m.deployment(t, r), fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
	m.runDeployments(t)
}

// runDeployments plays the Deployment controller and the kubelet, once.
func (m *managementCluster) runDeployments(t *testing.T) {
	t.Helper()
	for _, r := range releases {
		o := m.deployment(t, r)
		d := decode[appsv1.Deployment](t, o)
		switch *d.Spec.Replicas {
		case d.Status.Replicas:
			continue
		case 0:
			m.stop(t, r)
		default:
			m.start(t, r)
		}
		m.setPods(t, r, int(*d.Spec.Replicas))
	}
}

func (m *managementCluster) setPods(t *testing.T, r *release, pods int) {
	t.Helper()
	patch(t, m.Cluster, m.deployment(t, r), fmt.Sprintf(`{"status":{"replicas":%[1]d,"readyReplicas":%[1]d,"availableReplicas":%[1]d}}`, pods), "status")
}

// outliving reports to one test, and cleans up after another.
type outliving struct {
	*testing.T
	owner *testing.T
}

func (o outliving) Cleanup(f func()) { o.owner.Cleanup(f) }

func (m *managementCluster) start(t *testing.T, r *release, more ...string) {
	t.Helper()
	p := m.processes[r]
	if p.cmd != nil {
		return
	}
	health := fmt.Sprintf("127.0.0.1:%d", p.healthPort)
	flags := slices.Concat([]string{fmt.Sprint("--webhook-port=", p.webhookPort), "--health-addr=" + health}, r.flags, more)
	if r != operator {
		flags = append(flags, "--webhook-cert-dir="+m.certDir())
	}
	p.server = testcluster.StartServer(outliving{t, m.owner}, func() *exec.Cmd {
		p.cmd = m.shell.Command(m.owner, r.tool, flags...)
		return p.cmd
	}, func() error {
		response, err := http.Get("http://" + health + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", r.tool, response.Status)
		}
		return nil
	})
}

// stop is a kubelet's: the operator gives up its Lease only if it is asked to end.
func (m *managementCluster) stop(t *testing.T, r *release) {
	t.Helper()
	p := m.processes[r]
	if p.cmd == nil {
		return
	}
	if r == operator {
		must(t, p.cmd.Process.Signal(syscall.SIGTERM))
		testcluster.Eventually(t, func() error {
			if p.cmd.Process.Signal(syscall.Signal(0)) == nil {
				return fmt.Errorf("%s has not exited", r.tool)
			}
			return nil
		})
	}
	p.server.Stop()
	p.cmd = nil
}

// restore starts whatever a test has left stopped.
func (m *managementCluster) restore(t *testing.T) {
	t.Helper()
	for _, r := range releases {
		m.scale(t, r, 1)
		m.start(t, r)
	}
}

func list(t testing.TB, c *testcluster.Cluster, apiVersion, kind, namespace string) []unstructured.Unstructured {
	t.Helper()
	all, err := c.Resource(t, apiVersion, kind, namespace).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	return all.Items
}
