package controller

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Update is a request that changes an object's spec, as an apply does: what To sets is set, what only
// From sets goes back to its default, and the rest stays. A patch or a scale has an empty From.
type Update struct {
	Object   *inventory.Object
	From, To Spec
	// MayRollOut says that a Pod template is applied too, which replaces the Pods if it differs from the live one.
	MayRollOut bool
	// Possible says that it may not be made, or not yet, so that nothing which follows from it is certain.
	Possible bool
}

// Spec is the fields, of any kind, whose change can make a controller delete something. Nil is a field that is left out.
type Spec struct {
	Replicas      *int32         `json:"replicas,omitempty"`
	FirstOrdinal  *int32         `json:"firstOrdinal,omitempty"`
	WhenDeleted   *string        `json:"whenDeleted,omitempty"`
	WhenScaled    *string        `json:"whenScaled,omitempty"`
	Reclaim       *string        `json:"reclaimPolicy,omitempty"`
	ServiceType   *string        `json:"type,omitempty"`
	MaxReplicas   *int32         `json:"maxReplicas,omitempty"`
	ScaleTarget   *inventory.Ref `json:"scaleTargetRef,omitempty"`
	Parallelism   *int32         `json:"parallelism,omitempty"`
	Suspend       *bool          `json:"suspend,omitempty"`
	TTL           *int32         `json:"ttlSecondsAfterFinished,omitempty"`
	Revisions     *int32         `json:"revisionHistoryLimit,omitempty"`
	SucceededJobs *int32         `json:"successfulJobsHistoryLimit,omitempty"`
	FailedJobs    *int32         `json:"failedJobsHistoryLimit,omitempty"`
	// MountsClaims says that a workload's Pods use claims which outlive them.
	MountsClaims bool `json:"mountsClaims,omitempty"`
}

// The values of a retention or reclaim policy.
const (
	Retain = "Retain"
	Delete = "Delete"
)

// Unlimited stands for a limit that is not set.
const Unlimited = math.MaxInt32

var defaults = Spec{
	Replicas: new(int32(1)), FirstOrdinal: new(int32(0)), WhenDeleted: new(Retain), WhenScaled: new(Retain), Reclaim: new(Retain),
	ServiceType: new("ClusterIP"), MaxReplicas: new(int32(Unlimited)), Parallelism: new(int32(1)), Suspend: new(false),
	TTL: new(int32(Unlimited)), Revisions: new(int32(10)), SucceededJobs: new(int32(3)), FailedJobs: new(int32(1)),
}

// The kinds that have a Spec.
var (
	Deployment            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSet           = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSet             = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	ReplicationController = schema.GroupKind{Kind: "ReplicationController"}
	Job                   = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob               = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	Autoscaler            = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	SnapshotContent       = schema.GroupKind{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshotContent"}
)

// RolloutKinds are those whose controllers replace the Pods when the template changes.
var RolloutKinds = []schema.GroupKind{Deployment, StatefulSet, DaemonSet}

// SpecDetail is a live object's Spec.
var SpecDetail = inventory.NewDetail(inventory.Need{Name: "spec", Kinds: []schema.GroupKind{
	Deployment, ReplicaSet, StatefulSet, DaemonSet, ReplicationController, Job, CronJob, Autoscaler, graph.Service, graph.Volume, SnapshotContent,
}}, SpecOf)

// field tells a null, which resets a field, from one that is left out.
type field[T any] struct {
	written bool
	value   *T
}

func (f *field[T]) UnmarshalJSON(data []byte) error {
	f.written = true
	return json.Unmarshal(data, &f.value)
}

func (f field[T]) or(fallback *T) *T {
	if !f.written {
		return nil
	}
	return cmp.Or(f.value, fallback)
}

// within reads a field of an object that may itself be null.
func within[Parent, T any](parent field[Parent], child func(*Parent) field[T]) field[T] {
	if parent.value == nil {
		return field[T]{written: parent.written}
	}
	return child(parent.value)
}

// SpecOf reads the Spec of a manifest or a live object, given as JSON.
func SpecOf(body []byte) (Spec, error) {
	type ordinals struct{ Start field[int32] }
	type retention struct{ WhenDeleted, WhenScaled field[string] }
	type volume struct{ PersistentVolumeClaim *struct{} }
	var object struct {
		Spec struct {
			Template                                                                 struct{ Spec struct{ Volumes []volume } }
			VolumeClaimTemplates                                                     []struct{}
			Replicas, MaxReplicas, Parallelism, TTLSecondsAfterFinished              field[int32]
			RevisionHistoryLimit, SuccessfulJobsHistoryLimit, FailedJobsHistoryLimit field[int32]
			PersistentVolumeReclaimPolicy, DeletionPolicy, Type                      field[string]
			ScaleTargetRef                                                           *inventory.Ref
			Suspend                                                                  field[bool]
			Ordinals                                                                 field[ordinals]
			PersistentVolumeClaimRetentionPolicy                                     field[retention]
		}
	}
	if inventory.Decode(body, &object) != nil {
		return Spec{}, errors.New("a field of its spec has the wrong type") // the decoder's words could quote a value
	}
	s, policy := object.Spec, object.Spec.PersistentVolumeClaimRetentionPolicy
	return Spec{
		Replicas:     s.Replicas.or(defaults.Replicas),
		FirstOrdinal: within(s.Ordinals, func(o *ordinals) field[int32] { return o.Start }).or(defaults.FirstOrdinal),
		WhenDeleted:  within(policy, func(r *retention) field[string] { return r.WhenDeleted }).or(defaults.WhenDeleted),
		WhenScaled:   within(policy, func(r *retention) field[string] { return r.WhenScaled }).or(defaults.WhenScaled),
		Reclaim:      cmp.Or(s.PersistentVolumeReclaimPolicy.or(defaults.Reclaim), s.DeletionPolicy.or(defaults.Reclaim)),
		ServiceType:  s.Type.or(defaults.ServiceType),
		MaxReplicas:  s.MaxReplicas.or(defaults.MaxReplicas), Parallelism: s.Parallelism.or(defaults.Parallelism),
		Suspend: s.Suspend.or(defaults.Suspend), TTL: s.TTLSecondsAfterFinished.or(defaults.TTL),
		ScaleTarget:   s.ScaleTargetRef,
		Revisions:     s.RevisionHistoryLimit.or(defaults.Revisions),
		SucceededJobs: s.SuccessfulJobsHistoryLimit.or(defaults.SucceededJobs), FailedJobs: s.FailedJobsHistoryLimit.or(defaults.FailedJobs),
		MountsClaims: len(s.VolumeClaimTemplates) > 0 ||
			slices.ContainsFunc(s.Template.Spec.Volumes, func(v volume) bool { return v.PersistentVolumeClaim != nil }),
	}, nil
}

// NewUpdate is the update from one manifest, which may be nil, to another.
func NewUpdate(o *inventory.Object, from, to []byte) (u Update, err error) {
	u.Object = o
	if u.To, err = SpecOf(to); err == nil && from != nil {
		u.From, err = SpecOf(from)
	}
	return u, err
}

// Creation is the update that makes a new object, which matters where that acts on others, as an autoscaler does.
func Creation(key inventory.Key, spec Spec) Update {
	o := &inventory.Object{Type: new(key.WithVersion("")), Namespace: key.Namespace, Name: key.Name}
	SpecDetail.Set(o, Spec{})
	return Update{Object: o, To: spec}
}

// Applied is the live spec once the update is made. No field of it is nil, so the zero Update fills in the defaults.
func (u Update) Applied(live Spec) Spec {
	from, to := u.From, u.To
	return Spec{
		Replicas:      merge(live.Replicas, from.Replicas, to.Replicas, defaults.Replicas),
		FirstOrdinal:  merge(live.FirstOrdinal, from.FirstOrdinal, to.FirstOrdinal, defaults.FirstOrdinal),
		WhenDeleted:   merge(live.WhenDeleted, from.WhenDeleted, to.WhenDeleted, defaults.WhenDeleted),
		WhenScaled:    merge(live.WhenScaled, from.WhenScaled, to.WhenScaled, defaults.WhenScaled),
		Reclaim:       merge(live.Reclaim, from.Reclaim, to.Reclaim, defaults.Reclaim),
		ServiceType:   merge(live.ServiceType, from.ServiceType, to.ServiceType, defaults.ServiceType),
		MaxReplicas:   merge(live.MaxReplicas, from.MaxReplicas, to.MaxReplicas, defaults.MaxReplicas),
		ScaleTarget:   merge(live.ScaleTarget, from.ScaleTarget, to.ScaleTarget, &inventory.Ref{}),
		Parallelism:   merge(live.Parallelism, from.Parallelism, to.Parallelism, defaults.Parallelism),
		Suspend:       merge(live.Suspend, from.Suspend, to.Suspend, defaults.Suspend),
		TTL:           merge(live.TTL, from.TTL, to.TTL, defaults.TTL),
		Revisions:     merge(live.Revisions, from.Revisions, to.Revisions, defaults.Revisions),
		SucceededJobs: merge(live.SucceededJobs, from.SucceededJobs, to.SucceededJobs, defaults.SucceededJobs),
		FailedJobs:    merge(live.FailedJobs, from.FailedJobs, to.FailedJobs, defaults.FailedJobs),
	}
}

func merge[T any](live, from, to, fallback *T) *T {
	if from != nil {
		live = nil
	}
	return cmp.Or(to, live, fallback)
}

// MayDelete reports whether the update changes that live spec in a way that can lead to a delete. Most do not.
func (u Update) MayDelete(live Spec) bool {
	was, is := Update{}.Applied(live), u.Applied(live)
	return u.MayRollOut || *is.Replicas < *was.Replicas || *is.FirstOrdinal != *was.FirstOrdinal || *is.ServiceType != *was.ServiceType ||
		*is.WhenScaled == Delete && *was.WhenScaled != Delete || *is.Reclaim != *was.Reclaim ||
		*is.MaxReplicas < *was.MaxReplicas || *is.ScaleTarget != *was.ScaleTarget || *is.Parallelism < *was.Parallelism || *is.Suspend && !*was.Suspend ||
		*is.TTL < *was.TTL || *is.Revisions < *was.Revisions || *is.SucceededJobs < *was.SucceededJobs || *is.FailedJobs < *was.FailedJobs
}

// Spec returns an object's spec once the scenario's updates are made, with no field nil.
func (e *Effects) Spec(o *inventory.Object) (Spec, bool) { return e.SpecIf(true, o) }

// SpecIf is Spec for one whose lack is a gap only if it matters.
func (e *Effects) SpecIf(matters bool, o *inventory.Object) (Spec, bool) {
	live, collected := ReadIf(matters, e, SpecDetail, o)
	return e.Updates[o].Applied(live), collected
}
