package pivot

import (
	"fmt"
	"strings"
	"testing"

	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const hasNode = "status: {nodeRef: {name: node}}"

// pool adds a MachineDeployment, and a MachineSet for each pair of replicas wanted and Machines owned.
func (l lab) pool(body string, sets ...[2]int) (machines []*inventory.Object) {
	l.define(capi+"MachineDeployment", SeenLabel)
	l.define(capi+"MachineSet", SeenLabel)
	inCluster := it.Label(clusterNameLabel, "c")
	pool := l.Add(capi+"MachineDeployment lab/pool", it.OwnedBy(l.cluster()), it.Body(body), inCluster)
	for i, counts := range sets {
		set := l.Add(fmt.Sprint(capi, "MachineSet lab/set", i), it.OwnedBy(pool), it.Body(fmt.Sprintf("spec: {replicas: %d}", counts[0])), inCluster)
		for j := range counts[1] {
			machines = append(machines, l.Add(fmt.Sprint(capi, "Machine lab/m", i, "-", j), it.OwnedBy(set), it.Body(hasNode), inCluster))
		}
	}
	return machines
}

func imageHost(state, spec, written string) hostSpec {
	status := `{"lastUpdated":"2026-02-01T08:00:00Z","provisioning":{"state":"` + state + `","image":{"url":"` + written + `"}}}`
	return hostSpec{spec, status, annotations{PausedAnnotation: pauseValue, StatusAnnotation: status}}
}

func TestWhatIsUnderWayIsRefused(t *testing.T) {
	const two = "spec: {replicas: 2}\n"
	machine := func(body string) func(lab) {
		return func(l lab) { l.Add(capi+"Machine lab/m", it.OwnedBy(l.cluster()), it.Body(body)) }
	}
	controlPlane := func(body string) func(lab) {
		return func(l lab) {
			l.define("controlplane."+capi+"KubeadmControlPlane", SeenLabel)
			l.Add("controlplane."+capi+"KubeadmControlPlane lab/cp", it.OwnedBy(l.cluster()), it.Body(body))
		}
	}
	cluster := func(condition string) func(lab) {
		return func(l lab) {
			l.Add(capi+"Cluster lab/c", it.Body(strings.Replace(readyCluster, "[", "["+condition+", ", 1)))
		}
	}
	for name, c := range map[string]struct {
		build       func(lab)
		want, words string
	}{
		"a steady pool, with an old set": {build: func(l lab) {
			l.pool(two+"status: {replicas: 2, upToDateReplicas: 2, conditions: [{type: RollingOut, status: 'False'}]}", [2]int{2, 2}, [2]int{0, 0})
		}},
		"a scale that no controller has seen": {func(l lab) { l.pool(two, [2]int{3, 3}) }, "change-in-progress pool", "from 3 to 2 Machines"},
		"a set with a Machine too many":       {func(l lab) { l.pool(two, [2]int{2, 3}) }, "change-in-progress set0", "from 3 to 2 Machines"},
		"two sets in use":                     {func(l lab) { l.pool(two, [2]int{1, 1}, [2]int{1, 0}) }, "change-in-progress pool", "rolling out"},
		"a template that no controller has seen": {
			func(l lab) { l.pool(two+"metadata: {generation: 3}\nstatus: {observedGeneration: 2}", [2]int{2, 2}) }, "change-in-progress pool", "has not acted",
		},
		"a Machine being deleted, with its parts": {func(l lab) {
			m := l.Add(capi+"Machine lab/m", it.OwnedBy(l.cluster()), it.Body(hasNode), it.Terminating("capi"))
			l.Add("v1 Secret lab/data", it.OwnedBy(m), it.Terminating("x"))
		}, "change-in-progress m", "in its place"},
		"something that stays being deleted": {build: func(l lab) { l.Add("v1 Secret lab/other", it.Terminating("x")) }},
		"a control plane scaling":            {controlPlane("spec: {replicas: 3}\nstatus: {replicas: 4}"), "change-in-progress cp", "scaling"},
		"a v1beta1 control plane upgrading":  {controlPlane("spec: {replicas: 3}\nstatus: {replicas: 3, updatedReplicas: 1}"), "change-in-progress cp", "rolling out"},
		"a Cluster's own word":               {cluster("{type: RollingOut, status: 'True'}"), "change-in-progress c", "rolling out"},
		"a deferred upgrade":                 {build: cluster("{type: TopologyReconciled, status: 'False', reason: MachineDeploymentsUpgradeDeferred}")},
		"a Machine that failed its health check": {
			machine("status: {nodeRef: {name: node}, conditions: [{type: OwnerRemediated, status: 'False'}]}"), "change-in-progress m", "remediated",
		},
		"a Machine marked for remediation": {
			machine("metadata: {annotations: {" + remediateAnnotation + ": ''}}\n" + hasNode), "change-in-progress m", remediateAnnotation,
		},
		"a reboot by CAPM3": {func(l lab) {
			l.define("infrastructure."+capi+"Metal3Remediation", SeenLabel)
			l.Add("infrastructure."+capi+"Metal3Remediation lab/r", it.OwnedBy(l.cluster()))
		}, "change-in-progress r", "remediating"},

		"a consumer that has gone":       {func(l lab) { l.host("a", carried(consumed)) }, "host-consumer-mismatch a", "does not exist"},
		"a consumer that names no host":  {func(l lab) { l.machine(""); l.host("a", carried(consumed)) }, "host-consumer-mismatch a", "names no host"},
		"a host that names no consumer":  {func(l lab) { l.machine("a"); l.host("a", carried("")) }, "host-consumer-mismatch m", "names nothing"},
		"a consumer whose host has gone": {func(l lab) { l.machine("a") }, "host-consumer-mismatch m", "does not exist"},
		"a consumed host that is available": {
			func(l lab) { l.machine("a"); l.host("a", imageHost("available", consumed, "")) }, "host-consumer-mismatch a", "not provisioned",
		},
		"another provider's consumer": {build: func(l lab) { l.host("a", carried("consumerRef: {apiVersion: example.com/v1, kind: Lease, name: x}")) }},

		"an image as written": {build: func(l lab) { l.host("a", imageHost("provisioned", "image: {url: os}", "os")) }},
		"an image taken away": {func(l lab) { l.host("a", imageHost("provisioned", "", "os")) }, "host-busy a", "revert, wait"},
		"another image":       {func(l lab) { l.host("a", imageHost("provisioned", "image: {url: new}", "os")) }, "host-busy a", "deprovisioned"},
		"a first image":       {func(l lab) { l.host("a", imageHost("available", "online: true, image: {url: os}", "")) }, "host-busy a", "be provisioned"},
		"an inspection asked for": {func(l lab) {
			h := imageHost("available", "", "")
			h.annotations[inspectAnnotation] = ""
			l.host("a", h)
		}, "host-busy a", "inspected"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, SeenLabel, HierarchyLabel)
			l.host("spare", carried(""))
			c.build(l)
			findings := l.assess().Findings
			same(t, "findings", strings.TrimPrefix(strings.Join(found(t, findings), "\n"), "error "), c.want)
			same(t, "whether preparing waits", l.prepare(inLab).Held != "", c.want != "")
			if len(findings) > 0 && !strings.Contains(findings[0].Message, c.words) {
				t.Errorf("no %q in: %s", c.words, findings[0].Message)
			}
		})
	}
}

func TestAHostHeldByItsUserIsOnlyAWarning(t *testing.T) {
	l := newLab(t, SeenLabel, HierarchyLabel)
	paused, detached := imageHost("provisioned", "", "os"), imageHost("provisioned", "", "os")
	paused.annotations[PausedAnnotation], detached.annotations[detachedAnnotation] = "theirs", ""
	l.host("paused", paused)
	l.host("detached", detached)
	same(t, "findings", found(t, l.assess().Findings), []string{"warning host-busy detached", "warning host-busy paused"})
}

func TestVerifyComparesWhatArrivedWithWhatLeft(t *testing.T) {
	const left = `{"lastUpdated":"2026-02-01T08:00:00Z","hardware":{"hostname":"a"},"provisioning":{"state":"provisioned","image":{"url":"os"}},` +
		`"operationHistory":{"provision":{"start":"2026-01-01T00:00:00Z"}}}`
	const spec = "image: {url: os}"
	without := func(part string) string { return strings.Replace(left, part, "", 1) }
	for name, c := range map[string]struct {
		spec, status string
		machines     int
		want         []string
	}{
		"all of it":              {spec, left, 2, nil},
		"no hardware":            {spec, without(`"hardware":{"hostname":"a"},`), 2, []string{"error status-lost a"}},
		"provisioned again":      {spec, strings.Replace(left, "2026-01-01", "2026-03-01", 1), 2, []string{"error status-lost a"}},
		"released meanwhile":     {"", left, 2, []string{"error host-busy a"}},
		"a Machine back to life": {spec, left, 3, []string{"error change-in-progress set0"}},
	} {
		t.Run(name, func(t *testing.T) {
			before, target := newLab(t), newLab(t)
			before.host("a", hostSpec{spec: spec, status: left})
			target.host("a", hostSpec{c.spec, "", annotations{PausedAnnotation: pauseValue, StatusAnnotation: c.status}}, it.Label(clusterNameLabel, "c"))
			target.pool("spec: {replicas: 2}\nstatus: {replicas: 0}", [2]int{2, c.machines})
			target.Add(capi+"Machine lab/of-another-cluster", it.Terminating("capi"))
			same(t, "findings", found(t, Verify(before.prepare(inLab).Expected, newLab(t).Inventory, target.Inventory).Findings), c.want)
		})
	}
}
