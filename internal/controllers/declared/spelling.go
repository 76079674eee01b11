package declared

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Check implements inventory.Rules.
func (r *Rules) Check(inv *inventory.Inventory) error {
	plurals := sync.OnceValue(func() map[schema.GroupKind]string { return pluralsOf(inv) })
	for _, s := range r.sets {
		for _, rule := range s.Rules {
			kind := schema.ParseGroupKind(rule.Kind.text)
			if served(inv, kind) {
				continue
			}
			if err := misspelling(plurals(), kind); err != nil {
				return fmt.Errorf("%s: line %d: %w", s.file.Name, rule.Kind.line, err)
			}
		}
	}
	return nil
}

var leadingVersion = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?\.`)

func pluralsOf(inv *inventory.Inventory) map[schema.GroupKind]string {
	plurals := map[schema.GroupKind]string{}
	for _, kind := range inv.Kinds() { // a plain dump has no catalog
		guess, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
		plurals[kind] = guess.Resource
	}
	for _, r := range inv.Catalog.Resources() {
		plurals[r.GroupKind()] = r.Plural
	}
	return plurals
}

// misspelling tells a kind that is not installed from a mistake: another case, the resource's name, or a version before the group.
func misspelling(plurals map[schema.GroupKind]string, written schema.GroupKind) error {
	unversioned := leadingVersion.ReplaceAllString(written.Group, "")
	for kind, plural := range plurals {
		if (kind.Group == written.Group || kind.Group == unversioned) && (strings.EqualFold(kind.Kind, written.Kind) || strings.EqualFold(plural, written.Kind)) {
			return fmt.Errorf("there is no kind %s; write %s", written, kind)
		}
	}
	return nil
}
