package declared

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Skeleton is a rule set to fill in, for the finalizers of an object's kind. It closes no gap until its first line is changed.
func Skeleton(sample inventory.Ref, finalizers []string) string {
	// JSON is YAML too, and keeps text from a cluster inert.
	quoted := func(words ...string) string {
		encoded, _ := json.Marshal(words) // strings always encode
		return strings.ReplaceAll(string(encoded[1:len(encoded)-1]), `","`, `", "`)
	}
	kind, namespace := sample.Key().GroupKind, ""
	if sample.Namespace != "" {
		namespace = ", namespace: test"
	}
	return fmt.Sprintf(`name: %s
evidence: read # Delete this line once the rule says all that the operator does.
rules:
- kind: %s
  finalizers: [%s]
  # deletes:
  # - kind: Secret
  #   name: ${object.metadata.name}-login
  # destroys:
  # - what: database
  #   message: the database ${object.metadata.name} is dropped
examples:
- name: what goes with it
  objects:
  - apiVersion: %s
    kind: %s
    metadata: {name: a%s, finalizers: [%[3]s]}
  delete: [%[7]s]
  expect: {deleted: [], destroys: []}
`, quoted(strings.ToLower(kind.String())), quoted(kind.String()), quoted(finalizers...), quoted(sample.APIVersion), quoted(kind.Kind), namespace, quoted(kind.Kind+"/a"))
}
