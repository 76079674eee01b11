package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Discover asks which kinds the cluster serves, at every version. A group that
// does not answer is in the catalog's Failed, and is a gap.
func (c *Client) Discover(ctx context.Context) (inventory.Catalog, []inventory.Gap, error) {
	var (
		groups []*metav1.APIGroup
		lists  []*metav1.APIResourceList
		failed map[schema.GroupVersion]error
	)
	err := c.timeouts.retry(ctx, func() (err error) {
		groups, lists, err = discovery.ServerGroupsAndResourcesWithContext(ctx, c.discovery)
		var partly bool
		if failed, partly = discovery.GroupDiscoveryFailedErrorGroups(err); partly {
			return nil
		}
		return err
	})
	if err == nil && !slices.ContainsFunc(groups, func(g *metav1.APIGroup) bool { return g.Name == "" }) {
		err = errors.New("it has no core API, so it is not a Kubernetes API server")
	}
	if err != nil {
		return inventory.Catalog{}, nil, fmt.Errorf("asking %s what it serves: %w", c.Server(), err)
	}

	own := catalogOf(groups, lists)
	c.mu.Lock()
	c.catalog = &own
	c.mu.Unlock()

	catalog := catalogOf(groups, lists)
	var gaps []inventory.Gap
	for gv, err := range failed {
		catalog.Failed = append(catalog.Failed, gv)
		if _, stale := errors.AsType[discovery.StaleGroupVersionError](err); stale {
			err = fmt.Errorf("the server behind APIService %s.%s does not answer", gv.Version, gv.Group)
		}
		gaps = append(gaps, GapOf(strings.TrimSuffix("*."+gv.Group, "."), "", err))
	}
	slices.SortFunc(catalog.Failed, func(a, b schema.GroupVersion) int { return cmp.Compare(a.String(), b.String()) })
	return catalog, inventory.SortGaps(gaps), nil
}

func catalogOf(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) inventory.Catalog {
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	catalog := inventory.Catalog{Discovered: true}
	for _, group := range groups {
		others := slices.DeleteFunc(slices.Clone(group.Versions), func(v metav1.GroupVersionForDiscovery) bool { return v == group.PreferredVersion })
		for _, version := range slices.Insert(others, 0, group.PreferredVersion) {
			for _, r := range served[version.GroupVersion] {
				if !strings.Contains(r.Name, "/") {
					addServed(&catalog, schema.GroupVersion{Group: group.Name, Version: version.Version}, r)
				}
			}
		}
	}
	return catalog
}

func addServed(catalog *inventory.Catalog, gv schema.GroupVersion, r metav1.APIResource) {
	known := catalog.Resource(gv.WithKind(r.Kind).GroupKind())
	switch {
	// Two resources may share a kind, as OpenShift's templates and processedtemplates
	// do. The one that can be listed holds the objects.
	case known == nil, !known.Supports("list") && slices.Contains(r.Verbs, "list"):
		catalog.Add(inventory.Resource{
			Group: gv.Group, Kind: r.Kind, Plural: r.Name, ShortNames: r.ShortNames, Categories: r.Categories,
			Namespaced: r.Namespaced, Versions: []string{gv.Version}, Verbs: r.Verbs,
		})
	case !slices.Contains(known.Versions, gv.Version):
		known.Versions = append(known.Versions, gv.Version)
	}
}

// resource finds a kind in the last discovery or, failing that, in a new one.
func (c *Client) resource(ctx context.Context, kind schema.GroupKind) (*inventory.Resource, error) {
	c.mu.Lock()
	last := c.catalog
	c.mu.Unlock()
	if last != nil && last.LookupKind(kind) != nil {
		return last.LookupKind(kind), nil
	}
	catalog, _, err := c.Discover(ctx)
	switch {
	case err != nil:
		return nil, err
	case catalog.LookupKind(kind) != nil:
		return catalog.LookupKind(kind), nil
	case catalog.GroupFailed(kind.Group):
		return nil, fmt.Errorf("the API group %s does not answer", kind.Group)
	}
	return nil, fmt.Errorf("%s: %w", kind, ErrNotServed)
}
