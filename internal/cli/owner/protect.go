package owner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/protect"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// longestReason keeps a refusal readable. Each of a protection's guards repeats its reason.
const longestReason = 256

type protectOptions struct {
	cmd    *cobra.Command
	env    *cli.Env
	source cli.Source
	output *cli.Output
	writes *cli.Writes

	check, list, remove, allowDeletion bool
	mode                               guard.Mode
	reason                             string
}

type routesDocument struct {
	*report.Report
	Routes []protect.Route `json:"routes"`
	// Proofs are there once the guards are installed.
	Proofs []engine.Proof `json:"proofs,omitempty"`
}

func newProtect(env *cli.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "protect (TYPE/NAME… [--check | --remove] | --list)",
		Short: "Refuse every request that would lose an object",
		Long: `Find every way to lose an object, with its claims and volumes: deleting it, an owner, its namespace or
its CRD, a scale-down, an eviction, its GitOps application. Then show a plan, ask, and install
ValidatingAdmissionPolicies that refuse those requests. It needs Kubernetes 1.30, and runs no server.

With --check it only lists the routes, and exits 1 if one is open.

To lift every guard in an emergency:

  kubectl delete validatingadmissionpolicybindings -l ` + guard.Label,
		Example: `  # Every way to lose a claim, and which are guarded
  kubectl owner protect pvc/data-db-0 -n shop --check

  # Protect a StatefulSet, with its claims and volumes
  kubectl owner protect statefulset/db -n shop --reason "the orders database"

  # The same guards as manifests, to keep in Git
  kubectl owner protect statefulset/db -n shop --dry-run=client -o yaml

  # See what is protected, and lift one protection
  kubectl owner protect --list -A
  kubectl owner protect statefulset/db -n shop --remove`,
	}
	o := &protectOptions{cmd: cmd, env: env, source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd)}
	o.writes = cli.NewWrites(env, cmd, o.output)
	flags := cmd.Flags()
	flags.BoolVar(&o.check, "check", false, "Only list the ways to lose the object, and which are guarded")
	flags.BoolVar(&o.list, "list", false, "List the protected objects")
	flags.BoolVar(&o.remove, "remove", false, "Lift the object's protection")
	flags.StringVar(&o.reason, "reason", "", "Why it is protected; each refusal repeats this")
	flags.BoolVar(&o.allowDeletion, "allow-deletion", false, "Lift a guard even if a controller then deletes its object")
	cli.AddChoiceFlag(cmd, &o.mode, "mode", "Refuse the requests, as a new protection does, or only warn", guard.Deny, guard.Warn)
	o.source.AddAllNamespacesFlag(cmd)
	o.source.AddDumpFlags(cmd)
	cmd.ValidArgsFunction = env.CompleteObjects
	cmd.RunE = o.run
	return cmd
}

func (o *protectOptions) printsManifests() bool {
	return o.writes.DryRun == cli.DryRunClient && !o.remove && (o.output.String() == "yaml" || o.output.String() == "json")
}

func (o *protectOptions) validate(args []string) error {
	flags, reads := o.cmd.Flags(), o.check || o.list
	switch {
	case o.check && o.list || reads && o.remove:
		return cli.UsageError(o.cmd, "give only one of --check, --list and --remove")
	case (reads || o.remove) && (flags.Changed("mode") || flags.Changed("reason")):
		return cli.UsageError(o.cmd, "--mode and --reason are for installing guards, and do not go with --check, --list or --remove")
	case o.list && len(args) > 0:
		return cli.UsageError(o.cmd, "--list takes no object; --check tells of one")
	case o.source.AllNamespaces && !o.list:
		return cli.UsageError(o.cmd, "-A goes only with --list")
	case !o.source.Live() && !reads && !o.printsManifests():
		return cli.UsageError(o.cmd, "a dump cannot be changed: -f goes with --check, --list or --dry-run=client -o yaml")
	case !utf8.ValidString(o.reason):
		return cli.UsageError(o.cmd, "--reason is not valid UTF-8")
	case utf8.RuneCountInString(o.reason) > longestReason:
		return cli.UsageError(o.cmd, "--reason may have %d characters at most", longestReason)
	default:
		return nil
	}
}

func (o *protectOptions) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	if err := o.validate(args); err != nil {
		return err
	}
	o.source.Concurrency = o.writes.Concurrency
	if o.list {
		return o.runList(ctx)
	}
	scope, err := namedScope(cmd, &o.source, args)
	if err != nil {
		return err
	}
	request := engine.ProtectRequest{Scope: scope, Terms: protect.Terms{Mode: o.mode}, AllowDeletion: o.allowDeletion}
	if cmd.Flags().Changed("reason") {
		request.Reason = new(strings.Join(strings.Fields(o.reason), " "))
	}
	switch {
	case o.check:
		return o.runCheck(ctx, scope)
	case o.remove:
		return o.runRemove(ctx, request)
	default:
		return o.runInstall(ctx, request)
	}
}

func (o *protectOptions) newDocument(exposed *engine.Exposed) *routesDocument {
	document := &routesDocument{Report: newReport(o.env, exposed.Answer), Routes: []protect.Route{}}
	for _, exposure := range exposed.Exposures {
		document.Routes = append(document.Routes, exposure.Routes...)
	}
	return document
}

func (d *routesDocument) count(states ...protect.State) int {
	return len(slices.DeleteFunc(slices.Clone(d.Routes), func(r protect.Route) bool { return !slices.Contains(states, r.State) }))
}

func (o *protectOptions) showRoutes(page *report.Page, exposed *engine.Exposed) {
	for _, exposure := range exposed.Exposures {
		if page.Routes(exposure); !page.NoHeaders {
			page.Blank()
		}
	}
	if len(exposed.Gaps) > 0 {
		o.output.Prose().Gaps(exposed.Gaps)
		o.output.Prose().Blank()
	}
}

func (o *protectOptions) runCheck(ctx context.Context, scope engine.Scope) error {
	exposed, err := engine.Routes(ctx, o.source.Open(), scope)
	if err != nil {
		return err
	}
	document, code := o.newDocument(exposed), cli.ExitClean
	if document.count(protect.Open, protect.Warns) > 0 {
		code = cli.ExitFindings
	}
	if o.output.Structured() {
		return cmp.Or(o.output.Print(document), cli.Exit(code, cli.FailOnNever.Code(document.Report)))
	}
	page, prose := o.output.Page(), o.output.Prose()
	o.showRoutes(page, exposed)
	var tally []string
	for _, state := range []struct {
		protect.State
		words string
	}{{protect.Open, "open"}, {protect.Warns, "only warned of"}, {protect.Partial, "stopped part of the way"}, {protect.Guarded, "guarded"}, {protect.Closed, "closed"}} {
		if n := document.count(state.State); n > 0 {
			tally = append(tally, text.Number(n)+" "+state.words)
		}
	}
	summary := text.Count(len(document.Routes), "route") + ": " + text.List(tally, len(tally)) + "."
	if len(document.Routes) == 0 {
		summary = "No route: the API server refuses to delete it."
	}
	if len(document.Gaps) > 0 {
		summary += " There may be more, through what could not be read."
	}
	if prose.Say(summary); code != cli.ExitClean && len(exposed.Exposures) == 1 {
		var flags []string
		if document.count(protect.Warns) > 0 {
			flags = append(flags, "--mode=deny")
		}
		prose.Say("To guard them:")
		prose.Command(2, o.env.WithClusterFlags(guard.Command(exposed.Exposures[0].Object.Ref(), flags...)))
	}
	if err := errors.Join(page.Err(), prose.Err()); err != nil {
		return err
	}
	return cli.Exit(code, cli.FailOnNever.Code(document.Report))
}

func (o *protectOptions) runInstall(ctx context.Context, request engine.ProtectRequest) error {
	var client *change.Client
	if o.source.Live() {
		var err error
		if client, _, err = o.writes.Connect(ctx); err != nil {
			return err
		}
		request.By = client.User(ctx)
	}
	request.ManifestsOnly = o.printsManifests()
	protected, err := engine.Protect(ctx, o.source.Open(), request)
	if err != nil {
		return err
	}
	if request.ManifestsOnly {
		return o.printManifests(protected)
	}
	document := o.newDocument(protected.Exposed)
	if !o.output.Structured() {
		o.showRoutes(o.output.Prose(), protected.Exposed)
	}
	o.writes.Idle = "Nothing to change: the guards are up to date."
	applied, err := o.apply(ctx, protected.Plan, document.Report)
	if err != nil {
		return err
	}
	codes := []cli.ExitCode{applied, cli.FailOnNever.Code(document.Report)}
	if applied == cli.ExitClean && o.writes.DryRun == cli.DryRunNone {
		progress := o.env.Progress()
		progress.Show("Waiting for the API server to load the guards…")
		proofs, err := engine.Prove(ctx, client.Try, protected.Policies)
		if progress.Clear(); err != nil {
			return err
		}
		protected.Installed()
		document.Routes, document.Proofs = o.newDocument(protected.Exposed).Routes, proofs
		codes = append(codes, o.sayProofs(proofs))
	}
	if o.output.Structured() {
		if err := o.output.Print(document); err != nil {
			return err
		}
	}
	return cli.Exit(codes...)
}

// apply tries every write first, so that a user who lacks one right changes nothing.
func (o *protectOptions) apply(ctx context.Context, p *plan.Plan, r *report.Report) (cli.ExitCode, error) {
	o.writes.Rehearse = true
	applied, err := o.writes.Apply(ctx, p, r)
	if slices.ContainsFunc(applied.Outcomes, func(outcome change.Outcome) bool {
		return apierrors.IsForbidden(outcome.Err) && strings.Contains(outcome.Message, "is forbidden: User ")
	}) {
		o.env.Stderr().Say(engine.GuardRights)
	}
	return applied.Code, err
}

func (o *protectOptions) sayProofs(proofs []engine.Proof) cli.ExitCode {
	prose, code, proved := o.output.Prose(), cli.ExitClean, 0
	prose.Blank()
	for _, proof := range proofs {
		switch proof.Result {
		case engine.Proved:
			proved++
		case engine.Disproved:
			code = cli.ExitFailed
			prose.Indent(0, report.Cell{Text: "Not in force: a dry run to " + proof.String() + " went through.", Tone: report.Bad})
		case engine.Untested:
			if code == cli.ExitClean {
				code = cli.ExitIncomplete
			}
			prose.Indent(0, report.Cell{Text: "Not tested: a dry run to " + proof.String() + " failed first: " + proof.Message, Tone: report.Caution})
		}
	}
	prose.Say("Server-side dry runs proved " + text.Number(proved) + " of " + text.Count(len(proofs), "guard") + ".")
	if code == cli.ExitFailed {
		prose.Say("Check that the API server's admission plugin ValidatingAdmissionPolicy is on. Running the command again repeats the dry runs.")
	}
	return code
}

func (o *protectOptions) printManifests(protected *engine.Protected) error {
	list := struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Items      []json.RawMessage `json:"items"`
	}{APIVersion: "v1", Kind: "List"}
	for _, policy := range protected.Policies {
		list.Items = append(list.Items, policy.Manifest(), policy.BindingManifest())
	}
	notes := o.env.Stderr()
	notes.Gaps(protected.Gaps)
	for _, c := range protected.Plan.Changes() {
		notes.Say("The manifests leave the reclaim policy of " + c.Object.String() + " as it is. To keep its disk even if its claim is lost:")
		notes.Command(2, o.env.WithClusterFlags(text.Command("kubectl", "patch", c.Object.TypeName(), "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)))
	}
	if o.output.String() == "json" {
		return cmp.Or(o.output.Print(list), exitOnGaps(protected.Answer))
	}
	for _, manifest := range list.Items {
		o.env.Stdout().Line(report.Cell{Text: "---"})
		if err := o.output.Print(manifest); err != nil {
			return err
		}
	}
	return exitOnGaps(protected.Answer)
}

func exitOnGaps(answer engine.Answer) error {
	return cli.Exit(cli.FailOnNever.Code(&report.Report{Gaps: answer.Gaps}))
}

func (o *protectOptions) runRemove(ctx context.Context, request engine.ProtectRequest) error {
	lifted, err := engine.Unprotect(ctx, o.source.Open(), request)
	if err != nil {
		return err
	}
	document := newReport(o.env, lifted.Answer)
	o.output.Prose().Gaps(document.Gaps)
	o.writes.Idle = "Nothing to change: it has no protection of its own."
	code, err := o.apply(ctx, lifted.Plan, document)
	if err == nil && code == cli.ExitClean && o.writes.DryRun == cli.DryRunNone {
		var client *change.Client
		if client, _, err = o.writes.Connect(ctx); err == nil {
			err = engine.AwaitLifted(ctx, client.Try, lifted.Guards)
		}
	}
	if err == nil && o.output.Structured() {
		err = o.output.Print(document)
	}
	if err != nil {
		return err
	}
	return cli.Exit(code, cli.FailOnNever.Code(document))
}
