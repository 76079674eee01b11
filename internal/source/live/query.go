package live

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	// The last choice is for aggregated APIs that cannot leave the bodies out.
	acceptMetadataList = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," +
		"application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	acceptData     = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON

	// Each page costs a round trip, so they are large; an unpaged list can exhaust a server's memory.
	metadataPageSize = 5000
	bodyPageSize     = 500 // in all the pages that are in flight
	// pagesAtOnce bounds what the server holds for one list.
	pagesAtOnce = 4
	// listRestarts bounds how often a list begins again because its continue token expired.
	listRestarts = 2
)

// query is some objects of one resource, and how much of each to read.
type query struct {
	resource  *inventory.Resource
	version   string // the preferred one if empty
	namespace string
	labels    string
	fields    string
	// reduce, if set, is given each object with its whole body.
	reduce func(o *inventory.Object, body []byte) error
	// reduceData, if set, can stand in for reduce, so that a list can come as protobuf.
	reduceData func(*inventory.Object, inventory.Data)
	// counted, if set, is told of each page's objects.
	counted func(objects int)
}

func (q query) kind() *schema.GroupVersionKind {
	kind := q.resource.GroupKind().WithVersion(cmp.Or(q.version, q.resource.Versions[0]))
	return &kind
}

// paging is the form in which to ask for a page, and its size.
func (q query) paging() (accept string, size int) {
	switch {
	case q.reduce == nil:
		return acceptMetadataList, metadataPageSize
	case q.reduceData != nil:
		return acceptData, bodyPageSize / pagesAtOnce
	default:
		return runtime.ContentTypeJSON, bodyPageSize
	}
}

func (q query) scope() inventory.Scope {
	if !q.resource.Namespaced {
		return inventory.Scope{GroupKind: q.resource.GroupKind()}
	}
	return inventory.Scope{GroupKind: q.resource.GroupKind(), Namespace: q.namespace}
}

func (q query) gap(err error) inventory.Gap {
	return GapOf(q.resource.Name(), q.scope().Namespace, err)
}

func (q query) address(base *url.URL, name string) *url.URL {
	root, within := "apis", ""
	if q.resource.Group == "" {
		root = "api"
	}
	if namespace := q.scope().Namespace; namespace != "" {
		within = "namespaces/" + namespace
	}
	address := *base
	address.Path = path.Join("/", base.Path, root, q.resource.Group, q.kind().Version, within, q.resource.Plural, name)
	return &address
}

// addressable reports whether a name can stand in a path. A reference can hold any
// text, and "../secrets/db" must not be requested.
func addressable(name string) bool { return name != "" && len(rest.IsValidPathSegmentName(name)) == 0 }

func (q query) count(objects int) {
	if q.counted != nil {
		q.counted(objects)
	}
}

// getObject reads one object by name. It returns nil, and no error, if there is none.
func (c *Client) getObject(ctx context.Context, q query, name string) (*inventory.Object, error) {
	if !addressable(name) {
		return nil, nil
	}
	accept := acceptMetadata
	if q.reduce != nil {
		accept = runtime.ContentTypeJSON
	}
	o := new(inventory.Object)
	err := c.fetch(ctx, q.address(c.base, name), accept, func(answer answer) error {
		body, err := io.ReadAll(answer)
		if err != nil {
			return err
		}
		if err = q.jsonObject(q.kind(), body, o); err == nil && o.Name != name {
			return finalError{fmt.Errorf("the server's answer is not the object %q", name)}
		}
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return o, nil
}

// getOrList is getObject for those too whose role has "list" without "get".
func (c *Client) getOrList(ctx context.Context, q query, name string) (*inventory.Object, error) {
	o, err := c.getObject(ctx, q, name)
	if !apierrors.IsForbidden(err) && !apierrors.IsMethodNotSupported(err) {
		return o, err
	}
	named, listErr := c.listNamed(ctx, q, name)
	switch {
	case listErr != nil:
		return nil, err
	case len(named) == 0:
		return nil, nil
	}
	return named[0], nil
}

func (c *Client) listNamed(ctx context.Context, q query, name string) ([]*inventory.Object, error) {
	q.fields = fields.OneTermEqualSelector("metadata.name", name).String()
	objects, err := c.list(ctx, q)
	var named []*inventory.Object
	for _, o := range objects {
		if o.Name == name { // an aggregated API may ignore the selector
			named = append(named, o)
		}
	}
	return named, err
}
