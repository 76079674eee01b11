package peerpod

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// clockSkew is how far a hypervisor's clock may be ahead of the cluster's.
const clockSkew = 5 * time.Minute

// record is a PeerPod: a cluster's word that a VM was made for a pod.
type record struct {
	*inventory.Object
	cluster      *inventory.Inventory
	provider, id string
	owner        metav1.OwnerReference
	machine      *machine // nil if it names no listed VM
	// exported says that it was applied from the manifest of another PeerPod.
	exported bool
	// These are clauses, and empty for a PeerPod that can be trusted.
	flaw, signOfCopy string
}

// machine is a listed VM, and the records of every cluster on it.
type machine struct {
	vm.Instance
	stem    string
	records []*record
}

// pod is an unfinished pod.
type pod struct {
	*inventory.Object
	cluster      *inventory.Inventory
	sandboxReady time.Time
	// ordinary says that it runs on its node, and in no VM of the adaptor's.
	ordinary bool
}

func (p pod) key() podKey { return podKey{p.cluster, p.UID} }

func (r *record) podKey() podKey { return podKey{r.cluster, r.owner.UID} }

// joined is a survey, indexed.
type joined struct {
	Survey
	machines []*machine
	// unmatched are this cluster's records that name no listed VM.
	unmatched      []*record
	recordsOfPod   map[podKey][]*record
	machinesOfStem map[string][]*machine
	podsOfStem     map[string][]pod
	rivalsOf       map[rivalry][]time.Time
	unreadable     []*inventory.Inventory
	usual          traits
	adaptorPods    map[types.UID][]*inventory.Object
}

type podKey struct {
	cluster *inventory.Inventory
	uid     types.UID
}

func join(s Survey) *joined {
	j := &joined{
		Survey: s, recordsOfPod: map[podKey][]*record{}, machinesOfStem: map[string][]*machine{},
		podsOfStem: map[string][]pod{}, rivalsOf: map[rivalry][]time.Time{},
	}
	byID, byAlias := map[string]*machine{}, map[string]*machine{}
	for _, instance := range s.VMs {
		m := &machine{Instance: instance, stem: vm.StemOf(instance.Name)}
		j.machines, byID[m.ID] = append(j.machines, m), m
		j.machinesOfStem[m.stem] = append(j.machinesOfStem[m.stem], m)
		if m.Alias != "" {
			byAlias[m.Alias] = m
		}
	}
	var records []*record
	for _, cluster := range append([]*inventory.Inventory{s.Here}, s.Others...) {
		if !complete(cluster) {
			j.unreadable = append(j.unreadable, cluster)
		}
		j.addPods(cluster)
		for _, peerPod := range cluster.OfKind(PeerPodKind) {
			records = append(records, j.newRecord(cluster, peerPod))
		}
	}
	for _, r := range records {
		if m := byID[r.id]; m != nil {
			r.attach(m)
		} else if m := byAlias[r.id]; m != nil && j.aliasFits(r, m) {
			r.attach(m)
		}
	}
	for _, r := range records {
		// A number that has passed to a VM with a PeerPod of its own says nothing against that VM.
		if m := byAlias[r.id]; r.machine == nil && m != nil && len(m.records) == 0 {
			r.attach(m)
		}
		if r.machine == nil && r.cluster == s.Here {
			j.unmatched = append(j.unmatched, r)
		}
		r.flaw, r.signOfCopy = j.flaw(r), j.signOfCopy(r)
	}
	j.usual, j.adaptorPods = j.usualTraits(), s.Adaptor.podsIn(s.Here)
	return j
}

func (j *joined) addPods(cluster *inventory.Inventory) {
	isOrdinary := ordinaryPods(cluster)
	for _, o := range cluster.OfKind(PodKind) {
		if stem := j.Naming.Stem(o.Name); stem != "" && j.machinesOfStem[stem] != nil && !finished(o) {
			j.podsOfStem[stem] = append(j.podsOfStem[stem], pod{o, cluster, sandboxReady(o), isOrdinary(o)})
		}
	}
}

func (j *joined) newRecord(cluster *inventory.Inventory, peerPod *inventory.Object) *record {
	body, _ := peerPodSpec.Of(peerPod)
	r := &record{Object: peerPod, cluster: cluster, provider: body.Provider, id: body.InstanceID, exported: body.Exported, owner: podOwner(peerPod)}
	if canonical, valid := j.Naming.CanonicalID(r.id); valid {
		r.id = canonical
	}
	j.recordsOfPod[r.podKey()] = append(j.recordsOfPod[r.podKey()], r)
	return r
}

func (r *record) attach(m *machine) { r.machine, m.records = m, append(m.records, r) }

// aliasFits reports whether the VM can be the one that had the alias when the PeerPod was written.
func (j *joined) aliasFits(r *record, m *machine) bool {
	return m.stem == j.Naming.Stem(r.owner.Name) && !m.Created.After(createdAt(r.Object).Add(clockSkew))
}

func createdAt(o *inventory.Object) time.Time { return time.Unix(o.Created, 0) }

// where is " in context prod" for another cluster, and empty for this one.
func (j *joined) where(cluster *inventory.Inventory) string {
	if cluster == j.Here {
		return ""
	}
	return " in context " + contextOf(cluster)
}

// ours are the machine's records from this cluster.
func (j *joined) ours(m *machine) []*record {
	return slices.DeleteFunc(slices.Clone(m.records), func(r *record) bool { return r.cluster != j.Here })
}

func trustedOf(records []*record) []*record {
	return slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return !r.trusted() })
}

func (j *joined) taggedOurs(m *machine) bool {
	return m.Tags[vm.ClusterTag] != "" && m.Tags[vm.ClusterTag] == uidOf(j.Here)
}

func (j *joined) taggedForeign(m *machine) bool {
	return m.Tags[vm.ClusterTag] != "" && uidOf(j.Here) != "" && !j.taggedOurs(m)
}
