package argotest

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// Finalizer makes Argo CD delete an Application's objects with it.
const Finalizer = "resources-finalizer.argocd.argoproj.io"

const refreshAnnotation = "argocd.argoproj.io/refresh"

// Application is the state of one.
type Application struct {
	metav1.ObjectMeta `json:"metadata"`
	Operation         *struct{}
	Spec              struct {
		SyncPolicy struct {
			Automated   *struct{}
			SyncOptions []string
		}
	}
	Status struct {
		Sync           struct{ Status, Revision string }
		Resources      []struct{ Kind, Namespace, Name string }
		Conditions     []struct{ Type, Message string }
		OperationState struct {
			Phase, Message string
			SyncResult     struct{ Revision string }
		}
	}
}

// Busy reports whether a refresh or a sync has been asked for, and is not over.
func (a *Application) Busy() bool {
	return a.Operation != nil || a.Annotations[refreshAnnotation] != ""
}

// Applications lists all that there are, by name.
func (h *Host) Applications(t *testing.T) map[string]*Application {
	t.Helper()
	list, err := h.Resource(t, "argoproj.io/v1alpha1", "Application", "").List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var decoded struct{ Items []*Application }
	if encoded, err := list.MarshalJSON(); err != nil || json.Unmarshal(encoded, &decoded) != nil {
		t.Fatal("the Applications cannot be decoded")
	}
	byName := map[string]*Application{}
	for _, app := range decoded.Items {
		byName[app.Name] = app
	}
	return byName
}

// Patch sends a merge patch. The Application may have gone.
func (h *Host) Patch(t *testing.T, app *Application, patch string) {
	t.Helper()
	h.patch(t, "Application", app.Namespace, app.Name, patch)
}

func (h *Host) patch(t *testing.T, kind, namespace, name, patch string) {
	t.Helper()
	_, err := h.Resource(t, "argoproj.io/v1alpha1", kind, namespace).Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		t.Fatal(err)
	}
}

// Refresh makes Argo CD look for a new commit, as a webhook would.
func (h *Host) Refresh(t *testing.T, app *Application) {
	t.Helper()
	h.Patch(t, app, `{"metadata":{"annotations":{"`+refreshAnnotation+`":"normal"}}}`)
}

// Nudge stands in for Argo CD's periodic look at the Applications and projects that are being deleted.
func (h *Host) Nudge(t *testing.T) {
	t.Helper()
	for _, app := range h.Applications(t) {
		if app.DeletionTimestamp != nil {
			h.Refresh(t, app)
		}
	}
	projects, err := h.Resource(t, "argoproj.io/v1alpha1", "AppProject", "").List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, project := range projects.Items {
		if project.GetDeletionTimestamp() != nil {
			h.patch(t, "AppProject", project.GetNamespace(), project.GetName(), fmt.Sprintf(`{"metadata":{"annotations":{"nudged":"%d"}}}`, time.Now().UnixNano()))
		}
	}
}

// Confirm approves the deletions and the prunes that wait for a person, now and for the next hour.
func (h *Host) Confirm(t *testing.T, app *Application) {
	t.Helper()
	h.Patch(t, app, `{"metadata":{"annotations":{"argocd.argoproj.io/deletion-approved":"`+time.Now().Add(time.Hour).UTC().Format(time.RFC3339)+`"}}}`)
}

// Sync brings the named Applications to the repository's last commit, and waits. It starts a sync of each that is not automated.
// It waits for one that does not exist yet, unless it MayBeGone, and never for one that is being deleted.
func (h *Host) Sync(t *testing.T, r *Repository, options SyncOptions, names ...string) {
	t.Helper()
	refreshed, started := map[string]bool{}, map[string]bool{}
	step := func() (pending []error) {
		time.Sleep(time.Duration(len(names)) * 30 * time.Millisecond) // the list is large
		all := h.Applications(t)
		for _, name := range names {
			app := all[name]
			switch {
			case app == nil && options.MayBeGone, app != nil && app.DeletionTimestamp != nil:
				continue
			case app == nil:
				pending = append(pending, fmt.Errorf("there is no Application %s", name))
				continue
			case app.Busy():
			case app.Status.Sync.Revision != r.Revision:
				if app.Status.Sync.Revision != "" || refreshed[name] {
					h.Refresh(t, app)
				}
				refreshed[name] = len(app.Status.Conditions) > 0
			case app.Spec.SyncPolicy.Automated == nil && !started[name]:
				started[name] = true
				h.startSync(t, r, app, options.Prune)
			default:
				continue
			}
			pending = append(pending, fmt.Errorf("%s is not synced: %+v", name, app.Status))
		}
		return pending
	}
	// Many Applications take long on a loaded machine, and are not stuck while some finish.
	for left := len(names); left > 0; {
		testcluster.Eventually(t, func() error {
			pending := step()
			if len(pending) >= left {
				return pending[0]
			}
			left = len(pending)
			return nil
		})
	}
}

// SyncOptions are those of Sync.
type SyncOptions struct {
	// Prune is for the syncs that are started by hand.
	Prune     bool
	MayBeGone bool
}

func (h *Host) startSync(t *testing.T, r *Repository, app *Application, prune bool) {
	t.Helper()
	inherited, _ := json.Marshal(app.Spec.SyncPolicy.SyncOptions) // strings always encode
	h.Patch(t, app, fmt.Sprintf(`{"operation":{"sync":{"revision":%q,"prune":%t,"syncOptions":%s}}}`, r.Revision, prune, inherited))
}

// Resync repeats a sync that has failed, which an automated Application does not do for the same revision.
func (h *Host) Resync(t *testing.T, r *Repository, app *Application) {
	t.Helper()
	if app.Spec.SyncPolicy.Automated != nil {
		h.startSync(t, r, app, false)
	}
	h.Sync(t, r, SyncOptions{}, app.Name)
}
