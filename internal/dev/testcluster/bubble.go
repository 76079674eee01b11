package testcluster

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"k8s.io/client-go/rest"
)

// Outside lets a test in a testing/synctest bubble use a real server. The bubble's clock stands still
// while work is done outside it, so the server takes no time, however loaded the machine is.
type Outside struct {
	work chan func()
	done chan struct{}
}

// NewOutside must be called before the bubble is entered.
func NewOutside(t T) Outside {
	o := Outside{make(chan func()), make(chan struct{})}
	go func() {
		for f := range o.work {
			f()
			o.done <- struct{}{}
		}
	}()
	t.Cleanup(func() { close(o.work) })
	return o
}

// Do runs f outside the bubble, and waits for it. Calls take turns.
func (o Outside) Do(f func()) {
	o.work <- f
	<-o.done
}

// Config returns a copy of config whose requests are sent, and their responses read, outside the bubble.
func (o Outside) Config(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return outsideTransport{o, next} })
	return config
}

type outsideTransport struct {
	Outside
	next http.RoundTripper
}

func (o outsideTransport) RoundTrip(request *http.Request) (response *http.Response, err error) {
	// The channels that cancel a request belong to the bubble.
	request = request.WithContext(context.Background())
	request.Cancel = nil //nolint:staticcheck // http.Client still sets it for its Timeout
	o.Do(func() {
		if response, err = o.next.RoundTrip(request); err != nil { //nolint:bodyclose // the next line closes it
			return
		}
		defer response.Body.Close()
		var body []byte
		body, err = io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(body))
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}
