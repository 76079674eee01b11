package pivotprepare

import (
	"cmp"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/engine/move"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Placeholders, for what no flag has named.
const (
	someTarget = "TARGET_KUBECONFIG"
	someSource = "SOURCE_KUBECONFIG"
)

// nextSteps are the commands that follow in the runbook.
type nextSteps struct {
	lead string
	Next []string `json:"next"`
}

func steps(lead string, commands ...string) nextSteps {
	return nextSteps{lead, append([]string{}, commands...)}
}

func (o *options) stepsFor(step move.Step, namespace string) nextSteps {
	var choices []string
	if o.cmd.Flags().Changed("scope") {
		choices = []string{"--scope", string(o.scope)}
	}
	for _, crd := range o.crds {
		choices = append(choices, "--crd", crd)
	}
	list, target := flagIfSet("--expected", o.expected), slices.Concat(flagIfSet("--to-kubeconfig", o.toKubeconfig), flagIfSet("--to-context", o.toContext))
	switch step {
	case move.PrepareStep:
		return steps("Next, prepare the hosts and stop the source's operator:", o.command(namespace, "--stop-operator", choices, list, target))
	case move.CheckStep:
		if !o.hasTarget() {
			target = []string{"--to-kubeconfig", someTarget}
		}
		return steps("Next, just before moving, check both clusters:", o.command(namespace, "--check", choices, list, target))
	case move.MoveStep:
		return steps("Next, move, and then verify:", o.clusterctl(namespace), o.command(namespace, "--verify", list, target))
	default:
		return steps("")
	}
}

func (o *options) revertSteps(namespace string) nextSteps {
	revert := text.Command("kubectl", "pivot-prepare", "-n", namespace, "--revert")
	return steps("Next, unpause the hosts on the target, and then tidy the source:",
		o.env.Other(o.toKubeconfig, o.toContext).WithClusterFlags(revert), o.env.WithClusterFlags(revert))
}

func (o *options) command(namespace, mode string, flags ...[]string) string {
	return o.env.WithClusterFlags(text.Command(append([]string{"kubectl", "pivot-prepare", "-n", namespace, mode}, slices.Concat(flags...)...)...))
}

// clusterctl takes only a kubeconfig and a context for each side, and needs the target's file named.
func (o *options) clusterctl(namespace string) string {
	config := o.env.Config
	from, to := *config.KubeConfig, cmp.Or(o.toKubeconfig, *config.KubeConfig)
	if files := config.ToRawKubeConfigLoader().ConfigAccess().GetLoadingPrecedence(); to == "" && len(files) == 1 {
		to = files[0]
	}
	if *config.APIServer != "" || *config.ClusterName != "" || *config.AuthInfoName != "" {
		from = someSource
	}
	return text.Command(slices.Concat([]string{"clusterctl", "move", "-n", namespace},
		flagIfSet("--kubeconfig", from), flagIfSet("--kubeconfig-context", *config.Context),
		[]string{"--to-kubeconfig", cmp.Or(to, someTarget)}, flagIfSet("--to-kubeconfig-context", o.toContext))...)
}

func flagIfSet(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{flag, value}
}

func (o *options) writeSteps(next nextSteps) {
	if len(next.Next) == 0 {
		return
	}
	page := o.out.Prose()
	page.Blank()
	page.Say(next.lead)
	for _, command := range next.Next {
		page.Command(2, command)
	}
}
