package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/baseline"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

// BaselineFiles are the file of accepted findings to read, and the one to add this run's to. Either may be empty.
type BaselineFiles struct {
	From, To string
	loaded   *baseline.Baseline
}

// Name is how messages name the baseline.
func (b *BaselineFiles) Name() string { return dump.Name(cmp.Or(b.To, b.From)) }

// Load comes before the audit, so that a mistake in the file costs no scan.
func (b *BaselineFiles) Load(stdin io.Reader) error {
	path, err := b.startingPoint()
	if err != nil || path == "" {
		return err
	}
	source, err := dump.ReadText(path, stdin)
	if err != nil {
		return err
	}
	if path == b.To && len(bytes.TrimSpace(source)) == 0 {
		return nil
	}
	if b.loaded, err = baseline.Parse(source); err != nil {
		return fmt.Errorf("%s: %w", dump.Name(path), err)
	}
	return nil
}

// startingPoint is the file to read. One that is to be written is added to, since people have put reasons in it.
func (b *BaselineFiles) startingPoint() (string, error) {
	if b.To == "" {
		return b.From, nil
	}
	b.loaded = &baseline.Baseline{}
	target, err := os.Stat(b.To)
	switch {
	case b.To == "-" || err == nil && !target.Mode().IsRegular():
		return "", errors.New("--write-baseline needs the name of a file")
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(b.To)); err != nil {
			return "", fmt.Errorf("--write-baseline: there is no folder %s", dump.Name(filepath.Dir(b.To)))
		}
		return b.From, nil
	case err != nil:
		return "", fmt.Errorf("--write-baseline: %w", err)
	}
	if given, err := os.Stat(b.From); b.From != "" && (err != nil || !os.SameFile(given, target)) {
		return "", fmt.Errorf("%s exists, and is not the file of --baseline: to add to it, give --write-baseline alone", b.Name())
	}
	return b.To, nil
}

// Accept marks the audits' findings and gaps that the baseline accepts, after adding and counting
// any new entries. In a fleet, those name their contexts. Without a baseline the status is nil.
func (b *BaselineFiles) Accept(audits []baseline.Audit, fleet bool) (status *finding.BaselineStatus, added int, err error) {
	accepted, now := b.loaded, time.Now()
	if accepted == nil {
		return nil, 0, nil
	}
	if b.To != "" {
		accepted, added, err = b.loaded.Extend(audits, fleet, now)
		if err == nil && (accepted != b.loaded || b.From != "") {
			err = replaceFile(b.To, accepted.Source())
		}
		if err != nil {
			return nil, 0, fmt.Errorf("writing %s: %w", b.Name(), err)
		}
	}
	return accepted.Apply(audits, now), added, nil
}

// replaceFile leaves the old file whole if it fails.
func replaceFile(path string, content []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := fs.FileMode(0o644)
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".baseline-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
