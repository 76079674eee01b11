package live_test

import (
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

func TestListsComeCompressedUnlessThatIsDisabled(t *testing.T) {
	const count, size = 4, 100_000
	f := newFixture(t, numbered(count, func(name string) string {
		return object("Secret", name, "annotations: {bulk: "+strings.Repeat("x", size)+"}")
	}))
	for _, disabled := range []bool{false, true} {
		link := faultproxy.StartLink(t, f.cluster.Access, 0, 1e11)
		config := rest.CopyConfig(link.Config)
		config.DisableCompression = disabled
		var err error
		f.client, err = live.Connect(config, "")
		f.must(err)
		wantEqual(t, "Secrets", len(f.read().OfKind(secrets)), count)
		wantEqual(t, "they came at full size", link.Downloaded() > count*size, disabled)
	}
}
