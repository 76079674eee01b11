package peerpod

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// judgeUnlisted decides whether the VM of a PeerPod is proved gone by not being listed.
func (j *joined) judgeUnlisted(r *record) decision {
	_, valid := j.Naming.CanonicalID(r.id)
	alias := j.Naming.IsAlias(r.id)
	needed, evidence := j.needed(r)
	switch {
	case !j.hereIsComplete():
		return unknown(j.unreadableReason())
	case r.provider == "byom":
		return unknown("byom lends machines from a pool, which are not ours to delete")
	case !slices.Contains(j.Supported, r.provider):
		return unknown(fmt.Sprintf("the provider %q is not supported", r.provider))
	case j.Provider != "" && r.provider != j.Provider:
		return unknown(fmt.Sprintf("its provider is %s, and this run is for %s; see --provider", r.provider, j.Provider))
	case r.flaw != "":
		return unknown(r.flaw)
	case r.signOfCopy != "":
		return unknown(j.copyReason(r))
	case !j.Listed:
		return unknown(evidence + "; the VMs could not be listed")
	case len(j.unreadable) > 0:
		return unknown(j.unreadableReason())
	case !valid && !alias:
		return unknown(fmt.Sprintf("%q is not the form of an instance ID on %s", r.id, r.provider))
	case needed:
		return unknown("the VM is not found, but " + evidence)
	case alias && slices.ContainsFunc(j.machinesOfStem[j.Naming.Stem(r.owner.Name)], unrecorded):
		return unknown("a VM loses its number when it stops, and one without a PeerPod is named after pod " + r.owner.Name)
	}
	if doubt := j.doubtOfPlace(r); doubt != "" {
		return decision{verdict: Unknown, mayBeElsewhere: true, reason: evidence + ", and the VM is not found here; but it may be elsewhere, since " + doubt}
	}
	return decide(Gone, evidence+", and the VM is not found")
}

func unrecorded(m *machine) bool { return len(m.records) == 0 && m.State != vm.Gone }

// doubtOfPlace is empty if the PeerPod's VM is known to have been made in the place that was listed.
func (j *joined) doubtOfPlace(r *record) string {
	switch {
	case !strings.HasPrefix(r.id, j.IDPrefix):
		return "its ID is outside " + j.IDPrefix
	case j.Doubt != "":
		return j.Doubt
	}
	for _, setting := range j.Adaptor.Place {
		key := "the adaptor's " + setting.Key
		switch {
		case setting.Written.IsZero():
			return "nothing records when " + key + " was set"
		case setting.Written.After(createdAt(r.Object)):
			return key + " may have changed after the VM was made"
		case j.Adaptor.DaemonSetsUnread:
			return "the adaptor's DaemonSet could not be read, to tell which " + setting.Key + " it was running with"
		case !j.inForce(setting, createdAt(r.Object)):
			return "the adaptor may not have restarted between a change of its " + setting.Key + " and the making of the VM"
		}
	}
	return ""
}

// installTime is how long after the adaptor's DaemonSet an installation may create its ConfigMap and Secret.
const installTime = time.Minute

// inForce reports whether the adaptor had the setting at that time. It reads its settings only when it starts.
func (j *joined) inForce(setting PlaceSetting, at time.Time) bool {
	since := setting.Written
	if !setting.Edited {
		since = since.Add(-installTime)
	}
	startedInTime := func(o *inventory.Object) bool { return !createdAt(o).Before(since) && !createdAt(o).After(at) }
	for _, daemonSet := range j.Adaptor.DaemonSets {
		pods := j.adaptorPods[daemonSet.UID]
		restarted := len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *inventory.Object) bool { return !startedInTime(pod) })
		if !startedInTime(daemonSet) && !restarted {
			return false
		}
	}
	return len(j.Adaptor.DaemonSets) > 0 || !setting.Edited
}
