package owner

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/baseline"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type baselineFlags struct {
	from, to string
	loaded   *baseline.Baseline // nil with neither flag
}

func (b *baselineFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&b.from, "baseline", "", "File of accepted findings and gaps, which do not set the exit code")
	cmd.Flags().StringVar(&b.to, "write-baseline", "", "Accept this run's findings and gaps, by adding them to this file")
}

func (b *baselineFlags) name() string { return dump.Name(cmp.Or(b.to, b.from)) }

// load comes before the audit, so that a mistake in the file costs no scan.
func (b *baselineFlags) load(stdin io.Reader) error {
	path, err := b.startingPoint()
	if err != nil || path == "" {
		return err
	}
	source, err := dump.ReadText(path, stdin)
	if err != nil {
		return err
	}
	if path == b.to && len(bytes.TrimSpace(source)) == 0 {
		return nil
	}
	if b.loaded, err = baseline.Parse(source); err != nil {
		return fmt.Errorf("%s: %w", dump.Name(path), err)
	}
	return nil
}

// startingPoint is the file to read. One that is to be written is added to, since people have put reasons in it.
func (b *baselineFlags) startingPoint() (string, error) {
	if b.to == "" {
		return b.from, nil
	}
	b.loaded = &baseline.Baseline{}
	target, err := os.Stat(b.to)
	switch {
	case b.to == "-" || err == nil && !target.Mode().IsRegular():
		return "", errors.New("--write-baseline needs the name of a file")
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(b.to)); err != nil {
			return "", fmt.Errorf("--write-baseline: there is no folder %s", dump.Name(filepath.Dir(b.to)))
		}
		return b.from, nil
	case err != nil:
		return "", fmt.Errorf("--write-baseline: %w", err)
	}
	if given, err := os.Stat(b.from); b.from != "" && (err != nil || !os.SameFile(given, target)) {
		return "", fmt.Errorf("%s exists, and is not the file of --baseline: to add to it, give --write-baseline alone", b.name())
	}
	return b.to, nil
}

// applyBaseline marks what is accepted in the audits' reports, after writing any new entries.
func (o *auditOptions) applyBaseline(audits []audited, targeted bool) (*finding.BaselineStatus, error) {
	accepted, now := o.baseline.loaded, time.Now()
	if accepted == nil {
		return nil, nil
	}
	seen := make([]baseline.Audit, len(audits))
	for i, a := range audits {
		seen[i] = baseline.Audit{
			Context: cmp.Or(a.Cluster, &inventory.Cluster{}).Context, Findings: a.Findings, Gaps: a.Gaps,
			Skipped: slices.DeleteFunc(audit.CheckNames(), o.checks.Runs), Namespace: a.namespace, Narrowed: targeted || o.selector != "",
		}
	}
	if o.baseline.to != "" {
		extended, added, err := accepted.Extend(seen, o.fleet.chosen(), now)
		if err == nil && (extended != accepted || o.baseline.from != "") {
			err = replaceFile(o.baseline.to, extended.Source())
		}
		if err != nil {
			return nil, fmt.Errorf("writing %s: %w", o.baseline.name(), err)
		}
		accepted = extended
		o.env.Stderr().Say("Added " + text.Count(added, "entry") + " to " + o.baseline.name() + ".")
	}
	status := accepted.Apply(seen, now)
	for _, a := range audits {
		a.SetFindings(a.Findings)
	}
	return status, nil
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
