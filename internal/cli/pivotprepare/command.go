// Package pivotprepare is `kubectl pivot-prepare`: its flags, its questions and
// what it prints. Package move reads and decides.
package pivotprepare

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/move"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
)

const long = `Make sure that 'clusterctl move' leaves no Metal3 host behind, and moves none without its status.

It works out what a move of the namespace would take, by clusterctl's own rules, and plans the least
that closes the difference: move labels, and a pause and a status annotation on each host whose
status CAPM3 will not carry. It saves a list of the hosts and their needs for --verify.

A pivot goes: prepare with --stop-operator, --check, clusterctl move, --verify, then --revert on both
sides. Each step ends by printing the next command.`

const examples = `  # See which hosts would stay behind, and why
  kubectl pivot-prepare -n metal3 --check

  # Label and annotate what the move needs, and stop the source's baremetal-operator
  kubectl pivot-prepare -n metal3 --stop-operator

  # Just before moving, check again, with the target
  kubectl pivot-prepare -n metal3 --check --to-kubeconfig target.kubeconfig

  # After the move, see that everything has arrived
  kubectl pivot-prepare -n metal3 --verify --to-kubeconfig target.kubeconfig

  # Last, unpause the hosts on the target, and tidy the source
  kubectl pivot-prepare -n metal3 --revert --kubeconfig target.kubeconfig
  kubectl pivot-prepare -n metal3 --revert

  # Check a snapshot, with no cluster
  kubectl pivot-prepare -n metal3 --check -f snapshot.json`

type options struct {
	env    *cli.Env
	cmd    *cobra.Command
	source cli.Source
	out    *cli.Output
	writes *cli.Writes
	failOn cli.FailOn

	check, verify, revert   bool
	stopOperator            bool
	scope                   pivot.Scope
	crds                    []string
	toKubeconfig, toContext string
	expected                string
}

// New builds the plugin's one command.
func New(env *cli.Env) *cobra.Command {
	o := &options{env: env, source: cli.Source{Env: env}, scope: pivot.OnCRDs}
	o.cmd = &cobra.Command{
		Use: "pivot-prepare", Short: "Prepare Metal3 hosts for clusterctl move", Long: long, Example: examples,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return cli.UsageError(cmd, "unexpected argument %q: give the namespace with -n, and --check, --verify or --revert as flags", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := o.cmd.Flags()
	flags.BoolVar(&o.check, "check", false, "Show what a move would take, and what would spoil it; change nothing")
	flags.BoolVar(&o.verify, "verify", false, "After the move, check the target against the saved list; change nothing")
	flags.BoolVar(&o.revert, "revert", false, "Take back what preparing and --stop-operator did, on the source or the target")
	flags.BoolVar(&o.stopOperator, "stop-operator", false,
		"Also scale the source's baremetal-operator to 0, and let hosts be written while its webhook is down")
	cli.AddChoiceFlag(o.cmd, &o.scope, "scope", "Where the hosts' move labels go", pivot.OnCRDs, pivot.OnObjects)
	flags.StringSliceVar(&o.crds, "crd", nil, "Move another provider's objects too, by the name of their CRD; may be repeated")
	flags.StringVar(&o.toKubeconfig, "to-kubeconfig", "", "Kubeconfig of the target, on which nothing is changed")
	flags.StringVar(&o.toContext, "to-context", "", "Context of the target")
	cli.CompleteFlag(o.cmd, "to-context", env.CompleteContexts)
	flags.StringVar(&o.expected, "expected", "",
		"File for the list that preparing saves and --verify reads (default under $XDG_STATE_HOME/kubectl-owner/pivot)")
	o.source.AddDumpFlags(o.cmd)
	o.failOn.AddFlag(o.cmd)
	o.out = cli.NewOutput(env, o.cmd)
	o.writes = cli.NewWrites(env, o.cmd, o.out)
	return o.cmd
}

// mode is one of the four things that the command does.
type mode struct {
	name string
	run  func(context.Context, move.Question) error
	// refuses are the flags that mean nothing to it, where ignoring one could mislead.
	refuses []string
}

func (o *options) mode() mode {
	switch {
	case o.check:
		return mode{"--check", o.runCheck, []string{"verify", "revert", "yes", "dry-run", "stop-operator"}}
	case o.verify:
		return mode{"--verify", o.runVerify, []string{"revert", "yes", "dry-run", "stop-operator", "scope", "crd", "filename", "complete"}}
	case o.revert:
		return mode{"--revert", o.runRevert, []string{"to-kubeconfig", "to-context", "stop-operator", "expected", "filename", "complete"}}
	default:
		return mode{"preparing", o.runPrepare, []string{"filename", "complete"}}
	}
}

func (o *options) run(ctx context.Context) error {
	m := o.mode()
	i := slices.IndexFunc(m.refuses, o.cmd.Flags().Changed)
	switch {
	case i < 0:
		q, err := o.question()
		if err != nil {
			return err
		}
		return m.run(ctx, q)
	case m.refuses[i] == "filename":
		return cli.UsageError(o.cmd, "%s needs a cluster: only --check works on a dump (-f)", m.name)
	case o.revert && o.hasTarget():
		return cli.UsageError(o.cmd, "--revert acts on one cluster: to run it on the target, give that as --kubeconfig or --context")
	default:
		return cli.UsageError(o.cmd, "--%s does not go with %s", m.refuses[i], m.name)
	}
}

func (o *options) hasTarget() bool { return o.toKubeconfig != "" || o.toContext != "" }

func (o *options) question() (q move.Question, err error) {
	o.source.Concurrency = o.writes.Concurrency
	q = move.Question{
		From:  move.Side{Source: o.source.Open(), DryRunClient: dryRunClient(o.env)},
		Scope: o.scope, CRDs: o.crds, StopOperator: o.stopOperator, List: o.expected,
	}
	if o.hasTarget() {
		env := o.env.Other(o.toKubeconfig, o.toContext)
		q.To = &move.Side{Source: env.Cluster(), DryRunClient: dryRunClient(env)}
		q.To.Concurrency = q.From.Concurrency
	}
	if o.verify && o.expected != "" {
		q.Namespace = *o.env.Config.Namespace // or else the list's
	} else {
		q.Namespace, err = o.source.Namespace()
	}
	return q, err
}

func dryRunClient(env *cli.Env) func() (*change.Client, error) {
	return func() (*change.Client, error) {
		config, err := env.RESTConfig()
		if err != nil {
			return nil, err
		}
		config.WarningHandler = rest.NoWarnings{} // they would be about objects that are not the user's
		return change.NewClient(config)
	}
}
