package graph

import "math/bits"

// The collector has twenty workers and no fixed order, so the model does not replay
// one run. It derives what happens in some order (may), and then what happens in
// every order (must). Where the two differ, the answer is unknown.
type mood uint8

const (
	may mood = iota
	must
	moods
)

// horizon is whether other controllers' finalizers still hold.
type horizon uint8

const (
	now horizon = iota
	eventually
	// unobstructed is eventually, once the dead webhooks have been removed too. Only its may pass is made, and only if there are any.
	unobstructed
	horizons
)

// facts are what is derived of a node. Within a pass they only grow.
type facts uint16

const (
	// The three policies with which it may be deleted. A must pass does not derive them.
	background facts = 1 << iota
	foreground
	orphaning

	deleting   // it is sent a delete
	collected  // by the collector
	dispatched // by another controller
	woken      // orphaning rids it of every unresolvable reference
	unblocks   // the collector clears its blockOwnerDeletion flags, to break a cycle
	letGo      // no dependent blocks it
	finishes   // nothing holds it: once deleted, it goes
	podsGone   // a Namespace has no Pod left

	policies = background | foreground | orphaning
	gone     = deleting | finishes
)

func (f facts) has(all facts) bool { return f&all == all }

// edgeFacts are what is derived of an edge. Each is tallied at one of its ends.
type edgeFacts uint16

const (
	// Tallied at the lower end.
	released    edgeFacts = 1 << iota // the collector finds the owner absent or waiting
	loose                             // the reference is released, or taken off
	seenWaiting                       // the collector finds the owner waiting
	slipsAway                         // the owner is gone, or its reference is, by the time the collector looks
	freed                             // an unresolvable reference is taken off
	sentBackground
	sentForeground
	sentOrphaning
	sent  // a controller deletes the lower end
	swept // the namespace controller does, again and again, in the background

	// Tallied at the upper end.
	cleared      // a blocking reference stops blocking
	waitingFirst // the dependent is deleting in the foreground before its owner is
	memberGone
	podGone
	userGone

	edgeFactCount = iota
	talliedBelow  = cleared - 1
)

// count is the number of the node's edges that have the fact.
func (n *node) count(fact edgeFacts) int32 { return n.tally[bits.TrailingZeros16(uint16(fact))] }

// pass derives the facts of one horizon and mood.
type pass struct {
	horizon horizon
	mood    mood
}

// solve applies the rules until nothing changes. A node changes at most once for
// each fact, and only then are its edges looked at, so the work is linear.
func (s pass) solve(nodes []*node) {
	var first, last *node // of the queue
	enqueue := func(n *node) {
		if n.queued {
			return
		}
		if first == nil {
			first = n
		} else {
			last.next = n
		}
		n.queued, n.next, last = true, nil, n
	}
	update := func(edges []*edge) {
		for _, e := range edges {
			known := &e.known[s.horizon][s.mood]
			fresh := s.edgeRules(e) &^ *known
			for *known |= fresh; fresh != 0; fresh &= fresh - 1 {
				end := e.upper
				if fresh&-fresh&talliedBelow != 0 {
					end = e.lower
				}
				end.tally[bits.TrailingZeros16(uint16(fresh))]++
				enqueue(end)
			}
		}
	}
	for _, n := range nodes {
		n.tally, n.origin = [edgeFactCount]int32{}, nil
		enqueue(n)
	}
	for _, n := range nodes {
		update(n.up)
	}
	for first != nil {
		n := first
		n.queued, first = false, n.next
		known := &n.known[s.horizon][s.mood]
		if fresh := s.nodeRules(n) &^ *known; fresh != 0 {
			*known |= fresh
			update(n.up)
			update(n.down)
		}
	}
}

// of is what this pass has derived so far. Nothing happens to a node that is out of reach.
func (s pass) of(n *node) facts {
	if n == nil {
		return 0
	}
	return n.known[s.horizon][s.mood]
}

// possible is what the may pass has derived.
func (s pass) possible(n *node) facts { return pass{s.horizon, may}.of(n) }

// immovable reports whether the server refuses to delete the node. In a must pass, so does one that may.
func (s pass) immovable(n *node) bool {
	return n.immortal || n.refused && s.horizon != unobstructed || n.contested && s.mood == must
}

// frozen reports whether the server refuses to update the node.
func (s pass) frozen(n *node) bool { return n.frozen && s.horizon != unobstructed }

// begun is the policy with which the node is terminating, or with which the server accepts the scenario's delete.
func (s pass) begun(n *node) facts { return when(n.Terminating() || !s.immovable(n), n.begun) }

func when[T ~uint16](condition bool, fact T) T {
	if condition {
		return fact
	}
	return 0
}
