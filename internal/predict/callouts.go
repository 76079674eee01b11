package predict

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// callouts are those of the controllers, and the renames. An object that a controller calls out is no rename.
func (p *Prediction) callouts(s Scenario, reached []*inventory.Object) []controller.Callout {
	all := append(append([]controller.Callout{}, s.Callouts...), p.expansion.Callouts...)
	for _, o := range reached {
		if p.Touched(o) {
			all = append(all, p.effectsOf(o).Callouts...)
		}
	}
	explained := map[inventory.Key]bool{}
	for _, callout := range all {
		explained[callout.Object.Key()] = true
	}
	addRenames := func(deletes []graph.Delete, manifests []controller.Manifest) {
		var going []*inventory.Object
		for _, d := range deletes {
			if o := d.Object; p.Touched(o) && !o.Terminating() && !explained[o.Key()] && !generatedName.MatchString(o.Name) {
				explained[o.Key()], going = true, append(going, o)
			}
		}
		all = append(all, renames(p.view.Inventory, going, manifests)...)
	}
	addRenames(s.Deletes, s.Applied)
	for i, sync := range p.view.Syncs {
		if len(p.pruned[i]) > 0 {
			addRenames(p.pruned[i], p.unmatched(sync))
		}
	}
	slices.SortFunc(all, func(a, b controller.Callout) int {
		return cmp.Or(inventory.CompareRefs(a.Object, b.Object), cmp.Compare(a.Hazard, b.Hazard), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(all)
}

// unmatched are the sync's manifests that no staying member can stand for. A Kustomization can move its manifests, and add to their names.
func (p *Prediction) unmatched(sync controller.Sync) []controller.Manifest {
	application, _ := p.model.Application(sync.Application) // the sync itself reports what it lacks
	if application == nil || sync.Application.Type.Kind != "Kustomization" {
		return sync.Manifests
	}
	written, moved := map[inventory.Key]bool{}, map[schema.GroupKind][]string{}
	for _, manifest := range sync.Manifests {
		written[manifest.Object.Key()] = true
	}
	for _, member := range application.Members {
		if o := member.Object; !written[o.Key()] && !p.Touched(o) {
			moved[o.GroupKind()] = append(moved[o.GroupKind()], o.Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(sync.Manifests), func(m controller.Manifest) bool {
		return slices.ContainsFunc(moved[m.Object.GroupKind()], func(name string) bool { return strings.Contains(name, m.Object.Name) })
	})
}

// generatedName ends in Kustomize's hash of the content, and so is meant to change.
var generatedName = regexp.MustCompile(`-[245-9bcdfghkmt]{10}$`)

// renames pairs objects that go with new ones of their kind: by the likeness of their names, or as the only such pair.
func renames(inv *inventory.Inventory, going []*inventory.Object, manifests []controller.Manifest) (callouts []controller.Callout) {
	type pair struct {
		old      *inventory.Object
		new      inventory.Ref
		likeness int
	}
	var pairs []pair
	ofKind := map[string]int{}
	for _, old := range going {
		if slices.ContainsFunc(manifests, func(m controller.Manifest) bool { return m.Object.Key() == old.Key() }) {
			continue // it is made again under its own name
		}
		for _, manifest := range manifests {
			if manifest.Object.GroupKind() != old.GroupKind() {
				continue
			}
			made := manifest.Object.Ref()
			if made.Namespace == "" || old.Namespace == "" {
				made.Namespace = old.Namespace
			}
			if inv.Get(made.Key()) == nil {
				pairs = append(pairs, pair{old, made, likeness(old.Name, made.Name)})
				ofKind[made.Kind]++
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.likeness, a.likeness) })
	paired := map[inventory.Key]bool{}
	for _, p := range pairs {
		if (p.likeness >= 50 || ofKind[p.new.Kind] == 1) && !paired[p.old.Key()] && !paired[p.new.Key()] {
			paired[p.old.Key()], paired[p.new.Key()] = true, true
			callouts = append(callouts, controller.Callout{
				Object: p.old.Ref(), Hazard: controller.Renamed,
				Message: p.old.String() + " looks renamed to " + p.new.String() + ": the old one is deleted, and the new one starts empty.",
			})
		}
	}
	return callouts
}

// likeness is the percentage of two names that lies in their common start and end.
func likeness(a, b string) int {
	shorter, start, end := min(len(a), len(b)), 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return 200 * (start + end) / (len(a) + len(b))
}
