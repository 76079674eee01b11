package helm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/rbac"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// What a hook's container does cannot be foreseen. The rights of its service account bound it.

func runsPods(entry Entry) bool {
	return slices.Contains([]string{
		"Pod", "Job.batch", "CronJob.batch", "ReplicationController", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps",
	}, entry.groupKind().String())
}

func grants(entry Entry) bool { return slices.Contains(rbac.Kinds, entry.groupKind()) }

// workload is any of the kinds that run Pods, or a template in one.
type workload struct {
	Spec struct {
		ServiceAccountName, ServiceAccount string
		Template, JobTemplate              *workload
	}
}

func (w *workload) account() string {
	if inner := cmp.Or(w.Spec.JobTemplate, w.Spec.Template); inner != nil {
		return inner.account()
	}
	return cmp.Or(w.Spec.ServiceAccountName, w.Spec.ServiceAccount, "default")
}

func accessOf(entry Entry, object []byte) (Access, error) {
	if grants(entry) {
		grant, err := rbac.Read(object)
		return Access{Entry: entry, Grant: grant}, err
	}
	var w workload
	if json.Unmarshal(object, &w) != nil {
		return Access{}, errors.New("a field of its spec has the wrong type")
	}
	return Access{Entry: entry, Account: w.account()}, nil
}

// RunningHook is a hook that runs a Pod during an operation.
type RunningHook struct {
	Object         inventory.Ref `json:"object"`
	ServiceAccount string        `json:"serviceAccount,omitempty"`
	// MayDelete is what that account is seen to have the right to delete.
	MayDelete []string `json:"mayDelete"`
	// Unread, if set, says why it may have more rights.
	Unread string `json:"unread,omitempty"`
}

// Harmless reports whether the hook is known to have no right to delete.
func (h RunningHook) Harmless() bool { return len(h.MayDelete) == 0 && h.Unread == "" }

func (h RunningHook) String() string {
	switch runs := fmt.Sprintf("hook %s runs as ServiceAccount %s, which may delete ", h.Object, h.ServiceAccount); {
	case len(h.MayDelete) > 0:
		return runs + text.List(h.MayDelete, namedInASentence)
	case h.Unread != "":
		return fmt.Sprintf("hook %s runs a Pod whose rights are not known, since %s", h.Object, h.Unread)
	default:
		return runs + "nothing"
	}
}

// HookGap is the gap left by a hook that is not harmless.
func (ix *Index) HookGap(h RunningHook) inventory.Gap {
	return inventory.Gap{
		Resource: ix.inv.Catalog.ResourceName(h.Object.Key().GroupKind), Namespace: h.Object.Namespace, Reason: inventory.Unmodelled,
		Message: fmt.Sprintf("%s; what it does cannot be foreseen, so read it, and then pass --allow %s", h, h.Object.TypeName()),
	}
}

// RunsPods reports whether a hook of the operation does.
func (op Operation) RunsPods() bool {
	return slices.ContainsFunc(op.to.Hooks, func(hook Hook) bool { return op.runs(hook) && runsPods(hook.Entry) })
}

// RunningHooks bounds each hook by the roles and bindings of the inventory and of the chart. Unlisted are the kinds of those that
// were not listed in every namespace.
func (ix *Index) RunningHooks(op Operation, unlisted []string) []RunningHook {
	hooks := []RunningHook{}
	if !op.RunsPods() {
		return hooks
	}
	all := rbac.Grants{}
	for _, kind := range rbac.Kinds {
		for o := range ix.inv.EachOfKind(kind) {
			grant, collected := rbac.Detail.Of(o)
			if name := ix.inv.Catalog.ResourceName(kind); !collected && !slices.Contains(unlisted, name) {
				unlisted = append(unlisted, name)
			}
			all[o.Key()] = append(all[o.Key()], grant)
		}
	}
	accounts := map[Entry]string{}
	for _, access := range op.to.Access {
		key := ix.key(access.Entry, op.Release.Namespace)
		accounts[access.Entry], all[key] = access.Account, append(all[key], access.Grant)
	}
	for _, hook := range op.to.Hooks {
		if !op.runs(hook) || !runsPods(hook.Entry) {
			continue
		}
		key := ix.key(hook.Entry, op.Release.Namespace)
		running := RunningHook{Object: ix.ref(key, hook.Entry), ServiceAccount: accounts[hook.Entry], MayDelete: []string{}}
		if running.ServiceAccount == "" {
			running.Unread = "its manifest was not read"
		} else if running.MayDelete = append(running.MayDelete, all.Deletable(key.Namespace, running.ServiceAccount)...); len(unlisted) > 0 {
			running.Unread = text.List(unlisted, namedInASentence) + " were not all read"
		}
		hooks = append(hooks, running)
	}
	return hooks
}
