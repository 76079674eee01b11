package owner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// printRepaired is fix -f: manifests on stdout, and all else on stderr.
func (o *fixOptions) printRepaired(ctx context.Context, restore engine.RestoreRequest) error {
	if !slices.Contains([]string{"", "yaml", "json"}, o.output.String()) {
		return errors.New("with -f the output is manifests: use -o yaml or -o json")
	}
	repaired, err := engine.RepairManifests(ctx, o.source.Open(), restore, o.orphans)
	if err != nil {
		return err
	}
	if err := writeManifests(o.env.Out, repaired.Manifests, o.output.String()); err != nil {
		return err
	}
	sayMatched(o.env, repaired.Audited)
	document, page := newReport(o.env, repaired.Answer), o.env.Stderr()
	page.Diff(repaired.Plan.Changes())
	page.Findings(document.Findings)
	page.Gaps(document.Gaps)
	page.Say(fmt.Sprintf("Printed %s, %s of them repaired. %s left.",
		text.Count(len(repaired.Manifests), "manifest"), text.Number(len(repaired.Plan.Changes())), document.Summary.Tally()))
	if repaired.Deferred > 0 {
		page.Say("Took out " + text.Count(repaired.Deferred, "reference") + " to owners that do not exist yet.")
	}
	if repaired.Released > 0 {
		page.Say(text.Count(repaired.Released, "claim") + " will be Pending until the next step, since a volume is still reserved for the old UID.")
	}
	if repaired.Deferred+repaired.Released > 0 {
		page.Say("After the apply, finish with:")
		page.Command(2, o.env.WithClusterFlags(restore.Command("fix", "--from-backup")))
		if slices.Contains(o.source.Files, "-") {
			page.Say("Give it the same input on stdin.")
		}
	}
	return cli.Exit(o.failOn.Code(document))
}

func writeManifests(out io.Writer, manifests []json.RawMessage, format string) error {
	if format == "json" {
		return report.JSON(out, struct {
			metav1.TypeMeta
			Items []json.RawMessage `json:"items"`
		}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, manifests})
	}
	for _, manifest := range manifests {
		if _, err := io.WriteString(out, "---\n"); err != nil {
			return err
		}
		if err := report.YAML(out, manifest); err != nil {
			return err
		}
	}
	return nil
}
