package argocd

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	approvalAnnotation = "argocd.argoproj.io/deletion-approved"
	pauseAnnotation    = "argocd.argoproj.io/skip-reconcile"
	inClusterName      = "in-cluster"
	inClusterURL       = "https://kubernetes.default.svc"
)

// applicationFacts is what the rules read of an Application.
type applicationFacts struct {
	Spec struct {
		Project     string `json:"project,omitempty"`
		Destination struct {
			// Server is the cluster's address.
			Server    string `json:"server,omitempty"`
			Name      string `json:"name,omitempty"`
			Namespace string `json:"namespace,omitempty"`
		} `json:"destination"`
		SyncPolicy        syncPolicy      `json:"syncPolicy"`
		IgnoreDifferences []ignoredFields `json:"ignoreDifferences,omitempty"`
	} `json:"spec"`
	Status struct {
		ControllerNamespace string     `json:"controllerNamespace,omitempty"`
		Resources           []resource `json:"resources,omitempty"`
	} `json:"status"`

	// Whole is false in the first snapshots, which have only the destination's cluster, the sync options and the resources' names.
	Whole     bool                `json:"whole,omitempty"`
	ServerURL string              `json:"serverURL,omitempty"`
	Sources   []controller.Source `json:"sources,omitempty"`
	// SourceDigest changes with anything that the manifests are rendered from, such as Helm values.
	SourceDigest  string    `json:"sourceDigest,omitempty"`
	Approved      time.Time `json:"approved,omitzero"`
	Paused        bool      `json:"paused,omitempty"`
	DeletionError string    `json:"deletionError,omitempty"`
}

type syncPolicy struct {
	Automated *struct {
		Enabled    *bool `json:"enabled,omitempty"`
		Prune      bool  `json:"prune,omitempty"`
		SelfHeal   bool  `json:"selfHeal,omitempty"`
		AllowEmpty bool  `json:"allowEmpty,omitempty"`
	} `json:"automated,omitempty"`
	SyncOptions              syncOptions `json:"syncOptions,omitempty"`
	ManagedNamespaceMetadata *struct{}   `json:"managedNamespaceMetadata,omitempty"`
}

func (p syncPolicy) automated() bool {
	return p.Automated != nil && (p.Automated.Enabled == nil || *p.Automated.Enabled)
}

func (p syncPolicy) prunes() bool { return p.automated() && p.Automated.Prune }

// syncOptions are written NAME=VALUE.
type syncOptions []string

func optionsOf(o *inventory.Object) syncOptions {
	return splitList(o.Annotations.Get("argocd.argoproj.io/sync-options"))
}

func (s syncOptions) has(option string) bool { return slices.Contains(s, option) }

func (s syncOptions) sets(name string) bool {
	return slices.ContainsFunc(s, func(option string) bool { return strings.HasPrefix(option, name+"=") })
}

// splitList reads an annotation whose values are separated by commas.
func splitList(annotation string) (values []string) {
	for value := range strings.SplitSeq(annotation, ",") {
		if value = strings.TrimSpace(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// resource is an entry of status.resources.
type resource struct {
	Group             string `json:"group,omitempty"`
	Kind              string `json:"kind"`
	Namespace         string `json:"namespace,omitempty"`
	Name              string `json:"name"`
	Status            string `json:"status,omitempty"`
	Hook              bool   `json:"hook,omitempty"`
	RequiresPruning   bool   `json:"requiresPruning,omitempty"`
	NeedsConfirmation bool   `json:"requiresDeletionConfirmation,omitempty"`
}

func (r resource) key() inventory.Key {
	return inventory.Key{GroupKind: schema.GroupKind{Group: r.Group, Kind: r.Kind}, Namespace: r.Namespace, Name: r.Name}
}

var applicationDetail = inventory.NewDetail(inventory.Need{Name: "argocd-application", Kinds: []schema.GroupKind{applicationKind}}, readApplication)

var errWrongType = errors.New("a field has the wrong type") // the decoder's words could quote a value

func readApplication(body []byte) (applicationFacts, error) {
	var mirrored applicationFacts
	var rest struct {
		Metadata struct{ Annotations map[string]string }
		Spec     sourceFields
		Status   struct {
			Conditions []struct{ Type, Message string }
		}
	}
	if inventory.Decode(body, &mirrored) != nil || inventory.Decode(body, &rest) != nil {
		return applicationFacts{}, errWrongType
	}
	facts := applicationFacts{Spec: mirrored.Spec, Status: mirrored.Status, Whole: true, Sources: rest.Spec.list(), SourceDigest: rest.Spec.digest()}
	destination := &facts.Spec.Destination
	facts.ServerURL, destination.Server = strings.TrimSuffix(withoutCredentials(destination.Server), "/"), controller.Address(destination.Server)
	facts.Approved, _ = time.Parse(time.RFC3339, rest.Metadata.Annotations[approvalAnnotation]) // Argo CD ignores one that is malformed
	facts.Paused, _ = strconv.ParseBool(rest.Metadata.Annotations[pauseAnnotation])             // likewise
	for _, condition := range rest.Status.Conditions {
		if condition.Type == "DeletionError" {
			facts.DeletionError = withoutCredentials(condition.Message)
		}
	}
	return facts, nil
}

// application is an Application with all that the cluster it lives in says of it. What it deploys may be in another.
type application struct {
	*inventory.Object
	applicationFacts
	argo    installation
	project project
}

// load reads an Application, the settings of its Argo CD, and its project. A lack is a gap only if it matters.
func load(e *controller.Effects, o *inventory.Object, matters bool) (*application, bool) {
	facts, collected := controller.ReadIf(matters, e, applicationDetail, o)
	if !collected {
		return nil, false
	}
	if !facts.Whole && matters {
		gap := applicationDetail.Missing(e.Inventory, o)
		gap.Message = "the snapshot does not record how Argo CD tracks objects; take a new one"
		e.Gaps = append(e.Gaps, gap)
	}
	a := &application{Object: o, applicationFacts: facts, argo: installationOf(e, o, facts.Status.ControllerNamespace)}
	a.project = projectOf(e, a, matters)
	return a, true
}

func (f *applicationFacts) deploysTo(inv *inventory.Inventory) bool {
	destination := f.Spec.Destination
	if destination.Server == "" {
		return destination.Name == inClusterName
	}
	return strings.TrimSuffix(destination.Server, ".cluster.local") == controller.Address(inClusterURL) ||
		inv.Cluster != nil && destination.Server == controller.Address(inv.Cluster.Server)
}

// atDestination has the effects worked out in the cluster that the Application deploys to. Another one is a gap until it is followed.
func (a *application) atDestination(e *controller.Effects, effects func(*controller.Effects)) {
	switch {
	case a.deploysTo(e.Inventory):
		effects(e)
	case a.Spec.Destination.Server == "":
		e.DeletesElsewhere(a.Object, a.cluster())
	default:
		e.DeletesAt(a.Object, a.cluster(), a.Spec.Destination.Namespace, effects)
	}
}

func (f *applicationFacts) cluster() string {
	return cmp.Or(f.Spec.Destination.Server, f.Spec.Destination.Name, "one that it does not name")
}

// serverURL is what Argo CD's patterns for clusters are matched against, or "" if the destination has only a name.
func (f *applicationFacts) serverURL() string {
	if f.ServerURL == "" && f.Spec.Destination.Name == inClusterName {
		return inClusterURL
	}
	return f.ServerURL
}

// instances are the names by which marks may name it: one, or two if it is not known where Argo CD runs.
func (a *application) instances() []string {
	switch qualified := a.Namespace + "_" + a.Name; a.argo.namespace {
	case "":
		return []string{a.Name, qualified}
	case a.Namespace:
		return []string{a.Name}
	default:
		return []string{qualified}
	}
}

// idle says why Argo CD does nothing about the Application for now, or "".
func (a *application) idle() string {
	switch {
	case a.project.missing:
		return "its AppProject, " + a.project.name + ", does not exist"
	case a.Paused:
		return "it has the annotation " + pauseAnnotation
	default:
		return ""
	}
}
