package dump

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Output that is saved with 2>&1, or copied from a terminal, has lines between its documents that are no part of them.
var (
	failureLabels = []string{"Error", "error", "ERROR", "panic"}
	remarkLabels  = []string{"Warning", "WARNING", "warning", "Pulled", "Digest"}
	remarkLine    = regexp.MustCompile(`^(No resources found|level=(INFO|WARN) |[IWE]\d{4} \d\d:\d\d:\d\d|` + "```)")
	commandLine   = regexp.MustCompile(`^([^"'{}]*[$#%>+❯] +|➜[^"'{}]* )?(sudo )?(kubectl|k|oc|helm|kustomize|cat)(\.exe)? `)
	barePrompt    = regexp.MustCompile(`^(\(\S+\) )?(\[?[\w.-]+@[^"']+[$#%]|PS [^"']*>|[$%❯])\s*$`)
	failureLine   = regexp.MustCompile(`^(Error from server|Unable to connect to the server|The connection to the server|✗ |FATA\[|level=(ERROR|fatal) )`)
)

var errCommandFailed = errors.New("this line is an error from the command that wrote the file, so objects may be missing: " +
	"run the command again, or remove the line")

// terminalLine reports whether the line is a prompt or a program's message. The error is for a message of failure.
func terminalLine(line []byte) (bool, error) {
	if len(line) == 0 || startsContent(line[0]) {
		return false, nil
	}
	switch field := fieldName(line); {
	case slices.Contains(failureLabels, string(field)), field == nil && failureLine.Match(line):
		return true, errCommandFailed
	case field != nil:
		return slices.Contains(remarkLabels, string(field)) || bytes.Contains(field, []byte(".go:")), nil
	}
	return remarkLine.Match(line) || commandLine.Match(line) || barePrompt.Match(line), nil
}

// startsContent spares nearly every line of a dump the patterns.
func startsContent(first byte) bool { return strings.IndexByte(" -{}]\"#\t\r\n", first) >= 0 }

// fieldName is the line's first word if a colon ends it, as it does a field in YAML, and otherwise nil.
func fieldName(line []byte) []byte {
	for word := range bytes.FieldsSeq(line) {
		if name, isField := bytes.CutSuffix(word, []byte(":")); isField {
			return name
		}
		break
	}
	return nil
}

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return line
}

var (
	objectBelow = regexp.MustCompile(`\n(apiVersion:|kind:|---|[{\[])`)
	jsonBelow   = regexp.MustCompile(`^.*\s*\n[{\[]`)

	errTextAbove = errors.New("this line is not part of the YAML or JSON below it: remove any title, shell prompt or message")
)

// opensWithText reports whether a document that fails to parse has its first line to blame.
func opensWithText(opening []byte) bool {
	line := firstLine(opening)
	switch {
	case startsContent(line[0]) && !bytes.HasPrefix(line, []byte("--")):
		return false
	case fieldName(line) != nil:
		return !bytes.HasPrefix(line, []byte("items:")) && jsonBelow.Match(opening)
	}
	return objectBelow.Match(opening)
}
