package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// Run is a journal, read back.
type Run struct {
	Header
	// Entries are in the order written, so each follows those that it needs.
	Entries []*Entry
	// End is nil if the run was killed, or is still going.
	End *End
}

// Entry is one write. Result is nil if the run stopped before it learnt the outcome.
type Entry struct {
	Intent
	Result *Result
	// Reverted, which List sets, says that a later run has taken the write back.
	Reverted bool
	// Overtaken, which List sets, says that the outcome was never learnt, and that a later run made the same write.
	Overtaken bool
	// Attempts, which List sets, are the writes of unknown outcome by which undos tried to take it back.
	Attempts []Write
}

// MayHaveLanded is false only where the write is known to have changed nothing, or nothing that lasted.
func (e *Entry) MayHaveLanded() bool {
	return e.Action != Stage && !e.Overtaken && (e.Result == nil || e.Result.Status == plan.Done || e.Result.Unsure)
}

// Landed is true only where the write is known to have been made.
func (e *Entry) Landed() bool {
	return e.Action != Stage && e.Result != nil && e.Result.Status == plan.Done
}

// StoredEdits are the edits as the server stored them, as far as that is known.
func (e *Entry) StoredEdits() []plan.Edit {
	if e.Result != nil && e.Result.Edits != nil {
		return e.Result.Edits
	}
	return e.Edits
}

// Written counts the entries that may have landed.
func (r *Run) Written() int {
	n := 0
	for _, entry := range r.Entries {
		if entry.MayHaveLanded() {
			n++
		}
	}
	return n
}

// Parse reads a journal. A torn last line is ignored: if it was an intent, its
// write was never sent. Damage anywhere else is an error.
func Parse(data []byte) (*Run, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	// After a power cut, a file can end in zeros.
	lines := bytes.Split(bytes.TrimRight(data, "\x00 \t\r\n"), []byte("\n"))
	var run *Run
	entries := map[int]*Entry{}
	for i, text := range lines {
		switch {
		case len(bytes.TrimSpace(text)) == 0:
		case run == nil:
			run, err = parseHeader(text)
		case i == len(lines)-1 && !json.Valid(text):
		default:
			err = run.add(text, entries)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if run == nil {
		return nil, errors.New("it is empty")
	}
	return run, nil
}

func parseHeader(text []byte) (*Run, error) {
	var run Run
	err := json.Unmarshal(text, &run.Header)
	switch {
	case run.Format > Format:
		return nil, fmt.Errorf("it has format %d, and this build reads up to %d: upgrade the plugin", run.Format, Format)
	case err != nil:
		return nil, err
	case run.Format < 1 || run.ID == "":
		return nil, errors.New("not a journal's header")
	}
	return &run, nil
}

func (r *Run) add(text []byte, entries map[int]*Entry) error {
	var l line
	if err := json.Unmarshal(text, &l); err != nil {
		return err
	}
	switch {
	case l.Intent != nil:
		if entries[l.Intent.N] != nil {
			return fmt.Errorf("change %d appears twice", l.Intent.N)
		}
		if !l.Intent.whole() {
			return fmt.Errorf("change %d is incomplete", l.Intent.N)
		}
		entries[l.Intent.N] = &Entry{Intent: *l.Intent}
		r.Entries = append(r.Entries, entries[l.Intent.N])
	case l.Result != nil:
		entry := entries[l.Result.N]
		if entry == nil {
			return fmt.Errorf("a result for change %d, which was never begun", l.Result.N)
		}
		if !havePaths(l.Result.Edits) || !slices.Contains([]plan.Status{plan.Done, plan.Skipped, plan.Failed}, l.Result.Status) {
			return fmt.Errorf("the result of change %d is incomplete", l.Result.N)
		}
		entry.Result = l.Result
	case l.End != nil:
		r.End = l.End
	default:
		return errors.New("neither an intent, a result nor an end")
	}
	return nil
}

func (i *Intent) whole() bool {
	if i.Action == Stage {
		return true
	}
	if i.Object.Name == "" || i.Object.Kind == "" || !havePaths(i.Edits) {
		return false
	}
	switch {
	case i.Irreversible != "":
		return true
	case i.Action == plan.Patch:
		return i.Object.UID != "" && (len(i.Edits) > 0 || i.Rewrite != nil)
	default:
		return (i.Action == plan.Create || i.Action == plan.Delete) && i.Manifest != nil
	}
}

func havePaths(edits []plan.Edit) bool {
	return !slices.ContainsFunc(edits, func(e plan.Edit) bool { return len(e.Path) == 0 })
}

// Open reads one run. If there is none of that ID, the error is fs.ErrNotExist.
func Open(dir, id string) (*Run, error) {
	if id != filepath.Base(id) {
		return nil, fs.ErrNotExist
	}
	path := filepath.Join(dir, id+extension)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	run, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal %s: %w", path, err)
	}
	run.addSettled(filepath.Join(dir, id+settledExtension))
	return run, nil
}

// Damaged is a journal that could not be read.
type Damaged struct {
	ID  string
	Err error
}

// List reads every run in dir, oldest first.
func List(dir string) ([]*Run, []Damaged, error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	var runs []*Run
	var damaged []Damaged
	for _, file := range files {
		id, isJournal := strings.CutSuffix(file.Name(), extension)
		// A run killed before its header wrote nothing to the cluster either.
		if info, err := file.Info(); !isJournal || err == nil && info.Size() == 0 {
			continue
		}
		if run, err := Open(dir, id); err != nil {
			damaged = append(damaged, Damaged{id, err})
		} else {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b *Run) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) })
	markReverted(runs)
	markOvertaken(runs)
	return runs, damaged, nil
}
