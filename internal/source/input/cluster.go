package input

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Arguments choose objects by type, as in kubectl delete and kubectl scale.
type Arguments struct {
	Args                    []string
	Selector, FieldSelector string
	All, AllNamespaces      bool
	// IgnoreNotFound passes over a name that does not exist.
	IgnoreNotFound bool
}

// Select has kubectl's own library ask the cluster which objects the arguments mean.
func (a Arguments) Select(ctx context.Context, config *rest.Config, namespace string) (keys []inventory.Key, err error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return cancellable{ctx, next} })
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	result := resource.NewBuilder(getter{config, memory.NewMemCacheClient(client)}).Unstructured().
		NamespaceParam(namespace).DefaultNamespace().AllNamespaces(a.AllNamespaces).
		LabelSelectorParam(a.Selector).FieldSelectorParam(a.FieldSelector).SelectAllParam(a.All).
		ResourceTypeOrNameArgs(false, a.Args...).RequestChunksOf(500).ContinueOnError().Flatten().Do()
	if a.IgnoreNotFound {
		result.IgnoreErrors(apierrors.IsNotFound)
	}
	err = result.Visit(func(info *resource.Info, err error) error {
		if err == nil {
			keys = append(keys, inventory.Key{GroupKind: info.Mapping.GroupVersionKind.GroupKind(), Namespace: info.Namespace, Name: info.Name})
		}
		return err
	})
	return keys, err
}

// cancellable gives the library's requests a context, which it does not take.
type cancellable struct {
	ctx  context.Context
	next http.RoundTripper
}

func (c cancellable) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(c.ctx, cancel)
	return c.next.RoundTrip(request.WithContext(ctx))
}

// getter keeps discovery in memory, since kubectl's cache on disk can be hours old.
type getter struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
}

func (g getter) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(g.config), nil }

func (g getter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.discovery, nil
}

func (g getter) ToRESTMapper() (meta.RESTMapper, error) {
	return restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(g.discovery), g.discovery, nil), nil
}
