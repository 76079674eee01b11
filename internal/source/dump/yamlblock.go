package dump

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// blockYAML converts to JSON the block style that kubectl writes, many times faster
// than the full parser. It declines all else: it never reports a fault, and never guesses.
// Each method reads from pos, appends to out, and reports false to decline.
type blockYAML struct {
	in        []byte
	pos       int
	lineStart int
	column    int // of the node at pos, or -1 at the end
	depth     int
	keys      [][]byte // of the open mappings
	scalar    []byte
	out       []byte
}

const (
	maxBlockDepth   = 200
	maxKeyLength    = 1000 // the full parser refuses a key of over 1,024 characters
	maxUnsortedKeys = 1000 // bounds the search for a repeated key
)

// convert returns JSON that is valid until its next call.
func (b *blockYAML) convert(in []byte) ([]byte, bool) {
	if !bytes.HasSuffix(in, []byte("\n")) || !ordinaryText(in) {
		return nil, false
	}
	*b = blockYAML{in: in, keys: b.keys[:0], scalar: b.scalar, out: b.out[:0]}
	b.skipToContent()
	ok := b.column >= 0 && b.node(-1) && b.column < 0
	return b.out, ok
}

// ordinaryText excludes tabs, and whatever YAML forbids or takes for a line break, other than LF.
func ordinaryText(in []byte) bool {
	for i := 0; i < len(in); i++ {
		if c := in[i]; c-' ' <= '~'-' ' || c == '\n' {
			continue
		}
		r, size := utf8.DecodeRune(in[i:])
		if r < 0xA0 || r == 0x2028 || r == 0x2029 || r == 0xFEFF || (r >= utf8.RuneError && r <= 0xFFFF) {
			return false
		}
		i += size - 1
	}
	return true
}

func leadingSpaces(line []byte) int {
	n := 0
	for n < len(line) && line[n] == ' ' {
		n++
	}
	return n
}

func startsItem(s []byte) bool { return len(s) > 1 && s[0] == '-' && (s[1] == ' ' || s[1] == '\n') }

// restOfLine is from pos up to the line break.
func (b *blockYAML) restOfLine() []byte {
	rest := b.in[b.pos:]
	return rest[:bytes.IndexByte(rest, '\n')]
}

// skipToContent moves from the start of a line, past blank lines and comments.
func (b *blockYAML) skipToContent() {
	for b.pos < len(b.in) {
		b.lineStart, b.column = b.pos, leadingSpaces(b.in[b.pos:])
		if b.pos += b.column; b.in[b.pos] != '\n' && b.in[b.pos] != '#' {
			return
		}
		b.pos += len(b.restOfLine()) + 1
	}
	b.column = -1
}

// endLine moves on to the next content if only spaces are left of this line.
func (b *blockYAML) endLine() bool {
	if b.pos += leadingSpaces(b.in[b.pos:]); b.in[b.pos] != '\n' {
		return false
	}
	b.pos++
	b.skipToContent()
	return true
}

// node reads a value inside the collection whose column is parent.
func (b *blockYAML) node(parent int) bool {
	if b.depth++; b.depth > maxBlockDepth {
		return false
	}
	var ok bool
	switch {
	case startsItem(b.in[b.pos:]):
		ok = b.sequence()
	case keyLength(b.restOfLine()) > 0:
		ok = b.mapping()
	default:
		ok = parent >= 0 && b.scalarValue(parent)
	}
	b.depth--
	return ok
}

// below reads the value of a key or dash that ends its line.
func (b *blockYAML) below(parent int) bool {
	if b.column > parent {
		return b.node(parent)
	}
	b.out = append(b.out, "null"...)
	return true
}

func (b *blockYAML) sequence() bool {
	column := b.column
	for separator := byte('['); b.column == column && startsItem(b.in[b.pos:]); separator = ',' {
		b.out = append(b.out, separator)
		if b.pos++; !b.endLine() {
			b.column = b.pos - b.lineStart
		}
		if !b.below(column) {
			return false
		}
	}
	b.out = append(b.out, ']')
	return b.column <= column
}

func (b *blockYAML) mapping() bool {
	column, outer := b.column, len(b.keys)
	var greatest []byte
	for separator := byte('{'); b.column == column; separator = ',' {
		b.out = append(b.out, separator)
		key, ok := b.key()
		if !ok {
			return false
		}
		if bytes.Compare(key, greatest) > 0 {
			greatest = key
		} else if earlier := b.keys[outer:]; len(earlier) > maxUnsortedKeys ||
			slices.ContainsFunc(earlier, func(k []byte) bool { return bytes.Equal(k, key) }) {
			return false
		}
		b.keys = append(b.keys, key)
		b.out = append(appendString(b.out, key), ':')
		switch {
		case !b.endLine():
			ok = b.scalarValue(column)
		case b.column == column && startsItem(b.in[b.pos:]):
			ok = b.sequence()
		default:
			ok = b.below(column)
		}
		if !ok {
			return false
		}
	}
	b.keys, b.out = b.keys[:outer], append(b.out, '}')
	return b.column < column
}

// keyLength is the length of the key that starts the line, or 0. A quoted key may have no escapes.
func keyLength(line []byte) int {
	from := 0
	if quote := line[0]; quote == '"' || quote == '\'' {
		from = bytes.IndexByte(line[1:], quote) + 2
		if from < 2 || from == len(line) || line[from] != ':' || bytes.IndexByte(line[:from], '\\') >= 0 {
			return 0
		}
	}
	for i := from; i < len(line); i++ {
		if line[i] == ':' && (i+1 == len(line) || line[i+1] == ' ') {
			if from > 0 && i > from {
				return 0
			}
			return i
		}
	}
	return 0
}

func (b *blockYAML) key() ([]byte, bool) {
	line := b.restOfLine()
	key := line[:keyLength(line)]
	if len(key) == 0 || len(key) > maxKeyLength {
		return nil, false
	}
	b.pos += len(key) + 1
	if key[0] == '"' || key[0] == '\'' {
		return key[1 : len(key)-1], true
	}
	return key, startsPlain(key) && key[len(key)-1] != ' ' && !hasComment(key) && !isMarker(key) &&
		string(key) != "<<" && plainWord(key) == "" && !mayBeNumber(key)
}
