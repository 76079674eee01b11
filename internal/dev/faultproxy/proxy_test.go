package faultproxy

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestRequestsAreNamedAsKubectlWould(t *testing.T) {
	for path, want := range map[string][3]string{
		"/api":                                 {},
		"/api/v1":                              {},
		"/apis/apps/v1":                        {},
		"/api/v1/secrets":                      {"secrets"},
		"/api/v1/namespaces/shop":              {"namespaces", "", "shop"},
		"/api/v1/namespaces/shop/secrets/db":   {"secrets", "shop", "db"},
		"/apis/apps/v1/namespaces/shop/things": {"things.apps", "shop"},
		"/apis/example.com/v1/things/a/status": {"things.example.com", "", "a"},
	} {
		r := parse(httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if got := [3]string{r.Resource, r.Namespace, r.Name}; got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestTheWireQueuesBytesAndBanksNoIdleTime(t *testing.T) {
	wire, start := direction{bitsPerSecond: 8000}, time.Unix(0, 0)
	for _, step := range []struct {
		at, want time.Duration
		bytes    int
	}{{0, time.Second, 1000}, {0, 3 * time.Second, 2000}, {time.Minute, 61 * time.Second, 1000}} {
		if got := wire.send(start.Add(step.at), step.bytes).Sub(start); got != step.want {
			t.Errorf("%d bytes at %s leave at %s, want %s", step.bytes, step.at, got, step.want)
		}
	}
}
