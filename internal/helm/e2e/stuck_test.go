package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
)

func lines(output string) []string { return strings.Split(output, "\n") }

func TestKilledUpgrade(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.deploy("a", "mine")
		s.hold("a", "mine", claim("pages"), "new")()
		s.found(s.audit(0))
		d := s.audit(1, "--stuck-after=1ns", "--fail-on=warning")
		s.found(d, "helm-release-stuck sh.helm.release.v1.a.v2 a")
		s.says(d.Findings[0].Message, "that deletes", "PersistentVolumeClaim "+s.id("pages"))
		s.deletes(s.parse(s.paste(0, d.Findings[0].Remedy, "-o", "json")), "pages", "new")

		refusal := s.pipe(s.template("a", "mine"), 2, "helm-check", "a", "-f", "-").Stderr
		s.says(refusal, "that deletes PersistentVolumeClaim "+s.id("pages"))
		s.paste(0, s.quoted(refusal, "kubectl annotate"))
		s.deletes(s.parse(s.paste(0, s.quoted(refusal, "kubectl owner helm-check"), "-o", "json")), "new")
		s.paste(0, s.quoted(refusal, "helm rollback"))
		s.found(s.audit(0, "--stuck-after=1ns", "--fail-on=warning", "--skip=helm-release-gone"))
		s.expect("new", "gone")
		s.expect("mine", "a")
		if pages := s.cluster.Get(s, "v1", "PersistentVolumeClaim", s.namespace, "pages"); pages == nil || pages.GetDeletionTimestamp() != nil {
			s.Error("the claim did not survive")
		}
	})
}

func TestKilledInstallIsEndedWithoutLoss(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.hold("a", "mine")()
		refusal := s.pipe(s.template("a", "mine"), 2, "helm-check", "a", "-f", "-").Stderr
		s.says(refusal, "deletes nothing")
		s.paste(0, s.quoted(refusal, "helm rollback"))
		s.found(s.audit(0, "--stuck-after=1ns"))
		s.expect("mine", "a")
		s.deploy("a", "mine")
	})
}

func testUnservedKind(s site) {
	group := s.namespace + ".example.com"
	s.cluster.Load(s, definition(group))
	s.awaitKind("moulds."+group, true)
	for _, release := range []string{"a", "b"} {
		s.deploy(release, release, "{apiVersion: "+group+"/v1, kind: Mould, metadata: {name: "+release+"}}")
	}
	s.shell.Exits(s, 0, "kubectl", "delete", "crd", "moulds."+group)
	s.awaitKind("moulds."+group, false)
	s.must(os.RemoveAll(filepath.Join(s.shell.Home, ".kube", "cache"))) // helm would trust its copy of discovery

	s.found(s.checkChart(1, "a", "a"), "helm-kind-unserved sh.helm.release.v1.a.v1 a")
	s.helm(1, s.deployArgs("a", "a")...)
	s.found(s.check(1, "b", "--uninstall"), "helm-kind-unserved sh.helm.release.v1.b.v1 b")
	s.helm(1, "uninstall", "b")

	d := s.audit(1)
	s.found(d, "helm-kind-unserved sh.helm.release.v1.a.v1 a", "helm-kind-unserved sh.helm.release.v1.b.v1 b")
	for _, f := range d.Findings {
		s.paste(0, f.Remedy, "--settle=0", "--yes")
	}
	// The failed uninstall has left b uninstalling.
	d = s.audit(0, "--stuck-after=1ns")
	s.found(d, "helm-release-stuck sh.helm.release.v1.b.v1 b")
	s.deletes(s.parse(s.paste(0, d.Findings[0].Remedy, "-o", "json")), "b")
	s.paste(0, s.quoted(d.Findings[0].Message, "helm uninstall"))
	s.deploy("a", "a")
	s.found(s.audit(0, "--stuck-after=1ns"))
	s.expect("a", "a")
	s.expect("b", "gone")
}

func TestUpgradeRestoresAMissingObject(t *testing.T) {
	withEachHelm(t, func(s site) {
		s.deploy("a", "mine", "x")
		s.shell.Exits(s, 0, "kubectl", "delete", "cm/x")
		s.paste(0, s.quoted(s.audit(0).Findings[0].Message, "helm upgrade"), s.chart("mine", "x")...)
		s.found(s.audit(0))
		s.expect("x", "a")
	})
}

func TestAdoptionConflict(t *testing.T) {
	withEachHelm(t, func(s site) {
		service := func(port string) string {
			return "{apiVersion: v1, kind: Service, metadata: {name: box}, spec: {selector: {app: box}, ports: [{name: web, port: 80, targetPort: " + port + "}]}}"
		}
		s.shell.Exits(s, 0, "kubectl", "apply", "-f", s.file("service.yaml", "---\n"+service("8080")))
		warning := s.pipe(s.template("a", service("9090")), 0, "transfer", "-f", "-", "--to-release", s.id("a"), "--yes").Stderr
		s.says(warning, "kubectl-client-side-apply manages .spec.ports[].targetPort", "--force-conflicts")
		s.found(s.checkChart(0, "a", service("8080")))
		if s.version().LessThan(version.MajorMinor(4, 0)) {
			s.found(s.checkChart(0, "a", service("9090")))
			s.deploy("a", service("9090"))
			return
		}
		s.found(s.checkChart(1, "a", service("9090")), "helm-apply-conflict box a")
		s.found(s.checkChart(0, "a", service("9090"), "--force-conflicts"))
		s.says(s.helm(1, s.deployArgs("a", service("9090"))...).Stderr, "conflict")
		s.deploy("a", service("9090"), "--force-conflicts")
		s.found(s.audit(0))
	})
}
