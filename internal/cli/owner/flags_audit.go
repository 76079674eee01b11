package owner

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
)

// auditFlags are those of audit, fix and snapshot.
type auditFlags struct {
	*scopeFlags
	checks audit.Options
	settle time.Duration

	againstCluster bool
	backup         []string
	mappings       []string
}

func newAuditFlags(env *cli.Env, cmd *cobra.Command) *auditFlags {
	f := &auditFlags{scopeFlags: newScopeFlags(env, cmd), checks: audit.Options{StuckAfter: engine.DefaultStuckAfter}}
	cmd.Flags().DurationVar(&f.settle, "settle", engine.DefaultSettle, "How long a controller gets to act on a suspect before that counts as a finding")
	return f
}

// addChecks adds the flags that narrow what is reported, and those that hold files against a cluster.
func (f *auditFlags) addChecks() {
	f.addSelector()
	flags := f.cmd.Flags()
	flags.StringSliceVar(&f.checks.Checks, "checks", nil, "Run only these checks")
	flags.StringSliceVar(&f.checks.Skip, "skip", nil, "Leave these checks out")
	flags.DurationVar(&f.checks.StuckAfter, "stuck-after", engine.DefaultStuckAfter, "How long past its grace period a deletion may take")
	for _, flag := range []string{"checks", "skip"} {
		cli.CompleteFlag(f.cmd, flag, cobra.FixedCompletions(audit.CheckNames(), cobra.ShellCompDirectiveNoFileComp))
	}
	flags.BoolVar(&f.againstCluster, "against-cluster", false, "Take the files of -f as manifests about to be created in this cluster")
	flags.StringSliceVar(&f.backup, "from-backup", nil, "Compare live objects with this dump, for the references that a restore stripped")
	flags.StringSliceVar(&f.mappings, "namespace-mappings", nil, "Namespaces that the files are restored to, as OLD:NEW")
}

func (f *auditFlags) restores() bool { return f.againstCluster || len(f.backup) > 0 }

func (f *auditFlags) validate() error {
	switch fromBackup := len(f.backup) > 0; {
	case fromBackup && (f.againstCluster || !f.source.Live()):
		return cli.UsageError(f.cmd, "--from-backup compares with the live cluster, so it does not go with -f or --against-cluster")
	case f.againstCluster && f.source.Live():
		return cli.UsageError(f.cmd, "--against-cluster needs the manifests, in -f")
	case len(f.mappings) > 0 && !f.restores():
		return cli.UsageError(f.cmd, "--namespace-mappings needs --against-cluster or --from-backup")
	case f.source.Complete && f.restores():
		return cli.UsageError(f.cmd, "--complete is not needed where the cluster itself says which owners exist")
	case f.settle < 0 || f.checks.StuckAfter < 0:
		return errors.New("--settle and --stuck-after cannot be negative")
	}
	return f.checks.Validate()
}

// auditRequest takes the scope that parse or scope returns.
func (f *auditFlags) auditRequest(scope engine.Scope, err error) (engine.AuditRequest, error) {
	return engine.AuditRequest{Scope: scope, AllNamespaces: f.source.AllNamespaces, Checks: f.checks, Settle: f.settle}, errors.Join(err, f.validate())
}

func (f *auditFlags) restoreRequest(scope engine.Scope) (r engine.RestoreRequest, err error) {
	r = engine.RestoreRequest{Files: slices.Concat(f.source.Files, f.backup), Scope: scope, Checks: f.checks}
	if !f.source.AllNamespaces {
		r.Namespace = *f.source.Env.Config.Namespace
	}
	if r.Mappings, err = repair.ParseMappings(f.mappings); err != nil {
		return r, cli.UsageError(f.cmd, "--namespace-mappings: %v", err)
	}
	r.CurrentNamespace, err = f.source.Env.Namespace()
	return r, err
}
