package live

import (
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

// localRoundTrip is less than a tunnel to another machine takes.
const localRoundTrip = 3 * time.Millisecond

// connections are the ways to one server. Only if it runs on this machine does gzip cost more than it saves.
type connections struct {
	distant *http.Client
	local   *http.Client // nil unless the address is on loopback, which may still be a tunnel
	isLocal atomic.Bool
}

func newConnections(config *rest.Config, server *url.URL) (*connections, error) {
	distant, err := rest.HTTPClientFor(config)
	if host := server.Hostname(); err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return &connections{distant: distant}, err
	}
	config = rest.CopyConfig(config)
	// HTTP/2 would buffer 4 MB of each list that arrives faster than it is decoded.
	config.DisableCompression, config.NextProtos = true, []string{"http/1.1"}
	local, err := rest.HTTPClientFor(config)
	return &connections{distant: distant, local: local}, err
}

func (c *connections) best() *http.Client {
	if c.isLocal.Load() {
		return c.local
	}
	return c.distant
}

// watchDistance times the requests made with the context. A busy local server passes for a distant one, which does no harm.
func (c *connections) watchDistance(ctx context.Context) context.Context {
	if c.local == nil {
		return ctx
	}
	// Discovery's first two requests are sent one after the other. Later ones overlap.
	var asked atomic.Pointer[time.Time]
	var requests atomic.Int32
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteRequest: func(httptrace.WroteRequestInfo) {
			requests.Add(1)
			asked.Store(new(time.Now()))
		},
		GotFirstResponseByte: func() {
			if at := asked.Swap(nil); at != nil && requests.Load() <= 2 && time.Since(*at) < localRoundTrip {
				c.isLocal.Store(true)
			}
		},
	})
}
