// Package change applies a Plan to a cluster, and plans its undo. It is the only
// package that writes to one. It imports values and client-go: no rule, no cloud.
package change

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	fieldManager   = "kubectl-owner"
	requestTimeout = time.Minute

	wholeObject  = "application/json"
	metadataOnly = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	metadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// Client writes to one cluster.
type Client struct {
	api    rest.Interface
	mapper meta.RESTMapperWithContext
	server string
}

// NewClient makes no request.
func NewClient(config *rest.Config) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.QPS, config.RateLimiter = -1, nil // the number of writers is the limit
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	api, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	served, err := discovery.NewDiscoveryClientForConfigAndClient(config, api.Client)
	if err != nil {
		return nil, err
	}
	mapper := restmapper.NewDeferredDiscoveryRESTMapperWithContext(memory.NewMemCacheClientWithContext(served))
	server := api.Get().URL()
	server.User, server.RawQuery = nil, ""
	return &Client{api: api, mapper: mapper, server: strings.TrimSuffix(server.String(), "/")}, nil
}

// Identify says which cluster this is. A user who may not read kube-system gets its address alone.
func (c *Client) Identify(ctx context.Context) (journal.Cluster, error) {
	cluster := journal.Cluster{Server: c.server}
	system, err := c.get(ctx, inventory.Ref{APIVersion: "v1", Kind: "Namespace", Name: metav1.NamespaceSystem}, metadataOnly)
	if err != nil && !apierrors.IsForbidden(err) {
		return cluster, fmt.Errorf("identifying the cluster at %s: %w", c.server, err)
	}
	if system != nil {
		cluster.UID = system.UID
	}
	return cluster, nil
}

// request addresses the object, or its collection if it has no name.
func (c *Client) request(ctx context.Context, verb string, object inventory.Ref) (*rest.Request, error) {
	kind := object.GroupVersionKind()
	mapping, err := c.mapper.RESTMappingWithContext(ctx, kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster does not serve %s at %s", object.Kind, object.APIVersion)
	} else if err != nil {
		return nil, fmt.Errorf("discovering %s: %w", object.APIVersion, err)
	}
	request := c.api.Verb(verb).AbsPath(dynamic.LegacyAPIPathResolverFunc(kind), kind.Group, kind.Version).
		NamespaceIfScoped(object.Namespace, mapping.Scope == meta.RESTScopeNamespace).Resource(mapping.Resource.Resource)
	if object.Name != "" {
		request.Name(object.Name)
	}
	return request, nil
}

// get returns nil if nothing has the object's name.
func (c *Client) get(ctx context.Context, object inventory.Ref, accept string) (*stored, error) {
	request, err := c.request(ctx, http.MethodGet, object)
	if err != nil {
		return nil, err
	}
	body, err := send(ctx, request, accept)
	switch {
	case isAbsent(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return parseStored(body)
}

// isAbsent tells the server's word that an object does not exist from the 404
// of a path that nothing serves, as when a CRD has gone or a proxy answers.
func isAbsent(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
}

func send(ctx context.Context, request *rest.Request, accept string) ([]byte, error) {
	result := request.SetHeader("Accept", accept).Do(ctx)
	body, _ := result.Raw()
	return body, result.Error() // unlike Raw's error, this has the server's own message
}
