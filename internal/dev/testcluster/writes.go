package testcluster

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
)

// A writeWatch follows all that the API server stores, whoever asked for it, by watching etcd.
type writeWatch struct {
	stop   context.CancelFunc
	mu     sync.Mutex
	latest write
	err    error
}

type write struct {
	key string
	at  time.Time
}

// backgroundWrites go on in a cluster that has settled.
var backgroundWrites = regexp.MustCompile(`^/registry/(events/|leases/|masterleases/|configmaps/kube-system/canary-)`)

func (c *Cluster) watchWrites(t T) *writeWatch {
	t.Helper()
	// The range from "/registry/" to "/registry0", in base64.
	const everything = `{"create_request": {"key": "L3JlZ2lzdHJ5Lw==", "range_end": "L3JlZ2lzdHJ5MA=="}}`
	ctx, stop := context.WithCancel(t.Context())
	w := &writeWatch{stop: stop, latest: write{at: time.Now()}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.etcdURL+"/v3/watch", strings.NewReader(everything))
	must(t, err)
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // The goroutine closes it.
	must(t, err)
	go func() {
		defer response.Body.Close()
		stream := json.NewDecoder(response.Body)
		for w.readNext(stream) {
		}
	}()
	return w
}

func (w *writeWatch) readNext(stream *json.Decoder) (more bool) {
	var message struct {
		Result struct {
			Events []struct{ KV struct{ Key []byte } }
		}
	}
	err := stream.Decode(&message)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range message.Result.Events {
		if !backgroundWrites.Match(event.KV.Key) {
			w.latest = write{string(event.KV.Key), time.Now()}
		}
	}
	w.err = err
	return err == nil
}

func (w *writeWatch) last(t T) write {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		t.Fatalf("watching etcd: %v", w.err)
	}
	return w.latest
}
