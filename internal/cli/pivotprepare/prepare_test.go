package pivotprepare_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
)

func TestUndoTakesAllBack(t *testing.T) {
	for _, in := range []sample{currentCAPM3(), oldCAPM3()} {
		for _, scope := range []string{"--scope=crd", "--scope=object"} {
			t.Run(in.name+scope, func(t *testing.T) {
				s := newSite(t, nil).load(in)
				before := s.marks()
				s.run(1, scope)
				s.run(1, scope, "--dry-run=client")
				contains(t, s.run(1, scope, "--dry-run=server").Stdout, "0 skipped, 0 failed")
				same(t, "objects after runs that change nothing", s.marks(), before)

				run := s.report(0, scope, "--yes").Run
				s.run(0, "--check")
				s.shell.Exits(t, 0, "kubectl-owner", "undo", run, "--yes")
				same(t, "objects after undo", s.marks(), before)
			})
		}
	}
}

func TestUndoLiftsThePauseButCannotRestoreAStaleAnnotation(t *testing.T) {
	s := newSite(t, nil).add(withBMC(host("blade", "provisioned").annotated(pivot.StatusAnnotation, hostStatus("available")))...)
	want := s.marks()
	run := s.report(0, "--yes").Run
	want["BareMetalHost/blade"].Annotations[pivot.StatusAnnotation] = s.now("BareMetalHost/blade").GetAnnotations()[pivot.StatusAnnotation]
	contains(t, s.shell.Run(t, "kubectl-owner", "undo", run, "--yes").Stdout, "cannot be undone")
	same(t, "objects after undo", s.marks(), want)
}

func TestRevertOnTheSourceTakesOffOnlyOurs(t *testing.T) {
	s := newSite(t, nil).load(sample{
		crdLabels: map[string][]string{crdName("BareMetalHost"): {pivot.SeenLabel}},
		manifests: manifests(append(withBMC(
			host("free", "available", "userData: {name: data}").labelled(pivot.MoveLabel, "theirs"),
			host("held", "provisioned").annotated(pivot.PausedAnnotation, "maintenance"),
		), secret("data"))...),
	})
	before := s.marks()
	s.run(0, "--yes")
	same(t, "another's pause", s.now("BareMetalHost/held").GetAnnotations()[pivot.PausedAnnotation], "maintenance")
	contains(t, s.run(0, "--revert", "-n", "default").Stdout, "CRDs are labelled for "+s.namespace)
	s.run(1, "--revert")
	s.run(0, "--revert", "--yes")
	same(t, "objects after --revert", s.marks(), before)
	contains(t, s.run(0, "--revert", "--yes").Stdout, "Nothing to revert")
}

func TestNamespacesShareTheCRDs(t *testing.T) {
	s := newSite(t, nil).add(withBMC(host("ours", "available"))...)
	other := s.source.Namespace(t)
	s.source.LoadIn(t, other, manifests(withBMC(host("theirs", "available"))...))
	crdLabels := func() map[string]string { return getCRD(t, s.source, crdName("BareMetalHost")).GetLabels() }

	contains(t, s.run(0, "--yes").Stderr, "would reach other namespaces")
	same(t, "the CRD's labels", crdLabels(), map[string]string{pivot.SeenLabel: ""})
	same(t, "findings next door", s.report(1, "--check", "-n", other).found(), []string{"host-left-behind BareMetalHost/theirs"})

	s.run(0, "--yes", "-n", other)
	s.run(0, "--revert", "--yes")
	s.run(0, "--check", "-n", other)
	s.run(0, "--revert", "--yes", "-n", other)
	same(t, "the CRD's labels at the end", crdLabels(), nil)
}

func TestNoMoveLabelUntilEveryStatusIsWritten(t *testing.T) {
	s := newSite(t, nil).load(oldCAPM3()).add(append(withBMC(host("guarded", "available", "userData: {name: data}")), secret("data"))...)
	policy := s.source.Load(t, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [metal3.io], apiVersions: ["*"], operations: [UPDATE], resources: [baremetalhosts]}]
  validations:
  - expression: "object.metadata.name != 'guarded' || !has(object.metadata.annotations)"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, s.namespace))
	testcluster.Eventually(t, func() error {
		if s.shell.Run(t, plugin, "--dry-run=server").Code != 2 {
			return fmt.Errorf("%s is not in force", policy[0].GetName())
		}
		return nil
	})
	s.run(2, "--yes", "--scope=object")
	for name, now := range s.marks() {
		if !strings.Contains(name, "x-k8s.io") {
			same(t, "labels of "+name, now.Labels, nil)
		}
	}
	same(t, "the legacy owners left", len(s.now("BareMetalHost/blade-a").GetOwnerReferences()), 1)
}

func TestABusyHostHoldsEverything(t *testing.T) {
	s := newSite(t, nil).add(withBMC(host("idle", "available"), host("busy", "provisioning"))...)
	before := s.marks()
	held := s.report(1, "--yes")
	contains(t, strings.Join(held.found(), "\n"), "host-busy BareMetalHost/busy")
	same(t, "objects", s.marks(), before)
	_, err := os.Stat(held.Expected)
	must(t, err)
}

func TestAStatusThatChangesIsCaughtAndRewritten(t *testing.T) {
	s := newSite(t, nil).add(withBMC(host("blade", "available"))...)
	s.run(0, "--yes")
	patch(t, s.source, s.now("BareMetalHost/blade"), `{"status":{"poweredOn":false}}`, "status")
	same(t, "findings", s.report(1, "--check").found(), []string{"host-without-status BareMetalHost/blade"})
	s.run(0, "--yes")
	contains(t, s.now("BareMetalHost/blade").GetAnnotations()[pivot.StatusAnnotation], `"poweredOn":false`)
}

func TestDumpsAgreeWithTheCluster(t *testing.T) {
	s := newSite(t, nil).load(oldCAPM3()).add(newObject("Deployment", "controller-manager", `spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: manager, image: example.com/baremetal-operator:v0.14}]}}`).
		in("operators"))
	save := func(name string, result testcluster.Result) string {
		must(t, os.WriteFile(filepath.Join(s.shell.Home, name), []byte(result.Stdout), 0o600))
		return name
	}
	contains(t, s.shell.Exits(t, 1, "kubectl-owner", "audit", "--fail-on=warning").Stdout, "legacy-host-owner", "kubectl pivot-prepare -n "+s.namespace)
	for _, code := range []int{1, 0} {
		live := s.report(code, "--check")
		contains(t, strings.Join(live.found(), "\n"), "operator-running Deployment/controller-manager")
		snapshot := s.report(code, "--check", "-f", save("snapshot.json", s.shell.Exits(t, 0, "kubectl-owner", "snapshot", "-A")))
		same(t, "findings on a snapshot", snapshot.found(), live.found())
		same(t, "objects of a snapshot", snapshot.Objects, live.Objects)

		objects := save("objects.yaml", s.shell.Exits(t, 0, "kubectl", "get", "clusters,machines,metal3machines,baremetalhosts,secrets", "-o", "yaml"))
		crds := save("crds.json", s.shell.Exits(t, 0, "kubectl", "get", "crds", "-o", "json"))
		same(t, "objects of a dump", s.report(code, "--check", "-f", objects, "-f", crds).Objects, live.Objects)
		contains(t, s.run(3, "--check", "-f", objects).Stdout, "unknown", "CRD not read")
		s.run(0, "--yes")
	}
}

func TestCredentialsInAStatusStayInTheCluster(t *testing.T) {
	s := newSite(t, nil).load(halfLabelled())
	var written strings.Builder
	for _, args := range [][]string{{"--check", "-o", "json"}, {}, {"--yes", "-o", "yaml"}, {"--revert"}, {"--revert", "--yes", "-o", "json"}} {
		result := s.shell.Run(t, plugin, args...)
		written.WriteString(result.Stdout + result.Stderr)
	}
	written.WriteString(s.shell.Exits(t, 0, "kubectl-owner", "snapshot").Stdout)
	state := os.DirFS(filepath.Join(s.shell.Home, ".local", "state"))
	must(t, fs.WalkDir(state, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(state, path)
		written.Write(data)
		return err
	}))
	contains(t, written.String(), "PivotExpectation", "pivot-host", "sha256:")
	if strings.Contains(written.String(), imagePassword) {
		t.Errorf("the image's password is in:\n%s", written.String())
	}
}

// leastRights are those that docs/pivot.md gives.
func leastRights(namespace string) []testcluster.Grant {
	rule := func(verbs, groups, resources string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: strings.Split(groups, " "), Resources: strings.Fields(resources)}
	}
	return []testcluster.Grant{
		{Namespace: namespace, Rules: []rbacv1.PolicyRule{
			rule("get list", "*", "*"), rule("patch", "", "secrets"), rule("patch", "metal3.io", "*"),
		}},
		{Rules: []rbacv1.PolicyRule{
			rule("get list patch", "apiextensions.k8s.io", "customresourcedefinitions"), rule("get list", "", "namespaces"),
			rule("list", "metal3.io apps clusterctl.cluster.x-k8s.io", "baremetalhosts deployments providers"),
		}},
	}
}

func TestRights(t *testing.T) {
	s := newSite(t, nil).load(currentCAPM3())
	before := s.marks()

	blind := leastRights(s.namespace)
	blind[0].Rules[0].APIGroups = []string{"metal3.io"}
	s.shell = s.source.User(t, blind...).Shell(t)
	contains(t, s.run(1, "--yes").Stdout, "Nothing was changed, since", "forbidden")
	same(t, "objects", s.marks(), before)

	s.shell = s.source.User(t, leastRights(s.namespace)...).Shell(t)
	s.run(0, "--yes")
	s.run(0, "--revert", "--yes")
	same(t, "objects after --revert", s.marks(), before)
}

func TestBadUsage(t *testing.T) {
	s := newSite(t, nil).add(withBMC(host("blade", "available"))...)
	must(t, os.WriteFile(filepath.Join(s.shell.Home, "notes.txt"), []byte("precious"), 0o600))
	before := s.marks()
	for args, message := range map[string]string{
		"check":                       "unexpected argument",
		"--check --revert":            "--revert does not go with --check",
		"--check --yes":               "--yes does not go with --check",
		"--yes -f notes.txt":          "only --check works on a dump",
		"--verify":                    "needs the target",
		"--revert --to-context other": "acts on one cluster",
		"--scope=all":                 "use one of crd, object",
		"--yes --crd racks":           "whole name: racks.example.com",
		"--yes --crd secrets":         "no CRD of that name",
		"--check -n misspelt":         `namespace "misspelt"`,
		"--yes --expected notes.txt":  "not a list of hosts",
		"--yes --to-context nowhere":  "reading the target",
	} {
		contains(t, s.run(2, strings.Fields(args)...).Stderr, message)
	}
	same(t, "objects", s.marks(), before)
	notes, err := os.ReadFile(filepath.Join(s.shell.Home, "notes.txt"))
	must(t, err)
	same(t, "the file that was no list", string(notes), "precious")
}

func TestManyHostsReadAsFew(t *testing.T) {
	var hosts []*object
	for i := range 30 {
		hosts = append(hosts, host(fmt.Sprint("blade-", i), "available"))
	}
	s := newSite(t, nil).add(withBMC(hosts...)...)
	if lines := slices.Collect(strings.Lines(s.run(0, "--yes").Stdout)); len(lines) > 40 {
		t.Errorf("alike changes are not folded:\n%s", strings.Join(lines, ""))
	}
}
