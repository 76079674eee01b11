package report

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// notesShown is how many notes of one weight an object has before the rest are counted.
const notesShown = 5

// weight orders a cascade: what leads to a heavier note is drawn first, and folded last.
type weight int

const (
	weightless weight = iota
	aside             // it shares the object's line
	caution
	inUse
	hazard
	dataLoss
)

func (w weight) tone() Tone {
	if w >= hazard {
		return Bad
	}
	return Caution
}

// note is a clause about an object, beyond its outcome and its reason.
type note struct {
	text   string
	weight weight
	// remedy is a command to paste, or "".
	remedy string
}

// noteSet has the notes of one Impact.
type noteSet struct {
	// on has those of each of its objects, and apart those of objects that are not among them.
	on    map[inventory.Ref][]note
	apart []note

	objects []predict.Reached
}

func (n *noteSet) drawn(object inventory.Ref) bool {
	_, found := slices.BinarySearchFunc(n.objects, object, func(o predict.Reached, ref inventory.Ref) int {
		return cmp.Or(cmp.Compare(o.Object.Namespace, ref.Namespace), cmp.Compare(o.Object.Kind, ref.Kind), cmp.Compare(o.Object.Name, ref.Name),
			cmp.Compare(o.Object.Key().Group, ref.Key().Group), cmp.Compare(o.Object.UID, ref.UID))
	})
	return found
}

func (n *noteSet) add(object inventory.Ref, added note) {
	if !n.drawn(object) {
		added.text = object.String() + ": " + added.text
	}
	n.addSentence(object, added)
}

// addSentence is add for a note that names its object itself.
func (n *noteSet) addSentence(object inventory.Ref, added note) {
	if n.drawn(object) {
		n.on[object] = append(n.on[object], added)
	} else {
		n.apart = append(n.apart, added)
	}
}

// notesOf gathers all that an Impact says beside its objects' outcomes.
func notesOf(r *predict.Impact) *noteSet {
	n := &noteSet{on: map[inventory.Ref][]note{}, objects: r.Objects}
	n.addData(r)
	for _, callout := range r.Callouts {
		n.addSentence(callout.Object, note{text: callout.Message, weight: hazard})
	}
	for _, refusal := range r.Refusals {
		n.addSentence(refusal.Object, note{text: refusal.Message + " To lift the protection:", weight: hazard, remedy: refusal.Remedy})
	}
	for _, stranding := range r.Stranded {
		n.addSentence(stranding.Operator, note{text: stranding.Message, weight: inUse, remedy: stranding.Remedy})
	}
	for _, evidence := range r.Rules {
		if evidence.Doubt != "" {
			n.add(evidence.Object, note{text: "rule " + evidence.Rule + " is unproved: " + evidence.Doubt, weight: caution})
		}
	}
	for _, use := range r.InUse {
		w := inUse
		if use.Optional {
			w = caution
		}
		n.add(use.Object, note{text: use.Message, weight: w})
	}
	left := map[inventory.Ref][]string{}
	for _, claim := range r.LeftBehind {
		left[claim.StatefulSet] = append(left[claim.StatefulSet], claim.Object.Name)
	}
	for set, claims := range left {
		what := "its claims stay, with their data: "
		if len(claims) == 1 {
			what = "its claim stays, with its data: "
		}
		n.add(set, note{text: what + text.List(claims, affectedNamed), weight: aside})
	}
	for _, a := range r.Admission {
		n.apart = append(n.apart, note{text: a.Message, weight: caution})
	}
	return n
}

// addData says each loss once: a claim is silent if its volume speaks of the same disk.
func (n *noteSet) addData(r *predict.Impact) {
	spoken, claims := map[inventory.Ref]bool{}, map[string]inventory.Ref{}
	for _, stake := range r.Data {
		if stake.Volume != "" {
			claims[stake.Volume] = stake.Object
		}
	}
	for _, loss := range r.Outside {
		object, said := loss.Object, note{text: ifItGoes(loss.Uncertain) + loss.Message, weight: caution}
		if loss.What.HoldsData() {
			said.weight = dataLoss
		}
		if claim, claimed := claims[object.Name]; claimed && object.Kind == "PersistentVolume" {
			if spoken[claim] = true; !n.drawn(object) {
				object, said.text = claim, loss.Object.String()+": "+said.text
			}
		}
		spoken[object] = true
		n.add(object, said)
	}
	for _, stake := range r.Data {
		if !spoken[stake.Object] {
			// What is said of a claim here is that nothing is lost, whether it goes or not.
			uncertain := stake.Eventually != finding.Deleted && stake.Object.Kind != "PersistentVolumeClaim"
			n.add(stake.Object, note{text: ifItGoes(uncertain) + stake.Message, weight: aside})
		}
	}
}

func ifItGoes(uncertain bool) string {
	if uncertain {
		return "if it goes, "
	}
	return ""
}

// firstNotes puts the heaviest first and, unless all are wanted, counts those of a weight that has many.
func firstNotes(notes []note, all bool) (shown []note) {
	notes = slices.SortedStableFunc(slices.Values(notes), func(a, b note) int { return cmp.Compare(b.weight, a.weight) })
	for _, alike := range groupBy(notes, func(n note) weight { return n.weight }) {
		if more := len(alike) - notesShown; more > 1 && !all {
			alike = append(alike[:notesShown], note{text: "… and " + text.Number(more) + " more alike", weight: alike[0].weight})
		}
		shown = append(shown, alike...)
	}
	return shown
}
