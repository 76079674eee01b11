package inventory

// Wants is what a rule would have read beyond the inventory. Package source reads it in one round.
type Wants struct {
	// Namespaces are listed whole; "" stands for all of them.
	Namespaces []string
	// Scopes are listed for one kind each.
	Scopes []Scope
	// Bodies are the objects that lack a detail of Needs.
	Bodies []*Object
	Needs  []Need
}
