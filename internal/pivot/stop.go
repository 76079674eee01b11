package pivot

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

func setReplicas(c *plan.Change, from, to int) {
	c.SetField([]string{"spec", "replicas"}, json.RawMessage(strconv.Itoa(from)), json.RawMessage(strconv.Itoa(to)))
}

func setFailurePolicy(c *plan.Change, w operatorWebhook, to string) {
	c.SetField([]string{"webhooks", strconv.Itoa(w.Index), "failurePolicy"}, json.RawMessage(strconv.Quote(w.Policy)), json.RawMessage(strconv.Quote(to)))
	c.Unchanged = true // or the index may be another webhook's
}

// stopsOperator reports whether the plan is to stop one. With no Deployment to scale down, the
// webhook stays as it is too, and the user is told to stop whatever serves it.
func (s *source) stopsOperator(hosts []*host, request Request) bool {
	return request.StopOperator && len(hosts) > 0 && len(s.operators()) > 0
}

// loosenWebhooks lets hosts be written while the operator is down. Unlike deleting the
// configuration, it needs no copy for --revert, and the webhook is still asked while it is up.
func (p *planner) loosenWebhooks() []*plan.Change {
	var changes []*plan.Change
	for _, configuration := range p.inv.OfKind(webhookKind) {
		webhooks := failingClosed(configuration)
		if len(webhooks) == 0 {
			p.share(configuration)
			continue
		}
		c, added := p.patch(configuration, "let hosts be written while the operator is down")
		for _, w := range webhooks {
			setFailurePolicy(c, w, failOpen)
			added.Webhooks = append(added.Webhooks, w.Name)
		}
		changes = append(changes, c)
	}
	return changes
}

func (p *planner) scaleDownOperators() []*plan.Change {
	var changes []*plan.Change
	for _, d := range p.operators() {
		if d.Replicas == 0 {
			p.share(d.Object)
			continue
		}
		c, added := p.patch(d.Object, "stop the operator, which would deprovision each host that the move deletes")
		setReplicas(c, d.Replicas, 0)
		added.Replicas = d.Replicas
		if tracked := tracking(d.Object); tracked != "" {
			c.Warn("It " + tracked + ", which may start it again. Suspend that first.")
		}
		changes = append(changes, c)
	}
	if len(changes) == 0 {
		return nil
	}
	p.plan.Warn("Ironic is not stopped, and keeps driving the hardware. Stop it too before moving.")
	if others := p.otherNamespaces(HostKind); len(others) > 0 {
		p.plan.Warn("Until --revert, the hosts of " + text.List(others, namesShown) + " may have no operator either.")
	}
	return changes
}

// reliesOn reports whether the namespace is on the record of something that namespaces share.
func (s *source) reliesOn(o *inventory.Object) bool {
	added, _ := recordOf(o)
	return slices.Contains(added.Namespaces, s.namespace)
}

// frozen reports whether preparing has kept the operator from any of the namespace's hosts.
func (s *source) frozen() bool {
	return slices.ContainsFunc(s.local(HostKind), pausedByUs) ||
		slices.ContainsFunc(s.deployments, func(d deployment) bool { return s.reliesOn(d.Object) })
}

// mayStartOperator is false after half a move, when the operator would deprovision a host that the target runs.
func (r *reverter) mayStartOperator(operator *inventory.Object) bool {
	for _, o := range r.inv.OfKind(HostKind) {
		if facts, _ := lifecycleDetail.Of(o); facts.HalfMoved {
			r.leave(operator, finding.Error, "The operator stays stopped: clusterctl has begun to delete %s, and the operator would "+
				"deprovision it. Finish the move first.", o)
			return false
		}
	}
	return true
}

// restoreOperator adds to the patch what takes back --stop-operator, unless someone has since.
func (r *reverter) restoreOperator(c *plan.Change, o *inventory.Object, added record) {
	if facts, known := deploymentDetail.Of(o); known && facts.Operator && facts.Replicas == 0 {
		setReplicas(c, 0, added.Replicas)
	}
	webhooks, _ := webhookDetail.Of(o)
	for _, w := range webhooks {
		if slices.Contains(added.Webhooks, w.Name) {
			setFailurePolicy(c, w, failClosed)
		}
	}
}
