package change_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

func TestGuards(t *testing.T) {
	w := newWorld(t)
	alive, gone, recreated := w.configMap("alive"), w.configMap("gone"), w.configMap("recreated")
	leaving := w.load("apiVersion: v1, kind: ConfigMap, metadata: {name: leaving, labels: {version: '8'}, finalizers: [x.io/a]}")
	for _, o := range []*inventory.Object{gone, recreated, leaving} {
		w.remove(o)
	}
	w.configMap("recreated")

	for i, test := range []struct {
		guard plan.Guard
		want  string
	}{
		{plan.Alive(alive), "done"},
		{plan.Alive(gone), "skipped: no longer exists"},
		{plan.Alive(recreated), "skipped: created again"},
		{plan.Alive(leaving), "skipped: is being deleted"},
		{plan.Absent(gone.Ref(), "it is back"), "done"},
		{plan.Absent(recreated.Ref(), "it is back"), "skipped: it is back"},
		{plan.NoneMatch(*alive.Type, w.namespace, "version>8", "newer"), "done"},
		{plan.NoneMatch(*alive.Type, w.namespace, "version>7", "newer"), "skipped: newer"},
	} {
		child := w.configMap(fmt.Sprint("child-", i))
		p := labelAll(child)
		p.Changes()[0].Guard(test.guard)
		w.apply(p, test.want)
		same(t, len(w.now(child).GetLabels()) == 1, test.want == "done")
	}
}

func TestABare404ProvesNothingAbsent(t *testing.T) {
	w := newWorld(t)
	proxy := faultproxy.Start(t, w.cluster.Access)
	proxy.Inject(func(request faultproxy.Request) faultproxy.Fault {
		if request.Name == "hidden" {
			return faultproxy.NoRoute
		}
		return nil
	})
	w.connect(proxy.Config)
	hidden := w.configMap("hidden")
	p := labelAll(w.configMap("guarded"))
	p.Changes()[0].Guard(plan.Absent(hidden.Ref(), "it exists"))
	p.Delete(hidden, "test")
	p.Delete(hidden, "test").Irreversible = "not read first"
	w.apply(p, "failed: cannot check", "failed", "failed")
}

func TestAChangeWaitsForItsNeeds(t *testing.T) {
	w := newWorld(t)
	good, gone, afterGood, afterBoth := w.configMap("good"), w.configMap("gone"), w.configMap("after-good"), w.configMap("after-both")
	w.remove(gone)
	p := labelAll(afterGood, afterBoth, good, gone)
	changes := p.Changes()
	changes[0].After(plan.All(changes[2]), p.Patch(w.configMap("unedited"), "")).Precondition = func(context.Context) error {
		if len(w.now(good).GetLabels()) == 0 {
			return errors.New("too early")
		}
		return nil
	}
	changes[1].After(plan.All(changes[2], changes[3]))
	w.apply(p, "done", "skipped: it needs the patch of ConfigMap "+w.namespace+"/gone", "done", "skipped")
}

func TestFaultyPlansWriteNothing(t *testing.T) {
	w := newWorld(t)
	a, b := w.configMap("a"), w.configMap("b")
	secret := w.load("apiVersion: v1, kind: Secret, metadata: {name: s}")
	for want, spoil := range map[string]func(*plan.Plan){
		"need each other": func(p *plan.Plan) { p.Changes()[0].After(p.Changes()[1].After(p.Changes()[0])) },
		"not in it":       func(p *plan.Plan) { p.Changes()[0].After(labelAll(b).Changes()...) },
		"no UID":          func(p *plan.Plan) { p.Changes()[1].Object.UID = "" },
		"Secret's values": func(p *plan.Plan) { p.Patch(secret, "").SetField([]string{"data", "k"}, nil, []byte(`"dg=="`)) },
	} {
		p := labelAll(a, b)
		spoil(p)
		if _, err := w.client.Apply(t.Context(), p, w.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
	same(t, len(w.requests), 0)
}

// machine is something outside the cluster, which fails at one step.
type machine struct {
	failAt string
	steps  []string
}

func (m *machine) step(name string) error {
	if m.steps = append(m.steps, name); name == m.failAt {
		return errors.New("no " + name)
	}
	return nil
}

func (m *machine) Check(context.Context) error   { return m.step("check") }
func (m *machine) Do(context.Context) error      { return m.step("do") }
func (m *machine) Confirm(context.Context) error { return m.step("confirm") }

var instance = inventory.Ref{APIVersion: "cloud", Kind: "Instance", Name: "i-1"}

func TestAFailedTeardownKeepsItsRecord(t *testing.T) {
	for failAt, want := range map[string]struct {
		steps, outcome string
		mayHaveLanded  bool
	}{
		"check":   {"check", "skipped: no check", false},
		"do":      {"check do", "failed: no do", true},
		"confirm": {"check do confirm", "failed: no confirm", true},
	} {
		w := newWorld(t)
		m, record := &machine{failAt: failAt}, w.configMap("record")
		p := labelAll(record)
		p.Changes()[0].After(p.TearDown(instance, m, "test"))
		result := w.apply(p, "skipped", want.outcome)
		same(t, strings.Join(m.steps, " "), want.steps)
		same(t, result.Outcomes[1].Written, want.mayHaveLanded)
		same(t, len(w.now(record).GetLabels()), 0)
	}
}

// lingering is a machine that is still there an hour after its delete was accepted.
type lingering struct{ machine }

func (*lingering) Confirm(ctx context.Context) error {
	select {
	case <-time.After(time.Hour):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestTeardownIsDoneOnlyOnceConfirmed(t *testing.T) {
	for name, test := range map[string]struct {
		interruptAfter time.Duration
		outcomes       []string
		labels         int
	}{
		"waited for":  {2 * time.Hour, []string{"done", "done"}, 1},
		"interrupted": {time.Minute, []string{"skipped", "failed"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := newWorldForBubbles(t)
			record := w.configMap("record")
			p := labelAll(record)
			p.Changes()[0].After(p.TearDown(instance, &lingering{}, "test"))
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), test.interruptAfter)
				defer cancel()
				start := time.Now()
				w.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
					if time.Since(start) < time.Hour {
						t.Error("the record is changed while the machine is still there")
					}
					return next.RoundTrip(r)
				}
				result, err := w.client.Apply(ctx, p, w.options)
				inBubble := world{t: t}
				inBubble.must(err)
				inBubble.expect(result, test.outcomes...)
			})
			same(t, len(w.now(record).GetLabels()), test.labels)
		})
	}
}

func (w *world) creation(p *plan.Plan, name string) *inventory.Object {
	o := w.configMap(name)
	w.remove(o)
	o.UID = ""
	p.Create(o.Ref(), fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q},"data":{"k":"v"}}`, name), "test")
	return o
}

func TestServerDryRunStoresNothing(t *testing.T) {
	w := newWorld(t)
	w.options.DryRun = true
	patched, deleted, m := w.configMap("patched"), w.configMap("deleted"), &machine{}
	p := labelAll(patched)
	p.Delete(deleted, "test")
	created := w.creation(p, "created")
	p.TearDown(instance, m, "test")
	p.Patch(w.configMap("invalid"), "test").SetLabel("a", "not valid")
	w.apply(p, "planned", "planned", "planned", "planned", "failed: Invalid value")

	same(t, w.now(patched).GetResourceVersion(), patched.ResourceVersion)
	same(t, w.now(deleted).GetResourceVersion(), deleted.ResourceVersion)
	same(t, w.now(created), nil)
	same(t, m.steps, []string{"check"})
	journals, err := os.ReadDir(w.options.JournalDir)
	w.must(err)
	same(t, len(journals), 0)
}

func TestRehearsalWritesAllOrNothing(t *testing.T) {
	w := newWorld(t)
	w.options.Rehearse = true
	good := w.configMap("good")
	p := labelAll(good)
	p.Patch(w.configMap("invalid"), "test").SetLabel("a", "not valid")
	w.apply(p, "skipped: nothing was written", "failed")
	same(t, len(w.now(good).GetLabels()), 0)

	w.apply(labelAll(good), "done")
	same(t, len(w.now(good).GetLabels()), 1)
}

func TestInterruptFinishesTheWriteInFlightAndBeginsNoMore(t *testing.T) {
	w := newWorld(t)
	w.options.Concurrency = 1
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		interrupt()
		return next.RoundTrip(r)
	}
	result, err := w.client.Apply(ctx, labelAll(w.configMap("first"), w.configMap("second")), w.options)
	w.must(err)
	w.expect(result, "done", "skipped: interrupted")
	same(t, result.Interrupted, true)
	w.undo(result, "done")
}

func TestWritesAreParallelAndBounded(t *testing.T) {
	w := newWorld(t)
	w.options.Concurrency = 3
	var objects []*inventory.Object
	for i := range 12 {
		objects = append(objects, w.configMap(fmt.Sprint("c", i)))
	}
	inFlight, most, full := 0, 0, make(chan struct{})
	count := func(step int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if inFlight += step; inFlight > most {
			if most = inFlight; most == 3 {
				close(full)
			}
		}
	}
	w.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		count(1)
		defer count(-1)
		<-full
		return next.RoundTrip(r)
	}
	w.apply(labelAll(objects...), slices.Repeat([]string{"done"}, 12)...)
	same(t, most, 3)
}
