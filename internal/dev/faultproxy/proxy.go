// Package faultproxy stands on loopback between a client and a real API server, and
// makes the server look sick (Proxy) or far away (Link). Tests and the benchmark use it.
// It imports testcluster and nothing of the product.
package faultproxy

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// Request is what a client asked of the API server.
type Request struct {
	Method string
	// Resource is as kubectl names it, such as "deployments.apps". It is empty for discovery.
	Resource, Namespace, Name string
	Query                     url.Values
	// MetadataOnly says that the client asked for no bodies.
	MetadataOnly bool
}

// IsList reports whether the request reads a page of a list.
func (r Request) IsList() bool { return r.Method == http.MethodGet && r.Resource != "" && r.Name == "" }

// Continues reports whether the request reads a page after the first.
func (r Request) Continues() bool { return r.Query.Has("continue") }

func parse(r *http.Request) Request {
	request := Request{Method: r.Method, Query: r.URL.Query(), MetadataOnly: strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata")}
	var group string
	switch parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/"); {
	case parts[0] == "apis" && len(parts) > 3:
		group, parts = parts[1], parts[1:]
		fallthrough
	case parts[0] == "api" && len(parts) > 2:
		if parts = parts[2:]; parts[0] == "namespaces" && len(parts) > 2 {
			request.Namespace, parts = parts[1], parts[2:]
		}
		request.Resource = schema.GroupResource{Group: group, Resource: parts[0]}.String()
		if len(parts) > 1 {
			request.Name = parts[1]
		}
	}
	return request
}

// Proxy speaks HTTP/2 over TLS, as the API server does, and passes credentials through.
// Its Access is that of the same user, by way of the proxy.
type Proxy struct {
	testcluster.Access

	server  *httptest.Server
	forward http.Handler

	mu       sync.Mutex
	choose   func(Request) Fault
	pageSize int
	near     bool
	requests []Request
}

// Start runs a proxy, at first a faultless one, until t ends.
func Start(t testcluster.T, upstream testcluster.Access) *Proxy {
	t.Helper()
	target, err := url.Parse(upstream.Config.Host)
	must(t, err)
	anonymous := rest.AnonymousClientConfig(upstream.Config)
	anonymous.DisableCompression = true // leaves it to the client to ask
	transport, err := rest.TransportFor(anonymous)
	must(t, err)
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{forward: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, ErrorLog: quiet,
	}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, quiet
	p.server.StartTLS()
	t.Cleanup(func() {
		p.server.CloseClientConnections() // ends the requests that hang
		p.server.Close()
	})
	p.Access = redirect(t, upstream, p.server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw}))
	return p
}

// Inject has choose pick each request's fault, or nil for none. It is called by one goroutine at a time.
func (p *Proxy) Inject(choose func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

// LimitPages lowers the limit of every paged list within a namespace, so that a few objects need continue tokens.
func (p *Proxy) LimitPages(size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pageSize = size
}

// distance is how long discovery is held up, so that a client treats the server as one on another machine.
const distance = 4 * time.Millisecond

// ComeNear lets a client find that the server is on this machine, if that is not too busy.
func (p *Proxy) ComeNear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.near = true
}

// Requests returns those that have arrived so far, in order.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	request := parse(r)
	var fault Fault
	p.mu.Lock()
	p.requests = append(p.requests, request)
	if p.choose != nil {
		fault = p.choose(request)
	}
	if query := r.URL.Query(); p.pageSize > 0 && request.Namespace != "" && query.Has("limit") {
		query.Set("limit", strconv.Itoa(p.pageSize))
		r.URL.RawQuery = query.Encode()
	}
	distant := !p.near
	p.mu.Unlock()
	if distant && request.Resource == "" {
		time.Sleep(distance)
	}
	if fault == nil {
		p.forward.ServeHTTP(w, r)
		return
	}
	fault(w, r, p.forward)
}

// redirect returns the same user's access to another address.
func redirect(t testcluster.T, access testcluster.Access, server string, authority []byte) testcluster.Access {
	t.Helper()
	kubeconfig, err := clientcmd.LoadFromFile(access.Kubeconfig)
	must(t, err)
	for _, cluster := range kubeconfig.Clusters {
		cluster.Server, cluster.CertificateAuthorityData = server, authority
	}
	dir, err := os.MkdirTemp("", "faultproxy-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	access.Kubeconfig = filepath.Join(dir, "kubeconfig")
	must(t, clientcmd.WriteToFile(*kubeconfig, access.Kubeconfig))
	access.Config = rest.CopyConfig(access.Config)
	access.Config.Host, access.Config.CAData = server, authority
	access.Dynamic, err = dynamic.NewForConfig(access.Config)
	must(t, err)
	return access
}

func must(t testcluster.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
