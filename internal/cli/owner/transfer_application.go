package owner

import (
	"context"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

type stepsDocument struct {
	*report.Report
	Steps  []gitops.Step  `json:"steps"`
	Places []gitops.Place `json:"places"`
}

func (o *transferOptions) toApplication(ctx context.Context, tool *gitops.Tool, args []string) error {
	flags := o.cmd.Flags()
	for _, other := range []string{"from", "to", "to-release", "filename", gitops.Tools[0].Flag, gitops.Tools[1].Flag} {
		if other != tool.Flag && flags.Changed(other) {
			return cli.UsageError(o.cmd, "--%s does not go with --%s", tool.Flag, other)
		}
	}
	to, err := gitops.ParseDestination(tool, flags.Lookup(tool.Flag).Value.String())
	if err != nil {
		return cli.UsageError(o.cmd, "--%s: %v", tool.Flag, err)
	}
	scope, err := o.children(args)
	if err != nil {
		return err
	}
	answer, transfer, err := engine.TransferToApplication(ctx, o.source.Open(), scope, to)
	if err != nil {
		return err
	}
	document, pending := stepsDocument{newReport(o.source.Env, answer), transfer.Steps, transfer.Places}, cli.ExitClean
	switch {
	case answer.Covered == 0:
		o.writes.Idle = "Nothing to change: no object matches."
	case len(document.Steps) > 0:
		o.writes.Idle, pending = "Nothing was changed. The move is made by commits, in this order.", cli.ExitFindings
	case len(document.Gaps) > 0:
		o.writes.Idle = "Of the managers that could be read, " + to.String() + " alone has the objects."
	default:
		o.writes.Idle = to.String() + " alone has the objects. Any annotation that protected them for the move can now be taken out."
	}
	applied, err := o.writes.Apply(ctx, transfer.Plan, document.Report)
	if err != nil {
		return err
	}
	if o.output.Structured() {
		err = o.output.Print(document)
	} else {
		err = o.printSteps(document)
	}
	if err != nil {
		return err
	}
	return cli.Exit(applied.Code, pending, cli.FailOnNever.Code(document.Report))
}

func (o *transferOptions) printSteps(d stepsDocument) error {
	page := o.output.Prose()
	page.Steps(d.Steps, d.Places)
	if len(d.Gaps) > 0 {
		page.Blank()
		page.Gaps(d.Gaps)
	}
	return page.Err()
}
