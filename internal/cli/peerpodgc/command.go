// Package peerpodgc is the command line of `kubectl peerpod-gc`: its flags, questions and
// printing. Package teardown reads and decides.
package peerpodgc

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine/teardown"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

var long = `Find the cloud VMs that have outlived their peer pods, and tear them down.

Pods, PeerPods and the provider's own list of VMs are joined, and each pod VM gets a verdict:

  dangling   this cluster's, and no pod uses it: it is torn down, and its PeerPod released
  gone       only its PeerPod is left: that is released
  unclaimed  nothing ties it to this cluster: it goes only if you pick it, and accept the risk
  in-use, young, foreign, unknown: never touched

Each verdict is checked again just before the delete. A teardown cannot be undone. The plan names
every disk, and a VM that would take a data disk with it is left alone.

Every namespace is covered. The provider, region and credentials come from the adaptor's ConfigMap
and Secret, and otherwise from the SDK's usual sources; -n says which namespace the adaptor is in.

These providers are experimental, since they have been tested only against fakes:
` + strings.Join(teardown.ExperimentalProviders(), ", ") + "."

const examples = `  # Report, and change nothing
  kubectl peerpod-gc --check

  # Show the plan, ask, and tear down what dangles
  kubectl peerpod-gc

  # Spare whatever is in use in two more clusters that share the cloud account
  kubectl peerpod-gc --also-context staging --also-context dev

  # Also tear down a VM that has no PeerPod, after a question of its own
  kubectl peerpod-gc --instance i-0123456789abcdef0

  # Clear up after one crash-looping pod; take out of the list any VM that stands apart
  kubectl peerpod-gc --pod web-0 -o name > vms.txt
  kubectl peerpod-gc --pod web-0 --instances-from vms.txt --max-deletions 400`

type options struct {
	check                      bool
	provider, region, endpoint string
	secret, sshSecret          string
	alsoContexts               []string
	minAge, timeout            time.Duration
	pod                        string
	instances, tags            []string
	instancesFrom              string
	allowUnclaimed             bool
	maxDeletions               int
	failOn                     cli.FailOn

	env    *cli.Env
	cmd    *cobra.Command
	out    *cli.Output
	writes *cli.Writes
}

// New builds the command.
func New(env *cli.Env) *cobra.Command {
	o := &options{env: env}
	o.cmd = &cobra.Command{
		Use: "peerpod-gc", Short: "Tear down the VMs that have outlived their peer pods", Long: long, Example: examples,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args:              func(_ *cobra.Command, args []string) error { return o.validate(args) },
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := o.cmd.Flags()
	flags.BoolVar(&o.check, "check", false, "Only report; works without access to the cloud, too")
	cli.AddChoiceFlag(o.cmd, &o.provider, "provider", "Cloud, in place of the adaptor's CLOUD_PROVIDER", teardown.Providers()...)
	flags.StringVar(&o.region, "region", "", "Region or zone, in place of the adaptor's")
	flags.StringVar(&o.endpoint, "endpoint", "", "URL of the cloud's API, or a libvirt URI, in place of the adaptor's")
	flags.StringVar(&o.secret, "adaptor-secret", "peer-pods-secret", "Secret with the adaptor's cloud credentials; empty to use your own")
	flags.StringVar(&o.sshSecret, "adaptor-ssh-secret", "ssh-key-secret", "Secret with the adaptor's SSH key, for libvirt")
	flags.StringArrayVar(&o.alsoContexts, "also-context", nil, "Context of another cluster that shares the cloud account; may be repeated")
	cli.CompleteFlag(o.cmd, "also-context", env.CompleteContexts)
	flags.DurationVar(&o.minAge, "min-age", 30*time.Minute, "Never touch a VM younger than this")
	flags.DurationVar(&o.timeout, "timeout", 10*time.Minute, "How long to wait for the cloud to list the VMs, and for each one to go")
	flags.StringVar(&o.pod, "pod", "", "Cover only the VMs named after pods of this name")
	flags.StringSliceVar(&o.instances, "instance", nil, "Also tear down the unclaimed VM with this `ID`; may be repeated")
	flags.StringVar(&o.instancesFrom, "instances-from", "", "Read such IDs from a `FILE`, one a line, or from stdin with -")
	flags.StringArrayVar(&o.tags, "tag", nil, "Also tear down the unclaimed VMs tagged `KEY=VALUE`; if repeated, all must match")
	flags.BoolVar(&o.allowUnclaimed, "allow-unclaimed", false, "Accept that a VM which you pick may be another cluster's, and in use")
	flags.IntVar(&o.maxDeletions, "max-deletions", 50, "Refuse a plan that tears down more VMs than this")
	o.failOn.AddFlag(o.cmd)
	o.out = cli.NewOutput(env, o.cmd, "name")
	o.writes = cli.NewWrites(env, o.cmd, o.out)
	return o.cmd
}

func (o *options) validate(args []string) error {
	var problem string
	switch {
	case len(args) > 0:
		problem = "unexpected argument " + text.Command(args[0]) + "; name a VM with --instance, or a pod with --pod"
	case o.minAge < 0:
		problem = "--min-age cannot be negative"
	case o.timeout <= 0:
		problem = "--timeout must be more than 0"
	case o.maxDeletions < 0:
		problem = "--max-deletions cannot be negative"
	case o.reportsOnly() && o.writes.Yes:
		problem = "--check and -o name only report, so they cannot go with --yes"
	case o.allowUnclaimed && len(o.tags)+len(o.instances) == 0 && o.instancesFrom == "":
		problem = "--allow-unclaimed picks no VM itself, so it needs --tag, --instance or --instances-from"
	case slices.Contains(o.alsoContexts, ""):
		problem = "--also-context needs the name of a context"
	case o.cmd.Flags().Changed("pod") && (o.pod == "" || strings.Contains(o.pod, "/")):
		problem = "--pod needs a pod's name alone, since a VM's name holds no namespace"
	default:
		return nil
	}
	return cli.UsageError(o.cmd, "%s", problem)
}

func (o *options) reportsOnly() bool { return o.check || o.out.String() == "name" }

// viewFlags decide which VMs are seen and how they are judged, so a suggested command repeats them.
var viewFlags = []string{"namespace", "provider", "region", "endpoint", "adaptor-secret", "adaptor-ssh-secret", "also-context", "min-age"}

// command implements peerpod.Command.
func (o *options) command(args ...string) string {
	words := append([]string{"kubectl", "peerpod-gc"}, args...)
	for _, name := range viewFlags {
		flag := o.cmd.Flag(name)
		if list, repeats := flag.Value.(pflag.SliceValue); repeats {
			for _, value := range list.GetSlice() {
				words = append(words, "--"+name, value)
			}
		} else if flag.Changed {
			words = append(words, "--"+name, teardown.WithoutPassword(flag.Value.String()))
		}
	}
	return o.env.WithClusterFlags(text.Command(words...))
}
