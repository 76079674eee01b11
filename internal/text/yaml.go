package text

import (
	"regexp"
	"strconv"
)

// The parsers' messages of this shape are fixed phrases. Their others quote the text, which may be a Secret's.
var yamlSyntax = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:found|did not find|could not find|mapping|block sequence|control characters)[^\n]*)$`)

// YAMLSyntax returns a YAML parser's complaint if it is safe to show, or "". The line is 0 if it names none.
func YAMLSyntax(err error) (phrase string, line int) {
	match := yamlSyntax.FindStringSubmatch(err.Error())
	if match == nil {
		return "", 0
	}
	line, _ = strconv.Atoi(match[1])
	return match[2], line
}
