package pivotprepare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// verifyReport is the document of --verify.
type verifyReport struct {
	*report.Report
	Namespace string             `json:"namespace"`
	Target    *inventory.Cluster `json:"target"`
	Expected  string             `json:"expected"`
	Hosts     []pivot.Arrival    `json:"hosts"`
}

func (o *options) runVerify(ctx context.Context) error {
	if !o.hasTarget() {
		return cli.UsageError(o.cmd, "--verify needs the target: give --to-kubeconfig or --to-context")
	}
	path, expected, err := o.findExpected(ctx)
	if err != nil {
		return err
	}
	source, err := o.readOldSource(ctx, expected)
	if err != nil {
		return err
	}
	target, err := o.readTarget(ctx, source, expected.Scopes())
	if err != nil {
		return err
	}
	if from := expected.Source; from != nil && from.UID != "" && from.UID == target.Cluster.UID {
		return fmt.Errorf("the target is the cluster on which %s was saved: --to-kubeconfig and --to-context name the one moved to", path)
	}
	result := pivot.Verify(expected, source, target)
	doc := verifyReport{
		Report:    o.newReport(source, result.Findings, result.Gaps),
		Namespace: expected.Namespace, Target: target.Cluster, Expected: path, Hosts: result.Hosts,
	}
	doc.Summary.Objects = result.Objects
	if o.out.Structured() {
		return cmp.Or(o.out.Print(doc), cli.Exit(o.failOn.Code(doc.Report)))
	}
	return cmp.Or(o.writeVerification(doc), cli.Exit(o.failOn.Code(doc.Report)))
}

func (o *options) findExpected(ctx context.Context) (string, pivot.Expected, error) {
	path, namespace := o.expected, *o.env.Config.Namespace
	if path == "" {
		client, err := o.env.Connect()
		if err != nil {
			return "", pivot.Expected{}, err
		}
		if namespace, err = o.env.Namespace(); err != nil {
			return "", pivot.Expected{}, err
		}
		if path, err = o.expectedPath(new(client.Identity(ctx)), namespace); err != nil {
			return "", pivot.Expected{}, err
		}
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return "", pivot.Expected{}, fmt.Errorf("there is nothing to verify against: no list of hosts was found for namespace %s of this source. "+
				"Preparing saves one; if it did so elsewhere, or the source is gone, name it with --expected FILE", namespace)
		}
	}
	expected, err := o.loadExpected(path)
	switch {
	case err != nil:
	case namespace != "" && namespace != expected.Namespace:
		err = fmt.Errorf("%s is the list of namespace %s, not of %s", path, expected.Namespace, namespace)
	case len(expected.Hosts) == 0 && len(expected.Others) == 0:
		err = fmt.Errorf("there is nothing to verify against: namespace %s had no hosts when %s was saved", expected.Namespace, path)
	}
	return path, expected, err
}

// readOldSource takes a source that cannot be reached for a gap: a bootstrap cluster is soon torn down.
func (o *options) readOldSource(ctx context.Context, expected pivot.Expected) (*inventory.Inventory, error) {
	source, err := o.readScopes(ctx, o.env, expected.Scopes())
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		source = inventory.New(time.Now().UTC())
		source.AddGaps(live.GapOf("*", "", fmt.Errorf("the source: %w", err)))
	case expected.Source != nil && expected.Source.UID != "" && source.Cluster.UID != "" && expected.Source.UID != source.Cluster.UID:
		return nil, fmt.Errorf("the list was saved on %s, and the source given is another cluster: name that one with --kubeconfig or --context",
			cmp.Or(expected.Source.Context, expected.Source.Server))
	}
	return source, nil
}

func (o *options) writeVerification(doc verifyReport) error {
	table, prose := o.out.Page(), o.out.Prose()
	var rows []report.Row
	for _, h := range doc.Hosts {
		verdict := report.Cell{Text: "no", Tone: report.Bad}
		if h.Verified {
			verdict = report.Cell{Text: "yes", Tone: report.Good}
		}
		place := map[bool]string{true: "arrived", false: "not found"}[h.OnTarget]
		rows = append(rows, report.Row{Cells: append(
			report.Cells(h.Object.Name, place, h.State, h.Status, fmt.Sprintf("%d/%d", h.NeedsArrived, h.Needs)), verdict)})
	}
	if len(rows) > 0 {
		table.Table([]string{"HOST", "TARGET", "STATE", "STATUS", "NEEDS", "VERIFIED"}, rows)
		prose.Blank()
	}
	writeProblems(prose, doc.Report)
	verified := slices.DeleteFunc(slices.Clone(doc.Hosts), func(h pivot.Arrival) bool { return !h.Verified })
	prose.Say(fmt.Sprintf("Verified %s of %s, against a list of %s. %s.", text.Number(len(verified)),
		text.Count(len(doc.Hosts), "host"), text.Count(doc.Summary.Objects, "object"), doc.Summary.Tally()))
	if doc.Summary.Errors == 0 && len(doc.Gaps) == 0 {
		revert := text.Command("kubectl", "pivot-prepare", "-n", doc.Namespace, "--revert")
		prose.Say("Now unpause the hosts on the target, and tidy the source:")
		prose.Command(2, o.env.Other(o.toKubeconfig, o.toContext).WithClusterFlags(revert))
		prose.Command(2, o.env.WithClusterFlags(revert))
	}
	return cmp.Or(table.Err(), prose.Err())
}
