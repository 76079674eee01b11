package live_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

const bulkySecrets = 4

func newBulkyFixture(t *testing.T) *fixture {
	t.Helper()
	return newFixture(t, numbered(bulkySecrets, func(name string) string {
		return object("Secret", name, "annotations: {bulk: "+strings.Repeat("x", 100_000)+"}")
	}))
}

// zipped reads the Secrets over the link, and reports whether they came compressed.
func (f *fixture) zipped(link *faultproxy.Link, config *rest.Config) bool {
	f.Helper()
	before := link.Downloaded()
	client, err := live.Connect(config, "")
	f.must(err)
	inv, err := client.Read(f.Context(), live.Options{Namespace: f.namespace, Kinds: only(secrets)})
	f.must(err)
	wantEqual(f.T, "Secrets", len(inv.OfKind(secrets)), bulkySecrets)
	return link.Downloaded()-before < 200_000
}

// readAsLocal tries until the server is taken for a local one, since a busy one seems distant.
func (f *fixture) readAsLocal(link *faultproxy.Link, config *rest.Config) {
	f.Helper()
	testcluster.Eventually(f, func() error {
		if f.zipped(link, config) {
			return errors.New("a local server was asked for gzip")
		}
		return nil
	})
}

func TestOnlyAServerOnThisMachineIsReadWithoutGzip(t *testing.T) {
	f := newBulkyFixture(t)
	tunnel := faultproxy.StartLink(t, f.cluster.Access, 10*time.Millisecond, 1e11)
	wantEqual(t, "gzip through a tunnel", f.zipped(tunnel, tunnel.Config), true)
	near := faultproxy.StartLink(t, f.cluster.Access, 0, 1e11)
	f.readAsLocal(near, near.Config)
}

func TestALocalServersSecondConnectionAsksForNoSecondLogin(t *testing.T) {
	f := newBulkyFixture(t)
	near := faultproxy.StartLink(t, f.cluster.Access, 0, 1e11)
	const version = "client.authentication.k8s.io/v1"
	logins := filepath.Join(t.TempDir(), "logins")
	credential := `{"apiVersion":"` + version + `","kind":"ExecCredential","status":{"token":"` + near.Config.BearerToken + `"}}`
	config := rest.AnonymousClientConfig(near.Config)
	config.ExecProvider = &clientcmdapi.ExecConfig{
		APIVersion: version, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		Command: "sh", Args: []string{"-c", `echo login >> "$0"; echo "$1"`, logins, credential},
	}
	f.readAsLocal(near, config)
	logged, err := os.ReadFile(logins)
	f.must(err)
	wantEqual(t, "logins", string(logged), "login\n")
}
