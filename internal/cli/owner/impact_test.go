package owner_test

import (
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestUsersThatCannotBeReadAreNamedAndAreNoGap(t *testing.T) {
	c := testcluster.Shared(t)
	namespace := c.Namespace(t)
	c.Load(t, `
{apiVersion: v1, kind: Secret, metadata: {name: cert, namespace: `+namespace+`}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: `+namespace+`}
spec: {tls: [{secretName: cert}], defaultBackend: {service: {name: web, port: {number: 80}}}}
`)
	proxy := faultproxy.Start(t, c.Access)
	impact := func(want string) {
		t.Helper()
		if out := proxy.Shell(t).Exits(t, 0, "kubectl-owner", "impact", "secret/cert", "-n", namespace).Stdout; !strings.Contains(out, want) {
			t.Errorf("want %q in:\n%s", want, out)
		}
	}
	impact("/web serves the certificate in this Secret")
	proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if r.Resource == "ingresses.networking.k8s.io" && !r.MetadataOnly {
			return faultproxy.InternalError
		}
		return nil
	})
	impact("Not checked for whether they use what goes: ingresses.networking.k8s.io.")
}
