package declared

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// errUnread is the result of an expression that lacked something. The lack has been noted, and is the gap.
var errUnread = errors.New("not read")

// truth is a condition's result, from the least true to the most, so that min is "and".
type truth int

const (
	no truth = iota
	maybe
	yes
)

// evaluation is one rule, applied to one object.
type evaluation struct {
	e      *controller.Effects
	set    *Set
	rule   *rule
	object *inventory.Object
	// computed has the variables that have been worked out.
	computed map[string]computed
}

type computed struct {
	value  ref.Val
	object *inventory.Object
	err    error
}

// fail leaves a gap for a fault in the rule, and returns errUnread.
func (v *evaluation) fail(at scalar, err error) error {
	if errors.Is(err, errUnread) {
		return err
	}
	problem := err.Error()
	if key, missing := strings.CutPrefix(problem, "no such key: "); missing {
		problem = fmt.Sprintf("there is no %s; for a field that may be left out, write .?%[1]s.orValue(DEFAULT)", key)
	}
	v.e.Gaps = append(v.e.Gaps, v.e.Unmodelled(v.object, fmt.Sprintf("rule %s (%s, line %d) failed: %s", v.set.Name.text, v.set.file.Name, at.line, problem)))
	return errUnread
}

// activation gives one expression its variables, each when it is first used.
type activation struct {
	*evaluation
	x         *expression
	candidate *inventory.Object
}

func (activation) Parent() interpreter.Activation { return nil }

func (a activation) ResolveName(name string) (any, bool) {
	var value any
	var err error
	switch at := slices.IndexFunc(a.rule.Variables, func(v *variable) bool { return v.Name.text == name }); {
	case name == objectVariable:
		value, err = a.fieldsOf(a.object, a.x.names[name])
	case name == candidateVariable:
		value, err = a.fieldsOf(a.candidate, a.x.names[name])
	case name == operatorVariable:
		value, err = a.settings(a.x.names[name])
	case at < 0:
		return nil, false
	default:
		variable := a.variable(name)
		if value, err = variable.value, variable.err; err == nil && a.rule.Variables[at].Find != nil {
			value, err = a.fieldsOf(variable.object, a.x.names[name])
		}
	}
	if err != nil {
		return types.WrapErr(err), true
	}
	return value, true
}

func (v *evaluation) variable(name string) computed {
	result, known := v.computed[name]
	if known {
		return result
	}
	switch at := slices.IndexFunc(v.rule.Variables, func(v *variable) bool { return v.Name.text == name }); {
	case at < 0:
		result.object = v.object
	case v.rule.Variables[at].Find == nil:
		result.value, result.err = v.value(&v.rule.Variables[at].Expression, nil)
	default:
		if found := v.pick(v.rule.Variables[at].Find); len(found.certain) > 0 {
			result.object = found.certain[0]
		} else if !found.whole {
			result.err = errUnread
		}
	}
	if v.computed == nil {
		v.computed = map[string]computed{}
	}
	v.computed[name] = result
	return result
}

// value fails only with errUnread.
func (v *evaluation) value(x *expression, candidate *inventory.Object) (ref.Val, error) {
	program, err := x.program()
	if err != nil {
		return nil, v.fail(x.scalar, err)
	}
	value, _, err := program.Eval(activation{v, x, candidate})
	if err != nil {
		return nil, v.fail(x.scalar, err)
	}
	return value, nil
}

// holds gives a condition that was left out the fallback.
func (v *evaluation) holds(x *expression, candidate *inventory.Object, fallback truth) truth {
	if !x.given() {
		return fallback
	}
	switch value, err := v.value(x, candidate); {
	case err != nil:
	case value == types.True:
		return yes
	case value == types.False:
		return no
	default:
		_ = v.fail(x.scalar, errors.New("it must be true or false, and is of type "+value.Type().TypeName()))
	}
	return maybe
}

// render puts "?" for what it cannot work out.
func (v *evaluation) render(t *template) (rendered string, whole bool) {
	whole = true
	for i, x := range t.expressions {
		value, err := v.value(x, nil)
		word := types.String("?")
		if err == nil {
			if converted, is := value.ConvertToType(types.StringType).(types.String); is {
				word = converted
			} else {
				err = v.fail(x.scalar, errors.New("${...} must give a string, a number or a boolean, and gives "+value.Type().TypeName()))
			}
		}
		rendered, whole = rendered+t.literals[i]+string(word), whole && err == nil
	}
	return rendered + t.literals[len(t.expressions)], whole
}

// read returns one field as JSON, which is null if it is absent.
func (v *evaluation) read(o *inventory.Object, f field) ([]byte, error) {
	detail := v.set.reader.detailOf(o)
	all, collected := controller.Read(v.e, detail, o)
	if value, has := all[f.key()]; has {
		return value, nil
	}
	if collected {
		gap := detail.Missing(v.e.Inventory, o)
		gap.Message = "rule " + v.set.Name.text + " needs " + f.String() + ", which is over 64 KiB, or is not in the snapshot: take one with the same rules"
		v.e.Gaps = append(v.e.Gaps, gap)
	}
	return nil, errUnread
}

// fieldsOf is an object, which may be nil, with only those fields. Their parents are there too,
// so that only the last step to a field that may be left out has to allow for that.
func (v *evaluation) fieldsOf(o *inventory.Object, fields []field) (map[string]any, error) {
	object := map[string]any{}
	if o != nil {
		object = recordOf(o)
	}
	var absent [][]string
	for _, f := range slices.SortedFunc(slices.Values(fields), func(a, b field) int { return len(a.path) - len(b.path) }) {
		if o != nil && f.inRecord() || slices.ContainsFunc(absent, func(parent []string) bool { return slices.Equal(parent, f.path[:len(parent)]) }) {
			continue
		}
		var value any
		if o != nil {
			encoded, err := v.read(o, f)
			if err == nil && f.presence && !bytes.Equal(encoded, null) {
				value = map[string]any{}
			} else if err != nil || utiljson.Unmarshal(encoded, &value) != nil {
				return nil, errUnread
			}
		}
		if put(object, f, value); value == nil {
			absent = append(absent, f.path)
		}
	}
	return object, nil
}

// put makes the field's parents, and sets it unless the value is nil.
func put(object map[string]any, f field, value any) {
	for _, name := range f.path[:len(f.path)-1] {
		if object[name] == nil {
			object[name] = map[string]any{}
		}
		var isMap bool
		if object, isMap = object[name].(map[string]any); !isMap {
			return
		}
	}
	if name := f.path[len(f.path)-1]; value != nil && (!f.presence || object[name] == nil) {
		object[name] = value
	}
}
