package change_test

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// whileOneWaits applies three patches, two at a time. It calls meanwhile when two are in
// flight and the third, whose guard has passed once, waits for its turn.
func (w *world) whileOneWaits(ctx context.Context, owner *inventory.Object, meanwhile func(), want string) {
	w.options.Concurrency = 2
	waiting := w.configMap("waiting")
	p := labelAll(w.configMap("first"), w.configMap("second"), waiting)
	p.Changes()[2].Guard(plan.Alive(owner))

	var inFlight sync.WaitGroup
	inFlight.Add(2)
	released := make(chan struct{})
	act := sync.OnceFunc(func() {
		meanwhile()
		close(released)
	})
	w.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		switch path.Base(r.URL.Path) {
		case "first", "second":
			inFlight.Done()
			<-released
		case owner.Name:
			inFlight.Wait()
			defer act()
		}
		return next.RoundTrip(r)
	}
	result, err := w.client.Apply(ctx, p, w.options)
	w.must(err)
	w.expect(result, "done", "done", want)
	same(w.t, len(w.now(waiting).GetLabels()), 0)
	w.intercept = nil
	w.undo(result, "done", "done")
}

func TestAGuardThatAgedInTheQueueIsAskedAgain(t *testing.T) {
	w := newWorld(t)
	owner := w.configMap("owner")
	w.whileOneWaits(t.Context(), owner, func() {
		w.remove(owner)
		time.Sleep(150 * time.Millisecond) // longer than an answer is trusted
	}, "skipped: no longer exists")
}

func TestInterruptDropsAChangeThatIsOnlyJournalled(t *testing.T) {
	w := newWorld(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.whileOneWaits(ctx, w.configMap("owner"), interrupt, "skipped: interrupted")
}

func TestASlowServerIsNotAskedTwiceForEachGuard(t *testing.T) {
	const patches = 12
	w := newWorld(t)
	w.options.Concurrency = 2
	var p plan.Plan
	for i := range patches {
		p.Patch(w.configMap(fmt.Sprint("child-", i)), "test").SetLabel("a", "1").Guard(plan.Alive(w.configMap(fmt.Sprint("owner-", i))))
	}
	w.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		time.Sleep(110 * time.Millisecond)
		return next.RoundTrip(r)
	}
	w.apply(&p, slices.Repeat([]string{"done"}, patches)...)
	// The first three get ready before any look-up has shown how slow the server is.
	if got := w.requests[http.MethodGet]; got < patches || got > patches+3 {
		t.Errorf("%d look-ups for %d patches", got, patches)
	}
}
