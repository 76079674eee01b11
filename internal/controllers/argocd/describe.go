package argocd

import (
	"slices"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

func describeApplication(e *controller.Effects, o *inventory.Object) controller.Application {
	described := controller.Application{Manager: controller.Manager{Tool: tool, Kind: applicationKind.Kind, Name: o.Name, Reconciles: true}}
	a, collected := load(e, o, true)
	if !collected {
		return described
	}
	if a.argo.namespace != "" && a.argo.namespace != o.Namespace {
		described.Manager.Namespace = o.Namespace
	}
	described.Sources, described.Prunes = a.Sources, a.Spec.SyncPolicy.prunes() && a.idle() == ""
	var members []member
	if a.deploysTo(e.Inventory) {
		members, described.Unseen = a.members(e)
	} else {
		described.Elsewhere = a.cluster()
	}
	for _, m := range members {
		tracked := m.tracked == yes && m.ignored == ""
		if tracked || m.listed() {
			described.Members = append(described.Members, controller.Member{
				Object: m.Object, Listed: m.listed(), Tracked: tracked, Prunable: tracked && a.onPrune(m).deleted != no,
			})
		}
	}
	if o.Terminating() {
		described.Stalled = a.stalls(e, members)
	}
	return described
}

func (a *application) stalls(e *controller.Effects, members []member) (stalls []controller.Stall) {
	if !slices.ContainsFunc(a.Finalizers, func(f string) bool { return strings.Contains(f, ".argocd.argoproj.io") }) {
		return nil
	}
	add := func(reason, advice, remedy string) {
		stalls = append(stalls, controller.Stall{Reason: reason, Advice: advice, Remedy: remedy})
	}
	annotate := func(words ...string) string {
		return text.Command(append([]string{"kubectl", "annotate", "applications." + group + "/" + a.Name, "-n", a.Namespace}, words...)...)
	}
	const resumes = " Argo CD then carries on with the deletion."
	if stopped := a.argo.stopped; stopped != nil {
		add("Argo CD's application controller, "+stopped.String()+", has no replicas", "Scale it up."+resumes, controller.ScaleUp(stopped))
	}
	if a.project.missing {
		add("its AppProject, "+a.project.name+", does not exist", "Create the project again."+resumes, "")
	} else if a.DeletionError != "" {
		add("Argo CD reports: "+a.DeletionError, "", "")
	}
	if a.Paused {
		add("it has the annotation "+pauseAnnotation, "Take the annotation off."+resumes, annotate(pauseAnnotation+"-"))
	}
	finalizers := cascading(a.Finalizers)
	for _, phase := range []string{"pre", "post"} {
		hooked := slices.ContainsFunc(a.Finalizers, func(f string) bool { return strings.HasPrefix(f, phase+"-delete-finalizer.argocd.argoproj.io") })
		if hooked && (phase == "pre" || len(finalizers) == 0) {
			add("Argo CD waits for its "+phase+"-delete hooks", "Check the hooks' Jobs, and that Argo CD can still render the Application's source.", "")
		}
	}
	if len(finalizers) == 0 {
		return stalls
	}
	verdicts := a.onDeletion(e, members, policies[finalizers[0]])
	if waiting := a.unconfirmed(e, members, verdicts); len(waiting) > 0 {
		add("Argo CD waits for someone to confirm the deletion of "+waiting[0].String()+", which has the sync option Delete=confirm",
			"Confirming it deletes all of the Application's objects.", annotate(approvalAnnotation+"="+a.Deleted.Format(time.RFC3339), "--overwrite"))
	}
	for _, m := range members {
		if m.Terminating() && m.ignored == "" && m.set == nil && verdicts[m.Object].deleted == no {
			add("Argo CD deletes nothing more while "+m.String()+", which it tracks, is terminating", "", "")
		}
	}
	return stalls
}
