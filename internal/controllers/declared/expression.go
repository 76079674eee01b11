package declared

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
)

// costLimit is in CEL's units, of which a comparison takes about one. It bounds each evaluation.
const costLimit = 100_000

// The variables that a rule does not declare.
const (
	objectVariable    = "object"
	candidateVariable = "candidate"
	operatorVariable  = "operator"
)

var baseEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.OptionalTypes(), ext.Strings(), cel.CrossTypeNumericComparisons(true), cel.ParserExpressionSizeLimit(4096),
		cel.Variable(objectVariable, cel.DynType), cel.Variable(candidateVariable, cel.DynType), cel.Variable(operatorVariable, cel.DynType))
})

// expression is CEL.
type expression struct {
	scalar
	program func() (cel.Program, error)
	// names are the fields that it names of each variable. It is shown no others.
	names map[string][]field
}

func (x *expression) compile(env *cel.Env, isCondition bool) error {
	checked, issues := env.Compile(x.text)
	if issues.Err() != nil {
		return errors.New(strings.TrimSuffix(issues.Errors()[0].Message, " (in container '')"))
	}
	if result := checked.OutputType(); isCondition && result != cel.BoolType && result != cel.DynType {
		return errors.New("it must be true or false, and is of type " + result.String())
	}
	x.program = sync.OnceValues(func() (cel.Program, error) { return env.Program(checked, cel.CostLimit(costLimit)) })
	x.names = map[string][]field{}
	for _, ident := range ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		if name, f := ident.AsIdent(), fieldAt(ident); !slices.ContainsFunc(x.names[name], f.equal) {
			x.names[name] = append(x.names[name], f)
		}
	}
	return nil
}

// fieldAt follows a variable through the constant selections that are made of it.
func fieldAt(at ast.NavigableExpr) (f field) {
	for {
		parent, nested := at.Parent()
		if !nested {
			return f
		}
		if parent.Kind() == ast.SelectKind {
			f.path, f.presence, at = append(f.path, parent.AsSelect().FieldName()), parent.AsSelect().IsTestOnly(), parent
			if f.presence {
				return f
			}
			continue
		}
		if parent.Kind() != ast.CallKind || len(parent.AsCall().Args()) != 2 {
			return f
		}
		function, left, right := parent.AsCall().FunctionName(), parent.AsCall().Args()[0], parent.AsCall().Args()[1]
		if key, constant := left.AsLiteral().(types.String); constant && function == operators.In && slices.Equal(f.path, annotationsPath) {
			return field{append(f.path, string(key)), true}
		}
		key, constant := right.AsLiteral().(types.String)
		if !constant || function != operators.Index && function != operators.OptIndex && function != operators.OptSelect {
			return f
		}
		f.path, at = append(f.path, string(key)), parent
	}
}

// template is text in which ${...} stands for the value of an expression.
type template struct {
	scalar
	// literals has one more element than expressions, and they alternate.
	literals    []string
	expressions []*expression
}

func (t *template) split() error {
	t.literals, t.expressions = nil, nil
	for rest := t.text; ; {
		literal, after, found := strings.Cut(rest, "${")
		if t.literals = append(t.literals, literal); !found {
			return nil
		}
		end := closingBrace(after)
		if end < 0 {
			return errors.New("${ has no closing }")
		}
		t.expressions, rest = append(t.expressions, &expression{scalar: scalar{text: after[:end], line: t.line}}), after[end+1:]
	}
}

// closingBrace skips CEL's strings and maps.
func closingBrace(source string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth == 0:
			return i
		case c == '}':
			depth--
		}
	}
	return -1
}
