package pivot

import (
	"slices"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	// operatorLease is the name under which baremetal-operator elects its leader.
	operatorLease = "baremetal-operator"
	// clockSkew is how far this machine's clock may be ahead of the operator's.
	clockSkew = 45 * time.Second

	failClosed, failOpen = "Fail", "Ignore"
)

type leaseFacts struct {
	Spec struct {
		HolderIdentity string    `json:"holderIdentity,omitempty"`
		RenewTime      time.Time `json:"renewTime,omitzero"`
		Seconds        int       `json:"leaseDurationSeconds,omitempty"`
	} `json:"spec"`
}

func (l leaseFacts) heldAt(now time.Time) bool {
	return l.Spec.HolderIdentity != "" && now.Sub(l.Spec.RenewTime) < time.Duration(l.Spec.Seconds)*time.Second+clockSkew
}

func isOperatorLease(o *inventory.Object) bool { return o.Name == operatorLease }

var leaseDetail = inventory.NewDetail(withMetal3("pivot-lease", leaseKind, isOperatorLease), inventory.Fields[leaseFacts])

// operatorWebhook is one that baremetal-operator serves.
type operatorWebhook struct {
	Name   string `json:"name"`
	Index  int    `json:"index"` // in its configuration
	Policy string `json:"failurePolicy"`
}

type webhookRule struct{ APIGroups []string }

type webhookConfigurationBody struct {
	Webhooks []struct {
		Name, FailurePolicy string
		Rules               []webhookRule
	}
}

// webhookDetail leaves out a policy engine's webhook, even if it is for hosts: that one is not ours to loosen.
var webhookDetail = inventory.NewDetail(withMetal3("pivot-operator-webhooks", webhookKind, everyObject), func(body []byte) ([]operatorWebhook, error) {
	configuration, err := inventory.Fields[webhookConfigurationBody](body)
	webhooks := []operatorWebhook{}
	for i, w := range configuration.Webhooks {
		foreign := slices.ContainsFunc(w.Rules, func(r webhookRule) bool { return !slices.Equal(r.APIGroups, []string{metal3Group}) })
		if strings.HasSuffix(w.Name, "."+metal3Group) && !foreign {
			webhooks = append(webhooks, operatorWebhook{w.Name, i, w.FailurePolicy})
		}
	}
	return webhooks, err
})

// failingClosed lists the operator's webhooks in a configuration that refuse every write while it is down.
func failingClosed(configuration *inventory.Object) []operatorWebhook {
	webhooks, _ := webhookDetail.Of(configuration)
	return slices.DeleteFunc(webhooks, func(w operatorWebhook) bool { return w.Policy != failClosed })
}

const deprovisions = "clusterctl takes the pause off each host before it deletes it, and the operator then deprovisions the running machine"

// checkOperator finds any sign that a baremetal-operator runs on the source: its Deployment, its Lease or its webhook.
func (a *assessor) checkOperator() {
	if a.stopping {
		return
	}
	// While preparing, stopping the operator is still to come.
	severity := finding.Warning
	if slices.ContainsFunc(a.hosts, func(h *host) bool { return a.moves(h.Object) }) && (!a.request.Preparing || a.request.StopOperator) {
		severity = finding.Error
	}
	before := len(a.findings)
	for _, d := range a.operators() {
		switch {
		case d.Replicas > 0:
			a.add(checkOperator, severity, d.Ref(), "A baremetal-operator is running on the source. Stop it before moving: %s.", deprovisions).
				Remedy = stopCommand(a.namespace)
		case d.running():
			a.add(checkOperator, severity, d.Ref(), "The source's baremetal-operator is still stopping. Wait until its Pod has gone.")
		}
	}
	if len(a.findings) == before {
		a.checkOperatorLease(severity)
	}
	if len(a.findings) == before {
		a.checkOperatorWebhook(severity)
	}
}

// othersOperatorIn reports whether an operator of other namespaces' hosts runs in that namespace or, with none, anywhere.
func (s *source) othersOperatorIn(namespace string) bool {
	return slices.ContainsFunc(s.deployments, func(d deployment) bool {
		return d.Operator && d.running() && !d.drives(s.namespace) && (namespace == "" || d.Namespace == namespace)
	})
}

func (a *assessor) checkOperatorLease(severity finding.Severity) {
	for _, lease := range a.inv.OfKind(leaseKind) {
		if !isOperatorLease(lease) || a.othersOperatorIn(lease.Namespace) {
			continue
		}
		if facts, _ := detail(a.source, leaseDetail, lease); facts.heldAt(a.inv.ReadAt) {
			a.add(checkOperator, severity, lease.Ref(),
				"A baremetal-operator, %s, still holds its Lease, though no Deployment runs one. "+
					"If it is stopping, wait. Otherwise stop it before moving: %s.", facts.Spec.HolderIdentity, deprovisions)
		}
	}
}

func (a *assessor) checkOperatorWebhook(severity finding.Severity) {
	if a.othersOperatorIn("") {
		return
	}
	if slices.ContainsFunc(a.dryRuns, DryRun.reachedOperator) {
		a.add(checkOperator, severity, refOf(a.inv, crdKey(a.inv, HostKind)),
			"A baremetal-operator answers its webhook on the source, though no Deployment runs one. Stop it before moving: %s.", deprovisions)
		return
	}
	for _, configuration := range a.inv.OfKind(webhookKind) {
		switch {
		case len(failingClosed(configuration)) == 0:
		case len(a.operators()) > 0:
			a.operatorWebhookDown = true
			a.add(checkWebhookDown, severity, configuration.Ref(),
				"The source's baremetal-operator is stopped, and its webhook still refuses every write to a host. clusterctl would fail half-way.").
				Remedy = stopCommand(a.namespace)
		default:
			a.operatorWebhookDown = true
			a.add(checkWebhookDown, severity, configuration.Ref(),
				"The source has baremetal-operator's webhook, and no Deployment of it was found. Stop the operator if it runs, "+
					"then remove the webhook, or no host can be written and clusterctl fails half-way. Keep a copy, in case you turn back.").
				Remedy = text.Command(append([]string{"kubectl", "delete"}, configuration.Ref().Args()...)...)
		}
	}
}

func stopCommand(namespace string) string { return prepareCommand(namespace, "--stop-operator") }

// OperatorScopes are what shows whether baremetal-operator runs.
var OperatorScopes = []inventory.Scope{{GroupKind: deploymentKind}, {GroupKind: leaseKind}, {GroupKind: webhookKind}}

// OperatorStopping reports whether an operator that has been scaled to 0 has yet to exit.
func OperatorStopping(inv *inventory.Inventory, namespace string) bool {
	a := &assessor{move: &move{source: newSource(inv, namespace)}}
	a.checkOperatorLease(finding.Error)
	return len(a.findings) > 0 || slices.ContainsFunc(a.operators(), deployment.running)
}
