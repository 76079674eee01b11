// Package declared runs rules about operators that are written as YAML with CEL expressions: the built-in ones,
// and the user's. Each rule set becomes a controller. It does no I/O, and imports only controller, operators,
// graph and the values. docs/rules.md describes the format.
package declared

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// This file is the format. The tags give the JSON schema too.

// document is one rule set, as it is written.
type document struct {
	Name     scalar    `yaml:"name" required:"" doc:"Its name, in lower case. A built-in rule set of the same name is replaced."`
	Title    scalar    `yaml:"title" doc:"What messages call the operator."`
	Evidence scalar    `yaml:"evidence" enum:"run,read" doc:"read: the rules were only read from the operator's source, and close no gap."`
	Versions scalar    `yaml:"versions" doc:"The operator's versions for which the rules hold, such as '>=1.4.0 <2.0.0'."`
	Operator *workload `yaml:"operator" doc:"How to find the workload that runs the operator."`
	Rules    []*rule   `yaml:"rules" required:"" doc:"Every rule that fits an object applies."`
	Examples []Example `yaml:"examples" doc:"Cases for 'kubectl owner rules test'."`
}

type workload struct {
	Kind      scalar   `yaml:"kind" enum:"Deployment,StatefulSet,DaemonSet" doc:"Deployment, if left out."`
	Selectors []scalar `yaml:"selectors" required:"" doc:"Label selectors, of which the workload matches one."`
	Image     scalar   `yaml:"image" doc:"The last part of its image's name, without the tag. The tag gives its version."`
}

type rule struct {
	Kind             scalar      `yaml:"kind" required:"" doc:"Kind.group of the object that is deleted, or '*' for any custom resource that has one of the finalizers."`
	Finalizers       []scalar    `yaml:"finalizers" doc:"The finalizers whose work the rule describes whole. It applies only to an object that has one. '*' is a wildcard."`
	WithoutFinalizer bool        `yaml:"withoutFinalizer" doc:"The operator acts on an object that has none of the finalizers too."`
	Evidence         scalar      `yaml:"evidence" enum:"read" doc:"read: this rule alone was only read from source."`
	Variables        []*variable `yaml:"variables" doc:"Names for use in the rule's expressions. Each may use those before it."`
	When             expression  `yaml:"when" doc:"CEL. The rule applies only if this is true."`
	Deletes          []*deletion `yaml:"deletes" doc:"What the operator deletes with the object."`
	Spares           []*sparing  `yaml:"spares" doc:"What it leaves, though a reader might expect it to go."`
	WaitsFor         []*wait     `yaml:"waitsFor" doc:"What must go before the finalizer is cleared, and is not deleted by this rule."`
	RecreatedBy      *target     `yaml:"recreatedBy" doc:"While one of these stays, the operator makes a replacement for the object."`
	Destroys         []*loss     `yaml:"destroys" doc:"What is destroyed outside the cluster. The first entry that holds is used."`
	StoredIn         []*target   `yaml:"storedIn" doc:"What holds the object's data, though it may not go with it. 'kubectl owner protect' covers that too."`
	Holds            template    `yaml:"holds" doc:"A clause that puts the object among the data at stake."`
	Note             template    `yaml:"note" doc:"A clause that is shown with the object."`
}

type variable struct {
	Name       scalar     `yaml:"name" required:""`
	Expression expression `yaml:"expression" doc:"CEL. Its value."`
	Find       *target    `yaml:"find" doc:"Its value is the first such object, or one with no fields."`
}

// target picks objects. All that is given must hold.
type target struct {
	When      expression          `yaml:"when" doc:"CEL. Nothing is picked unless this is true."`
	Kind      template            `yaml:"kind" doc:"Kind.group, such as Secret or StatefulSet.apps."`
	Ref       scalar              `yaml:"ref" doc:"In place of kind and name: the path of a field of the object that has kind, name, and apiGroup, group or apiVersion."`
	Namespace template            `yaml:"namespace" doc:"The object's own, if left out; '*' for all."`
	Name      template            `yaml:"name"`
	Labels    []label             `yaml:"-"`
	RawLabels map[string]template `yaml:"labels" doc:"Labels that they have. Keys and values may hold ${...}."`
	Fields    map[string]template `yaml:"fields" doc:"Values that their fields have, by paths such as spec.cluster.name."`
	Owned     bool                `yaml:"owned" doc:"They have an owner reference to the object."`
	Owner     bool                `yaml:"owner" doc:"The object has an owner reference to them."`
	Where     expression          `yaml:"where" doc:"CEL, true of each, which it calls candidate."`
}

type label struct{ key, value template }

type deletion struct {
	Target    target     `yaml:",inline"`
	Waits     bool       `yaml:"waits" doc:"The finalizer stays until they have gone."`
	Uncertain expression `yaml:"uncertain" doc:"CEL. If true, the operator may or may not delete them."`
	KeptBy    *target    `yaml:"keptBy" doc:"They stay while any other such object does."`
}

type sparing struct {
	Target  target   `yaml:",inline"`
	Because template `yaml:"because" doc:"A clause that says why."`
	Disowns bool     `yaml:"disowns" doc:"The operator takes the object's owner reference off them before it clears the finalizer."`
}

type wait struct {
	Target target `yaml:",inline"`
	Until  scalar `yaml:"until" enum:"gone,terminating" doc:"gone, if left out."`
}

type loss struct {
	When      expression `yaml:"when" doc:"CEL. The entry holds only if this is true."`
	What      scalar     `yaml:"what" required:"" enum:"disk,snapshot,backup,database,bucket,topic,cluster,cloud-resource,machine,load-balancer,dns-record" doc:"All but machine, load-balancer and dns-record count as data."`
	Message   template   `yaml:"message" required:"" doc:"What is lost, and how to keep it."`
	Uncertain expression `yaml:"uncertain" doc:"CEL. If true, it may or may not be destroyed."`
	Of        scalar     `yaml:"of" doc:"A variable that finds the object which stands for what is lost, if that is not the deleted one."`
}

// scalar is a value with its line. The line is 0 if it was left out.
type scalar struct {
	text         string
	line, column int
}

const leadingTag = "YAML takes a leading ! for a tag, so put the expression in double quotes"

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *scalar) UnmarshalYAML(node *yaml.Node) error {
	refuse := func(problem string) error {
		return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: %s", node.Line, problem)}}
	}
	if node.Kind != yaml.ScalarNode {
		return refuse("expected one value here; quote one that starts with { or [")
	}
	if node.Style&yaml.TaggedStyle != 0 {
		return refuse(leadingTag)
	}
	*s = scalar{node.Value, node.Line, node.Column}
	return nil
}

func (s scalar) given() bool { return s.line > 0 }
