package owner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const namesInANote = 3

// restore is the flags with which audit and fix hold files against a cluster.
type restore struct {
	*inspector
	cmd            *cobra.Command
	againstCluster bool
	backup         []string
	pairs          []string
	mappings       repair.Mappings
}

func newRestore(cmd *cobra.Command, in *inspector) *restore {
	r := &restore{inspector: in, cmd: cmd}
	flags := cmd.Flags()
	flags.BoolVar(&r.againstCluster, "against-cluster", false, "Take the files of -f as manifests about to be created in this cluster")
	flags.StringSliceVar(&r.backup, "from-backup", nil, "Compare live objects with this dump, for the references that a restore stripped")
	flags.StringSliceVar(&r.pairs, "namespace-mappings", nil, "Namespaces that the files are restored to, as OLD:NEW")
	return r
}

func (r *restore) validate() (err error) {
	switch fromBackup := len(r.backup) > 0; {
	case fromBackup && (r.againstCluster || len(r.source.Files) > 0):
		return cli.UsageError(r.cmd, "--from-backup compares with the live cluster, so it does not go with -f or --against-cluster")
	case r.againstCluster && len(r.source.Files) == 0:
		return cli.UsageError(r.cmd, "--against-cluster needs the manifests, in -f")
	case len(r.pairs) > 0 && !fromBackup && !r.againstCluster:
		return cli.UsageError(r.cmd, "--namespace-mappings needs --against-cluster or --from-backup")
	case r.source.Complete && (fromBackup || r.againstCluster):
		return cli.UsageError(r.cmd, "--complete is not needed where the cluster itself says which owners exist")
	}
	if r.mappings, err = repair.ParseMappings(r.pairs); err != nil {
		return cli.UsageError(r.cmd, "--namespace-mappings: %v", err)
	}
	return r.inspector.validate()
}

// audit is the inspector's own inspection, or the one that these flags ask for.
func (r *restore) audit(ctx context.Context, args []string) (*inspection, error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	switch {
	case r.againstCluster:
		files, err := r.imagine(ctx, args)
		if err != nil {
			return nil, err
		}
		return r.auditApplied(files), nil
	case len(r.backup) > 0:
		found, _, err := r.compareWithBackup(ctx, args)
		return found, err
	}
	found, err := r.inspect(ctx, args)
	if err == nil && found.Client != nil {
		r.suggestBackup(found)
	}
	return found, err
}

// suggestBackup points out what no check can see: Velero restores objects without their references.
func (r *restore) suggestBackup(found *inspection) {
	restored := slices.DeleteFunc(slices.Clone(found.Objects()), func(o *inventory.Object) bool {
		return len(o.Owners) > 0 || !found.selection.Has(o.Key(), o.Labels)
	})
	backups, ownerless := repair.VeleroBackups(restored)
	if ownerless == 0 {
		return
	}
	page := r.source.Env.Stderr()
	page.Say("Note: " + text.Count(ownerless, "object") + " restored by Velero, with no owner. To see whether the restore stripped any references:")
	if len(backups) == 0 {
		backups = []string{"BACKUP"}
	}
	for _, name := range backups[:min(len(backups), namesInANote)] {
		page.Command(2, text.Command("velero", "backup", "download", name)+" && "+
			r.source.Env.Aim(r.command("audit", "--from-backup", []string{name + "-data.tar.gz"})))
	}
}

// command is a verb on the same files and namespaces.
func (r *restore) command(verb, flag string, files []string, more ...string) string {
	words := []string{"kubectl", "owner", verb}
	for _, file := range files {
		words = append(words, flag, file)
	}
	if len(r.pairs) > 0 {
		words = append(words, "--namespace-mappings", strings.Join(r.pairs, ","))
	}
	if namespace := r.narrowedTo(); namespace != "" {
		words = append(words, "-n", namespace)
	}
	return text.Command(append(words, more...)...)
}

// narrowedTo is the namespace of -n. Files have no current namespace, so without it they count whole.
func (r *restore) narrowedTo() string {
	if r.source.AllNamespaces {
		return ""
	}
	return *r.source.Env.Config.Namespace
}

// place puts the files' objects where they would be in the cluster, as kubectl apply does after the mappings.
func (r *restore) place(objects []*inventory.Object, catalog *inventory.Catalog) error {
	if err := r.mappings.Apply(objects); err != nil {
		return err
	}
	current, err := r.source.Env.Namespace()
	for _, o := range objects {
		switch resource := catalog.Resource(o.GroupKind()); {
		case resource == nil:
		case !resource.Namespaced:
			o.Namespace = ""
		case o.Namespace == "":
			o.Namespace = current
		}
	}
	return err
}

func (r *restore) discover(ctx context.Context) (inventory.Catalog, error) {
	client, err := r.source.Env.Connect()
	if err != nil {
		return inventory.Catalog{}, err
	}
	catalog, _, err := client.Discover(ctx)
	return catalog, err
}

// selectAmong applies the command's arguments, -n and -l to an inventory.
func (r *restore) selectAmong(inv *inventory.Inventory, args []string) (*cli.Selection, error) {
	targets, badTargets := cli.ParseTargets(args)
	selector, badSelector := cli.ParseSelector(r.selector)
	if err := errors.Join(badTargets, badSelector); err != nil {
		return nil, err
	}
	return cli.Select(inv, targets, r.narrowedTo(), selector)
}

// sayUnmatched counts the objects that have no counterpart in the cluster. If that is all of them, it is an error.
func (r *restore) sayUnmatched(unmatched []string, total int, what, why string) error {
	if len(unmatched) == total {
		return fmt.Errorf("none of the %s could be matched: %s. If they are restored to another namespace, pass --namespace-mappings OLD:NEW", what, why)
	}
	note := fmt.Sprintf("Matched %s of the %s; %s could not be matched", text.Number(total-len(unmatched)), what, text.Number(len(unmatched)))
	if len(unmatched) > 0 {
		note += ": " + why
	}
	r.source.Env.Stderr().Say(note + ".")
	return nil
}

// readAround reads what decides the fates of some objects: their namespace, or all if
// they are in several. It then asks by name for those of them, and of the owners
// that they name, which a list could not show or has not proved absent.
func readAround(ctx context.Context, source cli.Source, objects []*inventory.Object) (*cli.Reading, error) {
	var namespaces []string
	for _, o := range objects {
		if o.Namespace != "" && len(namespaces) < 2 && !slices.Contains(namespaces, o.Namespace) {
			namespaces = append(namespaces, o.Namespace)
		}
	}
	options := live.Options{Needs: graph.Needs}
	if len(namespaces) == 1 {
		options.Namespace = namespaces[0]
	}
	source.Files = nil
	reading, err := source.Read(ctx, options)
	if err != nil {
		return nil, err
	}
	g := graph.New(reading.Inventory)
	var unseen []inventory.Key
	for _, o := range objects {
		if reading.Get(o.Key()) == nil && !reading.ProvesAbsent(o.Key()) {
			unseen = append(unseen, o.Key())
		}
		for _, link := range g.Links(o) {
			if link.Owner == nil {
				unseen = append(unseen, link.Key)
			}
		}
	}
	return reading, reading.Client.Confirm(ctx, reading.Inventory, unseen, graph.Needs)
}
