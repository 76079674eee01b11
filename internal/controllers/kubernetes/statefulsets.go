package kubernetes

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

var statefulSets = controller.Controller{
	Name: "statefulset", Details: []inventory.Need{ClaimTemplatesDetail.Need, retentionNeed}, RequestDetails: []inventory.Need{progressDetail.Need},
	Kinds:   kinds(controller.StatefulSet, graph.Pod, graph.Claim, revisionKind),
	Effects: statefulSetDeleted, Expand: statefulSetUpdated,
	Describe: func(e *controller.Effects, outcomes controller.Outcomes, o *inventory.Object) {
		switch set := controllerOf(e.Graph, o, controller.StatefulSet); {
		case o.GroupKind() == controller.StatefulSet:
			e.Leaves = ClaimsOf(e, o)
		case o.GroupKind() == graph.Pod && set != nil && outcomes.Stays(set):
			spec, collected := e.SpecIf(false, set)
			_, ordinal := splitOrdinal(o.Name)
			e.Recreated = collected && inRange(spec, ordinal) && !awaitsPredecessor(e, outcomes, set, spec, ordinal)
		}
	},
	Adopts: func(e *controller.Effects, o *inventory.Object, change controller.OwnerChange) *controller.Reaction {
		if o.GroupKind() == graph.Claim {
			return claimRewired(e, o, change)
		}
		return adoptsBySelector(e, o, change)
	},
}

// retentionNeed is the spec of StatefulSets alone, which an audit reads too.
var retentionNeed = controller.SpecDetail.Only(controller.StatefulSet)

// ClaimTemplatesDetail is the names of a StatefulSet's claim templates.
var ClaimTemplatesDetail = inventory.NewDetail(inventory.Need{Name: "claim-templates", Kinds: kinds(controller.StatefulSet)},
	func(body []byte) (names []string, err error) {
		var set struct {
			Spec struct {
				VolumeClaimTemplates []struct{ Metadata struct{ Name string } }
			}
		}
		err = inventory.Decode(body, &set)
		for _, template := range set.Spec.VolumeClaimTemplates {
			names = append(names, template.Metadata.Name)
		}
		return names, err
	})

// splitOrdinal reads "db-2" as "db-" and 2. A name with no ordinal has -1.
func splitOrdinal(name string) (stem string, ordinal int32) {
	stem = name[:strings.LastIndexByte(name, '-')+1]
	n, err := strconv.ParseInt(name[len(stem):], 10, 32)
	if err != nil || stem == "" {
		return name, -1
	}
	return stem, int32(n)
}

func inRange(spec controller.Spec, ordinal int32) bool {
	return ordinal >= *spec.FirstOrdinal && ordinal-*spec.FirstOrdinal < *spec.Replicas
}

// numberedClaims are the claims whose names end in an ordinal, by what comes before it. The
// controller knows a set's claims by their names alone: TEMPLATE-SET-ORDINAL.
var numberedClaims = controller.Index[map[inventory.Key][]*inventory.Object]{
	Build: func(g *graph.Graph) map[inventory.Key][]*inventory.Object {
		claims := map[inventory.Key][]*inventory.Object{}
		for _, claim := range g.Inventory().OfKind(graph.Claim) {
			if stem, ordinal := splitOrdinal(claim.Name); ordinal >= 0 {
				key := inventory.Key{Namespace: claim.Namespace, Name: stem}
				claims[key] = append(claims[key], claim)
			}
		}
		return claims
	},
}

// setClaim is a claim that has the name of one of a StatefulSet's.
type setClaim struct {
	*inventory.Object
	set     *inventory.Object
	ordinal int32
}

func claimsOf(e *controller.Effects, set *inventory.Object) (claims []setClaim) {
	templates, _ := controller.Read(e, ClaimTemplatesDetail, set)
	for _, template := range templates {
		for _, claim := range numberedClaims.Of(e.View)[inventory.Key{Namespace: set.Namespace, Name: template + "-" + set.Name + "-"}] {
			_, ordinal := splitOrdinal(claim.Name)
			claims = append(claims, setClaim{claim, set, ordinal})
		}
	}
	return claims
}

// ClaimsOf lists the claims that are named after a StatefulSet. Any other object has none.
func ClaimsOf(e *controller.Effects, set *inventory.Object) (claims []*inventory.Object) {
	if set.GroupKind() == controller.StatefulSet {
		for _, claim := range claimsOf(e, set) {
			claims = append(claims, claim.Object)
		}
	}
	return claims
}

func (c setClaim) podName() string { return c.set.Name + "-" + strconv.Itoa(int(c.ordinal)) }

// pod is the set's Pod of that ordinal, or nil. The controller looks at a claim only for its Pod.
func (c setClaim) pod(g *graph.Graph) *inventory.Object {
	pod := g.Inventory().Get(inventory.Key{GroupKind: graph.Pod, Namespace: c.Namespace, Name: c.podName()})
	if pod == nil || controllerOf(g, pod, controller.StatefulSet) != c.set {
		return nil
	}
	return pod
}

// foreign sorts out the references that name neither the set nor its Pod. The controller gives a claim
// no owner if one of those is a controller, or if a reference is to an earlier set or Pod of that name.
func (c setClaim) foreign(g *graph.Graph, refs []metav1.OwnerReference) (others []metav1.OwnerReference, managed bool) {
	managed = true
	for _, ref := range refs {
		ours := ref.APIVersion == "apps/v1" && ref.Kind == "StatefulSet" && ref.Name == c.set.Name ||
			ref.APIVersion == "v1" && ref.Kind == "Pod" && ref.Name == c.podName()
		link := g.Resolve(c.Object, ref)
		if managed = managed && (ours && link.Resolves() || !ours && !link.Controls()); !ours {
			others = append(others, ref)
		}
	}
	return others, managed
}

// statefulSetDeleted has the two races between a delete and the controller, which keeps giving the claims their reference.
func statefulSetDeleted(e *controller.Effects, set *inventory.Object) {
	if set.GroupKind() == controller.StatefulSet && !set.Terminating() {
		requireClaims(e, set, func(spec controller.Spec) *string { return spec.WhenDeleted })
		adoptClaims(e, set)
		readoptOrphans(e, set)
	}
}

// requireClaims leaves a gap if that policy of the set deletes its claims, and those were not read, as in a dump of workloads alone.
func requireClaims(e *controller.Effects, set *inventory.Object, policy func(controller.Spec) *string) {
	claims := inventory.Scope{GroupKind: graph.Claim, Namespace: set.Namespace}
	if e.Inventory.Covers(claims) {
		return
	}
	templates, _ := controller.Read(e, ClaimTemplatesDetail, set)
	if spec, _ := e.SpecIf(len(templates) > 0, set); len(templates) > 0 && *policy(spec) == controller.Delete {
		e.Requires(claims)
	}
}

// readoptOrphans is for a sync that began before an orphaning delete. It puts the reference back once the
// collector has taken it off, and the collector then finds the owner gone.
func readoptOrphans(e *controller.Effects, set *inventory.Object) {
	var owned []*inventory.Object
	for _, claim := range claimsOf(e, set) {
		if owners := e.OwnersOf(claim.Object); len(owners) == 1 && owners[0].UID == set.UID {
			owned = append(owned, claim.Object)
		}
	}
	if len(owned) > 0 && mayBeSyncing(e, set) {
		e.Delete(graph.Cleanup{
			Possible: true, IfOrphaning: true,
			Reason: set.String() + " is busy with its Pods, and may take this claim back as it is orphaned; set whenDeleted: Retain first",
		}, owned...)
	}
}

// adoptClaims finds the claims that the controller has yet to give their reference.
func adoptClaims(e *controller.Effects, set *inventory.Object) {
	claims := slices.DeleteFunc(claimsOf(e, set), func(c setClaim) bool { return len(e.OwnersOf(c.Object)) > 0 })
	spec, collected := e.SpecIf(len(claims) > 0, set)
	if !collected || *spec.WhenDeleted != controller.Delete {
		return
	}
	for _, claim := range claims {
		if inRange(spec, claim.ordinal) {
			e.Delete(graph.Cleanup{
				Possible: true, AsOwner: true,
				Reason: "the whenDeleted policy of " + set.String() + " is Delete, so it adopts this claim at its next sync",
			}, claim.Object)
		}
	}
}

// statefulSetUpdated deletes the Pods that are out of range. Under whenScaled: Delete, it first makes each the owner of its claims.
func statefulSetUpdated(e *controller.Effects, set *inventory.Object) {
	spec, collected := e.Spec(set)
	if !collected {
		return
	}
	reason := scaledTo(set, spec)
	if *spec.FirstOrdinal > 0 || !e.Scales(set) {
		reason += ", from ordinal " + strconv.Itoa(int(*spec.FirstOrdinal))
	}
	stalls := mayStall(e, set, spec)
	if stalls {
		reason += ", but only once its other Pods are ready"
	}
	for _, pod := range controlled(e.Graph, set, graph.Pod) {
		if _, ordinal := splitOrdinal(pod.Name); ordinal >= 0 && !inRange(spec, ordinal) {
			e.Delete(graph.Cleanup{Possible: stalls, Reason: reason}, pod)
		}
	}
	trimHistory(e, set, spec, controlled(e.Graph, set, revisionKind))
	if *spec.WhenScaled != controller.Delete {
		return
	}
	requireClaims(e, set, func(spec controller.Spec) *string { return spec.WhenScaled })
	live, _ := controller.SpecDetail.Of(set)
	policy := "the whenScaled policy of " + set.String() + " is Delete"
	for _, claim := range claimsOf(e, set) {
		others, managed := claim.foreign(e.Graph, e.OwnersOf(claim.Object))
		pod := claim.pod(e.Graph)
		switch _, podDeleted := e.Turn(pod); {
		case !managed || inRange(spec, claim.ordinal):
		case podDeleted && len(others) == 0:
			e.Delete(graph.Cleanup{Possible: true, Reason: policy + ", so it goes unless its Pod has gone before the controller looks"}, claim.Object)
		case pod != nil && !pod.Terminating():
			ref := metav1.NewControllerRef(&metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, *pod.Type)
			e.Rewired = append(e.Rewired, controller.Rewiring{Object: claim.Object, Owners: append(others, *ref)})
			e.Remark(claim.Object, policy)
		case len(others) == 0 && (pod != nil || inRange(controller.Update{}.Applied(live), claim.ordinal)):
			e.Delete(graph.Cleanup{Possible: true, Reason: policy + ", so it goes if its Pod exists when the set is scaled"}, claim.Object)
		}
	}
}

// claimRewired says whether the StatefulSet that a claim is named for will undo a change of its owners.
func claimRewired(e *controller.Effects, o *inventory.Object, change controller.OwnerChange) *controller.Reaction {
	stem, _ := splitOrdinal(o.Name)
	for _, set := range e.Inventory.OfKind(controller.StatefulSet) {
		if set.Namespace != o.Namespace || set.Terminating() || !strings.HasSuffix(stem, "-"+set.Name+"-") {
			continue
		}
		claims := claimsOf(e, set)
		at := slices.IndexFunc(claims, func(c setClaim) bool { return c.Object == o })
		spec, collected := e.Spec(set)
		if at < 0 || !collected {
			continue
		}
		_, managed := claims[at].foreign(e.Graph, change.Owners)
		owned := slices.ContainsFunc(change.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == set.UID })
		switch deletes := *spec.WhenDeleted == controller.Delete; {
		case !inRange(spec, claims[at].ordinal):
		case managed && deletes && !owned:
			return &controller.Reaction{
				Warnings: []string{set.String() + " will take it back at its next sync, since its whenDeleted policy is Delete. This frees all its claims:"},
				Remedy:   setRetention(set, controller.Retain),
			}
		case managed && !deletes && owned:
			return &controller.Reaction{
				Warnings: []string{set.String() + " will take its reference off again, since its whenDeleted policy is Retain. This makes it own all its claims:"},
				Remedy:   setRetention(set, controller.Delete),
			}
		case managed && *spec.WhenScaled == controller.Delete:
			return &controller.Reaction{Warnings: []string{set.String() + " will still delete it on a scale-down, since its whenScaled policy is Delete."}}
		}
		return &controller.Reaction{}
	}
	return nil
}

// setRetention is the command that sets whenDeleted. Only Retain is safe to spread to whenScaled.
func setRetention(set *inventory.Object, policy string) string {
	fields := `"whenDeleted":"` + policy + `"`
	if policy == controller.Retain {
		fields += `,"whenScaled":"Retain"`
	}
	patch := `{"spec":{"persistentVolumeClaimRetentionPolicy":{` + fields + `}}}`
	return text.Command(slices.Concat([]string{"kubectl", "patch"}, set.Ref().Args(), []string{"--type=merge", "-p", patch})...)
}
