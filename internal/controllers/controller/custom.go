package controller

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// IsCustom goes by the group. Those of Kubernetes itself have no dot, or end in .k8s.io.
func IsCustom(kind schema.GroupKind) bool {
	return strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io")
}

// MayHoldData picks the custom resources whose operators have something to clean up: they have a finalizer, or own storage.
func (v *View) MayHoldData(o *inventory.Object) bool {
	return IsCustom(o.GroupKind()) && (len(o.Finalizers) > 0 || slices.ContainsFunc(v.Graph.Dependents(o), func(dependent *inventory.Object) bool {
		return dependent.GroupKind() == graph.Claim || dependent.GroupKind() == StatefulSet
	}))
}
