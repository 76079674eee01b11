package datamover

import (
	"bytes"
	"errors"
	"io"

	yamlnode "go.yaml.in/yaml/v3"
)

// reportOverridden names what the controller's parser dropped without a word:
// the earlier of two equal keys, and all that follows the first document.
func (c *Config) reportOverridden(body []byte) {
	decoder := yamlnode.NewDecoder(bytes.NewReader(body))
	var first yamlnode.Node
	if decoder.Decode(&first) != nil {
		return
	}
	c.reportRepeatedKeys(&first)
	for {
		var later yamlnode.Node
		if err := decoder.Decode(&later); err != nil {
			if !errors.Is(err, io.EOF) {
				c.ignored("The text after the first YAML document had no effect. A first line that is indented ends that document early.")
			}
			return
		}
		if len(later.Content) > 0 && later.Content[0].ShortTag() != "!!null" {
			c.ignored("Only the first YAML document was read; the one at line %d had no effect.", later.Content[0].Line)
		}
	}
}

func (c *Config) reportRepeatedKeys(node *yamlnode.Node) {
	lineOf := map[string]int{}
	for i, child := range node.Content {
		if isKey := node.Kind == yamlnode.MappingNode && i%2 == 0; !isKey {
			c.reportRepeatedKeys(child)
			continue
		}
		if line, repeated := lineOf[child.Value]; repeated && child.Value != "<<" {
			c.ignored("The key %q at line %d had no effect, since line %d gives it again.", child.Value, line, child.Line)
		}
		lineOf[child.Value] = child.Line
	}
}
