package live

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Get returns an object's whole body as JSON, at the reference's version if that is
// served. The UID is not compared. apierrors.IsNotFound holds only if the object is absent.
func (c *Client) Get(ctx context.Context, ref inventory.Ref) ([]byte, error) {
	kind := ref.GroupVersionKind()
	q, err := c.bodyQuery(ctx, kind, ref.Namespace)
	if err != nil {
		return nil, err
	}
	if q.resource.Namespaced && ref.Namespace == "" {
		return nil, fmt.Errorf("%s needs a namespace", ref)
	}
	var whole []byte
	q.reduce = func(_ *inventory.Object, body []byte) error {
		whole = body
		return nil
	}
	o, err := c.getObject(ctx, q, ref.Name)
	switch {
	case err != nil:
		return nil, err
	case o == nil:
		return nil, apierrors.NewNotFound(q.resource.Preferred().GroupResource(), ref.Name)
	}
	return whole, nil
}

func (c *Client) bodyQuery(ctx context.Context, kind schema.GroupVersionKind, namespace string) (query, error) {
	if namespace != "" && !addressable(namespace) {
		return query{}, fmt.Errorf("%q is not the name of a namespace", namespace)
	}
	r, err := c.resource(ctx, kind.GroupKind())
	if err != nil {
		return query{}, err
	}
	c.mu.Lock()
	exclude := c.exclude
	c.mu.Unlock()
	if slices.ContainsFunc(exclude, func(name string) bool { return answersTo(r, name) }) {
		return query{}, fmt.Errorf("%s are excluded", r.Name())
	}
	q := query{resource: r, namespace: namespace}
	if slices.Contains(r.Versions, kind.Version) {
		q.version = kind.Version
	}
	return q, nil
}

// Objects lists a kind as records with those needs' details, without adding them to an inventory.
// An empty namespace means all, and a nil selector everything. It reads only metadata if there are no needs.
// An object whose detail cannot be extracted lacks it.
func (c *Client) Objects(ctx context.Context, kind schema.GroupKind, namespace string, selector labels.Selector, needs ...inventory.Need) ([]*inventory.Object, error) {
	q, err := c.bodyQuery(ctx, kind.WithVersion(""), namespace)
	if err != nil {
		return nil, err
	}
	if selector != nil {
		q.labels = selector.String()
	}
	if len(needs) > 0 {
		(&collector{inv: &inventory.Inventory{}}).serve(&q, needs, nil)
	}
	return c.list(ctx, q)
}
