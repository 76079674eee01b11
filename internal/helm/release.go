package helm

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

const (
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	policyAnnotation    = "helm.sh/resource-policy"
	managedByLabel      = "app.kubernetes.io/managed-by"

	statusDeployed     = "deployed"
	statusFailed       = "failed"
	statusUninstalled  = "uninstalled"
	statusUninstalling = "uninstalling"

	longestReleaseName = 53
)

var recordName = regexp.MustCompile(`^sh\.helm\.release\.v1\.(.+)\.v(\d+)$`)

// ID is a release as an object's annotations name it.
type ID struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ParseID reads NAMESPACE/NAME.
func ParseID(s string) (ID, error) {
	namespace, name, _ := strings.Cut(s, "/")
	if len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > longestReleaseName {
		return ID{}, fmt.Errorf("%q is not NAMESPACE/NAME of a release, such as shop/web", s)
	}
	return ID{namespace, name}, nil
}

func (id ID) String() string { return id.Namespace + "/" + id.Name }

// Ref stands for the release in a finding. No API serves it: it is the type of Helm's Secrets.
func (id ID) Ref() inventory.Ref {
	return inventory.Ref{APIVersion: "helm.sh/release.v1", Kind: "Release", Namespace: id.Namespace, Name: id.Name}
}

// annotated returns the release in the object's annotations. The label alone, as
// helm template leaves it, names none.
func annotated(o *inventory.Object) (ID, bool) {
	id := ID{o.Annotations.Get(namespaceAnnotation), o.Annotations.Get(nameAnnotation)}
	return id, id.Namespace != "" && id.Name != ""
}

// NamesRelease reports whether the object has Helm's annotations.
func NamesRelease(o *inventory.Object) bool {
	_, names := annotated(o)
	return names
}

// keptOnUpdate reports whether an upgrade or a rollback spares the live object.
func keptOnUpdate(o *inventory.Object) bool { return o.Annotations.Get(policyAnnotation) == "keep" }

// Store is where one release's records are: what helm is told by HELM_DRIVER, -n and the name.
type Store struct {
	Driver    schema.GroupKind
	Namespace string
	Name      string
}

// Release is the history in one store.
type Release struct {
	// ID's namespace is the store's, unless a tool such as Flux keeps the records elsewhere.
	ID
	Store     Store
	revisions []*revision // oldest first
	// copyOf is set if the records are copies of another release's, as after a restore into another namespace.
	copyOf *Release
}

type revision struct {
	// Record's Revision and Status come from the labels, if the body is not to be had.
	Record
	object    *inventory.Object
	collected bool
	release   *Release
}

// StoreOf returns the store of a record.
func StoreOf(record *inventory.Object) Store {
	name := record.Labels.Get("name")
	if name == "" {
		name, _ = splitRecordName(record)
	}
	return Store{record.GroupKind(), record.Namespace, name}
}

func splitRecordName(record *inventory.Object) (release, revision string) {
	if parts := recordName.FindStringSubmatch(record.Name); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}

func newRevision(record *inventory.Object) *revision {
	r := &revision{object: record}
	r.Record, r.collected = secretRecord.Of(record)
	if !r.readable() {
		_, suffix := splitRecordName(record)
		r.Revision, _ = strconv.Atoi(cmp.Or(record.Labels.Get("version"), suffix))
		r.Status = record.Labels.Get("status")
	}
	return r
}

func (r *revision) readable() bool { return r.collected && r.Problem == "" }

func (r *Release) newest(matches func(*revision) bool) *revision {
	for _, rev := range slices.Backward(r.revisions) {
		if matches(rev) {
			return rev
		}
	}
	return nil
}

// last is what a rollback and an uninstall start from, even if it failed.
func (r *Release) last() *revision { return r.revisions[len(r.revisions)-1] }

// lastDeployed is what an upgrade starts from. Helm finds it by its label.
func (r *Release) lastDeployed() *revision {
	if r.last().Status == statusDeployed {
		return r.last()
	}
	return cmp.Or(r.newest(func(rev *revision) bool { return rev.object.Labels.Get("status") == statusDeployed }), r.last())
}

// current reports whether some helm command would delete by this revision's manifest.
func (r *revision) current() bool {
	release := r.release
	if release.uninstalled() {
		// Helm 3 marks only the last revision, and can upgrade from a deployed one before it.
		return r != release.last() && r == release.lastDeployed()
	}
	// Helm passes over a record that it cannot decode.
	return r == release.last() || r == release.lastDeployed() ||
		r == release.newest(func(rev *revision) bool { return rev.Problem == "" })
}

// uninstalled reports whether only the history is left, as after --keep-history.
func (r *Release) uninstalled() bool { return r.last().Status == statusUninstalled }

// busy reports whether an operation is under way, or was killed half-way.
func (r *Release) busy() bool {
	status := r.last().Status
	return strings.HasPrefix(status, "pending-") || status == statusUninstalling
}

// command is a helm command on the release, to paste.
func (r *Release) command(verb Verb, arguments ...string) string {
	words := slices.Concat([]string{"helm", string(verb), r.Store.Name}, arguments, []string{"-n", r.Store.Namespace})
	if r.Store.Driver == graph.ConfigMap {
		return "HELM_DRIVER=configmap " + text.Command(words...)
	}
	return text.Command(words...)
}
