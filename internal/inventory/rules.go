package inventory

// Rules are the user's own rules about operators. An inventory carries those that it was read for,
// so that every prediction on it follows them. Package controllers knows what they say.
type Rules interface {
	// Needs are the details that they read.
	Needs() []Need
	// Check refuses a rule whose kind is a misspelling of one in the inventory. It would never apply, and so pass for safe.
	Check(*Inventory) error
}
