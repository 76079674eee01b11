package inventory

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

// KeepsAnnotation reports whether an Object records that annotation.
func KeepsAnnotation(key string) bool { return annotationsKept[key] }

func keptAnnotations(all map[string]string) Pairs {
	kept := map[string]string{}
	for key, value := range all {
		if KeepsAnnotation(key) {
			kept[key] = value
		}
	}
	return PairsOf(kept)
}
