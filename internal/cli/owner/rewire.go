package owner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// rewirer is what set, remove and transfer share.
type rewirer struct {
	cmd      *cobra.Command
	source   cli.Source
	selector string
	output   *cli.Output
	writes   *cli.Writes
}

func newRewirer(env *cli.Env, cmd *cobra.Command) *rewirer {
	w := &rewirer{cmd: cmd, source: cli.Source{Env: env}, output: cli.NewOutput(env, cmd)}
	w.writes = cli.NewWrites(env, cmd, w.output)
	w.source.AddAllNamespacesFlag(cmd)
	cmd.Flags().StringVarP(&w.selector, "selector", "l", "", "Only objects with these labels, such as app=web")
	return w
}

// ownerFlag reads a flag that names one object.
func (w *rewirer) ownerFlag(name, value string) (cli.Target, error) {
	targets, err := cli.ParseTargets([]string{value})
	if err != nil || len(targets) != 1 || targets[0].Name == "" {
		return cli.Target{}, cli.UsageError(w.cmd, "--%s needs TYPE/NAME, such as deployment/web; an owner must be in its dependents' namespace, or cluster-scoped", name)
	}
	return targets[0], nil
}

// requireChildren refuses to take a bare type, or nothing, for "all of them".
func (w *rewirer) requireChildren(args []string) error {
	targets, err := cli.ParseTargets(args)
	if err == nil && w.selector == "" && (len(targets) == 0 || targets[0].Name == "") {
		return cli.UsageError(w.cmd, "name the objects as TYPE/NAME, or select them with -l")
	}
	return err
}

// wiring is a reading, and the objects that the command line selects in it.
type wiring struct {
	*cli.Reading
	graph     *graph.Graph
	namespace string
	targets   []cli.Target
	selected  []*inventory.Object
}

func (w *rewirer) read(ctx context.Context, args []string, owners ...cli.Target) (*wiring, error) {
	targets, badTargets := cli.ParseTargets(args)
	selector, badSelector := cli.ParseSelector(w.selector)
	namespace, badConfig := w.source.Namespace()
	if err := errors.Join(badTargets, badSelector, badConfig); err != nil {
		return nil, err
	}
	reading, err := w.source.Read(ctx, live.Options{Namespace: namespace, Needs: graph.Needs})
	if err != nil {
		return nil, err
	}
	if err := reading.CheckNamespace(namespace); err != nil {
		return nil, err
	}
	// A role may allow getting an object, and not listing its kind.
	if err := reading.Client.Confirm(ctx, reading.Inventory, unlisted(reading.Inventory, namespace, slices.Concat(targets, owners)), graph.Needs); err != nil {
		return nil, err
	}
	selection, err := cli.Select(reading.Inventory, targets, namespace, selector)
	if err != nil {
		return nil, err
	}
	return &wiring{reading, graph.New(reading.Inventory), namespace, targets, selection.Objects(reading.Inventory)}, nil
}

func unlisted(inv *inventory.Inventory, namespace string, targets []cli.Target) (keys []inventory.Key) {
	for _, target := range targets {
		kinds, _ := cli.ResolveKinds(inv, target.Type) // finding the target reports an unknown type
		for _, kind := range kinds {
			if target.Name != "" && !inv.Covers(inventory.Scope{GroupKind: kind, Namespace: namespace}) {
				keys = append(keys, inventory.Key{GroupKind: kind, Namespace: namespace, Name: target.Name}, inventory.Key{GroupKind: kind, Name: target.Name})
			}
		}
	}
	return keys
}

func (found *wiring) newOwner(target cli.Target) (*inventory.Object, error) {
	owner, err := target.Find(found.Inventory, found.namespace)
	if errors.Is(err, cli.ErrNotFound) && found.namespace != "" {
		return nil, fmt.Errorf("%w; an owner must be in its dependents' namespace, or cluster-scoped", err)
	}
	return owner, err
}

// matching picks the references that name the target, whose object or even kind may be gone.
func (found *wiring) matching(target cli.Target) repair.Match {
	kinds, _ := cli.ResolveKinds(found.Inventory, target.Type)
	owner, _ := target.Find(found.Inventory, found.namespace)
	typed := strings.ToLower(target.Type)
	return func(ref metav1.OwnerReference) bool {
		claimed := schema.FromAPIVersionAndKind(ref.APIVersion, strings.ToLower(ref.Kind))
		switch {
		case owner != nil && ref.UID == owner.UID:
			return true
		case ref.Name != target.Name:
			return false
		case len(kinds) > 0 && typed != claimed.GroupKind().String():
			return slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool {
				return kind.Group == claimed.Group && strings.EqualFold(kind.Kind, claimed.Kind)
			})
		default:
			plural, _ := meta.UnsafeGuessKindToResource(claimed)
			return slices.Contains([]string{claimed.Kind, claimed.GroupKind().String(), plural.Resource, plural.GroupResource().String()}, typed)
		}
	}
}

// finish applies the plan. Its report has only the gaps that may hide an object that was asked for.
func (w *rewirer) finish(ctx context.Context, found *wiring, p *plan.Plan) error {
	if len(found.targets) > 0 {
		var gaps []inventory.Gap
		for _, target := range found.targets {
			kinds, _ := cli.ResolveKinds(found.Inventory, target.Type)
			for _, kind := range kinds {
				if target.Name == "" {
					gaps = append(gaps, gapsOver(found.Inventory, inventory.Key{GroupKind: kind, Namespace: found.namespace})...)
				}
			}
		}
		found.Gaps = gaps
	}
	document := report.New(found.Inventory, nil, nil)
	document.Summary.Objects = len(found.selected)
	if len(found.selected) == 0 {
		w.writes.Idle = "Nothing to change: no object matches."
	}
	return finishWrites(ctx, w.writes, w.output, p, document, cli.ExitClean)
}
