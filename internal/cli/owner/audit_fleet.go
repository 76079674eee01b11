package owner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	defaultParallelClusters = 4
	// stalledAfter is how long a cluster may send nothing before the next one starts beside it.
	stalledAfter = 5 * time.Second
)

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
func (o *auditOptions) validateFleet(args []string) error {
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
	_, badTargets := cli.ParseTargets(args)
	_, badSelector := cli.ParseSelector(o.selector)
	return errors.Join(badTargets, badSelector, o.validate())
}

func (o *auditOptions) auditFleet(ctx context.Context, args []string) ([]audited, error) {
	if err := o.validateFleet(args); err != nil {
		return nil, err
	}
	contexts, err := o.fleet.contexts(o.env)
	if err != nil {
		return nil, err
	}
	patience := stalledAfter
	if rounds := (len(contexts)-1)/o.fleet.parallel + 1; o.timeout > 0 {
		patience = min(patience, o.timeout/time.Duration(2*rounds)) // so that the last cluster starts by half time
	}
	progress := o.env.Progress()
	defer progress.Clear()
	audits := make([]audited, len(contexts))
	var finished atomic.Int64
	takeTurns(len(contexts), o.fleet.parallel, patience, func(i int, alive func()) {
		advance := func() {
			alive()
			progress.Show(fmt.Sprintf("Audited %d of %s…", finished.Load(), text.Count(len(contexts), "cluster")))
		}
		advance()
		audits[i] = o.auditContext(ctx, contexts[i], args, advance)
		finished.Add(1)
	})
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	return audits, nil
}

// takeTurns runs n jobs, at most limit at once. A job that has not called alive for
// as long as patience runs on, but no longer counts: it is waiting, not working.
func takeTurns(n, limit int, patience time.Duration, job func(i int, alive func())) {
	turns := make(chan struct{}, min(limit, n))
	var running sync.WaitGroup
	for i := range n {
		turns <- struct{}{}
		running.Go(func() {
			yield := sync.OnceFunc(func() { <-turns })
			defer yield()
			stalled := time.AfterFunc(patience, yield)
			defer stalled.Stop()
			job(i, func() { stalled.Reset(patience) })
		})
	}
	running.Wait()
}

// auditContext turns any failure into a gap, and keeps only the report, so that memory does not grow with the fleet.
func (o *auditOptions) auditContext(ctx context.Context, name string, args []string, advance func()) audited {
	began := time.Now()
	in := *o.inspector
	in.source.Env = o.env.Other("", name)
	in.source.Env.ErrOut = io.Discard // there is one progress line, for the fleet
	in.read.Progress = func(_, _, _ int) { advance() }
	found, err := withinDeadline(ctx, func() (*inspection, error) { return in.inspect(ctx, args) })
	if err != nil {
		return o.unread(&in.source, err, began)
	}
	return o.conclude(in.source.Env, found, began)
}
