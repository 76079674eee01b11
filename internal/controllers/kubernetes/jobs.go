package kubernetes

import (
	"cmp"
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
	err := inventory.Decode(body, &job)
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
	Effects: func(e *controller.Effects, o *inventory.Object) {
		e.Explains(batchv1.JobTrackingFinalizer)
		if job := controllerOf(e.Graph, o, controller.Job); job != nil && o.GroupKind() == graph.Pod {
			mayFail(e, job, o)
		}
	},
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
		e.Recreated = collected && !pod.Ended && facts.Ended == "" && int(facts.Retries) >= lostPods(e, outcomes, job)
	},
	Adopts: adoptsBySelector,
}

// lostPods counts the Job's running Pods that may be deleted.
func lostPods(e *controller.Effects, outcomes controller.Outcomes, job *inventory.Object) int {
	return controller.Once(e.View, "lost Pods", job, func() int {
		return len(slices.DeleteFunc(activePods(e, job), func(pod *inventory.Object) bool { return !outcomes.Touched(pod) }))
	})
}

// mayFail is what can follow when a running Pod is deleted, which counts as a failure. A Job that runs
// out of retries deletes its other Pods, and takes a place in its CronJob's history of failures.
func mayFail(e *controller.Effects, job, deleted *inventory.Object) {
	if len(e.Deletes) == 0 || job.Terminating() {
		return
	}
	// One of the Pods speaks for all.
	atRisk := podsAtRisk(e, job)
	if len(atRisk) == 0 || atRisk[0] != deleted {
		return
	}
	if _, requested := e.Turn(job); requested && !e.Orphans(job) {
		return
	}
	facts, collected := controller.ReadIf(false, e, jobDetail, job)
	if !collected || facts.Ended != "" || int(facts.Retries) >= len(atRisk) {
		return
	}
	reason := job.String() + " fails if it loses more Pods than it has retries"
	e.Delete(graph.Cleanup{Possible: true, Reason: reason},
		slices.DeleteFunc(activePods(e, job), func(pod *inventory.Object) bool { return pod == deleted })...)
	cron := controllerOf(e.Graph, job, controller.CronJob)
	if cron == nil {
		return
	}
	failed := slices.DeleteFunc(controlled(e.Graph, cron, controller.Job), func(sibling *inventory.Object) bool {
		facts, _ := controller.ReadIf(false, e, jobDetail, sibling)
		return facts.Ended != batchv1.JobFailed && sibling != job && (facts.Ended != "" || int(facts.Retries) >= len(podsAtRisk(e, sibling)))
	})
	if spec, collected := e.SpecIf(false, cron); collected && len(failed) > int(*spec.FailedJobs) {
		e.Delete(graph.Cleanup{Possible: true, Reason: reason + ", and " + cron.String() + " keeps only " + text.Count(int(*spec.FailedJobs), "failed Job")}, failed...)
	}
}

// podsAtRisk lists the Job's running Pods that the scenario deletes, by name or with their Node.
func podsAtRisk(e *controller.Effects, job *inventory.Object) []*inventory.Object {
	return controller.Once(e.View, "Pods at risk", job, func() []*inventory.Object {
		return slices.DeleteFunc(controlled(e.Graph, job, graph.Pod), func(pod *inventory.Object) bool {
			facts, _ := graph.PodDetail.Of(pod)
			_, named := e.Turn(pod)
			_, withNode := e.Turn(nodeOf(e, pod))
			return facts.Ended || !named && !withNode
		})
	})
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
