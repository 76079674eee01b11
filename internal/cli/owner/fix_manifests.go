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
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// printMended is fix -f: manifests on stdout, and all else on stderr.
func (o *fixOptions) printMended(ctx context.Context, args []string) error {
	if !slices.Contains([]string{"", "yaml", "json"}, o.output.String()) {
		return errors.New("with -f the output is manifests: use -o yaml or -o json")
	}
	files, err := o.restore.imagine(ctx, args)
	if err != nil {
		return err
	}
	mended := files.applied.Mend(o.checks, o.orphans)
	manifests := make([]json.RawMessage, len(files.documents))
	for i, document := range files.documents {
		if manifests[i], err = applicable(document, mended.Owners[i]); err != nil {
			return fmt.Errorf("%s: %w", document.Place, err)
		}
	}
	if err := writeManifests(o.env.Out, manifests, o.output.String()); err != nil {
		return err
	}

	left := o.restore.auditApplied(files)
	document := report.New(left.Inventory, left.result.Findings, left.result.Gaps)
	o.env.AimRemedies(document.Findings)
	page := o.env.Stderr()
	page.Diff(mended.Plan.Changes())
	page.Findings(document.Findings)
	page.Gaps(document.Gaps)
	page.Say(fmt.Sprintf("Printed %s, %s of them repaired. %s left.",
		text.Count(len(manifests), "manifest"), text.Number(len(mended.Plan.Changes())), document.Summary.Tally()))
	if mended.Deferred > 0 {
		page.Say("Took out " + text.Count(mended.Deferred, "reference") + " to owners that do not exist yet. After the apply, put them back with:")
		page.Command(2, o.env.Aim(o.restore.command("fix", "--from-backup", o.source.Files)))
		if slices.Contains(o.source.Files, "-") {
			page.Say("Give it the same input on stdin.")
		}
	}
	return cli.Exit(o.failOn.Code(document))
}

// applicable is the manifest with its new place and references. Its UID and resource
// version go too, since the server takes them for preconditions and refuses the apply.
func applicable(document dump.Document, owners []metav1.OwnerReference) (json.RawMessage, error) {
	var fields, metadata map[string]json.RawMessage
	if err := json.Unmarshal(document.JSON, &fields); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(fields["metadata"], &metadata); err != nil {
		return nil, err
	}
	for _, field := range []string{"uid", "resourceVersion", "ownerReferences"} {
		delete(metadata, field)
	}
	changed, err := json.Marshal(struct {
		Name      string                  `json:"name,omitempty"`
		Namespace string                  `json:"namespace,omitempty"`
		Owners    []metav1.OwnerReference `json:"ownerReferences,omitempty"`
	}{document.Object.Name, document.Object.Namespace, owners})
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(changed, &metadata); err != nil {
		return nil, err
	}
	if fields["metadata"], err = json.Marshal(metadata); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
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
