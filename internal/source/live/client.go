// Package live fills an inventory from a cluster. It decides what to request and
// what a failure proves, which is nothing: a failure becomes a gap. It only reads,
// and imports client-go and the inventory, never a rule.
package live

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/klauspost/compress/gzhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// DefaultConcurrency is how many requests are in flight unless Options says otherwise.
const DefaultConcurrency = 24

// Client reads one cluster. It is safe for use by several goroutines.
type Client struct {
	http        *http.Client
	base        *url.URL
	discovery   *discovery.DiscoveryClient
	contextName string
	timeouts    timeouts

	mu      sync.Mutex
	uid     types.UID
	catalog *inventory.Catalog // the last one discovered, for Get and Objects
	turns   chan struct{}      // one token for each request in flight; as many as in the last Read, which later look-ups keep to
	exclude []string           // likewise
	// listed is when the latest list of each kind ended.
	listed map[schema.GroupKind]time.Time
}

// Connect prepares a client, and sends no request. config.Timeout bounds each
// request; without it, a request fails after a minute of silence.
func Connect(config *rest.Config, contextName string) (*Client, error) {
	config = rest.CopyConfig(config)
	c := &Client{contextName: contextName, timeouts: defaultTimeouts, turns: make(chan struct{}, DefaultConcurrency)}
	c.listed = map[schema.GroupKind]time.Time{}
	c.timeouts.request, config.Timeout = config.Timeout, 0
	config.QPS = -1
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())

	if !config.DisableCompression {
		// Inflating is a third of an audit's work, and this library takes half as long over it as net/http.
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return gzhttp.Transport(next, gzhttp.TransportEnableZstd(false))
		})
	}
	var err error
	if c.base, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, fmt.Errorf("reading the server's address: %w", err)
	}
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, fmt.Errorf("preparing the connection to %s: %w", c.Server(), err)
	}
	bounded := *c.http
	bounded.Timeout = cmp.Or(c.timeouts.request, 32*time.Second) // kubectl's own limit for discovery
	if c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, &bounded); err != nil {
		return nil, fmt.Errorf("preparing the connection to %s: %w", c.Server(), err)
	}
	return c, nil
}

// Server is the cluster's address, without any credentials in it.
func (c *Client) Server() string {
	address := *c.base
	address.User = nil
	return address.String()
}

var namespaces = &inventory.Resource{Kind: "Namespace", Plural: "namespaces", Versions: []string{"v1"}}

// Identity names the cluster. Its UID is empty if kube-system cannot be read.
func (c *Client) Identity(ctx context.Context) inventory.Cluster {
	c.mu.Lock()
	uid := c.uid
	c.mu.Unlock()
	if uid == "" {
		if o, err := c.getObject(ctx, query{resource: namespaces}, metav1.NamespaceSystem); err == nil && o != nil {
			uid = o.UID
			c.mu.Lock()
			c.uid = uid
			c.mu.Unlock()
		}
	}
	return inventory.Cluster{Context: c.contextName, Server: c.Server(), UID: uid}
}

func (c *Client) currentTurns() chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.turns
}

// inParallel calls do for each index below n, in order, with a bounded number at once.
func (c *Client) inParallel(n int, do func(i int)) {
	indexes := make(chan int)
	var running sync.WaitGroup
	for range min(cap(c.currentTurns()), n) {
		running.Go(func() {
			for i := range indexes {
				do(i)
			}
		})
	}
	for i := range n {
		indexes <- i
	}
	close(indexes)
	running.Wait()
}
