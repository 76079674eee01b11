//go:build controllers

package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/ruletest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sourceOf is the folder of a module, at the version that the tool pins.
func sourceOf(t *testing.T, tool, module string) (dir, version string) {
	t.Helper()
	testcluster.Tool(t, tool)
	cmd := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	cmd.Dir = testcluster.RepoPath(t, "tools", tool)
	var found struct{ Dir, Version string }
	must(t, json.Unmarshal([]byte(testcluster.Capture(t, cmd).Stdout), &found))
	return found.Dir, found.Version
}

// TestOperatorsConformance needs a network of its own, since CloudNativePG's webhook server listens on every address.
func TestOperatorsConformance(t *testing.T) {
	for _, tool := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		testcluster.Tool(t, tool)
	}
	postgresDir, postgresVersion := sourceOf(t, "cloudnative-pg", "github.com/cloudnative-pg/cloudnative-pg")
	certificatesDir, certificatesVersion := sourceOf(t, "cert-manager", "github.com/cert-manager/cert-manager")
	testcluster.InOwnNetwork(t, func() {
		c := testcluster.New(t)
		startCloudNativePG(t, c, filepath.Join(postgresDir, "releases", "cnpg-"+strings.TrimPrefix(postgresVersion, "v")+".yaml"))
		c.InstallCRDs(t, filepath.Join(certificatesDir, "deploy", "crds"))
		c.LoadIn(t, "cert-manager", fmt.Sprintf(certManager, certificatesVersion))
		issuing := startCertManager(t, c)
		c.StartCollector(t, "pvc-protection")

		for _, namespace := range []string{"last", "orphaned", "whole", "defined"} {
			c.LoadIn(t, namespace, fmt.Sprintf(postgres, "orders")+backup)
		}
		c.LoadIn(t, "shared", fmt.Sprintf(postgres, "orders")+fmt.Sprintf(postgres, "stock"))
		for _, namespace := range []string{"certificate", "secret", "whole", "owned"} {
			c.LoadIn(t, namespace, certificate)
		}
		await(t, c, "batch/v1", "Job", 6, nil)
		await(t, c, "cert-manager.io/v1", "Certificate", 4, issued)
		judge(t,
			ruletest.Predict(t, c, "last", "cluster/orders").Expect(t, "PersistentVolumeClaim deleted", "Secret deleted", "ConfigMap deleted", "Backup kept"),
			ruletest.Predict(t, c, "orphaned", "cluster/orders", "--cascade=orphan").Expect(t, "PersistentVolumeClaim kept", "ConfigMap deleted"),
			ruletest.Predict(t, c, "shared", "cluster/orders").Expect(t, "PersistentVolumeClaim deleted"),
			ruletest.Predict(t, c, "certificate", "certificate/web").Expect(t, "CertificateRequest deleted", "Secret kept"),
			ruletest.Predict(t, c, "secret", "secret/tls").Expect(t, "Secret recreated"),
			ruletest.Predict(t, c, "whole", "namespace/whole").Expect(t, "Cluster deleted", "Certificate deleted", "Secret deleted"),
		)

		await(t, c, "cert-manager.io/v1", "Certificate", 2, issued)
		issuing.Stop()
		startCertManager(t, c, "--enable-certificate-owner-ref")
		testcluster.Eventually(t, func() error {
			if len(c.Get(t, "v1", "Secret", "owned", "tls").GetOwnerReferences()) == 0 {
				return errors.New("the Certificate does not own its Secret yet")
			}
			return nil
		})
		judge(t,
			ruletest.Predict(t, c, "defined", "crd/clusters.postgresql.cnpg.io").Expect(t, "Cluster deleted", "PersistentVolumeClaim deleted", "Backup kept"),
			ruletest.Predict(t, c, "owned", "crd/certificates.cert-manager.io").Expect(t, "Certificate deleted", "Secret deleted"),
		)
	})
}

func judge(t *testing.T, trials ...*ruletest.Trial) {
	t.Helper()
	for _, trial := range trials {
		trial.Delete(t)
	}
	ruletest.Judge(t, func() {}, trials...)
}

// startCloudNativePG installs its own release, but for the webhooks, and runs it with that Deployment's settings.
func startCloudNativePG(t *testing.T, c *testcluster.Cluster, release string) {
	content, err := os.ReadFile(release)
	must(t, err)
	c.Load(t, strings.Join(slices.DeleteFunc(strings.Split(string(content), "\n---\n"), func(document string) bool {
		return strings.Contains(document, "WebhookConfiguration\n")
	}), "\n---\n"))
	shell := c.Shell(t)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(shell.Home, "apiserver.crt"), certificate, 0o600))
	must(t, os.WriteFile(filepath.Join(shell.Home, "apiserver.key"), key, 0o600))
	// It hashes the program that it would copy into each Pod, from this place in its image.
	must(t, os.Mkdir(filepath.Join(shell.Home, "operator"), 0o700))
	must(t, os.Symlink(testcluster.Tool(t, "cloudnative-pg"), filepath.Join(shell.Home, "operator", "manager_"+runtime.GOARCH)))
	shell.Env = append(shell.Env, "WEBHOOK_CERT_DIR="+shell.Home, "OPERATOR_NAMESPACE=cnpg-system", "MONITORING_QUERIES_CONFIGMAP=cnpg-default-monitoring")
	testcluster.StartServer(t, func() *exec.Cmd {
		cmd := shell.Command(t, "cloudnative-pg", "controller", "--metrics-bind-address=0")
		cmd.Dir = shell.Home
		return cmd
	}, func() error { return nil })
}

func startCertManager(t *testing.T, c *testcluster.Cluster, flags ...string) *testcluster.Server {
	return testcluster.StartServer(t, func() *exec.Cmd {
		return c.Shell(t).Command(t, "cert-manager", append([]string{c.Kubeconfig}, flags...)...)
	}, func() error { return nil })
}

func issued(object string) bool {
	return strings.Contains(object, `"reason":"Ready"`) && !strings.Contains(object, `"nextPrivateKeySecretName":"`) && !strings.Contains(object, `"type":"Issuing"`)
}

// await waits for that many objects of a kind, each of which, as JSON, is ready if that is given.
func await(t *testing.T, c *testcluster.Cluster, apiVersion, kind string, count int, ready func(string) bool) {
	t.Helper()
	testcluster.Eventually(t, func() error {
		list, err := c.Resource(t, apiVersion, kind, "").List(t.Context(), metav1.ListOptions{})
		must(t, err)
		for _, o := range list.Items {
			if encoded, _ := o.MarshalJSON(); ready != nil && !ready(string(encoded)) {
				return fmt.Errorf("%s %s/%s has the status %v", kind, o.GetNamespace(), o.GetName(), o.Object["status"])
			}
		}
		if len(list.Items) != count {
			return fmt.Errorf("there are %d of %d of kind %s", len(list.Items), count, kind)
		}
		return nil
	})
}

const postgres = `
---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: %s}
spec: {instances: 1, storage: {size: 1Gi}}
`

const backup = `
---
apiVersion: postgresql.cnpg.io/v1
kind: Backup
metadata: {name: nightly}
spec: {cluster: {name: orders}}
`

const certificate = `
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own}, spec: {selfSigned: {}}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: web}
spec: {secretName: tls, commonName: shop.example.com, issuerRef: {name: own}, privateKey: {algorithm: ECDSA}}
`

// certManager has the labels and the image of its chart's Deployment.
const certManager = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: cert-manager, labels: {app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller}}
spec:
  selector: {matchLabels: {app: cert-manager}}
  template:
    metadata: {labels: {app: cert-manager}}
    spec: {containers: [{name: controller, image: "quay.io/jetstack/cert-manager-controller:%s"}]}
`
