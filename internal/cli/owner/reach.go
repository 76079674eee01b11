package owner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/impact"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// reach reads as far as a question about some objects goes: their namespace and
// cluster scope first, and other namespaces only when the answer leads there.
type reach struct {
	*cli.Reading
	source    *cli.Source
	namespace string
	targets   []cli.Target
	// listNeeds are collected with every list.
	listNeeds []inventory.Need
	tried     map[string]bool
}

// namedTargets reads arguments that must each name an object.
func namedTargets(cmd *cobra.Command, args []string) ([]cli.Target, error) {
	targets, err := cli.ParseTargets(args)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 || slices.ContainsFunc(targets, func(t cli.Target) bool { return t.Name == "" }) {
		return nil, cli.UsageError(cmd, "name an object as TYPE/NAME, such as deployment/web")
	}
	return targets, nil
}

func oneTarget(cmd *cobra.Command, args []string) ([]cli.Target, error) {
	targets, err := namedTargets(cmd, args)
	if len(targets) > 1 {
		return nil, cli.UsageError(cmd, "name one object, not %d", len(targets))
	}
	return targets, err
}

// readNear reads where the targets are. A dump gives all its details at once; a cluster's wait for collect.
func readNear(ctx context.Context, source *cli.Source, targets []cli.Target, listNeeds, dumpNeeds []inventory.Need) (*reach, error) {
	namespace, err := source.Namespace()
	if err != nil {
		return nil, err
	}
	if namesOnlyNamespaces(targets) && source.Live() {
		namespace = targets[0].Name // the current namespace has nothing to do with it
	}
	r := &reach{source: source, namespace: namespace, targets: targets, listNeeds: listNeeds, tried: map[string]bool{namespace: true}}
	options := live.Options{Namespace: namespace, Needs: listNeeds}
	if !source.Live() {
		options.Needs = dumpNeeds
	}
	r.Reading, err = source.Read(ctx, options)
	return r, err
}

func namesOnlyNamespaces(targets []cli.Target) bool {
	return len(targets) > 0 && !slices.ContainsFunc(targets, func(t cli.Target) bool {
		return t.Name == "" || !slices.Contains([]string{"ns", "namespace", "namespaces"}, strings.ToLower(t.Type))
	})
}

// roots finds the targets, each once, in the order given.
func (r *reach) roots() ([]*inventory.Object, error) {
	var roots []*inventory.Object
	for _, target := range r.targets {
		o, err := target.Find(r.Inventory, r.namespace)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(roots, o) {
			roots = append(roots, o)
		}
	}
	return roots, nil
}

// widen reads the first of those namespaces, "" being all, that it has not tried, and reports whether there was one.
func (r *reach) widen(ctx context.Context, namespaces ...string) (bool, error) {
	i := slices.IndexFunc(namespaces, func(namespace string) bool { return !r.tried[namespace] })
	if i < 0 || r.Client == nil {
		return false, nil
	}
	r.tried[namespaces[i]] = true
	more, err := r.source.Read(ctx, live.Options{
		Namespace: namespaces[i], Needs: r.listNeeds, Kinds: func(resource *inventory.Resource) bool { return resource.Namespaced },
	})
	if err != nil {
		return false, err
	}
	for _, o := range more.Objects() {
		r.Add(o)
	}
	for _, scope := range more.Covered() {
		r.Cover(scope)
	}
	r.Gaps = inventory.SortGaps(append(r.Gaps, more.Gaps...))
	return true, nil
}

// collect fetches the details that the needs want of a cluster.
func (r *reach) collect(ctx context.Context, needs []inventory.Need) error {
	if r.Client == nil {
		return nil
	}
	r.Client.CollectDetails(ctx, r.Inventory, needs)
	return interruption(ctx)
}

// interruption is Ctrl-C. A deadline is no error: it leaves gaps, and the rest of the answer stands.
func interruption(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return nil
}

// readForImpact is readNear for a command that goes on to predict.
func readForImpact(ctx context.Context, source *cli.Source, targets []cli.Target) (*reach, error) {
	return readNear(ctx, source, targets, impact.ListNeeds, impact.NeedsFor(nil))
}

// predict reads on until it has all that the scenario reaches, and says what that comes to.
func (r *reach) predict(ctx context.Context, scenario func() (graph.Scenario, error)) (*impact.Result, error) {
	for collected := false; ; {
		s, err := scenario()
		if err != nil {
			return nil, err
		}
		result := impact.OfScenario(graph.New(r.Inventory), s)
		widened, err := r.widen(ctx, result.Unread...)
		switch {
		case err != nil:
			return nil, err
		case widened:
			collected = false
		case collected || r.Client == nil:
			return result, nil
		default:
			collected = true
			if err := r.collect(ctx, impact.NeedsFor(func(*inventory.Inventory) graph.Scenario { return s })); err != nil {
				return nil, err
			}
		}
	}
}

// lookUpServices finds out whether anything answers for the webhooks and APIServices, wherever they run.
func lookUpServices(ctx context.Context, r *cli.Reading) error {
	if r.Client == nil {
		return nil
	}
	services := graph.New(r.Inventory).Services()
	for _, service := range services {
		// Only a list lets the inventory, and a snapshot of it, prove a name absent.
		if scope := (inventory.Scope{GroupKind: service.GroupKind, Namespace: service.Namespace}); !r.Covers(scope) {
			listed, err := r.Client.Objects(ctx, scope.GroupKind, scope.Namespace, nil)
			for _, o := range listed {
				r.Add(o)
			}
			if err == nil {
				r.Cover(scope)
			}
		}
	}
	_ = r.Client.Confirm(ctx, r.Inventory, services, nil) // what ctx's end leaves unread is a gap
	for _, service := range services {
		if r.Get(service) == nil {
			continue
		}
		selector := labels.SelectorFromSet(labels.Set{discoveryv1.LabelServiceName: service.Name})
		// Without its endpoints, a Service that exists is taken to answer.
		found, _ := r.Client.Objects(ctx, graph.EndpointSlice, service.Namespace, selector, graph.EndpointsDetail.Need)
		for _, slice := range found {
			if !r.Add(slice) {
				r.ByUID(slice.UID).Details = slice.Details
			}
		}
	}
	return interruption(ctx)
}
