package declared

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// compiler checks a document, compiles its expressions, and sums up what they read. It keeps the first fault.
type compiler struct {
	*Set
	err error
	// line is the last that was seen, for a fault in something that is left out.
	line int

	// Of the rule at hand: CEL's environment, and the kind of each variable that is an object. That is nil if an expression gives it.
	env     *cel.Env
	objects map[string]*schema.GroupKind
}

func (c *compiler) fail(at scalar, format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%s: line %d: %s", c.file.Name, cmp.Or(at.line, c.line, 1), text.Printable(fmt.Sprintf(format, args...)))
	}
}

func (c *compiler) require(s scalar, what string) {
	if c.line = cmp.Or(s.line, c.line); s.text == "" {
		c.fail(s, "%s is missing", what)
	}
}

func (c *compiler) oneOf(s scalar, choices []string) {
	if s.given() && !slices.Contains(choices, s.text) {
		c.fail(s, "%q is not one of: %s", s.text, strings.Join(choices, ", "))
	}
}

// entries refuses a list that has a dash with nothing after it.
func entries[T any](c *compiler, list []*T) []*T {
	if slices.Contains(list, nil) {
		c.fail(scalar{}, "a list at or after this line has an empty entry")
		return nil
	}
	return list
}

func compile(file File, d *document) (*Set, error) {
	c := &compiler{Set: &Set{document: d, file: file, summary: summary{Name: d.Name.text, Reads: map[string][]string{}}}}
	if c.require(d.Name, "the name of the rule set"); len(validation.IsDNS1123Subdomain(d.Name.text)) > 0 {
		c.fail(d.Name, "the name can have only lower-case letters, digits, '-' and '.'")
	}
	c.oneOf(d.Evidence, choicesOf[document]("Evidence"))
	c.operator()
	if len(d.Rules) == 0 {
		c.fail(d.Name, "%s has no rules", d.Name.text)
	}
	for _, r := range entries(c, d.Rules) {
		c.rule(r)
	}
	for _, example := range d.Examples {
		c.require(example.Title, "the example's name")
	}
	for kind, keys := range c.summary.Reads {
		c.summary.Reads[kind] = sortedOnce(keys)
	}
	c.summary.Kinds, c.summary.Finalizers, c.summary.Settings = sortedOnce(c.summary.Kinds), sortedOnce(c.summary.Finalizers), sortedOnce(c.summary.Settings)
	return c.Set, c.err
}

func sortedOnce(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func (c *compiler) operator() {
	if versions := c.Versions; versions.given() {
		var err error
		if c.versionRange, err = semver.ParseRange(versions.text); err != nil {
			c.fail(versions, "versions must be like '>=1.4.0 <2.0.0', with three numbers in each")
		}
		if c.Evidence.text != "read" && (c.Operator == nil || !c.Operator.Image.given()) {
			c.fail(versions, "to tell the operator's version, give operator.selectors and operator.image")
		}
	}
	if c.Operator == nil {
		return
	}
	c.oneOf(c.Operator.Kind, choicesOf[workload]("Kind"))
	if len(c.Operator.Selectors) == 0 {
		c.fail(c.Operator.Image, "operator.selectors is missing")
	}
	for _, s := range c.Operator.Selectors {
		if selector, err := labels.Parse(s.text); err != nil || selector.Empty() {
			c.fail(s, "%q is not a label selector, such as app.kubernetes.io/name=widgets", s.text)
			return
		}
		c.summary.Selectors = append(c.summary.Selectors, s.text)
	}
	c.selectors = parseSelectors(c.summary.Selectors)
}

// coreKinds are those with no group. Any other kind that is written without one would match nothing, and so pass for safe.
var coreKinds = []string{
	"ConfigMap", "Endpoints", "LimitRange", "Namespace", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod", "PodTemplate",
	"ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount",
}

func (c *compiler) kind(s scalar) *schema.GroupKind {
	kind := schema.ParseGroupKind(s.text)
	if kind.Group == "" && !slices.Contains(coreKinds, kind.Kind) || kind.Group != "" && len(validation.IsDNS1123Subdomain(kind.Group)) > 0 ||
		strings.ContainsAny(kind.Kind, "/* ") {
		c.fail(s, "%q is not a kind: write it with its API group and no version, as in Widget.example.com, StatefulSet.apps or Secret", s.text)
	}
	return &kind
}

func (c *compiler) rule(r *rule) {
	c.require(r.Kind, "the rule's kind")
	c.oneOf(r.Evidence, choicesOf[rule]("Evidence"))
	for _, finalizer := range r.Finalizers {
		if c.require(finalizer, "the finalizer's name"); !text.Glob(finalizer.text).Valid() {
			c.fail(finalizer, "%q is not a finalizer's name", finalizer.text)
		}
	}
	c.objects = map[string]*schema.GroupKind{objectVariable: {Kind: anyKind}}
	switch {
	case r.Kind.text != anyKind:
		c.objects[objectVariable], c.summary.Kinds = c.kind(r.Kind), append(c.summary.Kinds, r.Kind.text)
	case len(r.Finalizers) == 0 || r.WithoutFinalizer:
		c.fail(r.Kind, "a rule for any kind picks its objects by their finalizers, so it needs some, and cannot have withoutFinalizer")
	default:
		c.summary.Finalizers = append(c.summary.Finalizers, r.finalizers()...)
	}
	var err error
	if c.env, err = baseEnvironment(); err != nil {
		c.fail(r.Kind, "%v", err)
	}
	for i, v := range entries(c, r.Variables) {
		c.variable(v, r.Variables[:i])
	}
	c.expression(&r.When, true)
	for _, d := range entries(c, r.Deletes) {
		c.target(&d.Target)
		c.target(d.KeptBy)
		c.expression(&d.Uncertain, true)
		c.needsFinalizer(r, d.Waits, "waits")
	}
	for _, s := range entries(c, r.Spares) {
		c.target(&s.Target)
		c.template(&s.Because)
		c.needsFinalizer(r, s.Disowns, "disowns")
	}
	for _, w := range entries(c, r.WaitsFor) {
		c.target(&w.Target)
		c.oneOf(w.Until, choicesOf[wait]("Until"))
		c.needsFinalizer(r, true, "waitsFor")
	}
	c.target(r.RecreatedBy)
	for _, t := range entries(c, r.StoredIn) {
		c.target(t)
	}
	for _, l := range entries(c, r.Destroys) {
		c.loss(l)
	}
	c.template(&r.Holds)
	c.template(&r.Note)
}

func (c *compiler) needsFinalizer(r *rule, needs bool, what string) {
	if needs && len(r.Finalizers) == 0 {
		c.fail(scalar{}, "%s needs the rule's finalizers: nothing else holds the object", what)
	}
}

func (c *compiler) variable(v *variable, earlier []*variable) {
	name := v.Name.text
	switch c.require(v.Name, "the variable's name"); {
	case !regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`).MatchString(name):
		c.fail(v.Name, "a variable's name can have only letters, digits and '_'")
	case name == objectVariable || name == candidateVariable || name == operatorVariable ||
		slices.ContainsFunc(earlier, func(other *variable) bool { return other.Name.text == name }):
		c.fail(v.Name, "there is a variable %s already", name)
	case v.Expression.given() == (v.Find != nil):
		c.fail(v.Name, "%s needs either expression or find", name)
	}
	if c.expression(&v.Expression, false); v.Find != nil {
		kind := c.target(v.Find)
		c.objects[name] = kind
	}
	if c.err == nil {
		var err error
		if c.env, err = c.env.Extend(cel.Variable(name, cel.DynType)); err != nil {
			c.fail(v.Name, "%v", err)
		}
	}
}

func (c *compiler) loss(l *loss) {
	c.require(l.What, "what")
	c.oneOf(l.What, choicesOf[loss]("What"))
	c.require(l.Message.scalar, "message")
	c.template(&l.Message)
	c.expression(&l.When, true)
	c.expression(&l.Uncertain, true)
	if _, isObject := c.objects[l.Of.text]; l.Of.given() && !isObject {
		c.fail(l.Of, "%s is not a variable that finds an object", l.Of.text)
	}
}

// target returns the kind that it picks, if that is written out.
func (c *compiler) target(t *target) (kind *schema.GroupKind) {
	if t == nil {
		return nil
	}
	if !t.Ref.given() {
		c.require(t.Kind.scalar, "kind")
	} else if c.line = t.Ref.line; t.Kind.given() || t.Name.given() {
		c.fail(t.Ref, "ref gives the kind and the name, so leave those out")
	}
	c.expression(&t.When, true)
	for _, part := range []*template{&t.Kind, &t.Namespace, &t.Name} {
		c.template(part)
	}
	c.literal(t.Name)
	if t.Ref.given() {
		c.path(t.Ref, strings.TrimPrefix(t.Ref.text, objectVariable+"."))
		for _, f := range t.refFields() {
			c.read(t.Ref, f, c.objects[objectVariable])
		}
	} else if len(t.Kind.expressions) == 0 {
		kind = c.kind(t.Kind.scalar)
	}
	for _, key := range slices.Sorted(maps.Keys(t.RawLabels)) {
		l := label{value: t.RawLabels[key]}
		c.require(l.value.scalar, "the value of label "+key)
		l.key.scalar = scalar{text: key, line: l.value.line}
		c.template(&l.key)
		c.template(&l.value)
		c.literal(l.value)
		t.Labels = append(t.Labels, l)
	}
	for _, path := range slices.Sorted(maps.Keys(t.Fields)) {
		value := t.Fields[path]
		c.require(value.scalar, "the value of field "+path)
		c.template(&value)
		c.path(value.scalar, path)
		c.read(value.scalar, parsePath(path), kind)
		t.Fields[path] = value
	}
	c.objects[candidateVariable] = kind
	c.expression(&t.Where, true)
	delete(c.objects, candidateVariable)
	if !t.Ref.given() && !t.Name.given() && len(t.Labels)+len(t.Fields) == 0 && !t.Owned && !t.Owner && !t.Where.given() {
		c.fail(t.Kind.scalar, "say which objects are meant, with name, labels, fields, owned, owner or where; for all, write where: true")
	}
	return kind
}

// path refuses what is written like a path but would lead nowhere, and so pass for safe.
func (c *compiler) path(at scalar, path string) {
	if names := parsePath(path).path; slices.Contains(names, "") || strings.ContainsAny(path, "[]{}*$ ") || names[0] == objectVariable || names[0] == candidateVariable {
		c.fail(at, "%q is not a path such as spec.cluster.name; to look into a list, use where", path)
	}
}

// literal refuses a name or a label's value that nothing can have, which would pass for safe.
func (c *compiler) literal(t template) {
	if written := strings.Join(t.literals, ""); strings.ContainsAny(written, `*${}()" `) || strings.HasPrefix(written, objectVariable+".metadata.") {
		c.fail(t.scalar, "nothing is called %q: CEL goes in ${...}, and a pattern in where", t.text)
	}
}

func (c *compiler) template(t *template) {
	if err := t.split(); err != nil {
		c.fail(t.scalar, "%v", err)
	}
	for _, x := range t.expressions {
		c.expression(x, false)
	}
}

func (c *compiler) expression(x *expression, isCondition bool) {
	if !x.given() || c.err != nil {
		return
	}
	// YAML drops a lone ! without a trace, which would turn the condition round.
	if lines := strings.SplitN(string(c.file.Content), "\n", x.line+1); len(lines) >= x.line && x.column > 0 {
		if line := []rune(lines[x.line-1]); x.column <= len(line) && line[x.column-1] == '!' {
			c.fail(x.scalar, leadingTag)
		}
	}
	if err := x.compile(c.env, isCondition); err != nil {
		c.fail(x.scalar, "%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(x.names)) {
		for _, f := range x.names[name] {
			switch kind, isObject := c.objects[name]; {
			case isObject:
				c.read(x.scalar, f, kind)
			case name == candidateVariable:
				c.fail(x.scalar, "candidate has a meaning only in where")
			case name == operatorVariable:
				c.setting(x.scalar, f)
			}
		}
	}
}

func (c *compiler) read(at scalar, f field, kind *schema.GroupKind) {
	if err := f.allowedOf(kind); err != nil {
		c.fail(at, "%v", err)
	} else if !f.inRecord() {
		c.summary.Reads[kind.String()] = append(c.summary.Reads[kind.String()], f.key())
	}
}

func (c *compiler) setting(at scalar, f field) {
	switch {
	case c.Operator == nil:
		c.fail(at, "to read the operator's settings, give operator.selectors")
	case f.isSetting():
		c.summary.Settings = append(c.summary.Settings, field{path: f.path}.key())
	case !slices.Equal(f.path, []string{"namespace"}):
		c.fail(at, "operator has namespace, env.NAME and flags['name']")
	}
}

func (r *rule) finalizers() (patterns []string) {
	for _, finalizer := range r.Finalizers {
		patterns = append(patterns, finalizer.text)
	}
	return patterns
}

// refFields are the kind, name, namespace, apiGroup, group and apiVersion under the target's ref, and then whether that is there.
func (t *target) refFields() (fields []field) {
	ref := strings.TrimPrefix(t.Ref.text, objectVariable+".")
	for _, name := range []string{"kind", "name", "namespace", "apiGroup", "group", "apiVersion"} {
		fields = append(fields, parsePath(ref+"."+name))
	}
	return append(fields, field{path: parsePath(ref).path, presence: true})
}
