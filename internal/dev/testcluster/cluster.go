package testcluster

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster/standin"
)

// ContextName is the name of the context in every kubeconfig that this package writes.
const ContextName = "testcluster"

// Access is one user's way into a cluster.
type Access struct {
	// Config has a bearer token and no rate limit. Copy it before changing it.
	Config *rest.Config
	// Kubeconfig is the path of a file that says the same.
	Kubeconfig string
	Dynamic    dynamic.Interface
}

// A Cluster is etcd and kube-apiserver, with RBAC on. Its Access is an administrator's. It has no
// controllers until StartCollector or StartControllers.
type Cluster struct {
	Access
	// Disks records what the stand-in for a CSI driver has destroyed.
	Disks standin.Disks

	owner      T // takes the cleanups of what lasts as long as the cluster
	dir        string
	serverCert []byte
	adminToken string
	flags      []string
	etcdURL    string
	port       int
	apiServer  *Server
	http       *http.Client
	discovery  *discovery.DiscoveryClient
	resources  sync.Map // schema.GroupVersionKind to resource

	collectorMu sync.Mutex
	collector   *collector
	standIns    *standin.StandIns
}

var (
	sharedMu sync.Mutex
	shared   *Cluster
)

// Shared returns the one cluster of this test process, and starts it on first use. TestMain must
// call Main. Tests keep apart by using a Namespace each.
func Shared(t T) *Cluster {
	t.Helper()
	sharedMu.Lock()
	defer sharedMu.Unlock()
	if shared == nil {
		shared = New(untilExit{t})
	}
	return shared
}

// New starts an empty cluster that stops when t ends. Any flags go to kube-apiserver.
func New(t T, apiServerFlags ...string) *Cluster {
	t.Helper()
	c := &Cluster{owner: t, dir: tempDir(t), adminToken: rand.Text(), flags: apiServerFlags}
	c.writeCredentials(t)
	c.startEtcd(t)
	c.startAPIServer(t, func() { c.connect(t, FreePort(t)) })
	return c
}

func (c *Cluster) file(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) writeCredentials(t T) {
	t.Helper()
	serverCert, serverKey, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	must(t, err)
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	must(t, err)
	c.serverCert = serverCert
	for name, content := range map[string][]byte{
		"server.crt":  serverCert,
		"server.key":  serverKey,
		"signing.key": signingKey,
		"tokens.csv":  []byte(c.adminToken + ",admin,admin,system:masters\n"),
	} {
		must(t, os.WriteFile(c.file(name), content, 0o600))
	}
}

func (c *Cluster) startEtcd(t T) {
	t.Helper()
	StartServer(t, func() *exec.Cmd {
		c.etcdURL = fmt.Sprintf("http://127.0.0.1:%d", FreePort(t))
		peerURL := fmt.Sprintf("http://127.0.0.1:%d", FreePort(t))
		return toolCommand(t, "etcd",
			"--data-dir="+tempDir(t),
			"--listen-client-urls="+c.etcdURL, "--advertise-client-urls="+c.etcdURL,
			"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
			"--unsafe-no-fsync", "--log-level=error")
	}, func() error { return answers(t, http.DefaultClient, c.etcdURL+"/health") })
}

// servingFlags make a Kubernetes component listen on loopback with the cluster's certificate.
func (c *Cluster) servingFlags(port int) []string {
	return []string{
		"--bind-address=127.0.0.1", fmt.Sprintf("--secure-port=%d", port),
		"--tls-cert-file=" + c.file("server.crt"), "--tls-private-key-file=" + c.file("server.key"),
	}
}

func (c *Cluster) startAPIServer(t T, choosePort func()) {
	t.Helper()
	c.apiServer = StartServer(ownedBy{t, c.owner}, func() *exec.Cmd {
		choosePort()
		flags := append(c.servingFlags(c.port),
			"--etcd-servers="+c.etcdURL,
			"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
			"--service-cluster-ip-range=10.96.0.0/16",
			"--token-auth-file="+c.file("tokens.csv"), "--authorization-mode=RBAC",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file="+c.file("signing.key"),
			"--service-account-signing-key-file="+c.file("signing.key"),
			// No controller makes each namespace's default account, which this plugin demands of a Pod.
			"--disable-admission-plugins=ServiceAccount",
			// A webhook or APIService is then reached through its endpoints, and fails at once if it has
			// none. Otherwise the server would dial the Service's cluster IP, which is not on this host.
			"--enable-aggregator-routing",
			"--allow-privileged")
		return toolCommand(t, "kube-apiserver", append(flags, c.flags...)...)
	}, func() error {
		// The built-in objects are made in the background; waiting for them keeps counts stable.
		for _, path := range []string{
			"/readyz", "/api/v1/namespaces/kube-system", "/api/v1/namespaces/default/services/kubernetes",
		} {
			if err := answers(t, c.http, c.Config.Host+path); err != nil {
				return err
			}
		}
		return nil
	})
}

// ownedBy reports failures to one T, and leaves its cleanups to another that lasts longer.
type ownedBy struct {
	T
	owner T
}

func (o ownedBy) Cleanup(f func()) { o.owner.Cleanup(f) }

// EtcdURL is where the cluster's etcd answers, over plain HTTP.
func (c *Cluster) EtcdURL() string { return c.etcdURL }

// StopAPIServer kills kube-apiserver and leaves etcd running.
func (c *Cluster) StopAPIServer() { c.apiServer.Stop() }

// RestartAPIServer starts kube-apiserver again at the same address, with the same objects.
func (c *Cluster) RestartAPIServer(t T) {
	t.Helper()
	c.StopAPIServer()
	c.startAPIServer(t, func() {})
}

func (c *Cluster) connect(t T, port int) {
	t.Helper()
	c.port = port
	c.Access = c.access(t, c.adminToken, "")
	var err error
	c.http, err = rest.HTTPClientFor(c.Config)
	must(t, err)
	c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(c.Config, c.http)
	must(t, err)
}

// In returns the administrator's access, with a kubeconfig whose current namespace is the one given.
func (c *Cluster) In(t T, namespace string) Access {
	t.Helper()
	return c.access(t, c.adminToken, namespace)
}

func (c *Cluster) access(t T, token, namespace string) Access {
	t.Helper()
	server := fmt.Sprintf("https://127.0.0.1:%d", c.port)
	path := filepath.Join(tempDir(ownedBy{t, c.owner}), "kubeconfig")
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{ContextName: {Server: server, CertificateAuthorityData: c.serverCert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{ContextName: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{ContextName: {Cluster: ContextName, AuthInfo: ContextName, Namespace: namespace}},
		CurrentContext: ContextName,
	}, path))
	config, err := clientcmd.BuildConfigFromFlags("", path)
	must(t, err)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	must(t, err)
	return Access{Config: config, Kubeconfig: path, Dynamic: client}
}
