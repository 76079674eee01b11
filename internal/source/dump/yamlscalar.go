package dump

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// scalarValue reads a scalar, {} or [], whose further lines are indented past parent.
func (b *blockYAML) scalarValue(parent int) bool {
	b.scalar = b.scalar[:0]
	switch rest := b.in[b.pos:]; {
	case bytes.HasPrefix(rest, []byte("{}")), bytes.HasPrefix(rest, []byte("[]")):
		b.out = append(b.out, rest[:2]...)
		b.pos += 2
		return b.endLine()
	case rest[0] == '"' || rest[0] == '\'':
		if !b.quoted(parent) || !b.endLine() {
			return false
		}
	case rest[0] == '|':
		if !b.literal(parent) {
			return false
		}
	default:
		return startsPlain(b.restOfLine()) && b.plain(parent) && b.resolve()
	}
	b.out = appendString(b.out, b.scalar)
	return true
}

func startsPlain(s []byte) bool {
	if s[0] == '-' {
		return len(s) > 1 && s[1] != ' '
	}
	return strings.IndexByte("?:,[]{}#&*!|>'\"%@`", s[0]) < 0
}

func hasComment(s []byte) bool { return bytes.Contains(s, []byte(" #")) }

func (b *blockYAML) plain(parent int) bool {
	for {
		line := bytes.TrimRight(b.restOfLine(), " ")
		if hasComment(line) || bytes.Contains(line, []byte(": ")) || line[len(line)-1] == ':' {
			return false
		}
		b.scalar = append(b.scalar, line...)
		b.pos += len(line)
		end := b.pos
		b.endLine()
		if b.column <= parent {
			return true
		}
		between := b.in[end:b.pos]
		if bytes.IndexByte(between, '#') >= 0 {
			return false
		}
		b.fold(between, " ")
	}
}

// fold adds what the white space between two lines stands for: a break for each blank line, or else joint.
func (b *blockYAML) fold(between []byte, joint string) {
	if blank := bytes.Count(between, []byte("\n")) - 1; blank > 0 {
		joint = strings.Repeat("\n", blank)
	}
	b.scalar = append(b.scalar, joint...)
}

// resolve types a plain scalar by the rules of YAML 1.1, as kubectl does.
func (b *blockYAML) resolve() bool {
	switch word := plainWord(b.scalar); {
	case word != "":
		b.out = append(b.out, word...)
	case isDecimal(b.scalar):
		b.out = append(b.out, b.scalar...)
	case mayBeNumber(b.scalar):
		converted, err := yaml.YAMLToJSON(b.scalar)
		b.out = append(b.out, converted...)
		return err == nil
	default:
		b.out = appendString(b.out, b.scalar)
	}
	return true
}

func plainWord(s []byte) string {
	switch string(s) {
	case "~", "null", "Null", "NULL":
		return "null"
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return "true"
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return "false"
	}
	return ""
}

func isDecimal(s []byte) bool {
	return len(s) <= 18 && (s[0] != '0' || len(s) == 1) && len(bytes.TrimLeft(s, "0123456789")) == 0
}

// numberLike matches every number of YAML 1.1, and a little more.
var numberLike = regexp.MustCompile(`(?i)^[-+]?(_*0_*[box][-+\w]*|[\d_]*\.?[\d_]*(e[-+\d_]*)?|\.inf|\.nan)$`)

func mayBeNumber(s []byte) bool {
	return strings.IndexByte("+-.0123456789", s[0]) >= 0 && string(s) != "." && numberLike.Match(s)
}

func (b *blockYAML) quoted(parent int) bool {
	quote := b.in[b.pos]
	for b.pos++; ; {
		run := b.pos
		for c := b.in[b.pos]; c != quote && c != ' ' && c != '\n' && (c != '\\' || quote == '\''); c = b.in[b.pos] {
			b.pos++
		}
		b.scalar = append(b.scalar, b.in[run:b.pos]...)
		ok := true
		switch c := b.in[b.pos]; {
		case c == '\'' && b.in[b.pos+1] == '\'':
			b.scalar, b.pos = append(b.scalar, c), b.pos+2
		case c == quote:
			b.pos++
			return true
		case c != '\\':
			ok = b.space(parent, " ")
		case b.in[b.pos+1] == '\n':
			b.pos++
			ok = b.space(parent, "")
		default:
			ok = b.escape()
		}
		if !ok {
			return false
		}
	}
}

// space reads white space inside quotes.
func (b *blockYAML) space(parent int, joint string) bool {
	rest := b.in[b.pos:]
	white := rest[:len(rest)-len(bytes.TrimLeft(rest, " \n"))]
	b.pos += len(white)
	lastBreak := bytes.LastIndexByte(white, '\n')
	if lastBreak < 0 {
		b.scalar = append(b.scalar, white...)
		return true
	}
	b.fold(white, joint)
	return b.pos < len(b.in) && len(white)-lastBreak-1 > parent
}

func (b *blockYAML) escape() bool {
	const letters, meanings = `0abtnvfre "\`, "\x00\a\b\t\n\v\f\r\x1b \"\\"
	letter := b.in[b.pos+1]
	b.pos += 2
	if i := strings.IndexByte(letters, letter); i >= 0 {
		b.scalar = append(b.scalar, meanings[i])
		return true
	}
	digits := map[byte]int{'x': 2, 'u': 4, 'U': 8}[letter]
	if b.pos+digits >= len(b.in) {
		return false
	}
	code, err := strconv.ParseUint(string(b.in[b.pos:b.pos+digits]), 16, 31)
	b.scalar, b.pos = utf8.AppendRune(b.scalar, rune(code)), b.pos+digits
	return err == nil && utf8.ValidRune(rune(code))
}

func (b *blockYAML) literal(parent int) bool {
	header := b.restOfLine()
	b.pos += len(header) + 1
	chomping, indent := header[1:], leadingSpaces(b.in[b.pos:])
	if len(chomping) > 0 && chomping[0] >= '1' && chomping[0] <= '9' {
		chomping, indent = chomping[1:], parent+int(chomping[0]-'0')
	} else if indent <= parent || b.in[b.pos+indent] == '\n' {
		return false
	}
	content := 0 // the length of scalar, without its final line breaks
	for b.pos < len(b.in) {
		line := b.restOfLine()
		if spaces := leadingSpaces(line); spaces < indent && spaces < len(line) {
			break
		}
		if len(line) > indent {
			b.scalar = append(b.scalar, line[indent:]...)
			content = len(b.scalar)
		}
		b.scalar, b.pos = append(b.scalar, '\n'), b.pos+len(line)+1
	}
	b.skipToContent()
	switch string(chomping) {
	case "-":
		b.scalar = b.scalar[:content]
	case "":
		b.scalar = b.scalar[:min(content+1, len(b.scalar))]
	case "+":
	default:
		return false
	}
	return content > 0
}
