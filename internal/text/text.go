// Package text keeps text from a cluster or a file inert in a terminal or a
// shell, and words counts. It imports nothing of this project.
package text

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Printable escapes whatever a terminal would act on rather than show:
// control characters, line breaks, direction overrides and invalid bytes.
func Printable(s string) string { return escape(s, hidden) }

// PrintableLines is Printable, but for line feeds and tabs, which stay.
func PrintableLines(s string) string {
	return escape(s, func(r rune) bool { return r != '\n' && r != '\t' && hidden(r) })
}

func escape(s string, hidden func(rune) bool) string {
	if !strings.ContainsFunc(s, hidden) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func hidden(r rune) bool { return r == utf8.RuneError || !strconv.IsPrint(r) }

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-][A-Za-z0-9_@%+=:,./-]*$`)

// Command joins words into a line that a shell splits back into the same words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case plainWord.MatchString(word):
			quoted[i] = word
		case strings.ContainsFunc(word, hidden):
			quoted[i] = dollarQuote(word)
		default:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// dollarQuote spells bytes out, so that the line is safe to show as well as to run.
func dollarQuote(word string) string {
	const hex = "0123456789abcdef"
	out := []byte("$'")
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			out = append(out, '\\', 'x', hex[b>>4], hex[b&15])
		} else {
			out = append(out, b)
		}
	}
	return string(append(out, '\''))
}

// Number reads "12,408".
func Number(n int) string { return humanize.Comma(int64(n)) }

// Count reads "1 object" or "12,408 objects".
func Count(n int, singular string) string {
	return Number(n) + " " + english.PluralWord(n, singular, "")
}

// List reads "a, b and c", or "a, b and 5 more" past limit.
func List(items []string, limit int) string {
	if len(items) > limit {
		items = append(items[:limit:limit], Number(len(items)-limit)+" more")
	}
	return english.WordSeries(items, "and")
}

// Capital is a phrase of our own at the start of a sentence.
func Capital(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] }
