package owner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const defaultParallelClusters = 4

// singleClusterFlags say where or what one cluster is.
var singleClusterFlags = []string{
	"filename", "complete", "against-cluster", "from-backup", "namespace-mappings", "context", "cluster", "user", "server", "token",
	"client-certificate", "client-key", "certificate-authority", "tls-server-name", "insecure-skip-tls-verify", "proxy-url",
}

type fleetFlags struct {
	patterns []string
	all      bool
	parallel int
}

func (f *fleetFlags) addTo(cmd *cobra.Command, env *cli.Env) {
	cmd.Flags().StringSliceVar(&f.patterns, "contexts", nil, "Audit these kubeconfig contexts, by name or by a glob such as 'prod-*'")
	cmd.Flags().BoolVar(&f.all, "all-contexts", false, "Audit every context in the kubeconfig")
	cmd.Flags().IntVar(&f.parallel, "parallel-clusters", defaultParallelClusters, "Most clusters to read at once")
	cli.CompleteFlag(cmd, "contexts", env.CompleteContexts)
}

// chosen is true also for an empty --contexts, as from an unset variable, which must not mean the current one.
func (f *fleetFlags) chosen() bool { return f.all || f.patterns != nil }

func contextNames(env *cli.Env) ([]string, error) {
	config, err := env.Config.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return slices.Sorted(maps.Keys(config.Contexts)), nil
}

// contexts refuses a pattern that matches nothing, since a cluster would drop out of the run unnoticed.
func (f *fleetFlags) contexts(env *cli.Env) ([]string, error) {
	known, err := contextNames(env)
	switch {
	case err != nil:
		return nil, err
	case len(known) == 0:
		return nil, errors.New("the kubeconfig has no contexts: set KUBECONFIG, or pass --kubeconfig")
	case f.all:
		return known, nil
	}
	var chosen []string
	for _, pattern := range f.patterns {
		matching := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return name != pattern && !text.Glob(pattern).Matches(name) })
		if len(matching) == 0 {
			return nil, fmt.Errorf("no context matches %q; the kubeconfig has %s", pattern, text.List(known, 8))
		}
		chosen = append(chosen, matching...)
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

// validateFleet catches the mistakes that would otherwise pass for a gap in every cluster.
func (o *auditOptions) validateFleet() error {
	for _, flag := range singleClusterFlags {
		if o.cmd.Flags().Changed(flag) {
			return cli.UsageError(o.cmd, "--%s is for one cluster, so it does not go with --contexts or --all-contexts", flag)
		}
	}
	switch {
	case o.fleet.all == (len(o.fleet.patterns) > 0):
		return cli.UsageError(o.cmd, "give either --contexts with some names, or --all-contexts")
	case o.fleet.parallel < 1 || o.source.Concurrency < 0:
		return cli.UsageError(o.cmd, "--parallel-clusters and --concurrency must be at least 1")
	case o.output.String() == "name":
		return cli.UsageError(o.cmd, "-o name cannot say which cluster an object is in: use --no-headers or -o json")
	}
	return nil
}

func (o *auditOptions) auditFleet(ctx context.Context, request engine.AuditRequest) ([]audited, error) {
	contexts, err := o.fleet.contexts(o.env)
	if err != nil {
		return nil, err
	}
	progress := o.env.Progress()
	defer progress.Clear()
	audits := make([]audited, len(contexts))
	var finished atomic.Int64
	return audits, engine.AuditFleet(ctx, engine.FleetRequest{Clusters: len(contexts), Parallel: o.fleet.parallel, Audit: func(i int, alive func()) {
		audits[i] = o.auditContext(ctx, contexts[i], request, func(string) {
			alive()
			progress.Show(fmt.Sprintf("Audited %d of %s…", finished.Load(), text.Count(len(contexts), "cluster")))
		})
		finished.Add(1)
	}})
}

// auditContext turns any failure into a gap.
func (o *auditOptions) auditContext(ctx context.Context, name string, request engine.AuditRequest, progress func(string)) audited {
	began, flags := time.Now(), o.source
	flags.Env = o.env.Other("", name)
	from := flags.Open()
	from.Progress = progress
	found, err := engine.WithinDeadline(ctx, func() (_ *engine.Audited, err error) {
		request := request
		if request.Namespace, err = flags.Namespace(); err != nil {
			return nil, err
		}
		return engine.Audit(ctx, from, request)
	})
	if err != nil {
		found = engine.Unaudited(flags.Identify(), request, err)
	}
	return o.conclude(flags.Env, found, began)
}
