//go:build controllers

package pivotprepare_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
)

// TestControllersConformance has the real Cluster API, CAPM3 and baremetal-operator judge, on both
// sides of the real clusterctl. Their webhooks listen on every address, hence the network namespace.
func TestControllersConformance(t *testing.T) {
	for _, tool := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "clusterctl"} {
		testcluster.Tool(t, tool)
	}
	for _, r := range releases {
		testcluster.Tool(t, r.tool)
		r.source(t)
	}
	testcluster.InOwnNetwork(t, func() {
		d := &datacentre{source: newManagementCluster(t), target: newManagementCluster(t), workload: testcluster.New(t)}
		d.source.StartCollector(t)

		t.Run("runbook", func(t *testing.T) {
			f := d.newFleet(t, "metal3", layout{
				workers: 1, controlPlane: uninspectedHost, others: []hostSort{provisionedHost, pausedHost, detachedHost, externalHost},
			})
			f.keepsTheOwnerThatCAPM3PutsBack()
			f.refusesWhileTheOperatorRuns()
			f.refusesWhileAControllerIsDown()
			f.followsTheDocs()
		})
		t.Run("a scale-down under way", func(t *testing.T) { d.newFleet(t, "shrinking", layout{workers: 2}).catchesAScaleDown() })
		t.Run("seeded", func(t *testing.T) {
			outcomes := map[string]int{}
			for seed := range testcluster.Size(2, 50) {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { outcomes[d.pivotAtRandom(t, seed)]++ })
			}
			t.Logf("first attempts: %v", outcomes)
		})
		t.Run("rules", d.judgesTheBuiltInRules)
	})
}

func (d document) errors() []string {
	d.Findings = slices.DeleteFunc(slices.Clone(d.Findings), func(f finding.Finding) bool { return f.Severity != finding.Error })
	return d.found()
}

func (f *fleet) keepsTheOwnerThatCAPM3PutsBack() {
	t := f.t
	patch(t, f.source.Cluster, f.get(f.source, "BareMetalHost", "control-plane"), `{"metadata":{"ownerReferences":null}}`)
	f.await(f.source, func(m *managementCluster) error {
		if len(f.get(m, "BareMetalHost", "control-plane").GetOwnerReferences()) == 0 {
			return fmt.Errorf("%s has not put the owner back", capm3.tool)
		}
		return nil
	})
	f.awaitSteady(f.source)
	same(t, "findings of preparing", f.report(0, "--yes").found(),
		[]string{"host-owned-by-machine Namespace/metal3", "operator-running Deployment/" + operator.deployment()})
	same(t, "the changes of a second run", len(f.report(0, "--yes").Changes), 0)
}

// The namespace is prepared, and is left so, with the operator running.
func (f *fleet) refusesWhileTheOperatorRuns() {
	t, source := f.t, f.source
	const webhook = "ValidatingWebhookConfiguration/baremetal-operator-validating-webhook-configuration"
	same(t, "errors", f.report(1, checkFlags).errors(), []string{"operator-running Deployment/" + operator.deployment()})

	patch(t, source.Cluster, source.deployment(t, operator), `{"spec":{"replicas":0}}`)
	source.setPods(t, operator, 0)
	same(t, "errors when it runs with no Deployment", f.report(1, checkFlags).errors(), []string{"operator-running Lease/baremetal-operator"})

	source.stop(t, operator)
	refused := f.report(1, checkFlags)
	same(t, "errors when it is stopped, and its webhook stays", refused.errors(), []string{"webhook-down " + webhook})
	contains(t, strings.Join(refused.Next, "\n"), "--stop-operator")
	source.scale(t, operator, 1)

	state := func() string {
		configuration := source.Get(t, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", strings.Split(webhook, "/")[1])
		d := source.deployment(t, operator)
		return fmt.Sprint(string(field(t, configuration, "webhooks")), configuration.GetAnnotations(), string(field(t, d, "spec")), d.GetAnnotations())
	}
	before := state()
	run := f.report(0, prepareFlags).Run
	source.start(t, operator, "--enable-leader-election=false")
	same(t, "errors when only its webhook shows that it runs", f.report(1, checkFlags).errors(),
		[]string{"operator-running CustomResourceDefinition/baremetalhosts.metal3.io"})
	source.stop(t, operator)
	f.exits(0, "kubectl owner undo --yes "+run)
	same(t, "the operator and its webhook after undo", state(), before)
}

// The namespace is prepared, and is left as it was before that.
func (f *fleet) refusesWhileAControllerIsDown() {
	t := f.t
	f.report(0, prepareFlags)
	const crd = "webhook-down CustomResourceDefinition/"

	f.source.scale(t, capm3, 0)
	errors := f.report(1, checkFlags).errors()
	same(t, "errors with CAPM3 at 0", errors,
		[]string{"controller-down Deployment/capm3-controller-manager", crd + "metal3clusters.infrastructure.cluster.x-k8s.io"})
	f.source.scale(t, capm3, 1)

	// These two still look available.
	f.target.stop(t, operator)
	f.target.stop(t, clusterAPI)
	same(t, "errors with the target's webhooks dead", f.report(1, checkFlags).errors(),
		[]string{crd + "baremetalhosts.metal3.io", crd + "clusters.cluster.x-k8s.io"})
	f.target.restore(t)

	f.report(0, checkFlags)
	f.report(0, "--revert --yes")
	f.awaitSteady(f.source)
}

var runbookCommand = regexp.MustCompile(`(?m)^ +(?:\$ )?((?:kubectl|clusterctl) .*)$`)

// followsTheDocs runs the commands of the runbook in order, each of which an earlier one must have printed.
func (f *fleet) followsTheDocs() {
	t := f.t
	page, err := os.ReadFile(testcluster.RepoPath(t, "docs", "pivot.md"))
	must(t, err)
	_, runbook, _ := strings.Cut(string(page), "\n## Runbook\n")
	runbook, _, _ = strings.Cut(runbook, "\n## ")
	var commands []string
	for _, match := range runbookCommand.FindAllStringSubmatch(runbook, -1) {
		commands = append(commands, match[1])
	}
	move := slices.IndexFunc(commands, func(command string) bool { return strings.HasPrefix(command, "clusterctl move") })
	if move < 1 {
		t.Fatalf("the runbook's commands are %q", commands)
	}
	printed := f.exits(1, commands[0])
	follow := func(commands []string) {
		for _, command := range commands {
			contains(t, printed, "  "+command+"\n")
			if strings.Contains(command, "--stop-operator") || strings.Contains(command, "--revert") {
				command += " --yes" // in place of the answer on a terminal
			}
			printed += f.exits(0, command)
		}
	}
	follow(commands[1:move])
	f.arrivesWhole(func() { follow(commands[move:]) })
	f.exits(0, f.command(verifyFlags))
}

// A Machine that is being deleted comes back to life on the target, where its MachineSet then has one too many.
func (f *fleet) catchesAScaleDown() {
	t := f.t
	f.report(0, prepareFlags)
	f.report(0, checkFlags)
	pasts := f.pasts(f.source)
	for _, machine := range f.workers(f.source) {
		f.annotate(f.source, &machine, "pre-drain.delete.hook.machine.cluster.x-k8s.io/slow", `""`)
	}
	f.changeWorkers(`{"replicas":1}`)
	var leaving string
	f.await(f.source, func(m *managementCluster) error {
		for _, machine := range f.workers(m) {
			if machine.GetDeletionTimestamp() != nil {
				leaving = machine.GetName()
				return nil
			}
		}
		return fmt.Errorf("none of %q is being deleted", f.machines(m))
	})
	contains(t, strings.Join(f.report(1, checkFlags).errors(), "\n"), "change-in-progress Machine/"+leaving)
	contains(t, f.exits(1, f.command(prepareFlags)), "Nothing was changed", f.command("--revert"))

	// The user moves all the same.
	f.exits(0, "clusterctl move -n "+f.namespace+" --to-kubeconfig target.kubeconfig")
	f.await(f.target, func(m *managementCluster) error {
		for _, machine := range f.workers(m) {
			if machine.GetDeletionTimestamp() != nil {
				return nil
			}
		}
		return fmt.Errorf("the target deletes none of %q", f.machines(m))
	})
	contains(t, strings.Join(f.report(1, verifyFlags).errors(), "\n"), "change-in-progress Machine/")
	same(t, "the number of hosts on the target", len(f.pasts(f.target)), len(pasts))
	f.report(0, "--revert --yes")
}

// pivotAtRandom follows the runbook and obeys its exit codes. After a refusal it does as it
// is told, and must then be let through. It returns how the first attempt ended.
func (d *datacentre) pivotAtRandom(t *testing.T, seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 17))
	l := layout{workers: 1 + random.IntN(2), controlPlane: oneOf(random, spareHost, spareHost, uninspectedHost, pausedHost, detachedHost)}
	for _, sort := range []hostSort{spareHost, provisionedHost, pausedHost, detachedHost, externalHost, uninspectedHost} {
		if random.IntN(3) == 0 {
			l.others = append(l.others, sort)
		}
	}
	change := oneOf(random, "", "", "scale up", "scale down", "rollout", "deletion")
	late, headStart := random.IntN(3) == 0, random.IntN(8)
	side, stopped := oneOf(random, "source", "target"), oneOf(random, nil, nil, nil, nil, nil, nil, clusterAPI, capm3, operator)
	t.Logf("%+v; change %q, after preparing: %t, %d steps ahead; stopped on the %s: %t", l, change, late, headStart, side, stopped != nil)

	f := d.newFleet(t, fmt.Sprint("seed-", seed), l)
	disturb := func() {
		f.begin(change)
		for range headStart {
			time.Sleep(300 * time.Millisecond)
			f.step(f.source)
		}
		if stopped != nil {
			map[string]*managementCluster{"source": f.source, "target": f.target}[side].scale(t, stopped, 0)
		}
	}
	if !late {
		disturb()
	}
	refusedBy, last := "preparing", f.report(anyCode, prepareFlags)
	if last.Code == 0 {
		if late {
			disturb()
		}
		refusedBy, last = "the check", f.report(anyCode, checkFlags)
	}
	outcome := "let through, steady"
	switch steady := change == "" && stopped == nil; {
	case last.Code != 0 && steady:
		t.Fatalf("%s refused a steady namespace: %+v", refusedBy, last)
	case last.Code != 0:
		outcome = "refused by " + refusedBy
		t.Logf("%s: %q", outcome, last.errors())
		for _, r := range []*release{clusterAPI, capm3} {
			f.source.scale(t, r, 1)
		}
		f.target.restore(t)
		f.report(0, "--revert --yes")
		f.source.restore(t)
		f.awaitSteady(f.source)
		f.report(0, prepareFlags)
		last = f.report(0, checkFlags)
	case !steady:
		outcome = "let through, disturbed"
	}
	f.arrivesWhole(func() {
		f.exits(0, last.Next[0])
		for _, revert := range parseReport(t, 0, f.run(last.Next[1]+" -o json")).Next {
			f.exits(0, revert+" --yes")
		}
	})
	return outcome
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (f *fleet) begin(change string) {
	workers := f.workers(f.source)
	switch change {
	case "scale up":
		f.changeWorkers(fmt.Sprintf(`{"replicas":%d}`, len(workers)+1))
	case "scale down":
		f.changeWorkers(fmt.Sprintf(`{"replicas":%d}`, len(workers)-1))
	case "rollout":
		f.changeWorkers(`{"template":{"spec":{"version":"v1.34.3"}}}`)
	case "deletion":
		f.source.Delete(f.t, &workers[0], metav1.DeletePropagationBackground)
	}
}
