package report

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// diff is the lines that show what a change writes.
func diff(c *plan.Change) []Cell {
	lines := compare(nil, yamlLines(c.Manifest))
	field := ""
	for _, edit := range c.Edits {
		name, before, after := describeEdit(edit)
		if name != field {
			field, lines = name, append(lines, Cell{Text: name + ":"})
		}
		lines = append(lines, compare(before, after)...)
	}
	if c.Rewrite != nil {
		lines = append(lines, Cell{Text: "data." + c.Rewrite.Key + " (not shown):"}, Cell{"~ " + c.Rewrite.Summary, Caution})
	}
	return lines
}

func describeEdit(edit plan.Edit) (field string, before, after []string) {
	if was, now, ok := edit.Owners(); ok {
		return "ownerReferences", ownerLines(was), ownerLines(now)
	}
	path := edit.Path
	if path[0] == "metadata" && len(path) > 1 {
		path = path[1:]
	}
	key, isPair := "", len(path) == 2 && edit.Path[0] == "metadata"
	if isPair {
		path, key = path[:1], path[1]+": "
	}
	lines := func(value json.RawMessage, which string) []string {
		switch {
		case value == nil:
			return nil
		case edit.Sensitive:
			return []string{key + "(the " + which + " value, not shown)"}
		case isPair:
			return []string{key + string(value)}
		case path[0] == "finalizers": // as YAML, a removed one would read "- - name"
			var names []string
			_ = json.Unmarshal(value, &names) // the API server allows only strings
			return names
		default:
			return yamlLines(value)
		}
	}
	return strings.Join(path, "."), lines(edit.Old, "old"), lines(edit.New, "new")
}

func ownerLines(owners []metav1.OwnerReference) []string {
	lines := make([]string, len(owners))
	for i, owner := range owners {
		lines[i] = fmt.Sprintf("%s %s/%s uid=%s", owner.APIVersion, owner.Kind, owner.Name, owner.UID)
		if ptr.Deref(owner.Controller, false) {
			lines[i] += " controller"
		}
		if ptr.Deref(owner.BlockOwnerDeletion, false) {
			lines[i] += " blocks-deletion"
		}
	}
	return lines
}

func yamlLines(value json.RawMessage) []string {
	if value == nil {
		return nil
	}
	converted, err := yaml.JSONToYAML(escapeHidden(value))
	if err != nil {
		return []string{string(value)}
	}
	return strings.Split(strings.TrimSuffix(string(converted), "\n"), "\n")
}

func compare(before, after []string) []Cell {
	var lines []Cell
	add := func(mark string, tone Tone, texts []string) {
		for _, text := range texts {
			lines = append(lines, Cell{mark + text, tone})
		}
	}
	for _, op := range difflib.NewMatcher(before, after).GetOpCodes() {
		if op.Tag == 'e' {
			add("  ", Quiet, before[op.I1:op.I2])
		} else {
			add("- ", Bad, before[op.I1:op.I2])
			add("+ ", Good, after[op.J1:op.J2])
		}
	}
	return lines
}
