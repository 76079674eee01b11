package argocd

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// projectSpec is what an AppProject permits. Argo CD deletes nothing that it does not.
type projectSpec struct {
	Destinations []struct {
		Server    string `json:"server,omitempty"`
		Name      string `json:"name,omitempty"`
		Namespace string `json:"namespace,omitempty"`
	} `json:"destinations,omitempty"`
	ClusterAllowed   []kindPattern `json:"clusterResourceWhitelist,omitempty"`
	ClusterDenied    []kindPattern `json:"clusterResourceBlacklist,omitempty"`
	NamespaceAllowed []kindPattern `json:"namespaceResourceWhitelist,omitempty"`
	NamespaceDenied  []kindPattern `json:"namespaceResourceBlacklist,omitempty"`
	SyncWindows      []struct{}    `json:"syncWindows,omitempty"`
}

type kindPattern struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// Name narrows the pattern, but only in newer versions.
	Name string `json:"name,omitempty"`
}

var projectDetail = inventory.NewDetail(inventory.Need{Name: "argocd-project", Kinds: []schema.GroupKind{projectKind}},
	func(body []byte) (projectSpec, error) {
		project, err := inventory.Fields[struct{ Spec projectSpec }](body)
		for i := range project.Spec.Destinations {
			destination := &project.Spec.Destinations[i]
			destination.Server = withoutCredentials(strings.ReplaceAll(destination.Server, "?", "*"))
		}
		return project.Spec, err
	})

// project is an Application's AppProject. One that was not read is taken to permit everything.
type project struct {
	name string
	// pending says that it exists, and that its body has not been read.
	missing, pending bool
	spec             *projectSpec
}

func (f *applicationFacts) projectName() string { return cmp.Or(f.Spec.Project, "default") }

func projectOf(e *controller.Effects, a *application, matters bool) project {
	p := project{name: a.projectName()}
	key := inventory.Key{GroupKind: projectKind, Namespace: cmp.Or(a.argo.namespace, a.Namespace), Name: p.name}
	o := e.Inventory.Get(key)
	if !a.Whole || o == nil {
		p.missing = a.Whole && a.argo.namespace != "" && e.Inventory.ProvesAbsent(key)
		return p
	}
	if spec, collected := controller.ReadIf(matters, e, projectDetail, o); !collected {
		p.pending = true
	} else if a.argo.configured && !a.argo.GlobalProjects { // otherwise it may permit more than its own spec says
		p.spec = &spec
	}
	return p
}

// forbids reports whether it is certain that the project does not permit an object of that kind and namespace.
func (p project) forbids(key inventory.Key, server string) bool {
	if p.spec == nil {
		return false
	}
	fits := func(pattern kindPattern) answer {
		return min(matches(pattern.Group, key.Group), matches(pattern.Kind, key.Kind))
	}
	allows := func(pattern kindPattern) bool { return fits(pattern) != no }
	denies := func(pattern kindPattern) bool { return fits(pattern) == yes && pattern.Name == "" }
	if key.Namespace == "" {
		return !slices.ContainsFunc(p.spec.ClusterAllowed, allows) || slices.ContainsFunc(p.spec.ClusterDenied, denies)
	}
	return len(p.spec.NamespaceAllowed) > 0 && !slices.ContainsFunc(p.spec.NamespaceAllowed, allows) ||
		slices.ContainsFunc(p.spec.NamespaceDenied, denies) || p.forbidsNamespace(key.Namespace, server)
}

func (p project) forbidsNamespace(namespace, server string) bool {
	permitted := false
	for _, destination := range p.spec.Destinations {
		onServer := maybe // a cluster's name is in its Secret, which is not read
		if destination.Name == "" && !strings.HasPrefix(destination.Server, "!") || destination.Server == "*" {
			onServer = matchesServer(destination.Server, server)
		}
		pattern, denied := strings.CutPrefix(destination.Namespace, "!")
		switch fits := matches(pattern, namespace); {
		case denied && fits == yes && onServer == yes && server != "":
			return true
		case onServer != no && (denied && fits != yes || !denied && fits != no):
			permitted = true
		}
	}
	return !permitted
}

// namespaces lists those in which the project permits anything; "" stands for all.
func (p project) namespaces() (namespaces []string) {
	if p.spec == nil {
		return []string{""}
	}
	for _, destination := range p.spec.Destinations {
		if strings.ContainsAny(destination.Namespace, `!*?[{\`) {
			return []string{""}
		} else if destination.Namespace != "" {
			namespaces = append(namespaces, destination.Namespace)
		}
	}
	return namespaces
}

func projectDeleted(e *controller.Effects, o *inventory.Object) {
	if !slices.Contains(e.FinalizersOf(o), resourcesFinalizer) {
		return
	}
	var users []*inventory.Object
	for _, app := range e.Inventory.OfKind(applicationKind) {
		if app.Namespace != o.Namespace {
			continue
		}
		if facts, collected := controller.Read(e, applicationDetail, app); collected && facts.Whole && facts.projectName() == o.Name {
			users = append(users, app)
		}
	}
	e.Protects(o, resourcesFinalizer, users)
}
