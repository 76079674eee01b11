package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Document is one object with its whole body.
type Document struct {
	Place  string // "backup/secrets.yaml, document 14"
	Object *inventory.Object
	JSON   []byte // with apiVersion and kind filled in; the caller may keep it
	// List is the JSON of the list that held the object, less its items, or nil.
	List []byte
	// Source is the path in the last of helm template's "# Source:" comments above the object.
	Source string
}

// ErrSnapshot is wrapped by the error of a Walk that meets a snapshot.
var ErrSnapshot = errors.New("a snapshot holds only metadata, and whole objects are needed: give manifests or a dump")

// Walk visits every object of files, folders, archives and "-" in the order read, also one that
// appears twice. Lists are opened, and their items visited. Any broken file is an error, since
// callers act on what they are given. An error from visit is returned as it is.
func Walk(paths []string, stdin io.Reader, visit func(Document) error) error {
	w := &walker{visit: visit}
	_, err := readPaths(paths, stdin, w)
	if w.stopped != nil {
		return w.stopped
	}
	return err
}

// WalkStream is Walk for one file that the caller has opened.
func WalkStream(path string, in io.Reader, visit func(Document) error) error {
	w := &walker{visit: visit}
	return cmp.Or(newRun(w).unpack(source{name: Name(path), path: absolute(path)}, in), w.stopped)
}

type walker struct {
	visit   func(Document) error
	pending []Document // of the current document, since a list's own fields may follow its items
	size    int
	stopped error
}

func (w *walker) object(at place, o *inventory.Object, body []byte) error {
	const overhead = 512
	if w.size += len(body) + overhead; w.size > maxWalked {
		return fmt.Errorf("the objects so far are larger than the limit of %s: give fewer at a time", humanize.IBytes(maxWalked))
	}
	w.pending = append(w.pending, Document{Place: at.String(), Object: o, JSON: bytes.Clone(body), Source: at.template})
	return nil
}

func (w *walker) endDocument(list []byte) error {
	for _, document := range w.pending {
		if document.List = list; w.stopped == nil {
			w.stopped = w.visit(document)
		}
	}
	w.pending = w.pending[:0]
	return w.stopped
}

func (*walker) list(listing) {}

func (*walker) broken(file brokenFile) error { return file.err }

func (*walker) snapshot(place) (*inventory.Inventory, error) { return nil, ErrSnapshot }
