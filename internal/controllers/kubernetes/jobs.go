package kubernetes

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

type jobFacts struct {
	// Ended is Complete or Failed, or empty while it runs.
	Ended   batchv1.JobConditionType `json:"ended,omitempty"`
	Started *time.Time               `json:"started,omitempty"`
	// Retries is how many more of its Pods may fail.
	Retries int32 `json:"retries"`
}

var jobDetail = inventory.NewDetail(inventory.Need{Name: "job", Kinds: kinds(controller.Job)}, func(body []byte) (jobFacts, error) {
	var job struct {
		Spec   struct{ BackoffLimit *int32 }
		Status struct {
			StartTime  *time.Time
			Failed     int32
			Conditions []struct {
				Type   batchv1.JobConditionType
				Status corev1.ConditionStatus
			}
		}
	}
	err := json.Unmarshal(body, &job)
	facts := jobFacts{Started: job.Status.StartTime, Retries: ptr.Deref(job.Spec.BackoffLimit, 6) - job.Status.Failed}
	for _, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			facts.Ended = c.Type
		}
	}
	return facts, err
})

var jobs = controller.Controller{
	Name: "job", RequestDetails: []inventory.Need{jobDetail.Need}, Kinds: kinds(controller.Job, graph.Pod),
	Effects: func(e *controller.Effects, _ *inventory.Object) { e.Explains(batchv1.JobTrackingFinalizer) },
	Expand: func(e *controller.Effects, job *inventory.Object) {
		spec, hasSpec := e.Spec(job)
		facts, hasStatus := controller.Read(e, jobDetail, job)
		switch pods := activePods(e, job); {
		case !hasSpec || !hasStatus:
		case facts.Ended != "" && *spec.TTL != controller.Unlimited:
			e.Cleanups = append(e.Cleanups, graph.Cleanup{
				Deletes: []graph.Delete{{Object: job, Policy: metav1.DeletePropagationForeground}},
				Reason:  "it has finished, and now has a ttlSecondsAfterFinished",
			})
		case facts.Ended != "":
		case *spec.Suspend:
			e.Delete(graph.Cleanup{Reason: job.String() + " is suspended"}, pods...)
		default:
			e.Choose(job, len(pods)-int(*spec.Parallelism), pods, job.String()+" runs only "+text.Count(int(*spec.Parallelism), "Pod")+" at once")
		}
	},
	Describe: func(e *controller.Effects, outcomes controller.Outcomes, o *inventory.Object) {
		job := controllerOf(e.Graph, o, controller.Job)
		if _, updated := e.Updates[job]; job == nil || updated || o.GroupKind() != graph.Pod || !outcomes.Stays(job) {
			return
		}
		// A deleted Pod counts as failed.
		pod, _ := graph.PodDetail.Of(o)
		facts, collected := controller.ReadIf(false, e, jobDetail, job)
		e.Recreated = collected && !pod.Ended && facts.Ended == "" && facts.Retries > 0
	},
	Adopts: adoptsBySelector,
}

var cronJobs = controller.Controller{
	Name: "cronjob", Kinds: kinds(controller.CronJob),
	Expand: func(e *controller.Effects, cron *inventory.Object) {
		spec, collected := e.Spec(cron)
		if !collected {
			return
		}
		started, ended := map[*inventory.Object]time.Time{}, map[batchv1.JobConditionType][]*inventory.Object{}
		for _, job := range controlled(e.Graph, cron, controller.Job) {
			facts, _ := controller.Read(e, jobDetail, job)
			started[job], ended[facts.Ended] = ptr.Deref(facts.Started, time.Time{}), append(ended[facts.Ended], job)
		}
		trim := func(history []*inventory.Object, limit int32, outcome string) {
			slices.SortFunc(history, func(a, b *inventory.Object) int {
				return cmp.Or(started[a].Compare(started[b]), cmp.Compare(a.Name, b.Name))
			})
			e.Delete(graph.Cleanup{Reason: cron.String() + " keeps only " + text.Count(int(limit), outcome+" Job")}, history[:max(0, len(history)-int(limit))]...)
		}
		trim(ended[batchv1.JobComplete], *spec.SucceededJobs, "successful")
		trim(ended[batchv1.JobFailed], *spec.FailedJobs, "failed")
	},
}
