package inventory

import "slices"

// The list is fixed because other annotations can hold a copy of a Secret.
var annotationsKept = map[string]bool{
	"meta.helm.sh/release-name":      true,
	"meta.helm.sh/release-namespace": true,
	"helm.sh/resource-policy":        true,
	"helm.sh/hook":                   true,
	"helm.sh/hook-delete-policy":     true,

	"argocd.argoproj.io/tracking-id":        true,
	"argocd.argoproj.io/sync-options":       true,
	"argocd.argoproj.io/hook":               true,
	"kustomize.toolkit.fluxcd.io/prune":     true,
	"kustomize.toolkit.fluxcd.io/reconcile": true,
	"kustomize.toolkit.fluxcd.io/ssa":       true,

	"clusterctl.cluster.x-k8s.io/block-move": true,
	"cluster.x-k8s.io/paused":                true,
	"baremetalhost.metal3.io/paused":         true,
	"kubectl-owner/pivot-prepare":            true,

	"kubernetes.io/config.mirror": true,
}

// laterAnnotations are kept too, but the first snapshots lack them. So a snapshot lists those of these that it has.
var laterAnnotations = []string{
	"argocd.argoproj.io/sync-wave", "kustomize.toolkit.fluxcd.io/force", "kubernetes.io/service-account.name", "kubernetes.io/service-account.uid",
	"argocd.argoproj.io/installation-id", "argocd.argoproj.io/compare-options",
}

// LastApplied holds a copy of the object, so an Object records it with an empty value: kubectl prunes by whether it is there.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

func init() {
	laterAnnotations = append(laterAnnotations, "applyset.kubernetes.io/contains-group-kinds", "applyset.kubernetes.io/additional-namespaces")
	for _, key := range laterAnnotations {
		annotationsKept[key] = true
	}
	laterAnnotations = append(laterAnnotations, LastApplied)
}

// KeepsAnnotation reports whether an Object records that annotation.
func KeepsAnnotation(key string) bool { return annotationsKept[key] }

// RecordedAnnotation reports whether an object that seems to lack that annotation really does.
func (inv *Inventory) RecordedAnnotation(key string) bool {
	return !slices.Contains(inv.unrecorded, key)
}

// LaterAnnotations lists those that were recorded, of the annotations that not every snapshot has.
func (inv *Inventory) LaterAnnotations() []string {
	return slices.DeleteFunc(slices.Clone(laterAnnotations), func(key string) bool { return !inv.RecordedAnnotation(key) })
}

// LimitAnnotations takes a snapshot's LaterAnnotations.
func (inv *Inventory) LimitAnnotations(recorded []string) {
	inv.unrecorded = append(inv.unrecorded, slices.DeleteFunc(slices.Clone(laterAnnotations), func(key string) bool { return slices.Contains(recorded, key) })...)
}

func keptAnnotations(all map[string]string) Pairs {
	kept := map[string]string{}
	for key, value := range all {
		if KeepsAnnotation(key) {
			kept[key] = value
		} else if key == LastApplied {
			kept[key] = ""
		}
	}
	return PairsOf(kept)
}
