package e2e

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func servesPolicies(t *testing.T) bool {
	return testcluster.ServerVersion(t).AtLeast(version.MajorMinor(1, 30))
}

func TestScripts(t *testing.T) {
	t.Parallel()
	if !servesPolicies(t) {
		t.Skip("TestClusterWithoutPolicies covers a cluster before 1.30")
	}
	testcluster.Scripts(t, testscript.Params{Dir: "testdata"}, "kubectl-owner")
}

const oneSecret = "{apiVersion: v1, kind: Secret, metadata: {name: login}}"

func TestClusterWithoutPolicies(t *testing.T) {
	t.Parallel()
	// A later API server is made to serve what one before 1.30 does.
	c := testcluster.New(t, "--runtime-config=admissionregistration.k8s.io/v1/validatingadmissionpolicies=false,"+
		"admissionregistration.k8s.io/v1/validatingadmissionpolicybindings=false", "--disable-admission-plugins=ValidatingAdmissionPolicy")
	c.LoadIn(t, "default", oneSecret)
	sh := c.Shell(t)
	sh.Exits(t, 1, "kubectl-owner", "protect", "secret/login", "--check")
	if said := sh.Exits(t, 2, "kubectl-owner", "protect", "secret/login", "--yes").Stderr; !strings.Contains(said, "Kubernetes 1.30") {
		t.Errorf("it does not say what the cluster lacks: %s", said)
	}
}

func TestUserWithoutRights(t *testing.T) {
	t.Parallel()
	if !servesPolicies(t) {
		t.Skip("TestClusterWithoutPolicies covers a cluster before 1.30")
	}
	c := testcluster.Shared(t)
	namespace := c.Namespace(t)
	c.LoadIn(t, namespace, oneSecret)
	all := func(verbs ...string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: verbs}}
	}
	for name, grant := range map[string]testcluster.Grant{
		"an administrator of the namespace": {Namespace: namespace, Rules: all("*")},
		"a reader of the cluster":           {Rules: all("get", "list")},
	} {
		result := c.User(t, grant).Shell(t).Exits(t, 2, "kubectl-owner", "protect", "secret/login", "-n", namespace, "--yes")
		if !strings.Contains(result.Stderr, "Guards are cluster-scoped") {
			t.Errorf("%s is not told which rights it takes: %s", name, result.Stderr)
		}
	}
}
