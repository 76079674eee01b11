package owner

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/declared"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type examplesDocument struct {
	*report.Report
	Examples []engine.ExampleResult `json:"examples"`
	// Untested are the rule sets that have no example.
	Untested []string `json:"untested"`
}

func newRulesTest(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [FILE|DIR…]",
		Short: "Check files of rules, and run their examples",
		Long: `Check your rules, and run the examples in them. It needs no cluster. With no rules of your own,
it runs those of the built-in rule sets.

It exits 1 if an example fails or a rule set has none, and 2 if a file is not valid.`,
		Example: `  kubectl owner rules test rules.yaml`,
	}
	output := cli.NewOutput(env, cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		d := examplesDocument{newReport(env, engine.Answer{Inventory: inventory.New(time.Now())}), []engine.ExampleResult{}, []string{}}
		for _, set := range declared.InForce(env.Rules) {
			if env.Rules != nil && set.About().File == "" {
				continue
			}
			if d.Examples = append(d.Examples, engine.RunExamples(set, env.Rules)...); len(set.Examples) == 0 {
				d.Untested = append(d.Untested, set.About().Name)
			}
		}
		var err error
		if output.Structured() {
			err = output.Print(d)
		} else {
			err = d.print(output.Page())
		}
		if err == nil && d.failed()+len(d.Untested) > 0 {
			return cli.ExitFindings
		}
		return err
	}
	return cmd
}

func (d examplesDocument) failed() (count int) {
	for _, result := range d.Examples {
		count += min(len(result.Failures), 1)
	}
	return count
}

func (d examplesDocument) print(page *report.Page) error {
	for _, result := range d.Examples {
		name := report.Cell{Text: result.Rule + ": " + result.Example}
		if len(result.Failures) == 0 {
			page.Line(report.Cell{Text: "ok    ", Tone: report.Good}, name)
			continue
		}
		page.Line(report.Cell{Text: "FAIL  ", Tone: report.Bad}, name, report.Cell{Text: fmt.Sprintf(" (%s, line %d)", result.File, result.Line), Tone: report.Quiet})
		for _, failure := range result.Failures {
			page.Indent(6, report.Cell{Text: failure})
		}
	}
	for _, name := range d.Untested {
		page.Line(report.Cell{Text: "FAIL  ", Tone: report.Bad}, report.Cell{Text: name + ": it is valid, but has no examples"})
	}
	page.Say(text.Number(len(d.Examples)-d.failed()) + " of " + text.Count(len(d.Examples), "example") + " passed.")
	return page.Err()
}
