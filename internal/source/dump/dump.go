// Package dump fills an inventory from files, folders, archives and snapshots, and
// decides which absences they prove. It imports inventory and text, and no client.
package dump

import (
	"errors"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Options says how to read a dump.
type Options struct {
	Stdin io.Reader // what the path "-" reads
	Needs []inventory.Need
	// Complete is the user's word that the dump has every object of each kind that it holds.
	Complete bool
}

// Stats counts the files that held Kubernetes objects or lists, and those that did not.
type Stats struct{ Files, Skipped int }

// ErrNoObjects is wrapped by the error for input with no Kubernetes object or list in it.
var ErrNoObjects = errors.New("no Kubernetes objects")

// Read makes one inventory of files, folders, archives and "-". A broken file in a folder or
// archive becomes a gap, since the user may be unable to mend it; one that is named is an error.
func Read(paths []string, options Options) (*inventory.Inventory, Stats, error) {
	f := &filler{inv: inventory.New(time.Now()), needs: options.Needs, held: map[schema.GroupKind]bool{}}
	stats, err := readPaths(paths, options.Stdin, f)
	if err != nil {
		return nil, stats, err
	}
	for _, defined := range f.defined {
		// A snapshot's discovery says what was served, which is better than what was asked for.
		if f.inv.Catalog.Resource(defined.GroupKind()) == nil {
			f.inv.Catalog.Add(defined)
		}
	}
	f.inv.AddGaps(dropReplaced(f.inv)...)
	lost := recordBroken(f.inv, f.brokenFiles, f.held)
	takenAt := cover(f.inv, f.listings, lost)
	if options.Complete {
		coverHeld(f.inv, f.held, lost)
	} else {
		doubtLateOwners(f.inv, takenAt)
	}
	return f.inv, stats, nil
}

// sink receives what the readers find.
type sink interface {
	// object is given a body that is valid only during the call.
	object(at place, o *inventory.Object, body []byte) error
	list(listing)
	// endDocument is given the document's fields, less its items, if it was a list.
	endDocument(list []byte) error
	// broken returns nil if the reading may go on without the rest of the file.
	broken(brokenFile) error
	// snapshot returns the inventory into which the snapshot at that place is read.
	snapshot(at place) (*inventory.Inventory, error)
}

// filler is the sink of Read.
type filler struct {
	inv          *inventory.Inventory
	needs        []inventory.Need
	held         map[schema.GroupKind]bool
	defined      []inventory.Resource
	listings     []listing
	brokenFiles  []brokenFile
	snapshotFile string
}

func (f *filler) object(_ place, o *inventory.Object, body []byte) error {
	f.held[o.GroupKind()] = true
	for _, need := range f.needs {
		if need.Applies(o) {
			if err := need.Collect(o, body); err != nil {
				return err
			}
		}
	}
	if o.GroupKind() == definitionKind {
		resource, err := definedResource(body)
		if err != nil {
			return err
		}
		if resource != nil {
			f.defined = append(f.defined, *resource)
		}
	}
	addCopy(f.inv, o)
	return nil
}

func (*filler) endDocument([]byte) error { return nil }

func (f *filler) broken(file brokenFile) error {
	f.brokenFiles = append(f.brokenFiles, file)
	return nil
}

func (f *filler) list(l listing) {
	f.held[l.kind] = true
	f.listings = append(f.listings, l)
}

func (f *filler) snapshot(at place) (*inventory.Inventory, error) {
	if f.snapshotFile != "" {
		return nil, errors.New("a second snapshot, after " + f.snapshotFile +
			": each proves what was absent at its own time, so give one at a time")
	}
	f.snapshotFile = at.file
	return f.inv, nil
}
