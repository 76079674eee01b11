package plan

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Action is the kind of a write. Reports and journals store it.
type Action string

// The actions.
const (
	Patch    Action = "patch"
	Create   Action = "create"
	Delete   Action = "delete"
	Teardown Action = "teardown"
)

// Status is how far a change got. Reports store it.
type Status string

// The statuses.
const (
	Planned Status = "planned"
	Done    Status = "done"
	Skipped Status = "skipped" // no longer safe or needed, so not written
	Failed  Status = "failed"
)

// Change is one write.
type Change struct {
	Action Action
	// Object's UID is a precondition of a patch or a delete.
	Object inventory.Ref
	// ResourceVersion is a precondition of a delete or a Rewrite, if set.
	ResourceVersion string
	// Unchanged makes it a precondition of any other patch too.
	Unchanged bool
	// Reasons are short phrases. Changes that read alike are folded in the
	// diff, so leave the object's own name out of them.
	Reasons []string

	Edits    []Edit          // of a patch
	Rewrite  *Rewrite        // of a patch
	Manifest json.RawMessage // of a create
	External External        // of a teardown

	// Needs must all be done first, or this change is skipped. Undo keeps the
	// reverse order.
	Needs []*Change
	// Guards are checked just before the write.
	Guards []Guard
	// UndoGuards are journalled, and checked before the change is undone.
	UndoGuards []Guard
	// Precondition, if set, runs just before the write, once Needs are done. An
	// error skips the change, and is shown as the reason. Dry runs do not call it.
	Precondition func(context.Context) error

	// Irreversible, if set, says why the change cannot be undone.
	Irreversible string
	// UndoGroup names changes that undo reverts all or none of: "release shop/web".
	UndoGroup string
	// Reverts is undo's: the number of the journal entry that this change takes back.
	Reverts int

	// Summary, if set, is shown in place of a diff that is too long to read, unless the user asks for all.
	Summary []string
	// Fate, if set, is shown beside the diff.
	Fate *Fates
	// Warnings are whole sentences, shown beside the diff.
	Warnings []string
	// Remedy, if set, is a command to paste that answers the warnings.
	Remedy string

	read *inventory.Object
}

// Fates are an object's outcomes without and with a change.
type Fates struct {
	Before finding.Outcome `json:"before"`
	After  finding.Outcome `json:"after"`
}

// External destroys one thing outside the cluster. Its errors are shown and
// journalled, so they must hold no credential.
type External interface {
	// Check looks again at whether it should go. An error skips the change.
	// A server dry run calls this alone.
	Check(ctx context.Context) error
	// Do starts the teardown. Something that is already gone is no error.
	Do(ctx context.Context) error
	// Confirm waits until all of it is gone. Only then is the change done.
	Confirm(ctx context.Context) error
}

// All is done once all those changes are. It writes nothing, and spares many
// changes from each listing many others.
func All(changes ...*Change) *Change { return &Change{Action: Patch, Needs: changes} }

// Empty reports whether the change is a patch that edits nothing.
func (c *Change) Empty() bool { return c.Action == Patch && len(c.Edits) == 0 && c.Rewrite == nil }

// Reason joins the reasons.
func (c *Change) Reason() string { return strings.Join(c.Reasons, "; ") }

// After makes the change wait for others.
func (c *Change) After(needs ...*Change) *Change {
	c.Needs = append(c.Needs, needs...)
	return c
}

// Guard adds guards, each once.
func (c *Change) Guard(guards ...Guard) *Change {
	for _, guard := range guards {
		if !slices.Contains(c.Guards, guard) {
			c.Guards = append(c.Guards, guard)
		}
	}
	return c
}

// Warn adds a warning, once.
func (c *Change) Warn(warning string) *Change {
	if !slices.Contains(c.Warnings, warning) {
		c.Warnings = append(c.Warnings, warning)
	}
	return c
}
