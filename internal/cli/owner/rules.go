package owner

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/declared"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type rulesOptions struct {
	source   cli.Source
	output   *cli.Output
	skeleton bool
}

type rulesDocument struct {
	*report.Report
	Rules     []declared.About    `json:"rules"`
	Uncovered []predict.Uncovered `json:"uncovered"`
}

func newRules(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "List the rules about operators, and the finalizers that none covers",
		Long: `List the rules that say what operators delete, with the evidence for each: "run" against the real
operator, only "read" from its source, or the "user"'s own. Then list the finalizers in the cluster
at which a prediction has to say that more may be deleted.

Your own rules come from --rules, and from ~/.config/kubectl-owner/rules. Every command follows them.`,
		Example: `  # Which finalizers in the cluster no rule covers
  kubectl owner rules -A

  # Start rules for those in one namespace, fill them in, and run their examples
  kubectl owner rules -n shop --skeleton > rules.yaml
  kubectl owner rules test rules.yaml

  # A built-in rule set, to read or to copy; and the format's JSON schema
  kubectl owner rules show zalando-postgres
  kubectl owner rules schema`,
		Args: cobra.NoArgs,
	}
	o := &rulesOptions{source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd)}
	cmd.Flags().BoolVar(&o.skeleton, "skeleton", false, "Print only rules to fill in, for the finalizers about which there is none")
	o.source.AddAllNamespacesFlag(cmd)
	o.source.AddDumpFlags(cmd)
	o.source.AddConcurrencyFlag(cmd)
	cmd.RunE = o.run
	cmd.AddCommand(newRulesTest(env), newRulesShow(env), &cobra.Command{
		Use: "schema", Short: "Print the JSON schema of a file of rules", Args: cobra.NoArgs,
		Long:    "Print the JSON schema of a rule set, for an editor to check and complete it.",
		Example: "  kubectl owner rules schema > rules.schema.json",
		RunE: func(*cobra.Command, []string) error {
			_, err := env.Out.Write(declared.Schema())
			return err
		},
	})
	return cmd
}

func (o *rulesOptions) run(cmd *cobra.Command, _ []string) error {
	env := o.source.Env
	if o.skeleton && o.output.String() != "" {
		return cli.UsageError(cmd, "--skeleton prints YAML rules, so it takes no -o")
	}
	namespace, err := o.source.Namespace()
	if err != nil {
		return err
	}
	coverage, err := engine.Uncovered(cmd.Context(), o.source.Open(), namespace)
	noCluster := errors.Is(err, cli.ErrNoCluster) && !o.skeleton
	if noCluster {
		coverage = &engine.Coverage{Answer: engine.Answer{Inventory: inventory.New(time.Now())}, Uncovered: []predict.Uncovered{}}
		coverage.Gaps = []inventory.Gap{{Resource: "*", Reason: inventory.NotCollected, Message: err.Error()}}
	} else if err != nil {
		return err
	}
	document := rulesDocument{Report: newReport(env, coverage.Answer), Uncovered: coverage.Uncovered}
	for _, set := range declared.InForce(env.Rules) {
		document.Rules = append(document.Rules, set.About())
	}
	switch skeletons := coverage.Skeletons(); {
	case o.skeleton:
		if env.Stderr().Gaps(document.Gaps); len(skeletons) == 0 {
			env.Stderr().Say("There is a rule about every finalizer that was seen, so there is no skeleton.")
		}
		_, err = io.WriteString(env.Out, text.PrintableLines(strings.Join(skeletons, "---\n")))
	case o.output.Structured():
		err = o.output.Print(document)
	default:
		err = o.print(document, namespace, len(skeletons) > 0, noCluster)
	}
	if err != nil {
		return err
	}
	return cli.Exit(cli.FailOnNever.Code(document.Report))
}

func (o *rulesOptions) print(d rulesDocument, namespace string, hasSkeleton, noCluster bool) error {
	page, prose := o.output.Page(), o.output.Prose()
	page.Rules(d.Rules)
	prose.Blank()
	where, flags := "the cluster", []string{"-A"}
	if namespace != "" {
		where, flags = "namespace "+namespace, []string{"-n", namespace}
	}
	if !o.source.Live() {
		where, flags = "the dump", append(flags, "-f", strings.Join(o.source.Files, ","))
	}
	if len(d.Uncovered) > 0 {
		prose.Say("At these finalizers in " + where + ", a prediction has to say that more may be deleted:")
		prose.Uncovered(d.Uncovered)
	} else if !noCluster {
		prose.Say("Every finalizer that was seen in " + where + " is accounted for.")
	}
	if hasSkeleton {
		prose.Blank()
		prose.Say("To start rules of your own for those that have none:")
		prose.Command(2, o.source.Env.WithClusterFlags(text.Command(append([]string{"kubectl", "owner", "rules", "--skeleton"}, flags...)...)))
	}
	prose.Gaps(d.Gaps)
	return errors.Join(page.Err(), prose.Err())
}

func newRulesShow(env *cli.Env) *cobra.Command {
	return &cobra.Command{
		Use: "show NAME", Short: "Print a rule set", Args: cobra.ExactArgs(1),
		Long:    "Print the file of a rule set. A copy of a built-in one, under the same name, takes its place.",
		Example: "  kubectl owner rules show zalando-postgres",
		RunE: func(_ *cobra.Command, args []string) error {
			var names []string
			for _, set := range declared.InForce(env.Rules) {
				if names = append(names, set.About().Name); set.About().Name == args[0] {
					_, err := io.WriteString(env.Out, text.PrintableLines(strings.ReplaceAll(string(set.Source().Content), "\r\n", "\n")))
					return err
				}
			}
			return fmt.Errorf("there is no rule set %q; there are %s", args[0], text.List(names, len(names)))
		},
	}
}
