package change

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// patchAttempts bounds the patches of one object, each built from a new read.
const patchAttempts = 4

var errChanged = skip("someone else has changed it since it was read")

// operation is one step of a JSON patch. A test of a null value passes where the field is absent.
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func pointer(path []string) string {
	var out strings.Builder
	for _, key := range path {
		out.WriteString("/" + pointerEscapes.Replace(key))
	}
	return out.String()
}

func encode[T string | []byte](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // both types always encode
	return encoded
}

// operations tests the UID and each old value, and sets each new one. Missing
// maps are made on the way; live, if it has been read, says which those are.
func operations(uid types.UID, edits []plan.Edit, live *stored) []operation {
	ops := []operation{{"test", "/metadata/uid", encode(string(uid))}}
	made := map[string]bool{}
	for _, edit := range edits {
		old, depth := edit.Old, len(edit.Path)
		if live != nil {
			old, depth = live.field(edit.Path) // the server compares strings as it spells them
		} else if edit.NoParent {
			depth -= 2
		}
		for i := depth + 1; i < len(edit.Path); i++ {
			if parent := pointer(edit.Path[:i]); !made[parent] {
				made[parent] = true
				ops = append(ops, operation{"test", parent, nil}, operation{"add", parent, json.RawMessage("{}")})
			}
		}
		set := operation{"add", pointer(edit.Path), edit.New}
		if edit.New == nil {
			set.Op = "remove"
		}
		ops = append(ops, operation{"test", set.Path, old}, set)
	}
	return ops
}

// atVersion makes the server answer with a conflict if the object has another version.
func atVersion(resourceVersion string) operation {
	return operation{"replace", "/metadata/resourceVersion", encode(resourceVersion)}
}

func onlyMetadata(edits []plan.Edit) bool {
	return !slices.ContainsFunc(edits, func(e plan.Edit) bool { return e.Path[0] != "metadata" })
}

// enough is the least of an object that shows the edits, which keeps a Secret's values on the server.
func enough(edits []plan.Edit) string {
	if onlyMetadata(edits) {
		return metadataOnly
	}
	return wholeObject
}

// outstanding drops the edits that are already so, and refuses if a field has a third value.
func outstanding(edits []plan.Edit, live *stored) ([]plan.Edit, error) {
	var left []plan.Edit
	for _, edit := range edits {
		switch now, _ := live.field(edit.Path); {
		case plan.Equal(now, edit.Old):
			left = append(left, edit)
		case !plan.Equal(now, edit.New):
			return nil, skip("someone else has changed %s", strings.Join(edit.Path, "."))
		}
	}
	return left, nil
}

// patch sends the planned edits without reading first. The server answers a
// failed test as it does an invalid value, so only a read can tell them apart.
func (w *write) patch(ctx context.Context) error {
	var live *stored
	var refusedBody []byte
	var refusal error
	edits := w.Edits
	for range patchAttempts {
		ops := operations(w.Object.UID, edits, live)
		if w.Unchanged {
			ops = append(ops, atVersion(w.ResourceVersion))
		}
		body, err := json.Marshal(ops)
		if err != nil {
			return err
		}
		if bytes.Equal(body, refusedBody) {
			break
		}
		patched, err := w.sendPatch(ctx, body, enough(edits))
		if err == nil {
			return w.noteStored(edits, patched)
		}
		if !apierrors.IsInvalid(err) && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		refusedBody, refusal = body, err
		if live, err = w.reread(ctx, enough(edits)); err != nil {
			return err
		}
		if edits, err = outstanding(w.Edits, live); err != nil {
			return err
		}
		if len(edits) == 0 {
			return errAlreadySo
		}
		if w.Unchanged && live.ResourceVersion != w.ResourceVersion {
			return errChanged
		}
	}
	return refusal
}

func (w *write) reread(ctx context.Context, accept string) (*stored, error) {
	w.sent = false // whatever was sent, was refused
	live, err := w.client.get(ctx, w.Object, accept)
	if err != nil {
		return nil, err
	}
	return live, live.isNot(w.Object)
}

func (w *write) sendPatch(ctx context.Context, body []byte, accept string) (*stored, error) {
	return w.submitAndParse(ctx, submission{http.MethodPatch, w.Object, string(types.JSONPatchType), accept, body})
}

// noteStored journals what the server stored, where defaults or a webhook made
// it differ from what was sent, since undo must find exactly that.
func (w *write) noteStored(edits []plan.Edit, patched *stored) error {
	var made []plan.Edit
	asPlanned := len(edits) == len(w.Edits)
	for _, edit := range edits {
		now, _ := patched.field(edit.Path)
		asPlanned = asPlanned && plan.Equal(now, edit.New)
		if !plan.Equal(now, edit.Old) {
			edit.New = now
			made = append(made, edit)
		}
	}
	if !asPlanned {
		w.result.Edits = concealed(made)
	}
	// An update that takes the last finalizer off deletes the object, and answers with it as it was.
	if len(made) < len(edits) && (patched.DeletionTimestamp == nil || !slices.ContainsFunc(edits, dropsLastFinalizer)) {
		w.sent = len(made) > 0
		return errors.New("the server accepted the patch but kept an old value: a mutating webhook or a default puts it back")
	}
	return nil
}

func dropsLastFinalizer(edit plan.Edit) bool {
	return edit.New == nil && slices.Equal(edit.Path, []string{"metadata", "finalizers"})
}
