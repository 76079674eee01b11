package controllers

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// ApplicationKinds are those of which a controller says what they keep, such as Flux's Kustomization.
var ApplicationKinds = func() (kinds []schema.GroupKind) {
	for _, c := range All {
		if c.Application != nil {
			kinds = append(kinds, c.Kinds...)
		}
	}
	return kinds
}()

// KindOf is the kind of the manager's own object. A Helm release has none.
func KindOf(m controller.Manager) (kind schema.GroupKind, known bool) {
	at := slices.IndexFunc(ApplicationKinds, func(kind schema.GroupKind) bool { return kind.Kind == m.Kind })
	if at < 0 {
		return kind, false
	}
	return ApplicationKinds[at], true
}

// GuessedManagersOf are the guesses, which ManagersOf drops where another mark names a manager.
func GuessedManagersOf(o *inventory.Object) (guesses []controller.Manager) {
	for _, c := range All {
		if c.Managers != nil {
			guesses = append(guesses, c.Managers(o)...)
		}
	}
	return slices.DeleteFunc(guesses, func(m controller.Manager) bool { return !m.Guessed })
}
