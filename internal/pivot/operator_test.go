package pivot

import (
	"slices"
	"strings"
	"testing"
	"time"

	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// operator adds its Deployment, with more of the container's fields.
func (l lab) operator(name, replicas, status, container string, options ...it.Option) *inventory.Object {
	return l.Add("apps/v1 Deployment x/"+name, append(options, it.Body("metadata: {namespace: x}\nspec: {replicas: "+replicas+
		", template: {spec: {containers: [{command: [/baremetal-operator], "+container+"}]}}}\nstatus: {"+status+"}"))...)
}

func (l lab) webhook(policy string, options ...it.Option) {
	l.Add("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration hooks", append(options, it.Body(`webhooks:
- {name: hosts.policy.example.com, failurePolicy: Fail, rules: [{apiGroups: [metal3.io]}]}
- {name: ippool.ipam.metal3.io, failurePolicy: Fail, rules: [{apiGroups: [ipam.metal3.io]}]}
- {name: baremetalhost.metal3.io, failurePolicy: `+policy+`, rules: [{apiGroups: [metal3.io]}]}`))...)
}

func (l lab) lease(holder string, age time.Duration) {
	l.Add("coordination.k8s.io/v1 Lease x/"+operatorLease,
		it.Body("spec: {leaseDurationSeconds: 60, holderIdentity: '"+holder+"', renewTime: '"+it.Now.Add(-age).Format(time.RFC3339)+"'}"))
}

func TestEverySignOfAnOperator(t *testing.T) {
	answered := DryRun{Object: inventory.Ref{APIVersion: "metal3.io/v1alpha1", Kind: HostKind.Kind}, DeniedBy: "baremetalhost.metal3.io"}
	for name, c := range map[string]struct {
		build   func(lab)
		dryRuns []DryRun
		want    string
	}{
		"running":  {build: func(l lab) { l.operator("d", "1", "", ""); l.webhook(failClosed) }, want: "operator-running d"},
		"stopping": {build: func(l lab) { l.operator("d", "0", "terminatingReplicas: 1", "") }, want: "operator-running d"},
		"stopped":  {build: func(l lab) { l.operator("d", "0", "", ""); l.webhook(failOpen); l.lease("", 0) }},
		"killed":   {build: func(l lab) { l.lease("pod", 2*time.Minute) }},
		"for this namespace": {
			build: func(l lab) { l.operator("d", "1", "", "args: ['--namespace=a,lab']") }, want: "operator-running d",
		},
		"for its own namespace": {build: func(l lab) {
			l.operator("d", "1", "", "env: [{name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]")
			l.webhook(failClosed)
			l.lease("pod", 0)
		}},
		"for a namespace that is not spelt out": {
			build: func(l lab) { l.operator("d", "1", "", "args: [-namespace, '$(NS)']") }, want: "operator-running d",
		},
		"its installer and its Ironic": {build: func(l lab) {
			l.Add("apps/v1 Deployment x/a", it.Body("metadata: {name: cluster-baremetal-operator}"))
			l.Add("apps/v1 Deployment x/b", it.Body("metadata: {name: baremetal-operator-ironic}"))
		}},
		"only a Lease":                  {build: func(l lab) { l.lease("pod", 90*time.Second) }, want: "operator-running baremetal-operator"},
		"only a webhook that answers":   {func(l lab) { l.webhook(failOpen) }, []DryRun{answered}, "operator-running baremetalhosts.metal3.io"},
		"a webhook that it left behind": {build: func(l lab) { l.operator("d", "0", "", ""); l.webhook(failClosed) }, want: "webhook-down hooks"},
		"in a first snapshot": {build: func(l lab) {
			l.Add("apps/v1 Deployment x/d").Details = new(inventory.Details).With("pivot-running-operator", inventory.Encoded("true"))
		}, want: "operator-running d"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, SeenLabel, HierarchyLabel)
			l.host("a", carried(""))
			c.build(l)
			findings := found(t, Assess(l.Inventory, nil, inLab, c.dryRuns...).Findings)
			same(t, "findings", strings.TrimPrefix(strings.Join(findings, "\n"), "error "), c.want)
		})
	}
}

var stopInLab = Request{Namespace: "lab", Scope: OnCRDs, StopOperator: true}

func TestStoppingTheOperator(t *testing.T) {
	l := newLab(t, SeenLabel, HierarchyLabel)
	l.host("a", hostSpec{status: status("available")})
	l.operator("ours", "2", "", "")
	l.operator("theirs", "1", "", "args: [--namespace, other]")
	l.webhook(failClosed)
	same(t, "findings without the flag", found(t, l.prepare(inLab).Findings), []string{"warning operator-running ours"})

	prepared := l.prepare(stopInLab)
	same(t, "plan", edits(prepared.Plan), []string{"hooks +failurePolicy", "a +paused +status", "ours +replicas"})
	same(t, "the webhook", prepared.Plan.Changes()[0].Edits[0].Path, []string{"webhooks", "2", "failurePolicy"})
	same(t, "findings", found(t, prepared.Findings), nil)
	inOrder(t, prepared.Plan)
}

func TestAWebhookWithNoDeploymentIsNotLoosened(t *testing.T) {
	l := newLab(t, SeenLabel, HierarchyLabel)
	l.host("a", carried(""))
	l.webhook(failClosed)
	prepared := l.prepare(stopInLab)
	same(t, "plan and findings", append(edits(prepared.Plan), found(t, prepared.Findings)...), []string{"error webhook-down hooks"})
}

func TestRevertStartsTheOperator(t *testing.T) {
	for name, c := range map[string]struct {
		namespaces string
		host       annotations
		want       []string
	}{
		"last of all":                    {`"lab"`, annotations{PausedAnnotation: pauseValue}, []string{"a -paused", "d +replicas", "hooks +failurePolicy"}},
		"not while another relies on it": {`"lab","other"`, nil, []string{"d", "hooks", "info not-reverted d", "info not-reverted hooks"}},
		"not after half a move":          {`"lab"`, annotations{deleteForMoveAnnotation: ""}, []string{"error not-reverted d"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			record := func(field string) it.Option {
				return it.Annotation(RecordAnnotation, `{"formatVersion":1,"namespaces":[`+c.namespaces+`],`+field+`}`)
			}
			l.host("a", hostSpec{"", status("provisioned"), c.host})
			l.operator("d", "0", "", "", record(`"replicas":2`))
			l.webhook(failOpen, record(`"webhooks":["baremetalhost.metal3.io"]`))
			reversal := Revert(l.Inventory, "lab")
			same(t, "plan and findings", append(edits(reversal.Plan), found(t, reversal.Findings)...), c.want)
			inOrder(t, reversal.Plan)
		})
	}
}

func TestControllersThatTheMoveNeeds(t *testing.T) {
	l, target := newLab(t, SeenLabel, HierarchyLabel), newLab(t)
	l.machine("a")
	l.host("a", carried(consumed))
	l.Add("apps/v1 Deployment x/capm3", it.Label(providerLabel, "infrastructure-metal3"), it.Body("spec: {replicas: 0}"))
	l.Add("apps/v1 Deployment x/unused", it.Label(providerLabel, "infrastructure-aws"), it.Body("spec: {replicas: 0}"))
	l.Add("apps/v1 Deployment x/up", it.Label(providerLabel, "cluster-api"), it.Body("status: {availableReplicas: 1}"))
	target.Add("apps/v1 Deployment x/crashing", it.Label(providerLabel, "cluster-api"), it.Body("status: {replicas: 1}"))
	target.operator("operator", "0", "", "")
	same(t, "findings", found(t, Assess(l.Inventory, target.Inventory, inLab).Findings),
		[]string{"error controller-down capm3", "error controller-down crashing", "error controller-down operator"})
}

func TestTheOwnerIsLeftOnlyWhereCAPM3PutsItBack(t *testing.T) {
	provider := func(version string) func(lab) {
		return func(l lab) {
			l.Add("clusterctl.cluster.x-k8s.io/v1alpha3 Provider x/metal3", it.Body("{providerName: metal3, type: InfrastructureProvider, version: "+version+"}"))
		}
	}
	for name, c := range map[string]struct {
		install func(lab)
		kept    bool
	}{
		"v1.13":         {provider("v1.13.2"), true},
		"v1.14":         {provider("v1.14.0-rc.1"), false},
		"of no version": {func(lab) {}, false},
		"v1.12, by its tag": {func(l lab) {
			l.Add("apps/v1 Deployment x/capm3", it.Body("spec: {template: {spec: {containers: [{image: 'r:5000/cluster-api-provider-metal3:v1.12.1@sha256:0'}]}}}"))
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, SeenLabel, HierarchyLabel)
			c.install(l)
			machine := l.machine("a")
			l.host("a", carried(consumed), it.OwnedBy(machine))
			l.host("released", carried(""), it.OwnedBy(machine))
			prepared := l.prepare(inLab)
			same(t, "whether the owner is left", !slices.Contains(edits(prepared.Plan), "a -ownerReferences"), c.kept)
			same(t, "whether a leftover is dropped", slices.Contains(edits(prepared.Plan), "released -ownerReferences"), true)
			same(t, "whether that is said", slices.Equal(found(t, prepared.Findings), []string{"info host-owned-by-machine lab"}), c.kept)
			same(t, "whether audit offers no remedy", LegacyOwners(l.Inventory)[0].Remedy == "", c.kept)
		})
	}
}
