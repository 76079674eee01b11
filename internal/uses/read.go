package uses

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
)

// named is a reference to a Secret or a ConfigMap.
type named struct {
	Name     string
	Optional bool
}

type container struct {
	Env []struct {
		ValueFrom struct{ SecretKeyRef, ConfigMapKeyRef named }
	}
	EnvFrom []struct{ SecretRef, ConfigMapRef named }
}

type podSpec struct {
	ServiceAccountName, ServiceAccount string
	ImagePullSecrets                   []named
	Containers, InitContainers         []container
	Volumes                            []struct {
		ConfigMap named
		Secret    struct {
			SecretName string
			Optional   bool
		}
		PersistentVolumeClaim struct{ ClaimName string }
		CSI                   struct{ NodePublishSecretRef named }
		Projected             struct {
			Sources []struct{ Secret, ConfigMap named }
		}
	}
}

type podTemplate struct{ Spec podSpec }

type ingressBackend struct{ Service struct{ Name string } }

// reference is how the Gateway API names an object.
type reference struct {
	Group                 *string
	Kind, Namespace, Name string
}

// body has the fields of every kind, since an item of a list does not say which it is.
type body struct {
	Spec struct {
		podSpec
		Template    podTemplate
		JobTemplate struct {
			Spec struct{ Template podTemplate }
		}
		DefaultBackend ingressBackend
		TLS            []struct{ SecretName string }
		Rules          []struct {
			HTTP struct {
				Paths []struct{ Backend ingressBackend }
			}
			BackendRefs []reference
		}
		ParentRefs []reference
		Listeners  []struct {
			TLS struct{ CertificateRefs []reference }
		}
	}
	RoleRef  struct{ Kind, Name string }
	Subjects []struct{ Kind, Namespace, Name string }
	Status   struct {
		Phase      corev1.PodPhase
		Conditions []struct{ Type, Status string }
	}
}

// Read finds the Facts of a live object or a manifest, given as JSON.
func Read(object []byte) Facts {
	var b body
	// The decoder passes over a field of another shape, such as a Gateway's spec.tls, and fills in the rest.
	_ = json.Unmarshal(object, &b)
	var f Facts
	for _, pod := range []podSpec{b.Spec.podSpec, b.Spec.Template.Spec, b.Spec.JobTemplate.Spec.Template.Spec} {
		f.addPod(pod)
	}
	f.addTraffic(&b)
	f.add(schema.GroupKind{Group: rbacGroup, Kind: b.RoleRef.Kind}, Role, named{Name: b.RoleRef.Name})
	for _, subject := range b.Subjects {
		if subject.Kind == graph.ServiceAccount.Kind {
			f.addReference(graph.ServiceAccount, Subject, reference{Namespace: subject.Namespace, Name: subject.Name})
		}
	}
	f.Finished = b.Status.Phase == corev1.PodSucceeded || b.Status.Phase == corev1.PodFailed
	for _, c := range b.Status.Conditions {
		f.Finished = f.Finished || (c.Type == "Complete" || c.Type == "Failed") && c.Status == "True"
	}
	f.eachOnce()
	return f
}

func (f *Facts) addPod(pod podSpec) {
	f.add(graph.ServiceAccount, ServiceAccount, named{Name: cmp.Or(pod.ServiceAccountName, pod.ServiceAccount)})
	f.add(graph.Secret, ImagePull, pod.ImagePullSecrets...)
	for _, v := range pod.Volumes {
		f.add(graph.ConfigMap, Volume, v.ConfigMap)
		f.add(graph.Secret, Volume, named{v.Secret.SecretName, v.Secret.Optional}, v.CSI.NodePublishSecretRef)
		f.add(graph.Claim, Volume, named{Name: v.PersistentVolumeClaim.ClaimName})
		for _, source := range v.Projected.Sources {
			f.add(graph.ConfigMap, Volume, source.ConfigMap)
			f.add(graph.Secret, Volume, source.Secret)
		}
	}
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, env := range c.Env {
			f.add(graph.ConfigMap, Env, env.ValueFrom.ConfigMapKeyRef)
			f.add(graph.Secret, Env, env.ValueFrom.SecretKeyRef)
		}
		for _, env := range c.EnvFrom {
			f.add(graph.ConfigMap, Env, env.ConfigMapRef)
			f.add(graph.Secret, Env, env.SecretRef)
		}
	}
}

func (f *Facts) addTraffic(b *body) {
	f.add(graph.Service, Backend, named{Name: b.Spec.DefaultBackend.Service.Name})
	for _, tls := range b.Spec.TLS {
		f.add(graph.Secret, TLS, named{Name: tls.SecretName})
	}
	for _, rule := range b.Spec.Rules {
		for _, path := range rule.HTTP.Paths {
			f.add(graph.Service, Backend, named{Name: path.Backend.Service.Name})
		}
		f.addReference(graph.Service, Backend, rule.BackendRefs...)
	}
	f.addReference(gatewayKind, Parent, b.Spec.ParentRefs...)
	for _, listener := range b.Spec.Listeners {
		f.addReference(graph.Secret, TLS, listener.TLS.CertificateRefs...)
	}
}

func (f *Facts) add(kind schema.GroupKind, how How, refs ...named) {
	for _, ref := range refs {
		if ref.Name != "" {
			f.Uses = append(f.Uses, Use{Group: kind.Group, Kind: kind.Kind, Name: ref.Name, How: how, Optional: ref.Optional})
		}
	}
}

// addReference takes the group and the kind that a reference leaves out from the default.
func (f *Facts) addReference(fallback schema.GroupKind, how How, refs ...reference) {
	for _, ref := range refs {
		if ref.Name != "" {
			group := *cmp.Or(ref.Group, &fallback.Group)
			f.Uses = append(f.Uses, Use{Group: group, Kind: cmp.Or(ref.Kind, fallback.Kind), Namespace: ref.Namespace, Name: ref.Name, How: how})
		}
	}
}

// eachOnce sorts the uses and merges those that are alike. One that is required anywhere is required.
func (f *Facts) eachOnce() {
	order := func(a, b Use) int {
		return cmp.Or(
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Group, b.Group), cmp.Compare(a.How, b.How),
		)
	}
	slices.SortFunc(f.Uses, order)
	merged := f.Uses[:0]
	for _, use := range f.Uses {
		if last := len(merged) - 1; last >= 0 && order(merged[last], use) == 0 {
			merged[last].Optional = merged[last].Optional && use.Optional
		} else {
			merged = append(merged, use)
		}
	}
	f.Uses = merged
}
