package e2e

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
)

func TestTransferBetweenReleases(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.deploy("a", "mine", "x")
		s.deploy("a", "mine", "x", "more")
		s.deploy("b", "theirs")
		s.cluster.LoadIn(s, s.namespace, object("ConfigMap", "unmanaged"))
		s.helm(1, s.deployArgs("b", "theirs", "x", "unmanaged")...)
		transfer := []string{"transfer", "cm/x", "cm/unmanaged", "--to-release", s.id("b")}

		s.owner(1, transfer...)
		s.expect("x", "a")
		transfer = append(transfer, "--yes")
		s.owner(0, transfer...)
		s.owner(0, "undo", "--yes")
		s.expect("x", "a")
		s.expect("unmanaged", "")
		s.says(s.helm(0, "get", "manifest", "a").Stdout, `name: "x"`)

		s.owner(0, transfer...)
		if again := s.parse(s.owner(0, append(transfer, "-o", "json")...)); len(again.Changes) > 0 {
			s.Errorf("a second run plans %+v", again.Changes)
		}
		s.deploy("b", "theirs", "x", "unmanaged")
		// With b listing them, undo would leave them contested.
		s.says(s.owner(1, "undo", "--yes").Stdout, "release "+s.id("b")+" has gained a revision")
		s.found(s.audit(0))
		s.helm(0, "rollback", "a", "1")
		s.deploy("a", "mine")
		s.helm(0, "uninstall", "a")
		s.expect("x", "b")
		s.helm(0, "uninstall", "b")
		s.expect("x", "gone")
		s.expect("unmanaged", "gone")
	})
}

func TestUndoLeavesATransferThatALaterRunFinished(t *testing.T) {
	t.Parallel()
	s := newSite(t, "helm4")
	s.deploy("a", "mine", "x")
	proxy := faultproxy.Start(t, s.cluster.In(t, s.namespace))
	proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if r.Method == http.MethodPatch && r.Name == "x" {
			return faultproxy.InternalError
		}
		return nil
	})
	transfer := []string{"transfer", "cm/x", "--to-release", s.id("b"), "--yes", "--journal-dir", t.TempDir()}
	first := regexp.MustCompile(`undo (\d\S+)`).FindStringSubmatch(s.as(proxy.Access).owner(2, transfer...).Stdout)[1]
	s.owner(0, transfer...)
	s.says(s.owner(1, append([]string{"undo", first}, transfer[4:]...)...).Stdout, "a later run")
	s.deploy("a", "mine")
	s.expect("x", "b")
}

func TestSplitAChart(t *testing.T) {
	withEachHelm(t, func(s site) {
		role := clusterRole(s.namespace)
		s.deploy("whole", "web", "db", role, "hooked")
		part := []string{"db", "new", role, object("ConfigMap", "hooked", "helm.sh/hook: test")}
		// The objects are where the new release would put them, whatever the current namespace.
		result := s.as(s.cluster.Access).pipe(s.template("part", part...), 0, "transfer", "-f", "-", "--to-release", s.id("part"), "--yes")
		s.says(result.Stderr, "no record yet")
		s.expect("hooked", "whole")

		s.deploy("whole", "web")
		s.expect("db", "part")
		s.deploy("part", part...)
		s.found(s.audit(0))
		s.helm(0, "uninstall", "whole")
		s.expect("db", "part")
	})
}

func TestTransferMovesEveryObjectOfItsInput(t *testing.T) {
	withEachHelm(t, func(s site) {
		get := func(name string, format ...string) string {
			return s.shell.Exits(s, 0, "kubectl", append([]string{"get", "cm", name, "-o"}, format...)...).Stdout
		}
		forms := map[string]func(x, y string) string{
			"lines":    func(x, y string) string { return get(x, "jsonpath={@}") + "\n" + get(y, "jsonpath={@}") + "\n" },
			"appended": func(x, y string) string { return get(x, "json") + get(y, "json") },
			"marked":   func(x, y string) string { return "\ufeff" + get(x, "yaml") + "\ufeff" + get(y, "yaml") },
		}
		var moved []string
		for form := range forms {
			moved = append(moved, form+"-x", form+"-y")
		}
		s.deploy("a", append(moved, "mine")...)
		for form, save := range forms {
			s.pipe(save(form+"-x", form+"-y"), 0, "transfer", "-f", "-", "--to-release", s.id("b"), "--yes")
		}
		s.deploy("a", "mine")
		for _, name := range moved {
			s.expect(name, "b")
		}
	})
}

func TestTransferRefusesBadInput(t *testing.T) {
	t.Parallel()
	s := newSite(t, "helm4")
	s.says(s.owner(2, "transfer", "cm/x", "--to-release", "b").Stderr, "NAMESPACE/NAME")
	s.says(s.owner(2, "transfer", "cm/x", "--to-release", s.id("b")).Stderr, "not found")
	s.says(s.owner(2, "transfer", "-f", "-", "--to-release", s.id("b")).Stderr, "holds no objects")
	s.says(s.pipe(object("ConfigMap", "x"), 2, "transfer", "-f", "-", "--to-release", s.id("b")).Stderr, "none of")
}
