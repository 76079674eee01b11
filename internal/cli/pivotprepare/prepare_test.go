package pivotprepare_test

import (
	"cmp"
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
	contains(t, s.run(0, "--revert", "-n", "default").Stdout, "The cluster is prepared for "+s.namespace)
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
	s := newSite(t, nil).load(oldCAPM3()).add(deployment("controller-manager", "example.com/baremetal-operator:v0.14").in("operators"))
	save := func(name string, result testcluster.Result) string {
		must(t, os.WriteFile(filepath.Join(s.shell.Home, name), []byte(result.Stdout), 0o600))
		return name
	}
	contains(t, s.shell.Exits(t, 1, "kubectl-owner", "audit", "--fail-on=warning").Stdout, "legacy-host-owner", "kubectl pivot-prepare -n "+s.namespace)
	for _, code := range []int{1, 0} {
		live := s.report(code, "--check")
		same(t, "whether the operator runs", slices.Contains(live.found(), "operator-running Deployment/controller-manager"), code == 1)
		snapshot := s.report(code, "--check", "-f", save("snapshot.json", s.shell.Exits(t, 0, "kubectl-owner", "snapshot", "-A")))
		same(t, "findings on a snapshot", snapshot.found(), live.found())
		same(t, "objects of a snapshot", snapshot.Objects, live.Objects)

		objects := save("objects.yaml", s.shell.Exits(t, 0, "kubectl", "get", "clusters,machines,metal3machines,baremetalhosts,secrets", "-o", "yaml"))
		crds := save("crds.json", s.shell.Exits(t, 0, "kubectl", "get", "crds", "-o", "json"))
		dump := s.report(cmp.Or(code, 3), "--check", "-f", objects, "-f", crds)
		same(t, "objects of a dump", dump.Objects, live.Objects)
		contains(t, fmt.Sprint(dump.Gaps), crdName("HostFirmwareSettings"))
		contains(t, s.run(3, "--check", "-f", objects).Stdout, "unknown", "CRD not read")
		s.run(0, "--yes", "--stop-operator")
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
	s.run(0, "--check")
	s.run(0, "--revert", "--yes")
	same(t, "objects after --revert", s.marks(), before)
}

func TestWhatCannotBeListedIsNotCalledKept(t *testing.T) {
	s := newSite(t, nil).load(currentCAPM3())
	s.run(0, "--yes")
	set := s.source.LoadIn(t, s.namespace, `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, ownerReferences: [{apiVersion: `+capi+`, kind: Cluster, name: edge, uid: "@Cluster/edge"}]}
spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}}
---
apiVersion: v1
kind: Secret
metadata: {name: db, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: "@StatefulSet/db"}]}`)[0]
	same(t, "findings", s.report(1, "--check").found(), []string{"deleted-after-move Secret/db", "deleted-after-move StatefulSet/" + set.GetName()})

	rights := leastRights(s.namespace)
	rights[0].Rules[0].APIGroups = []string{"", "metal3.io", "cluster.x-k8s.io", "infrastructure.cluster.x-k8s.io"}
	s.shell = s.source.User(t, rights...).Shell(t)
	blind := s.report(3, "--check", "--fail-on=warning")
	contains(t, fmt.Sprint(blind.Gaps), "statefulsets.apps")
	same(t, "the next commands", blind.Next, []string{})
}

func TestAForgottenNamespaceFails(t *testing.T) {
	s := newSite(t, nil).add(withBMC(host("blade", "available"))...)
	for _, mode := range []string{"--check", "--yes"} {
		contains(t, s.run(1, mode, "-n", "default").Stdout, "There are hosts in "+s.namespace)
	}
}

func TestEachStepPrintsTheNext(t *testing.T) {
	s := newSite(t, nil).add(withBMC(host("blade", "available"))...).add(deployment("manager", "example.com/baremetal-operator").in("operators"))
	flags := []string{"--scope=object", "--expected", "my list.json", "--context", testcluster.ContextName}
	command := func(mode, target string) []string {
		return []string{"kubectl pivot-prepare -n " + s.namespace + " " + mode + " --scope object --expected 'my list.json' " + target + "--context testcluster"}
	}
	same(t, "after looking", s.report(1, append(flags, "--check")...).Next, command("--stop-operator", ""))
	same(t, "after a plan that was not agreed to", s.report(1, flags...).Next, []string{})
	same(t, "after preparing alone", s.report(0, append(flags, "--yes")...).Next, command("--stop-operator", ""))
	same(t, "after stopping", s.report(0, append(flags, "--yes", "--stop-operator")...).Next, command("--check", "--to-kubeconfig TARGET_KUBECONFIG "))
}

func TestBadUsage(t *testing.T) {
	s := newSite(t, nil).add(withBMC(host("blade", "available"))...)
	must(t, os.WriteFile(filepath.Join(s.shell.Home, "notes.txt"), []byte("precious"), 0o600))
	before := s.marks()
	for args, message := range map[string]string{
		"check":                       "unexpected argument",
		"--check --revert":            "--revert does not go with --check",
		"--check --stop-operator":     "--stop-operator does not go with --check",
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
