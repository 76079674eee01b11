package finding

import "slices"

// Fate is what becomes of an object.
type Fate string

// The fates.
const (
	Kept    Fate = "kept"
	Unknown Fate = "unknown" // something could not be read, or the outcome depends on timing
	// SomeDeleted is of one of a group from which a controller picks, as in a scale-down, and of what goes with it.
	SomeDeleted Fate = "some-deleted"
	Stuck       Fate = "stuck" // terminating, and waiting on a finalizer or a dependent
	Deleted     Fate = "deleted"
)

// Harm ranks fates, from Kept to Deleted.
func (f Fate) Harm() int {
	return max(0, slices.Index([]Fate{Kept, Unknown, SomeDeleted, Stuck, Deleted}, f))
}

// Outcome is the two answers for one object.
type Outcome struct {
	// Fate is where the collector, and the namespace and CRD controllers, leave it.
	Fate Fate `json:"fate"`
	// Eventually is where it ends once other controllers have cleared their finalizers.
	Eventually Fate `json:"eventually"`
}

// Settled is the outcome of an object whose fate is final.
func Settled(fate Fate) Outcome { return Outcome{fate, fate} }

// Worst is the worse answer. Tables lead with it, since "kept" alone could be a false "safe".
func (o Outcome) Worst() Fate {
	if o.Eventually.Harm() > o.Fate.Harm() {
		return o.Eventually
	}
	return o.Fate
}

// Timing is a sentence on when the worse answer holds, or "" if both are the same.
func (o Outcome) Timing() string {
	state := map[Fate]string{Kept: "stays", Unknown: "may go", SomeDeleted: "goes if it is picked", Stuck: "is stuck", Deleted: "goes"}
	if o.Fate == o.Eventually {
		return ""
	}
	return "It " + state[o.Fate] + " for now. Once other controllers have done their part, it " + state[o.Eventually] + "."
}
