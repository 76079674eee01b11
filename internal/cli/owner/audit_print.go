package owner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

func (o *auditOptions) print(audits []audited, status *finding.BaselineStatus) error {
	all := make([]report.Audit, len(audits))
	for i, a := range audits {
		all[i] = a.Audit
	}
	switch {
	case o.output.Structured() && o.fleet.chosen():
		return o.output.Print(report.NewList(all, status))
	case o.output.Structured():
		all[0].Baseline = status
		return o.output.Print(all[0].Report)
	}

	page, prose := o.output.Page(), o.output.Prose()
	var err error
	switch format := o.output.String(); {
	case format == "junit":
		err = report.JUnit(o.env.Out, all, o.failOn.Fails)
	case format == "prometheus":
		err = report.Prometheus(o.env.Out, all, status)
	case format == "name":
		page.Names(all[0].Findings)
	case o.fleet.chosen():
		page.FleetFindings(all)
	default:
		page.Findings(all[0].Findings)
	}
	if prose.Out == page.Out && slices.ContainsFunc(all, func(a report.Audit) bool { return len(a.Findings) > 0 }) {
		prose.Blank()
	}
	prose.Baseline(o.baseline.Name(), status)
	if o.fleet.chosen() {
		summariseFleet(prose, audits, report.NewList(all, status).Summary)
	} else {
		prose.Gaps(audits[0].Gaps)
		prose.Say(audits[0].summary())
	}
	return errors.Join(err, page.Err(), prose.Err())
}

func (a audited) summary() string {
	if a.coverage == "" {
		return "Nothing was audited."
	}
	return a.Summary.Tally() + " in " + a.coverage + "."
}

func summariseFleet(prose *report.Page, audits []audited, total report.Summary) {
	answered := 0
	for _, a := range audits {
		if a.coverage == "" {
			prose.Indent(0, report.Cell{Text: a.Name + ": Not audited: " + a.Gaps[0].Message, Tone: report.Caution})
			continue
		}
		answered++
		prose.Say(a.Name + ": " + a.summary())
		prose.Beneath(func(beneath *report.Page) { beneath.Gaps(a.Gaps) })
	}
	clusters := text.Count(len(audits), "cluster")
	switch {
	case answered == 0:
		prose.Say("No cluster was audited.")
	case answered < len(audits):
		prose.Say(total.Tally() + " in " + text.Number(answered) + " of " + clusters + ".")
	default:
		prose.Say(total.Tally() + " in " + clusters + ".")
	}
}

// coverage says what was looked at, since "no findings" in an empty view is worthless.
func coverage(found *engine.Audited, took time.Duration) string {
	covered := text.Count(found.Covered, "object") + " of " + text.Count(found.Resources, "resource")
	if found.Namespace != "" {
		covered += " in namespace " + found.Namespace
	}
	if found.Files != nil {
		covered += ", from " + text.Count(found.Files.Files, "file")
		if found.Files.Skipped > 0 {
			covered += "; skipped " + text.Count(found.Files.Skipped, "other file")
		}
	}
	return fmt.Sprintf("%s (%.1fs)", covered, took.Seconds())
}

// warnOfUnmatchedExclusions catches a typing mistake, after which the resource was requested after all.
func (o *auditOptions) warnOfUnmatchedExclusions(audits []audited) {
	for _, name := range o.exclude {
		if slices.ContainsFunc(audits, audited.Answered) &&
			!slices.ContainsFunc(audits, func(a audited) bool { return !slices.Contains(a.unmatched, name) }) {
			o.env.Warn(fmt.Sprintf("--exclude-resources: %q names no resource; 'kubectl api-resources' lists them.", name))
		}
	}
}

// suggestBackup points out what no check can see: Velero restores objects without their references.
func suggestBackup(env *cli.Env, found *engine.Audited, restore engine.RestoreRequest) {
	if found.Ownerless == 0 {
		return
	}
	page, backups := env.Stderr(), found.Backups
	page.Say("Note: " + text.Count(found.Ownerless, "object") + " restored by Velero, with no owner. To see whether the restore stripped any references:")
	if len(backups) == 0 {
		backups = []string{"BACKUP"}
	}
	for _, name := range backups[:min(len(backups), namesInANote)] {
		restore.Files = []string{name + "-data.tar.gz"}
		page.Command(2, text.Command("velero", "backup", "download", name)+" && "+env.WithClusterFlags(restore.Command("audit", "--from-backup")))
	}
}
