package dump

import (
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
}

// place is a position in a file. Each part counts from 1, and is 0 where it does not apply.
type place struct {
	file           string
	document, item int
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
	found  bool // an object, a list or a snapshot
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
		return fileError(src.name, unreadable(f.stream.failed))
	case err != nil && (!f.among || f.found || manifestKey.Match(f.stream.opening)):
		return fmt.Errorf("%s: %w", f.at, err)
	case f.found:
		r.stats.Files++
	default:
		r.stats.Skipped++
	}
	return nil
}

func unreadable(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged(err)
	}
	return err
}

var jsonOpening = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*["}]|\])`)

func (f *file) readDocuments() error {
	for {
		opening, err := f.stream.nextDocument()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if jsonOpening.Match(opening) {
			err = f.readJSON()
		} else {
			err = f.readYAML()
		}
		if err != nil {
			return err
		}
	}
}
