package sickcluster_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// weather is the faults of one command. Each request's is drawn from the seed and
// from what it asks for, so the order in which requests arrive does not change it.
type weather struct {
	*faultproxy.Proxy
	seed uint64
	// rate is the chance that a request meets a passing fault.
	rate float64
	// hangs says that requests may go unanswered, so that the command needs a short timeout.
	hangs bool
	// victim is a resource whose every list fails, or "".
	victim string
	// events happen before the first request for a resource.
	events map[string]func()

	mu      sync.Mutex
	asked   map[string]int
	struck  map[string]bool // the resources that met a fault; "" is discovery
	severed bool
}

func newWeather(t *testing.T, c *testcluster.Cluster, random *rand.Rand) *weather {
	w := &weather{
		Proxy: faultproxy.Start(t, c.Access), seed: random.Uint64(),
		rate: pick(random, 0, 0.05, 0.2, 0.4), hangs: random.IntN(5) == 0,
		victim: pick(random, "", "", "", "configmaps", "secrets", "widgets.example.com", "namespaces", "pods"),
		events: map[string]func(){}, asked: map[string]int{}, struck: map[string]bool{},
	}
	w.LimitPages(pick(random, 2, 3, 500))
	if w.seed%3 == 0 {
		w.ComeNear()
	}
	w.Inject(w.choose)
	return w
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (w *weather) flags() []string {
	if w.hangs {
		return []string{"--settle=0", "--request-timeout=2s"}
	}
	return []string{"--settle=0"}
}

func (w *weather) choose(r faultproxy.Request) faultproxy.Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if event := w.events[r.Resource]; event != nil {
		delete(w.events, r.Resource)
		return faultproxy.Before(event)
	}
	what := fmt.Sprint(r.Method, r.Resource, r.Name)
	w.asked[what]++
	hash := fnv.New64a()
	fmt.Fprint(hash, what, w.asked[what])
	random := rand.New(rand.NewPCG(w.seed, hash.Sum64()))

	rate := w.rate
	if r.Resource == "" || r.IsList() && r.Namespace == "" {
		rate /= 4 // these are many, and bear least on the answer
	}
	lasting := r.IsList() && r.Resource == w.victim
	if !lasting && random.Float64() >= rate {
		return nil
	}
	w.struck[r.Resource] = true
	faults := []faultproxy.Fault{faultproxy.InternalError, faultproxy.Refuse(http.StatusServiceUnavailable, ""), faultproxy.Cut(0.9 * random.Float64())}
	if w.hangs {
		faults = append(faults, faultproxy.Hang, faultproxy.Stall(0.9*random.Float64()))
	}
	if lasting {
		return pick(random, append(faults, faultproxy.Throttle(3600), faultproxy.NoRoute)...)
	}
	if random.IntN(20) == 0 {
		w.severed = true
		return w.Sever(0.9 * random.Float64())
	}
	if r.Continues() {
		faults = append(faults, faultproxy.Expired, faultproxy.Expired)
	}
	if r.Name != "" {
		faults = append(faults, faultproxy.NoRoute)
	}
	return pick(random, append(faults, faultproxy.Throttle(1))...)
}

// mayHaveFailed reports whether the weather can account for a resource that was not read.
func (w *weather) mayHaveFailed(resource string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.struck[resource] || w.severed || w.hangs // on a loaded machine, any request can outlast the timeout
}
