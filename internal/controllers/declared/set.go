package declared

import (
	"cmp"
	"embed"
	"fmt"
	"slices"
	"sync"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/operators"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Set is the rules about one operator, checked and compiled.
type Set struct {
	*document
	file    File
	builtIn bool

	summary      summary
	selectors    []labels.Selector
	versionRange semver.Range
	reader       *reader
}

func (s *Set) title() string { return cmp.Or(s.Title.text, "its operator") }

func (s *Set) basis() controller.Basis {
	switch {
	case s.Evidence.text == string(controller.FromSource):
		return controller.FromSource
	case s.builtIn:
		return controller.Run
	default:
		return controller.User
	}
}

func (s summary) kinds() (kinds []schema.GroupKind) {
	for _, kind := range s.Kinds {
		kinds = append(kinds, schema.ParseGroupKind(kind))
	}
	return kinds
}

// controller calls load only once it is asked about an object that the set may concern.
func (s summary) controller(load func() *Set) controller.Controller {
	kinds, selectors := s.kinds(), sync.OnceValue(func() []labels.Selector { return parseSelectors(s.Selectors) })
	// A rule about Secrets, say, has no bearing on a cluster that has none of its operator's kinds.
	custom := slices.DeleteFunc(slices.Clone(kinds), func(kind schema.GroupKind) bool { return !controller.IsCustom(kind) })
	concerns := func(e *controller.Effects, o *inventory.Object) bool {
		return len(custom) == 0 || len(o.Finalizers) > 0 && !slices.Contains(kinds, o.GroupKind()) ||
			slices.ContainsFunc(custom, func(kind schema.GroupKind) bool { return served(e.Inventory, kind) })
	}
	c := controller.Controller{
		Name: s.Name, Kinds: kinds, Declared: true,
		Effects: func(e *controller.Effects, o *inventory.Object) {
			if concerns(e, o) {
				load().effects(e, o)
			}
		},
		Describe: func(e *controller.Effects, outcomes controller.Outcomes, o *inventory.Object) {
			if concerns(e, o) {
				load().describe(e, outcomes, o)
			}
		},
		StoredIn: func(e *controller.Effects, o *inventory.Object) []*inventory.Object {
			if !concerns(e, o) {
				return nil
			}
			return load().storedIn(e, o)
		},
		Operator: func(e *controller.Effects, o *inventory.Object) *controller.Operator {
			if !concerns(e, o) {
				return nil
			}
			return load().operatorOf(e, o)
		},
		Operates: func(e *controller.Effects, workload *inventory.Object) ([]schema.GroupKind, []*inventory.Object) {
			if !slices.ContainsFunc(custom, func(kind schema.GroupKind) bool { return served(e.Inventory, kind) }) || !selects(selectors(), workload) {
				return nil, nil
			}
			return load().operates(e, workload)
		},
	}
	if len(s.Finalizers) > 0 {
		c.Finalizes = func(finalizer string) bool { return matchesAny(s.Finalizers, finalizer) }
	}
	return c
}

// served allows for a plain dump, which has no catalog.
func served(inv *inventory.Inventory, kind schema.GroupKind) bool {
	for range inv.EachOfKind(kind) {
		return true
	}
	return inv.Catalog.Resource(kind) != nil
}

//go:embed builtin/*.yaml
var builtInFiles embed.FS

var builtInReader = newReader("", builtInSummaries)

func loadBuiltIn(name string) *Set {
	file := File{Name: "builtin/" + name + ".yaml"}
	file.Content, _ = builtInFiles.ReadFile(file.Name) // an empty file does not parse
	sets, err := file.parse()
	if err != nil {
		panic(err) // the tests load every one
	}
	sets[0].builtIn, sets[0].reader = true, builtInReader
	return sets[0]
}

var builtInSets = func() (loaders []func() *Set) {
	for _, s := range builtInSummaries {
		loaders = append(loaders, sync.OnceValue(func() *Set { return loadBuiltIn(s.Name) }))
	}
	return loaders
}()

// Controllers are the built-in rule sets. Each is parsed when it is first needed.
var Controllers = func() []controller.Controller {
	all := []controller.Controller{{
		Name: "declared rules", Details: []inventory.Need{builtInReader.custom.Need}, RequestDetails: append([]inventory.Need{builtInReader.core.Need}, operators.Needs...),
	}}
	for i, s := range builtInSummaries {
		all = append(all, s.controller(builtInSets[i]))
	}
	return all
}()

// Rules are the user's own rule sets. They are inventory.Rules.
type Rules struct {
	sets        []*Set
	reader      *reader
	controllers []controller.Controller
}

// Parse checks and compiles files of rules. An error names the file and the line.
func Parse(files ...File) (*Rules, error) {
	r := &Rules{}
	var summaries []summary
	for _, file := range files {
		sets, err := file.parse()
		if err != nil {
			return nil, err
		}
		for _, s := range sets {
			if at := slices.IndexFunc(r.sets, func(other *Set) bool { return other.Name.text == s.Name.text }); at >= 0 {
				return nil, fmt.Errorf("%s: line %d: %s has a rule set named %s too", file.Name, s.Name.line, r.sets[at].file.Name, s.Name.text)
			}
			r.sets, summaries = append(r.sets, s), append(summaries, s.summary)
			r.controllers = append(r.controllers, s.summary.controller(func() *Set { return s }))
		}
	}
	r.reader = newReader("user-", summaries)
	for _, s := range r.sets {
		s.reader = r.reader
	}
	return r, nil
}

// Needs are the details that the rules read.
func (r *Rules) Needs() []inventory.Need {
	return []inventory.Need{r.reader.custom.Need, r.reader.core.Need}
}

// Controllers has one for each rule set.
func (r *Rules) Controllers() []controller.Controller { return r.controllers }

// InForce lists the user's rule sets, if there are any, and the built-in ones that they do not replace.
func InForce(user inventory.Rules) (sets []*Set) {
	if rules, given := user.(*Rules); given {
		sets = slices.Clone(rules.sets)
	}
	for i, builtIn := range builtInSummaries {
		if !slices.ContainsFunc(sets, func(s *Set) bool { return s.Name.text == builtIn.Name }) {
			sets = append(sets, builtInSets[i]())
		}
	}
	return sets
}

// About describes a rule set in a list of them.
type About struct {
	Name     string           `json:"name"`
	Basis    controller.Basis `json:"evidence"`
	Versions string           `json:"versions,omitempty"`
	// File is empty for a built-in one.
	File string `json:"file,omitempty"`
	// Kinds are those of its rules, and Finalizers those by which they pick objects of any other kind.
	Kinds      []string `json:"kinds"`
	Finalizers []string `json:"finalizers"`
}

// About describes the set.
func (s *Set) About() About {
	about := About{
		Name: s.Name.text, Basis: s.basis(), Versions: s.Versions.text,
		Kinds: append([]string{}, s.summary.Kinds...), Finalizers: append([]string{}, s.summary.Finalizers...),
	}
	if !s.builtIn {
		about.File = s.file.Name
	}
	return about
}

// Source is the file that the set is in.
func (s *Set) Source() File { return s.file }
