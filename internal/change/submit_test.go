package change_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// firstWriteMeets has the fault answer the first write, and counts the writes.
func (w *world) firstWriteMeets(fault faultproxy.Fault) (writes func() int) {
	proxy, n := faultproxy.Start(w.t, w.cluster.Access), 0
	proxy.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if r.Method == http.MethodGet {
			return nil
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if n++; n == 1 {
			return fault
		}
		return nil
	})
	w.connect(proxy.Config)
	return func() int {
		w.mu.Lock()
		defer w.mu.Unlock()
		return n
	}
}

func throttleAfter(act func()) faultproxy.Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		act()
		faultproxy.Throttle(1)(w, r, server)
	}
}

func TestAThrottledWriteIsSentAgainOnlyIfItsGuardsStillHold(t *testing.T) {
	for name, plans := range map[string]func(w *world, p *plan.Plan){
		"patch":  func(w *world, p *plan.Plan) { p.Patch(w.configMap("child"), "test").SetLabel("a", "1") },
		"create": func(w *world, p *plan.Plan) { w.creation(p, "child") },
		"delete": func(w *world, p *plan.Plan) { p.Delete(w.configMap("child"), "test") },
	} {
		for want, wantWrites := range map[string]int{"done": 2, "skipped: no longer exists": 1} {
			t.Run(name+"/"+want, func(t *testing.T) {
				t.Parallel()
				w, p := newWorld(t), &plan.Plan{}
				owner := w.configMap("owner")
				plans(w, p)
				p.Changes()[0].Guard(plan.Alive(owner))
				writes := w.firstWriteMeets(throttleAfter(func() {
					if want != "done" {
						w.remove(owner)
					}
				}))
				w.apply(p, want)
				same(t, writes(), wantWrites)
			})
		}
	}
}

func TestAThrottledWriteIsNotSentAgainAfterAnInterrupt(t *testing.T) {
	w := newWorld(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	writes := w.firstWriteMeets(throttleAfter(interrupt))
	result, err := w.client.Apply(ctx, labelAll(w.configMap("child")), w.options)
	w.must(err)
	w.expect(result, "skipped: interrupted")
	same(t, writes(), 1)
}

func TestAWriteThatLandedUnderAServerErrorCanBeUndone(t *testing.T) {
	w := newWorld(t)
	child := w.configMap("child")
	w.firstWriteMeets(func(answer http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		answer.Header().Set("Retry-After", "1")
		faultproxy.InternalError(answer, r, server)
	})
	w.undo(w.apply(labelAll(child), "failed"), "done")
	same(t, len(w.now(child).GetLabels()), 0)
}

func TestInterruptEndsALookUpThatHangs(t *testing.T) {
	w := newWorld(t)
	p := labelAll(w.configMap("child"))
	p.Changes()[0].Guard(plan.Alive(w.configMap("owner")))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.intercept = func(r *http.Request, _ http.RoundTripper) (*http.Response, error) {
		interrupt()
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	result, err := w.client.Apply(ctx, p, w.options)
	w.must(err)
	w.expect(result, "skipped: interrupted")
	same(t, result.Undoable(), false)
}

func TestAGuardIsAskedAgainIfAnotherWasThrottled(t *testing.T) {
	w := newWorld(t)
	first, p := w.configMap("first"), labelAll(w.configMap("child"))
	// With a precondition, nothing is looked up ahead.
	p.Changes()[0].Guard(plan.Alive(first), plan.Alive(w.configMap("second"))).Precondition = func(context.Context) error { return nil }
	throttled := false
	w.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if throttled || path.Base(r.URL.Path) != "second" {
			return next.RoundTrip(r)
		}
		throttled = true
		answer := httptest.NewRecorder()
		throttleAfter(func() { w.remove(first) })(answer, r, nil)
		return answer.Result(), nil
	}
	w.apply(p, "skipped: no longer exists")
}
