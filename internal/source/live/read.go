package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Options says what Read reads.
type Options struct {
	// Namespace is read, with cluster scope. Empty means every namespace.
	Namespace string
	// Kinds picks the resources to list; nil picks all. Events and resources that cannot
	// be deleted are listed only if a reference or a need names their kind.
	Kinds func(*inventory.Resource) bool
	// Exclude names resources, as kubectl does, that are never requested. Each is a gap.
	Exclude []string
	Needs   []inventory.Need
	// Besides are sent along with the rest, for parts of resources that are not listed otherwise.
	Besides []Listing
	// Concurrency bounds the requests in flight, also in the client's later look-ups.
	Concurrency int
	// Progress is called after each page, by one goroutine at a time.
	Progress func(resourcesDone, resources, objects int)
}

// Read lists the cluster's metadata, and collects the details that are needed. It fails
// only if discovery does. Whatever else could not be read, or not before ctx ended, is a gap.
func (c *Client) Read(ctx context.Context, options Options) (*inventory.Inventory, error) {
	if options.Namespace != "" && !addressable(options.Namespace) {
		return nil, fmt.Errorf("%q is not the name of a namespace", options.Namespace)
	}
	c.mu.Lock()
	c.turns = make(chan struct{}, cmp.Or(max(options.Concurrency, 0), DefaultConcurrency))
	c.exclude = options.Exclude
	c.mu.Unlock()

	inv := inventory.New(time.Now().UTC())
	inv.Namespace = options.Namespace
	catalog, gaps, err := c.Discover(ctx)
	if err != nil {
		return nil, err
	}
	inv.Catalog = catalog
	inv.AddGaps(gaps...)
	s := &scan{Client: c, Options: options, inv: inv, details: &collector{inv: inv}}
	first, ifNamed := s.choose()
	var besides sync.WaitGroup
	var mergeBesides func() []Merged
	besides.Go(func() { mergeBesides = c.send(ctx, inv, options.Besides) })
	s.listAll(ctx, first, besides.Wait)
	for i, merged := range mergeBesides() {
		if l := options.Besides[i]; merged.Err != nil {
			inv.AddGapOnce(GapOf(inv.Catalog.ResourceName(l.GroupKind), l.Namespace, merged.Err))
		}
	}
	s.listAll(ctx, namedAsOwners(inv, ifNamed), func() {})
	s.identify(ctx)
	s.details.flush()
	c.collectDetails(ctx, inv, nil, options.Needs)
	return inv, nil
}

// scan is one Read.
type scan struct {
	*Client
	Options
	inv     *inventory.Inventory
	details *collector

	counting             sync.Mutex
	done, total, objects int
}

// choose divides the resources into those to list, and those that matter only as owners.
func (s *scan) choose() (first, ifNamed []*inventory.Resource) {
	for _, r := range s.inv.Catalog.Resources() {
		needed := slices.ContainsFunc(s.Needs, func(n inventory.Need) bool { return slices.Contains(n.Kinds, r.GroupKind()) })
		switch {
		case slices.ContainsFunc(s.Exclude, func(name string) bool { return answersTo(r, name) }):
			s.inv.AddGaps(inventory.Gap{Resource: r.Name(), Reason: inventory.Excluded})
		case !r.Supports("list"), s.Kinds != nil && !s.Kinds(r):
		case !needed && !r.Collected():
			ifNamed = append(ifNamed, r)
		default:
			first = append(first, r)
		}
	}
	return first, ifNamed
}

// answersTo reports whether the name can mean the resource: "deploy", "deployments.apps", "Deployment.v1.apps".
func answersTo(r *inventory.Resource, name string) bool {
	short, rest, qualified := strings.Cut(strings.ToLower(name), ".")
	version, group, _ := strings.Cut(rest, ".")
	return (short == r.Plural || short == strings.ToLower(r.Kind) || slices.Contains(r.ShortNames, short)) &&
		(!qualified || rest == r.Group || group == r.Group && slices.Contains(r.Versions, version))
}

// namedAsOwners returns those of the resources whose kind some reference names.
func namedAsOwners(inv *inventory.Inventory, resources []*inventory.Resource) []*inventory.Resource {
	named := map[[2]string]bool{}
	for _, o := range inv.Objects() {
		for _, ref := range o.Owners {
			named[[2]string{ref.APIVersion, ref.Kind}] = true
		}
	}
	owning := map[*inventory.Resource]bool{}
	for kind := range named {
		owning[inv.Catalog.LookupKind(schema.FromAPIVersionAndKind(kind[0], kind[1]).GroupKind())] = true
	}
	return slices.DeleteFunc(resources, func(r *inventory.Resource) bool { return !owning[r] })
}

// usuallyLarge are started first, since the longest list sets the time of the whole.
var usuallyLarge = []string{
	"pods", "secrets", "configmaps", "replicasets.apps", "jobs.batch", "endpointslices.discovery.k8s.io",
	"customresourcedefinitions.apiextensions.k8s.io", "endpoints", "services", "deployments.apps",
}

// listAll changes the inventory only once others, which waits for whatever else reads it, has returned.
func (s *scan) listAll(ctx context.Context, resources []*inventory.Resource, others func()) {
	type listing struct {
		query
		objects []*inventory.Object
		err     error
	}
	listings := make([]*listing, len(resources))
	for i, r := range resources {
		listings[i] = &listing{query: query{resource: r, namespace: s.Namespace, counted: func(objects int) { s.advance(0, objects) }}}
		s.bodiesAtOnce(&listings[i].query)
	}
	queue := slices.Clone(listings)
	rank := func(l *listing) uint { return uint(slices.Index(usuallyLarge, l.resource.Name())) } // the rest wrap to last
	slices.SortStableFunc(queue, func(a, b *listing) int { return cmp.Compare(rank(a), rank(b)) })

	s.total += len(queue)
	s.inParallel(len(queue), func(i int) {
		queue[i].objects, queue[i].err = s.list(ctx, queue[i].query)
		if queue[i].err == nil {
			s.bodiesMeanwhile(ctx, queue[i].query, queue[i].objects)
		}
		s.advance(1, 0)
	})
	others()

	// In the catalog's order, so that an object in two groups is always known by the first.
	lists := make([][]*inventory.Object, len(listings))
	for i, l := range listings {
		lists[i] = l.objects
	}
	s.inv.AddLists(lists)
	for _, l := range listings {
		if l.err == nil {
			s.inv.Cover(l.scope())
		} else {
			s.inv.AddGapOnce(l.gap(l.err))
		}
	}
}

func (s *scan) advance(resources, objects int) {
	if s.Progress == nil {
		return
	}
	s.counting.Lock()
	defer s.counting.Unlock()
	s.done += resources
	s.objects += objects
	s.Progress(s.done, s.total, s.objects)
}

// identify names the cluster, from the list of namespaces where there is one.
func (s *scan) identify(ctx context.Context) {
	cluster := inventory.Cluster{Context: s.contextName, Server: s.Server()}
	s.inv.Cluster = &cluster
	if system := s.inv.Get(inventory.Key{GroupKind: namespaces.GroupKind(), Name: "kube-system"}); system != nil {
		cluster.UID = system.UID
		s.mu.Lock()
		s.uid = system.UID
		s.mu.Unlock()
		return
	}
	failure, failed := gapOver(s.inv, namespaces.Name())
	if failed && failure.Reason != inventory.Forbidden {
		return
	}
	cluster = s.Identity(ctx)
	// A role in a namespace can allow reading that Namespace, which says whether it is being deleted.
	if failed && s.Namespace != "" {
		if own, err := s.getObject(ctx, query{resource: namespaces}, s.Namespace); err == nil && own != nil {
			s.inv.Add(own)
		}
	}
}

// gapOver finds the gap that spans all that was to be read of a resource.
func gapOver(inv *inventory.Inventory, resource string) (inventory.Gap, bool) {
	for _, gap := range inv.Gaps() {
		if gap.Resource == resource && (gap.Namespace == "" || gap.Namespace == inv.Namespace) {
			return gap, true
		}
	}
	return inventory.Gap{}, false
}

func excluded(inv *inventory.Inventory, r *inventory.Resource) bool {
	return slices.ContainsFunc(inv.Gaps(), func(g inventory.Gap) bool { return g.Reason == inventory.Excluded && g.Resource == r.Name() })
}
