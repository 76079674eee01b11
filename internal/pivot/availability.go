package pivot

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// DryRun is how a server took a write like one that the move will make.
type DryRun struct {
	Object   inventory.Ref
	OnTarget bool
	// Unanswered is the server's word that it could not reach a webhook. A refusal is an answer.
	Unanswered string
	// DeniedBy is the name of the webhook that refused it, if one did.
	DeniedBy string
	// Gap is set if the write did not get as far as the webhooks.
	Gap *inventory.Gap
}

// Side is "source" or "target".
func (d DryRun) Side() string { return side(d.OnTarget) }

// reachedOperator reports whether the source's operator refused the write.
func (d DryRun) reachedOperator() bool {
	return !d.OnTarget && d.Object.Key().GroupKind == HostKind && strings.HasSuffix(d.DeniedBy, "."+metal3Group)
}

const (
	dryRunName       = "pivot-prepare-dry-run"
	dryRunAnnotation = "kubectl-owner/dry-run"
)

// DryRuns plans one write for each kind that moves, which must only ever be sent as dry runs: as
// clusterctl does, a patch on the source and a create on the target. The target may be nil.
func DryRuns(inv, target *inventory.Inventory, request Request) (onSource, onTarget *plan.Plan) {
	m := simulate(newSource(inv, request.Namespace), false)
	onSource, onTarget = &plan.Plan{}, &plan.Plan{}
	if len(m.local(HostKind)) == 0 && len(request.Kinds) == 0 {
		return onSource, onTarget
	}
	patched, created := map[schema.GroupKind]bool{}, map[schema.GroupKind]bool{}
	for _, n := range m.order {
		kind := n.GroupKind()
		if m.removes(n.Object) && !n.Terminating() && !patched[kind] {
			patched[kind] = true
			c := onSource.Patch(n.Object, "").SetAnnotation(dryRunAnnotation, "")
			if kind == HostKind {
				// An operator refuses this, and so shows that it runs even if its webhook fails open.
				c.SetAnnotation(hardwareDetailsAnnotation, "not JSON")
			}
		}
		// No plan may create a Secret, and no provider has a webhook for one.
		if n.moves && target != nil && !created[kind] && kind != graph.Secret {
			created[kind] = true
			m.dryRunCreate(onTarget, n.Object, target)
		}
	}
	return onSource, onTarget
}

// dryRunCreate sends metadata alone. That reaches the kind's mutating webhooks, and
// its validating ones if, like a host, it has no field that is required.
func (m *move) dryRunCreate(p *plan.Plan, like *inventory.Object, target *inventory.Inventory) {
	version := m.storedVersion(like)
	if served := target.Catalog.Resource(like.GroupKind()); served == nil || !slices.Contains(served.Versions, version) {
		return
	}
	ref := inventory.Ref{
		APIVersion: like.GroupKind().WithVersion(version).GroupVersion().String(), Kind: like.Type.Kind,
		Namespace: like.Namespace, Name: dryRunName,
	}
	if ref.Namespace != "" && target.ProvesAbsent(inventory.Key{GroupKind: graph.Namespace, Name: ref.Namespace}) {
		ref.Namespace = metav1.NamespaceDefault // until clusterctl has made it
	}
	manifest, _ := json.Marshal(metav1.PartialObjectMetadata{ // which always encodes
		TypeMeta:   metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name},
	})
	p.Create(ref, manifest, "")
}

// checkDryRuns reports once for each API group on each side, since one controller serves a group's webhooks.
func (a *assessor) checkDryRuns() {
	type server struct {
		group    string
		onTarget bool
	}
	reported := map[server]bool{}
	for _, d := range a.dryRuns {
		kind := d.Object.Key().GroupKind
		at := server{kind.Group, d.OnTarget}
		switch {
		case d.Gap != nil && a.target != nil:
			a.gaps[*d.Gap] = true
		case d.Unanswered == "" || reported[at] || a.operatorWebhookDown && at == server{group: metal3Group}:
		default:
			reported[at] = true
			a.add(checkWebhookDown, finding.Error, refOf(a.inv, crdKey(a.inv, kind)),
				"The %s cannot write a %s, so clusterctl would fail half-way and leave the Cluster paused. Get its webhook answering: %s",
				d.Side(), kind.Kind, d.Unanswered)
		}
	}
}

func side(isTarget bool) string {
	if isTarget {
		return "target"
	}
	return "source"
}

// providersInUse are the values of providerLabel that the moving objects' controllers have.
func (m *move) providersInUse() map[string]bool {
	providers := map[string]bool{}
	for _, n := range m.order {
		if !n.moves {
			continue
		}
		providers[map[schema.GroupKind]string{clusterKind: "cluster-api", metal3MachineKind: "infrastructure-metal3"}[n.GroupKind()]] = true
		if crd := m.crd(n.GroupKind()); crd != nil {
			providers[crd.Labels.Get(providerLabel)] = true
		}
	}
	delete(providers, "")
	return providers
}

// checkControllers finds each controller that the move needs on that side, and that has Deployments but none available.
func (a *assessor) checkControllers(cluster *source, isTarget bool) {
	const operator = "baremetal-operator"
	needed := a.providersInUse()
	needed[operator] = isTarget && len(a.hosts) > 0
	var down []deployment
	name := func(d deployment) string {
		if d.drives(a.namespace) {
			return operator
		}
		return d.Labels.Get(providerLabel)
	}
	for _, d := range cluster.deployments {
		if d.up() {
			delete(needed, name(d))
		} else {
			down = append(down, d)
		}
	}
	for _, d := range down {
		if needed[name(d)] {
			a.add(checkControllerDown, finding.Error, d.Ref(),
				"%s has no available Pod on the %s, and the move needs %s there. Start it.", d, side(isTarget), name(d))
		}
	}
}
