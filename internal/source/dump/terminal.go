package dump

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
)

// Output that is saved with 2>&1, or copied from a terminal, has lines between its documents that are no part of them.
var (
	remarkLine = regexp.MustCompile(`^((Warning|WARNING|warning|Pulled|Digest): |No resources found|level=(INFO|WARN) |` +
		`[IWE]\d{4} \d\d:\d\d:\d\d|\w+\.go:\d+: |` + "```)")
	commandLine = regexp.MustCompile(`^([^"'{}]*[$#%>+❯] +|➜[^"'{}]* )?(sudo )?(kubectl|k|oc|helm|kustomize|cat)(\.exe)? `)
	barePrompt  = regexp.MustCompile(`^(\(\S+\) )?(\[?[\w.-]+@[^"']+[$#%]|PS [^"']*>|[$%❯])\s*$`)
	failureLine = regexp.MustCompile(`^([Ee]rror: |Error from server|Unable to connect to the server|The connection to the server)`)
)

var errCommandFailed = errors.New("this line is an error from the command that wrote the file, so objects may be missing: " +
	"run the command again, or remove the line")

// terminalLine reports whether the line is a prompt or a program's message. The error is for a message of failure.
func terminalLine(line []byte) (bool, error) {
	switch {
	case len(line) == 0 || startsContent(line[0]):
		return false, nil
	case failureLine.Match(line):
		return true, errCommandFailed
	}
	return remarkLine.Match(line) || !startsField(line) && (commandLine.Match(line) || barePrompt.Match(line)), nil
}

// startsContent spares nearly every line of a dump the patterns.
func startsContent(first byte) bool { return strings.IndexByte(" -{}]\"#\t\r\n", first) >= 0 }

// startsField reports whether the line opens with one word and a colon, as a field in YAML does.
func startsField(line []byte) bool {
	for word := range bytes.FieldsSeq(line) {
		return bytes.HasSuffix(word, []byte(":"))
	}
	return false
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
	case startsField(line):
		return !bytes.HasPrefix(line, []byte("items:")) && jsonBelow.Match(opening)
	}
	return objectBelow.Match(opening)
}
