package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// run is one reading of the paths that a user gave.
type run struct {
	sink       sink
	records    *records
	stats      Stats
	firstFault error           // of a broken file that was passed over
	visited    map[string]bool // real paths, so that overlapping arguments and links are read once
	named      map[string]bool // real paths of the files given, which a folder leaves to be read strictly

	// These are reused, since a backup has a file for each object.
	buffer    *bufio.Reader
	opening   []byte // of the current document
	blockYAML blockYAML
	converted jsontext.Decoder
}

func newRun(to sink) *run {
	return &run{
		sink: to, records: newRecords(), visited: map[string]bool{}, named: map[string]bool{}, buffer: bufio.NewReaderSize(nil, bufferSize),
	}
}

func readPaths(paths []string, stdin io.Reader, to sink) (Stats, error) {
	r := newRun(to)
	names := make([]string, len(paths))
	for i, given := range paths {
		names[i] = Name(given)
		if !isFolder(given) {
			r.named[realPath(given)] = true
		}
	}
	for _, given := range paths {
		if err := r.readPath(given, stdin); err != nil {
			return r.stats, err
		}
	}
	if r.stats.Files == 0 && r.firstFault != nil {
		return r.stats, r.firstFault
	}
	if r.stats.Files == 0 {
		return r.stats, fmt.Errorf("%w in %s: expected YAML or JSON as from kubectl get -o yaml, "+
			"or a folder or .tar.gz of .yaml, .yml or .json files", ErrNoObjects, text.List(names, 3))
	}
	return r.stats, nil
}

func (r *run) passOver(file brokenFile) error {
	r.firstFault = cmp.Or(r.firstFault, file.err)
	return r.sink.broken(file)
}

func (r *run) readPath(given string, stdin io.Reader) error {
	if isFolder(given) {
		return r.readFolder(given, false)
	}
	if !r.firstVisit(realPath(given)) {
		return nil
	}
	in, err := open(given, stdin)
	if err != nil {
		return err
	}
	defer in.Close()
	return r.unpack(source{name: Name(given), path: absolute(given)}, in)
}

func absolute(given string) string {
	if full, err := filepath.Abs(given); err == nil && given != "-" {
		return filepath.ToSlash(full)
	}
	return given
}

func isFolder(given string) bool {
	info, err := os.Stat(given)
	return given != "-" && err == nil && info.IsDir()
}

func realPath(given string) string {
	target := absolute(given)
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		return resolved
	}
	return target
}

func (r *run) firstVisit(target string) bool {
	first := !r.visited[target]
	r.visited[target] = true
	return first
}

func (r *run) readFolder(folder string, among bool) error {
	if !r.firstVisit(realPath(folder)) {
		return nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil && among {
		return r.passOver(brokenFile{err: fileError(Name(folder), err)})
	}
	if err != nil {
		return fileError(Name(folder), err)
	}
	for _, entry := range entries {
		if err := r.readEntry(filepath.Join(folder, entry.Name()), entry); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) readEntry(name string, entry fs.DirEntry) error {
	if entry.IsDir() {
		if entry.Name() == ".git" {
			return nil
		}
		return r.readFolder(name, true)
	}
	if !mayHoldObjects(entry.Name()) {
		r.stats.Skipped++
		return nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return r.passOver(brokenFile{path: absolute(name), err: fileError(Name(name), err)})
	}
	if !info.Mode().IsRegular() {
		r.stats.Skipped++
		return nil
	}
	if target := realPath(name); r.named[target] || !r.firstVisit(target) {
		return nil
	}
	in, err := open(name, nil)
	if err != nil {
		return r.passOver(brokenFile{path: absolute(name), err: err})
	}
	defer in.Close()
	return r.readFile(source{name: Name(name), path: absolute(name), among: true}, in)
}

// mayHoldObjects goes by the name, as kubectl does: a log can quote a whole object.
func mayHoldObjects(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return false
}

// unpack reads what the user named, which may be compressed, an archive, or both.
func (r *run) unpack(src source, raw io.Reader) error {
	stored := &meter{in: raw}
	bounded := func(read int64) error {
		if read > freeExpansion+maxExpansion*stored.read {
			return errExpansion
		}
		return nil
	}
	in := bufio.NewReaderSize(stored, bufferSize)
	if hasMagic(in, 0, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return fileError(src.name, damaged(err))
		}
		in = bufio.NewReaderSize(&meter{in: unzipped, check: bounded}, bufferSize)
	}
	switch {
	case hasMagic(in, 257, "ustar\x0000"), hasMagic(in, 257, "ustar  \x00"):
		return r.readArchive(src, in, bounded)
	case hasMagic(in, 0, "PK\x03\x04"):
		return fmt.Errorf("%s: a zip archive: unpack it and give the folder", src.name)
	}
	return r.readFile(src, in)
}

func hasMagic(in *bufio.Reader, offset int, magic string) bool {
	start, _ := in.Peek(offset + len(magic)) // a failed read fails again for whoever reads on
	return len(start) > offset && bytes.Equal(start[offset:], []byte(magic))
}
