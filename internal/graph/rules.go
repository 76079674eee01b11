package graph

import "slices"

// This file is the collector's fate table, as rules that solve applies.

func (s pass) nodeRules(n *node) facts {
	var f facts
	if s.mood == may {
		f = s.mayBeDeleted(n)
	} else {
		f = s.mustBeDeleted(n)
	}
	return f | when(n.count(sent) > 0, dispatched) | when(n.unresolvable > 0 && n.count(freed) == n.unresolvable, woken) |
		when(n.count(cleared) == n.blockers, letGo) | when(s.finishes(n, f), finishes) | when(n.count(podGone) == n.pods && n.members > 0, podsGone)
}

// mayBeDeleted gives the policies with which the node can come to be deleted.
func (s pass) mayBeDeleted(n *node) facts {
	f := s.begun(n)
	if !s.immovable(n) {
		f |= when(n.count(sentBackground) > 0, background) |
			when(n.count(sentForeground) > 0, foreground) |
			when(n.count(sentOrphaning) > 0, orphaning)
	}
	// Any solid or unresolvable reference keeps it, and so does having none left.
	if n.examined && !s.immovable(n) && n.count(loose) == int32(len(n.links)) && n.count(released) > 0 {
		f |= collected
		inForeground := n.count(seenWaiting) > 0 && len(n.down) > 0 && n.GroupKind() != CRD
		if inForeground {
			f |= foreground | when(n.count(waitingFirst) > 0, unblocks)
		}
		if !inForeground || n.count(slipsAway) > 0 {
			f |= n.ownPolicy()
		}
	}
	return f | when(f&policies != 0, deleting)
}

func (s pass) mustBeDeleted(n *node) facts {
	f := when(s.begun(n) != 0 || n.count(sent) > 0 && !s.immovable(n), deleting)
	if s.begun(n) != 0 && !n.examined && s.onlyForeground(n) {
		n.origin = n
	}
	if n.examined && !s.immovable(n) && len(n.links) > 0 && n.count(released) == int32(len(n.links)) {
		f |= deleting | collected
		if !s.of(n).has(collected) {
			f |= s.traceOrigin(n)
		}
	}
	return f
}

// traceOrigin finds the one foreground deletion that is sure to be still waiting when
// the collector reaches the node. If the node owns that, the collector breaks the cycle.
func (s pass) traceOrigin(n *node) facts {
	var origin *node
	for _, e := range n.up {
		if e.relation != owns || !e.link.Resolves() || !e.link.Blocks() {
			continue
		}
		if e.upper.origin == nil || origin != nil && origin != e.upper.origin {
			return 0
		}
		origin = e.upper.origin
	}
	// With only some of its references blocking, those could be stripped before the rest are released.
	firm := !slices.ContainsFunc(n.links, func(l Link) bool { return l.Resolves() && !l.Blocks() })
	if origin == nil || !firm || n.begun != 0 || s.possible(n).has(dispatched) {
		return 0
	}
	if slices.ContainsFunc(n.down, func(e *edge) bool { return e.relation == owns && e.lower == origin }) {
		return when(!s.frozen(n), unblocks)
	}
	if s.onlyForeground(n) && !s.possible(n).has(unblocks) {
		n.origin = origin
	}
	return 0
}

func (s pass) onlyForeground(n *node) bool { return s.possible(n)&policies == foreground }

// finishes reports whether the node goes once it is deleted.
func (s pass) finishes(n *node, f facts) bool {
	if s.held(n) || n.count(memberGone) < n.members || s.horizon != now && n.count(userGone) < n.users {
		return false
	}
	// A frozen object cannot lose the finalizer that those two policies put on it.
	unblocked := n.count(cleared) == n.blockers && !s.frozen(n)
	if s.mood == may {
		return f.has(background) || f.has(orphaning) && !s.frozen(n) || f.has(foreground) && unblocked
	}
	policy := s.possible(n)
	return n.count(swept) > 0 || (!policy.has(foreground) || unblocked) && (!policy.has(orphaning) || !s.frozen(n))
}

func (s pass) held(n *node) bool {
	if s.mood == must && n.unsure[s.horizon] {
		return true
	}
	return slices.ContainsFunc(n.holds, func(c Cause) bool {
		return s.horizon == now || c.Forever && (c.Kind != DeadWebhook || s.horizon != unobstructed)
	})
}

func (s pass) edgeRules(e *edge) edgeFacts {
	upper, lower := s.of(e.upper), s.of(e.lower)
	switch {
	case e.relation == owns && s.mood == may:
		return s.possibleStates(e)
	case e.relation == owns:
		return s.certainStates(e)
	case e.relation == contains:
		return s.sweep(e) | when(lower.has(gone), memberGone|when(e.isNamespacedPod(), podGone))
	case s.horizon == now:
		return 0
	case e.relation == cleansUp:
		acts := upper.has(deleting) && (!e.cleanup.AfterGone || upper.has(finishes)) && e.lower.begun == 0 &&
			(!e.cleanup.Possible || s.mood == may) && (!e.cleanup.AsOwner || s.possible(e.upper)&policies != orphaning) &&
			(!e.cleanup.IfOrphaning || s.possible(e.upper).has(orphaning))
		return when(acts, sending(e.policy)) | when(e.cleanup.Waits && e.lower != e.upper && lower.has(gone), userGone)
	default:
		return when(lower.has(gone) || e.untilStopped() && lower.has(deleting), userGone)
	}
}

// untilStopped is true of a Pod's use of its generic ephemeral claim. That ends when the Pod has
// stopped, so a Pod that waits for the claim in the foreground is not waited for in turn. A rule can say the same.
func (e *edge) untilStopped() bool {
	if e.relation != usedBy || e.upper.GroupKind() != Claim {
		return e.relation == usedBy && e.upper.untilDeleted
	}
	pod, _ := PodDetail.Of(e.lower.Object)
	return namedForVolumeOf(e.lower.Object, e.upper.Object) && !slices.Contains(pod.Claims, e.upper.Name)
}

// sweep is what a Namespace or a CRD does to one of its contents.
func (s pass) sweep(e *edge) edgeFacts {
	container := s.of(e.upper)
	switch {
	case !container.has(deleting):
		return 0
	case e.upper.GroupKind() == CRD:
		return when(e.lower.begun == 0, sending(e.lower.ownPolicy()))
	default:
		// The namespace controller deletes nothing else until the Pods are gone.
		return when(e.isNamespacedPod() || container.has(podsGone), sending(background)|swept)
	}
}

func sending(policy facts) edgeFacts {
	return sent | when(policy == background, sentBackground) |
		when(policy == foreground, sentForeground) | when(policy == orphaning, sentOrphaning)
}

func (e *edge) isNamespacedPod() bool { return e.upper.pods > 0 && e.lower.GroupKind() == Pod }

// possibleStates is what can become of a reference.
func (s pass) possibleStates(e *edge) edgeFacts {
	owner, dependent, d := s.of(e.upper), s.of(e.lower), e.lower
	f := when(s.mayBeTakenOff(e), loose|slipsAway)
	switch e.link.Class {
	case Absent:
		f |= when(!e.twinned, released) | loose
	case Unknown:
		f |= released | loose | slipsAway
	case Solid, Waiting:
		f |= when(owner.has(foreground), released|loose|seenWaiting)
		if owner.has(gone) && !e.disowned && (owner.has(background) || owner.has(foreground) && !s.firm(e)) {
			f |= released | loose | slipsAway
		}
	case Unresolvable:
		f |= when(f != 0, freed)
	}
	if e.upper == nil {
		return f
	}
	// An object that another reference keeps is stripped of this one.
	otherSolid := d.solid > 1 || d.solid == 1 && !e.mayBeSolid()
	stripped := d.examined && !s.frozen(d) && otherSolid && (d.unresolvable == 0 || dependent.has(woken))
	f |= when(e.link.Blocks() && (stripped || dependent.has(gone) || dependent.has(unblocks)), cleared)
	// A sound reference keeps a dependent from the collector until its owner is deleted.
	early := d.begun != 0 || !e.link.Resolves() || dependent.has(dispatched)
	// The collector never forgets that an object was waiting, which one that is terminating may have been.
	return f | when(dependent.has(foreground) && early || d.Terminating(), waitingFirst)
}

// certainStates is what becomes of a reference in every order.
func (s pass) certainStates(e *edge) edgeFacts {
	f := when(!s.mayBeTakenOff(e) && (e.link.Class == Absent || e.link.Resolves() && s.certainlyDangling(e)), released)
	if e.upper == nil || !e.link.Blocks() {
		return f
	}
	// The collector either deletes a dependent of a waiting owner or strips it.
	d, dependent := e.lower, s.of(e.lower)
	answers := d.examined && d.unresolvable == 0 && d.doubtful == 0 && !s.frozen(d) && !s.immovable(d)
	goes := dependent.has(finishes) || !s.possible(d).has(deleting)
	return f | when(dependent.has(unblocks) || goes && (answers || dependent.has(deleting)), cleared)
}

// certainlyDangling reports whether the collector is sure to find a reference's owner waiting or gone.
func (s pass) certainlyDangling(e *edge) bool {
	switch owner := s.of(e.upper); {
	case !owner.has(deleting):
		return false
	case owner.has(finishes):
		return true
	case e.link.Class == Waiting && !e.link.Blocks():
		// A collector that starts while an owner waits may look only at the dependents that block it.
		return false
	case !s.lingers(e.upper):
		return true
	default:
		// An owner that stops waiting and then stays, on a finalizer of its own, is solid again.
		return s.onlyForeground(e.upper) && (s.firm(e) || !s.possible(e.upper).has(letGo))
	}
}

// mayBeTakenOff reports whether the reference can be removed without counting against the
// object: by an owner that orphans or disowns it, or along with an absent reference of the same UID.
func (s pass) mayBeTakenOff(e *edge) bool {
	return s.possible(e.upper).has(orphaning) || e.disowned && s.possible(e.upper).has(deleting) || e.twinned && e.lower.unresolvable == 0
}

// firm reports whether a waiting owner is sure to wait for this dependent.
func (s pass) firm(e *edge) bool { return e.link.Blocks() && !s.possible(e.lower).has(unblocks) }

// lingers reports whether something other than its dependents can keep a deleted node.
func (s pass) lingers(n *node) bool {
	return s.held(n) || n.members > 0 || s.frozen(n) || s.horizon != now && n.users > 0
}

// mayBeSolid is false of a blocking reference that is waiting: it waits until it is removed.
func (e *edge) mayBeSolid() bool {
	l := e.link
	return l.Class == Solid || l.Class == Unknown || l.Class == Waiting && (!l.Blocks() || e.upper.requested)
}
