package dump

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// source is where a file came from.
type source struct {
	name string // for messages
	path string // whole and with slashes, for telling a tool's layout
	// among says that it was found in a folder or archive, where not every file is a manifest.
	among bool
	// archived says that a failure to read it is the archive's.
	archived bool
}

// place is a position in a file. Each part counts from 1, and is 0 where it does not apply.
type place struct {
	file           string
	document, item int
	template       string // the last "# Source:" comment
}

func (p place) String() string {
	s := p.file
	if p.document > 0 {
		s += ", document " + strconv.Itoa(p.document)
	}
	if p.item > 0 {
		s += ", item " + strconv.Itoa(p.item)
	}
	return s
}

// lineError is a fault at a known line of the file.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }
func (e *lineError) Unwrap() error { return e.err }

func atLine(line int, err error) error {
	if _, placed := errors.AsType[*lineError](err); placed || err == nil {
		return err
	}
	return &lineError{line, err}
}

// file is the reading of one file.
type file struct {
	*run
	source
	stream *stream
	at     place
	found  bool    // an object, a list or a snapshot
	read   listing // sums up its objects
	// hasSnapshot makes any fault an error: a snapshot's proofs go straight into the inventory.
	hasSnapshot bool
}

// atEnd gives a fault the document's line, unless it is that of an item whose own line is lost.
func (f *file) atEnd(line int, err error) error {
	if f.at.item > 0 {
		return err
	}
	return atLine(line, err)
}

var manifestKey = regexp.MustCompile(`(?m)(^|\r)(- +)?['"]?(apiVersion|ownerReferences)['"]? *:|[{,]\s*"?apiVersion"?\s*:|(^|\r) +ownerReferences:`)

func (r *run) readFile(src source, in io.Reader) error {
	r.buffer.Reset(decoded(limited(in, maxFile)))
	f := &file{run: r, source: src, stream: newStream(r.buffer), at: place{file: src.name}}
	err := f.readDocuments()
	switch {
	case f.stream.failed != nil:
		err = fileError(src.name, unreadable(f.stream.failed))
		if !f.among || f.archived {
			return err
		}
	case err != nil && !f.among:
		return err
	case err != nil && !f.meantForObjects():
		err = nil
	}
	switch {
	case f.found:
		r.stats.Files++
	case err == nil:
		r.stats.Skipped++
	}
	if err == nil || f.hasSnapshot {
		return err
	}
	return r.passOver(brokenFile{f.path, err, f.read})
}

// meantForObjects tells a broken manifest from the other files of a folder, which need not even be YAML.
func (f *file) meantForObjects() bool {
	plural, _, _ := resourceInPath(f.path)
	return f.found || plural != "" || manifestKey.Match(f.stream.opening)
}

func unreadable(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged(err)
	}
	return err
}

var jsonOpening = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*["}]|\])`)

// readDocuments returns the first fault. In a folder or archive, it still reads the documents after that.
func (f *file) readDocuments() (fault error) {
	for {
		opening, err := f.stream.nextDocument()
		if errors.Is(err, io.EOF) {
			return fault
		}
		if err == nil {
			err = f.readDocument(opening)
		}
		if err == nil {
			continue
		}
		fault = cmp.Or(fault, fmt.Errorf("%s: %w", f.at, err))
		if !f.among || f.hasSnapshot || f.stream.failed != nil {
			return fault
		}
		f.stream.skipDocument()
	}
}

func (f *file) readDocument(opening []byte) error {
	if jsonOpening.Match(opening) {
		return f.readJSON()
	}
	line := f.stream.line
	f.opening = append(f.opening[:0], opening...)
	err := f.readYAML()
	if err != nil && f.at.item == 0 && opensWithText(f.opening) {
		return atLine(line, errTextAbove)
	}
	return err
}
