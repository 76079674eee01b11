package cloudtest

import "sync"

// Op is the kind of a request.
type Op int

// The kinds of request. Signing in, and polling an operation, are neither: don't ask about those.
const (
	Read Op = iota
	Write
)

// Fault is how a back end must answer a request, in its own API's words.
type Fault int

// The faults. A request that meets one has no effect.
const (
	None     Fault = iota
	Throttle       // "slow down"
	Deny           // "not permitted"
	Fail           // any other error; choose one that the SDK does not retry, to keep tests quick
)

// Faults decides the fate of a back end's requests. The zero value lets all through.
type Faults struct {
	mu      sync.Mutex
	rule    func(op Op, n int) Fault
	counts  [2]int
	holding bool
}

// Next is called by a back end once for each request.
func (f *Faults) Next(op Op) Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.counts[op]++
	if f.rule == nil {
		return None
	}
	return f.rule(op, f.counts[op])
}

// Set restarts the counts, and has the rule decide the nth request of each kind, from 1. It may be nil.
func (f *Faults) Set(rule func(op Op, n int) Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rule, f.counts = rule, [2]int{}
}

// From is the rule under which requests of one kind meet a fault from the nth on.
func From(first int, op Op, fault Fault) func(Op, int) Fault {
	return func(o Op, n int) Fault {
		if o == op && n >= first {
			return fault
		}
		return None
	}
}

// Count is the number of requests since Set.
func (f *Faults) Count(op Op) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.counts[op]
}

// Hold makes deletes of VMs slow, or lets them finish.
func (f *Faults) Hold(holding bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.holding = holding
}

// Holding tells a back end to accept the delete of a VM, but not yet to finish it.
func (f *Faults) Holding() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.holding
}
