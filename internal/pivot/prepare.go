package pivot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Preparation is the least change with which the hosts move whole.
type Preparation struct {
	Plan *plan.Plan
	// Assessment is of the source as the plan would leave it.
	Assessment
	Expected Expected
	// Held, if set, says why the plan is empty although the namespace may not be ready.
	Held string
}

// Prepare plans for an inventory that was read with PlanNeeds. The target may be nil.
func Prepare(inv, target *inventory.Inventory, request Request) (Preparation, error) {
	request.Preparing = true
	s := newSource(inv, request.Namespace)
	hosts := s.hosts()
	confined := s.label(hosts, request)
	// A kind that clusterctl now sees may hold more of what the hosts own.
	hosts = s.hosts()
	p := &planner{move: simulate(s, false), plan: &plan.Plan{}, records: map[*inventory.Object]*pendingRecord{}}
	prepared := Preparation{Plan: p.plan, Expected: expect(p.move, hosts, request), Held: p.hold(hosts, request)}
	if prepared.Held != "" {
		prepared.Assessment = Assess(inv, target, request)
		return prepared, nil
	}

	// A move label turns "left behind" into "moved, and wiped if it has no
	// status", so each stage waits for the whole of the one before.
	tops := append([]schema.GroupKind{HostKind}, request.Kinds...)
	isTop := func(o *inventory.Object) bool { return slices.Contains(tops, o.GroupKind()) }
	isTopCRD := func(o *inventory.Object) bool {
		return slices.ContainsFunc(tops, func(kind schema.GroupKind) bool { return s.crd(kind) == o })
	}
	var order stages
	// The webhook is loosened first, so that undo, which goes backwards, can write to hosts while the operator starts.
	if s.stopping = s.stopsOperator(hosts, request); s.stopping {
		order.add(p.loosenWebhooks())
	}
	order.add(p.carryStatuses(hosts))
	order.add(p.addLabels(func(o *inventory.Object) bool { return !isTop(o) && !isTopCRD(o) }))
	order.add(p.addLabels(isTop))
	order.add(p.addLabels(isTopCRD))
	order.add(p.dropLegacyOwners(hosts))
	if s.stopping {
		order.add(p.scaleDownOperators())
	}
	p.shareCRDs(hosts, request)
	if err := p.writeRecords(); err != nil {
		return Preparation{}, err
	}
	for _, kind := range confined {
		p.plan.Warn(fmt.Sprintf("Each %s gets a move label of its own: one on the CRD would reach other namespaces, "+
			"which have such objects too, or could not be read.", kind.Kind))
	}
	if others := s.exposedNamespaces(); len(others) > 0 {
		p.plan.Warn("Once clusterctl sees hosts, a move of " + text.List(others, namesShown) + " can take hosts too, by labels or " +
			"owners that are there already. Prepare any namespace before moving it, or its hosts may be wiped.")
	}
	prepared.Assessment = assess(s, target, request)
	return prepared, nil
}

// exposedNamespaces are the others with hosts that only the lack of the CRD's bare label may have kept from moving.
func (s *source) exposedNamespaces() []string {
	crd := s.crd(HostKind)
	if !slices.Contains(s.labelled[crd], SeenLabel) {
		return nil
	}
	chooses := func(o *inventory.Object) bool { return o.Labels.Has(MoveLabel) || o.Labels.Has(HierarchyLabel) }
	var namespaces []string
	for _, o := range s.inv.OfKind(HostKind) {
		if !s.isLocal(o) && (chooses(crd) || chooses(o) || len(o.Owners) > 0) {
			namespaces = append(namespaces, o.Namespace)
		}
	}
	return slices.Compact(namespaces)
}

// hold says why no label may be written yet, if that is so.
func (p *planner) hold(hosts []*host, request Request) string {
	s := p.source
	for _, h := range hosts {
		detail(s, statusDetail, h.Object)
		if slices.ContainsFunc(s.unready(h), func(f finding.Finding) bool { return f.Severity == finding.Error }) {
			return h.String() + " is not ready to move"
		}
	}
	// A pause would keep the operator from finishing what is under way.
	if unsteady := p.unsteady(hosts); len(unsteady) > 0 {
		return unsteady[0].Object.String() + " is not ready to move"
	}
	if request.StopOperator && len(hosts) > 0 {
		s.noteUnlistedElsewhere()
		s.noteUnseenOperator()
	}
	if s.noteUnlisted(); len(s.gaps) > 0 {
		return s.sortedGaps()[0].Resource + " could not be read"
	}
	return ""
}

type planner struct {
	*move
	plan    *plan.Plan
	records map[*inventory.Object]*pendingRecord
}

// pendingRecord is what the plan adds to an object, to be written by its first patch.
type pendingRecord struct {
	record
	patch *plan.Change
}

// stages orders a plan: each stage's changes wait for all those of the stages before.
type stages struct{ earlier *plan.Change }

func (s *stages) add(changes []*plan.Change) {
	if s.earlier != nil {
		for _, c := range changes {
			c.After(s.earlier)
		}
		changes = append(changes, s.earlier)
	}
	s.earlier = plan.All(changes...)
}

// patch begins a patch that adds something which --revert takes off.
func (p *planner) patch(o *inventory.Object, reason string) (*plan.Change, *record) {
	c := p.plan.SeparatePatch(o, reason)
	if p.records[o] == nil {
		p.records[o] = &pendingRecord{patch: c}
	}
	return c, &p.records[o].record
}

func (p *planner) carryStatuses(hosts []*host) []*plan.Change {
	var changes []*plan.Change
	for _, h := range hosts {
		if p.carrier(h) == NoCarrier {
			changes = append(changes, p.carryStatus(h)...)
			p.annotated[h.Object] = true
		}
	}
	return changes
}

func (p *planner) carryStatus(h *host) []*plan.Change {
	texts, _ := statusDetail.Of(h.Object)
	var changes []*plan.Change
	// Undo cannot put an old annotation back, and should still lift the pause: hence a patch of its own.
	if texts.Annotation != nil && !p.annotationIsCurrent(h) {
		changes = append(changes, p.plan.SeparatePatch(h.Object, "bring its status annotation up to date").
			SetSensitiveAnnotation(StatusAnnotation, texts.Annotation, string(texts.Status)))
	}
	if !h.paused() || texts.Annotation == nil {
		c, added := p.patch(h.Object, "carry its status, which CAPM3 will not")
		if !h.paused() {
			c.SetAnnotation(PausedAnnotation, pauseValue)
		}
		if texts.Annotation == nil {
			added.AnnotatedIn = p.namespaceUID()
			c.SetSensitiveAnnotation(StatusAnnotation, nil, string(texts.Status))
		}
		changes = append(changes, c.After(changes...))
	}
	// The status that was read must still be the host's.
	changes[0].Unchanged = true
	return changes
}

func (p *planner) addLabels(inStage func(*inventory.Object) bool) []*plan.Change {
	var changes []*plan.Change
	for _, o := range slices.SortedFunc(maps.Keys(p.labelled), inventory.CompareObjects) {
		if !inStage(o) {
			continue
		}
		labels := p.labelled[o]
		c, added := p.patch(o, labelReason(o, labels))
		for _, label := range labels {
			c.SetLabel(label, "")
		}
		added.Labels = labels
		changes = append(changes, c)
	}
	return changes
}

func labelReason(o *inventory.Object, labels []string) string {
	switch isCRD, chooses := o.GroupKind() == graph.CRD, slices.Contains(labels, HierarchyLabel); {
	case isCRD && chooses:
		return "move its objects, with all that they own"
	case isCRD:
		return "let clusterctl see its objects"
	case chooses:
		return "move it, with all that it owns"
	default:
		return "move it: a host needs it, and does not own it"
	}
}

func (p *planner) dropLegacyOwners(hosts []*host) []*plan.Change {
	var changes []*plan.Change
	for _, h := range hosts {
		if owners := p.withoutLegacyOwners(h.Object); len(owners) < len(h.Owners) {
			changes = append(changes, p.plan.SeparatePatch(h.Object, "drop the legacy Metal3Machine owner; consumerRef stays").
				SetOwners(owners))
		}
	}
	return changes
}

// shareCRDs enters this namespace on the CRDs that were labelled for another, whose --revert must then leave them.
func (p *planner) shareCRDs(hosts []*host, request Request) {
	kinds := slices.Clone(request.Kinds)
	for _, o := range travellers(p.move, hosts) {
		kinds = append(kinds, o.GroupKind())
	}
	for _, kind := range kinds {
		if crd := p.crd(kind); crd != nil {
			p.share(crd)
		}
	}
}

func (p *planner) share(o *inventory.Object) {
	if p.records[o] == nil && o.Annotations.Has(RecordAnnotation) && !p.reliesOn(o) {
		p.patch(o, "note that this namespace relies on how it was prepared too")
	}
}

func (p *planner) writeRecords() error {
	var failure error
	for _, o := range slices.SortedFunc(maps.Keys(p.records), inventory.CompareObjects) {
		added := p.records[o]
		whole, err := recordOf(o)
		failure = cmp.Or(failure, err)
		whole.AnnotatedIn = cmp.Or(added.AnnotatedIn, whole.AnnotatedIn)
		whole.Labels = append(whole.Labels, added.Labels...)
		whole.Replicas = cmp.Or(added.Replicas, whole.Replicas)
		whole.Webhooks = append(whole.Webhooks, added.Webhooks...)
		if isShared(o) {
			whole.Namespaces = append(whole.Namespaces, p.namespace)
		}
		whole.writeTo(added.patch)
	}
	return failure
}
