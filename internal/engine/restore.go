package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// RestoreRequest holds files against a cluster: manifests that are about to be applied, or a backup that has been restored.
type RestoreRequest struct {
	Files []string
	// Scope's Namespace is set only if one was asked for. Files have no current namespace, so otherwise they count whole.
	Scope
	// CurrentNamespace is where kubectl puts an object that names none.
	CurrentNamespace string
	Mappings         repair.Mappings
	Checks           audit.Options
}

// Command is `kubectl owner VERB` on the same files, each given with the flag, and the same namespaces.
func (r RestoreRequest) Command(verb, flag string, more ...string) string {
	words := []string{"kubectl", "owner", verb}
	for _, file := range r.Files {
		words = append(words, flag, file)
	}
	var pairs []string
	for _, old := range slices.Sorted(maps.Keys(r.Mappings)) {
		pairs = append(pairs, old+":"+r.Mappings[old])
	}
	if len(pairs) > 0 {
		words = append(words, "--namespace-mappings", strings.Join(pairs, ","))
	}
	if r.Namespace != "" {
		words = append(words, "-n", r.Namespace)
	}
	return text.Command(append(words, more...)...)
}

// place puts the files' objects where they would be in the cluster, as kubectl apply does after the mappings.
func (r RestoreRequest) place(objects []*inventory.Object, catalog *inventory.Catalog) error {
	if err := r.Mappings.Apply(objects); err != nil {
		return err
	}
	for _, o := range objects {
		switch resource := catalog.Resource(o.GroupKind()); {
		case resource == nil:
		case !resource.Namespaced:
			o.Namespace = ""
		case o.Namespace == "":
			o.Namespace = r.CurrentNamespace
		}
	}
	return nil
}

// describeMatches counts the objects that have no counterpart in the cluster. If that is all of them, it is an error.
func describeMatches(unmatched, total int, what, why string) (string, error) {
	if unmatched == total {
		return "", fmt.Errorf("none of the %s could be matched: %s. If they are restored to another namespace, pass --namespace-mappings OLD:NEW", what, why)
	}
	note := fmt.Sprintf("Matched %s of the %s; %s could not be matched", text.Number(total-unmatched), what, text.Number(unmatched))
	if unmatched > 0 {
		note += ": " + why
	}
	return note + ".", nil
}
