package declared

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/operators"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// This file finds a rule set's operator in the cluster: its workloads, its version and its settings.

type installation struct {
	workloads []*inventory.Object
	// versions has one for each image that was read; "" if it does not tell.
	versions []string
	// whole says that there is no other workload, and that each one's image was read.
	whole bool
	// lookalike is a workload that has the labels, and another image.
	lookalike *inventory.Object
}

func (s *Set) workloadKind() schema.GroupKind {
	return schema.GroupKind{Group: "apps", Kind: cmp.Or(s.Operator.Kind.text, controller.Deployment.Kind)}
}

var labelled = controller.Index[map[*Set][]*inventory.Object]{Build: func(*graph.Graph) map[*Set][]*inventory.Object {
	return map[*Set][]*inventory.Object{}
}}

func (s *Set) installation(e *controller.Effects) installation {
	if s.Operator == nil {
		return installation{}
	}
	bySet := labelled.Of(e.View)
	if _, known := bySet[s]; !known {
		bySet[s] = slices.DeleteFunc(e.Inventory.OfKind(s.workloadKind()), func(o *inventory.Object) bool { return !selects(s.selectors, o) })
	}
	found := installation{whole: e.Hint(inventory.Scope{GroupKind: s.workloadKind()})}
	for _, o := range bySet[s] {
		w, collected := controller.ReadIf(false, e, operators.WorkloadDetail, o)
		at := slices.IndexFunc(w.Images, func(image string) bool {
			name, _ := splitImage(image)
			// A mirror puts the image's path before its name.
			return text.Glob(s.Operator.Image.text).Matches(name) || text.Glob("*-"+s.Operator.Image.text).Matches(name)
		})
		switch {
		case !collected:
			found.whole = false
		case at >= 0:
			_, tag := splitImage(w.Images[at])
			found.versions = append(found.versions, cmp.Or(tag, o.Labels.Get("app.kubernetes.io/version")))
		case s.Operator.Image.given():
			found.lookalike = o
			continue
		}
		found.workloads = append(found.workloads, o)
	}
	return found
}

func splitImage(image string) (name, tag string) {
	image, _, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(path.Base(image), ":")
	return name, tag
}

func (s *Set) missing() string {
	sought := "no " + s.workloadKind().Kind + " has the labels " + strings.Join(s.summary.Selectors, " or ")
	if s.Operator.Image.given() {
		sought += " and the image " + s.Operator.Image.text
	}
	return sought
}

func (s *Set) evidence(e *controller.Effects, onlyRead bool) controller.Evidence {
	evidence := controller.Evidence{Rule: s.Name.text, Basis: s.basis(), Versions: s.Versions.text}
	if onlyRead || evidence.Basis == controller.FromSource {
		evidence.Basis, evidence.Doubt = controller.FromSource, "it was read from the operator's source, and has not been tried against the operator"
		return evidence
	}
	if s.versionRange == nil {
		return evidence
	}
	found := s.installation(e)
	evidence.Installed = strings.Join(sortedOnce(found.versions), ", ")
	switch holds := "it holds for versions " + s.Versions.text + ", and "; {
	case slices.ContainsFunc(found.versions, func(tag string) bool { return !s.holdsFor(tag) }):
		evidence.Doubt = holds + "the operator's is " + cmp.Or(evidence.Installed, "not in its image's name")
	case !found.whole:
		evidence.Doubt = holds + "the operator's was not read"
	case len(found.workloads) == 0:
		evidence.Doubt = holds + s.missing()
	}
	return evidence
}

// holdsFor takes what follows a "-" for a variant of the image, as in 1.30.2-ubi9.
func (s *Set) holdsFor(tag string) bool {
	release, _, _ := strings.Cut(tag, "-")
	version, err := semver.ParseTolerant(release)
	return err == nil && s.versionRange(version)
}

// settings is the variable operator. One that is not installed has none, so its defaults apply.
func (v *evaluation) settings(fields []field) (map[string]any, error) {
	found := v.set.installation(v.e)
	if len(found.workloads) == 0 && !found.whole {
		v.e.Requires(inventory.Scope{GroupKind: v.set.workloadKind()})
		return nil, errUnread
	}
	if len(found.workloads) == 0 && found.lookalike != nil {
		return nil, fmt.Errorf("the operator's settings are not known: %s has its labels, and not the image %s", found.lookalike, v.set.Operator.Image.text)
	}
	operator := map[string]any{envField: map[string]any{}, flagsField: map[string]any{}}
	for _, f := range fields {
		var values []string
		for _, o := range found.workloads {
			encoded, err := []byte(o.Namespace), error(nil)
			if f.isSetting() {
				encoded, err = v.read(o, field{path: f.path})
			}
			switch {
			case err != nil:
				return nil, err
			case bytes.Equal(encoded, indirect):
				return nil, fmt.Errorf("%s of %s may come from a ConfigMap or a Secret", f, o)
			case !f.isSetting():
				put(operator, f, o.Namespace)
			case !bytes.Equal(encoded, null):
				put(operator, f, asText(encoded))
			}
			values = append(values, string(encoded))
		}
		if len(sortedOnce(values)) > 1 {
			return nil, errors.New("the operator is installed more than once, and its " + f.String() + " differs")
		}
	}
	return operator, nil
}

// operatorOf returns nil unless the set says how to find its operator, and has a rule about the object.
func (s *Set) operatorOf(e *controller.Effects, o *inventory.Object) *controller.Operator {
	var finalizers []string
	for _, r := range s.Rules {
		if r.isAbout(o) {
			finalizers = append(finalizers, r.among(o.Finalizers)...)
		}
	}
	if s.Operator == nil || len(finalizers) == 0 {
		return nil
	}
	found := s.installation(e)
	operator := &controller.Operator{Finalizers: sortedOnce(finalizers), Workloads: found.workloads}
	if found.whole && len(found.workloads) == 0 {
		operator.Missing = s.missing()
	}
	return operator
}

// operates lists the custom kinds of which the workload is the operator, with all the workloads that are.
func (s *Set) operates(e *controller.Effects, workload *inventory.Object) (kinds []schema.GroupKind, by []*inventory.Object) {
	if by = s.installation(e).workloads; !slices.Contains(by, workload) {
		return nil, nil
	}
	return slices.DeleteFunc(s.summary.kinds(), func(kind schema.GroupKind) bool { return !controller.IsCustom(kind) }), by
}
