package helm

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Nothing in the output of helm template says whether it was given --is-upgrade and --dry-run=server. Without
// them it renders objects that the upgrade drops. The chart in the release's record shows which those can be.

type templateFile struct {
	Name string
	Data []byte
}

// conditional is a kind of object that a template renders or not, by the state of the release or of the cluster.
type conditional struct {
	Template string `json:"template"`
	Kind     string `json:"kind"`
	// Suffix is the fixed end of its name, if it has one.
	Suffix string `json:"suffix,omitempty"`
}

func (c conditional) mayRender(entry Entry, template string) bool {
	return c.Kind == entry.Kind && strings.HasSuffix(entry.Name, c.Suffix) && (template == "" || template == c.Template)
}

var (
	readsState   = regexp.MustCompile(`\blookup\b|\.Release\.(IsInstall|IsUpgrade|Revision)\b`)
	quotedName   = regexp.MustCompile(`"([^"\s]+)"`)
	variableName = regexp.MustCompile(`\$\w+`)
	kindField    = regexp.MustCompile(`\bkind"?:\s*["']?([A-Z]\w*)`)
	// nameSuffix matches only the plainest of what follows a kind: a name that ends in fixed text, or a printf's format that does.
	nameSuffix = regexp.MustCompile(`^\nmetadata:\n +name: (?:(?:.*\}\})?([a-z][a-z0-9-]*|-[a-z0-9-]+)|\{\{printf "%s(-[a-z0-9-]+)" [^|{\n]*\}\})\n`)
)

func conditionals(files []templateFile) (found []conditional) {
	if !slices.ContainsFunc(files, func(file templateFile) bool { return readsState.Match(file.Data) }) {
		return nil
	}
	trees := map[string]*parse.Tree{}
	for _, file := range files {
		tree, own := parse.New(file.Name), map[string]*parse.Tree{}
		tree.Mode = parse.SkipFuncCheck
		if _, err := tree.Parse(string(file.Data), "", "", own); err == nil { // Helm has rendered it
			maps.Copy(trees, own)
		}
	}
	texts := map[string]string{}
	for name, tree := range trees {
		texts[name] = tree.Root.String()
	}
	for _, file := range files {
		w := templateWalk{texts: texts, stateful: map[string]bool{}, kinds: map[conditional]bool{}}
		for _, name := range append(w.included(texts[file.Name]), file.Name) {
			if tree := trees[name]; tree != nil {
				w.walk(tree.Root, false)
			}
		}
		for _, c := range slices.SortedFunc(maps.Keys(w.kinds), func(a, b conditional) int { return strings.Compare(a.Kind+a.Suffix, b.Kind+b.Suffix) }) {
			found = append(found, conditional{file.Name, c.Kind, c.Suffix})
		}
	}
	return found
}

// templateWalk finds the kinds that one file renders under a condition on state.
type templateWalk struct {
	texts map[string]string // of files and defined templates, by name
	// stateful are the variables whose values depend on state.
	stateful map[string]bool
	kinds    map[conditional]bool
}

// included lists the templates that the text names, and those that they name.
func (w templateWalk) included(text string) (names []string) {
	for pending := []string{text}; len(pending) > 0; pending = pending[1:] {
		for _, match := range quotedName.FindAllStringSubmatch(pending[0], -1) {
			if body, defined := w.texts[match[1]]; defined && !slices.Contains(names, match[1]) {
				names, pending = append(names, match[1]), append(pending, body)
			}
		}
	}
	return names
}

func (w templateWalk) expand(node parse.Node) string {
	texts := []string{node.String()}
	for _, name := range w.included(texts[0]) {
		texts = append(texts, w.texts[name])
	}
	return strings.Join(texts, "\n")
}

// evaluate reports whether the pipeline's value depends on state, and marks the variables that it sets.
func (w templateWalk) evaluate(pipe *parse.PipeNode, underCondition bool) bool {
	stateful := underCondition || readsState.MatchString(w.expand(pipe)) ||
		slices.ContainsFunc(variableName.FindAllString(pipe.String(), -1), func(name string) bool { return w.stateful[name] })
	for _, variable := range pipe.Decl {
		w.stateful[variable.Ident[0]] = stateful
	}
	return stateful
}

func (w templateWalk) walk(list *parse.ListNode, underCondition bool) {
	if list == nil {
		return
	}
	if underCondition {
		if text := w.expand(list); strings.Contains(text, "apiVersion") {
			for _, match := range kindField.FindAllStringSubmatchIndex(text, -1) {
				c := conditional{Kind: text[match[2]:match[3]]}
				if name := nameSuffix.FindStringSubmatch(text[match[1]:]); name != nil {
					c.Suffix = name[1] + name[2]
				}
				w.kinds[c] = true
			}
		}
	}
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) > 0 {
				w.evaluate(node.Pipe, underCondition)
			}
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			branch = &node.BranchNode
		}
		if branch != nil {
			stateful := w.evaluate(branch.Pipe, underCondition)
			w.walk(branch.List, stateful)
			w.walk(branch.ElseList, stateful)
		}
	}
}

// Untrusted lists the objects that helm template rendered and that the real upgrade may drop, each with its gap.
func (ix *Index) Untrusted(op Operation) map[inventory.Ref]inventory.Gap {
	if op.Verb != Upgrade || op.from == nil || op.to.FromDryRun {
		return nil
	}
	// A snapshot of the first release lacks the chart, which says nothing against the input.
	facts, _ := op.from.chart()
	listed := ix.keySet(op.from.Manifest, op.Release.Namespace)
	untrusted := map[inventory.Ref]inventory.Gap{}
	for _, entry := range op.to.Objects {
		_, template, _ := strings.Cut(op.to.Rendered[entry].Source, "/")
		var why string
		switch {
		case slices.ContainsFunc(facts.Conditional, func(c conditional) bool { return c.mayRender(entry, template) }):
			why = "its template decides by lookup, or by whether this is an install"
		case entry.Kind == "CustomResourceDefinition" && template == "":
			why = "with no Source comment, it may come from the crds folder"
		}
		if key := ix.key(entry, op.Release.Namespace); why != "" && listed[key] && !entry.Keep {
			ref := ix.ref(key, entry)
			untrusted[ref] = inventory.Gap{
				Resource: ix.inv.Catalog.ResourceName(key.GroupKind), Namespace: key.Namespace, Reason: inventory.NotCollected,
				Message: fmt.Sprintf("%s is in the input, but the upgrade may delete it: %s; give helm-check the chart instead of -f", ref, why),
			}
		}
	}
	return untrusted
}
