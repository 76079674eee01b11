package dump

import (
	"bytes"
	"errors"
	"io"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Document is one object with its whole body.
type Document struct {
	Place  string // "backup/secrets.yaml, document 14"
	Object *inventory.Object
	JSON   []byte // with apiVersion and kind filled in; the caller may keep it
}

// ErrSnapshot is wrapped by the error of a Walk that meets a snapshot.
var ErrSnapshot = errors.New("a snapshot holds only metadata, and whole objects are needed: give manifests or a dump")

// Walk visits every object in the order read, also one that appears twice. Lists
// are opened, and their items visited. An error from visit is returned as it is.
func Walk(paths []string, stdin io.Reader, visit func(Document) error) error {
	w := &walker{visit: visit}
	_, err := readPaths(paths, stdin, w)
	if w.stopped != nil {
		return w.stopped
	}
	return err
}

type walker struct {
	visit   func(Document) error
	stopped error
}

func (w *walker) object(at place, o *inventory.Object, body []byte) error {
	w.stopped = w.visit(Document{Place: at.String(), Object: o, JSON: bytes.Clone(body)})
	return w.stopped
}

func (*walker) list(listing) {}

func (*walker) snapshot(place) (*inventory.Inventory, error) { return nil, ErrSnapshot }
