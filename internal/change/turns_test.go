package change_test

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// newWorldForBubbles is a world whose client can be used under synctest's clock.
func newWorldForBubbles(t *testing.T) (*world, testcluster.Outside) {
	w, outside := newWorld(t), testcluster.NewOutside(t)
	w.connect(outside.Config(w.cluster.Config))
	return w, outside
}

// whileOneWaits applies three patches, two at a time. It calls meanwhile when two are in
// flight and the third, whose guard has passed once, waits for its turn.
func (w *world) whileOneWaits(t *testing.T, owner *inventory.Object, meanwhile func(interrupt func()), want string) {
	w.options.Concurrency = 2
	waiting := w.configMap("waiting")
	p := labelAll(w.configMap("first"), w.configMap("second"), waiting)
	p.Changes()[2].Guard(plan.Alive(owner))

	var result change.Result
	var err error
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		var inFlight sync.WaitGroup
		inFlight.Add(2)
		released := make(chan struct{})
		w.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			switch path.Base(r.URL.Path) {
			case "first", "second":
				inFlight.Done()
				<-released
			case owner.Name:
				inFlight.Wait()
			}
			return next.RoundTrip(r)
		}
		go func() {
			synctest.Wait()
			meanwhile(interrupt)
			close(released)
		}()
		result, err = w.client.Apply(ctx, p, w.options)
	})
	w.must(err)
	w.expect(result, "done", "done", want)
	same(w.t, len(w.now(waiting).GetLabels()), 0)
	w.intercept = nil
	w.undo(result, "done", "done")
}

func TestAGuardThatAgedInTheQueueIsAskedAgain(t *testing.T) {
	w, outside := newWorldForBubbles(t)
	owner := w.configMap("owner")
	w.whileOneWaits(t, owner, func(func()) {
		outside.Do(func() { w.remove(owner) })
		time.Sleep(150 * time.Millisecond) // longer than an answer is trusted
	}, "skipped: no longer exists")
}

func TestInterruptDropsAChangeThatIsOnlyJournalled(t *testing.T) {
	w, _ := newWorldForBubbles(t)
	w.whileOneWaits(t, w.configMap("owner"), func(interrupt func()) { interrupt() }, "skipped: interrupted")
}

func TestASlowServerIsNotAskedTwiceForEachGuard(t *testing.T) {
	const patches = 12
	w, _ := newWorldForBubbles(t)
	w.options.Concurrency = 2
	var p plan.Plan
	for i := range patches {
		p.Patch(w.configMap(fmt.Sprint("child-", i)), "test").SetLabel("a", "1").Guard(plan.Alive(w.configMap(fmt.Sprint("owner-", i))))
	}
	w.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		time.Sleep(110 * time.Millisecond)
		return next.RoundTrip(r)
	}
	synctest.Test(t, func(t *testing.T) {
		w.t = t
		w.apply(&p, slices.Repeat([]string{"done"}, patches)...)
	})
	// The first three get ready before any look-up has shown how slow the server is.
	if got := w.requests[http.MethodGet]; got < patches || got > patches+3 {
		t.Errorf("%d look-ups for %d patches", got, patches)
	}
}
