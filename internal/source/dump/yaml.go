package dump

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

const itemsLine = "items:\n"

// yamlDocument reads one document. A list in block style, as kubectl writes it, is
// converted item by item; from the first item that cannot stand alone, the rest is held whole.
type yamlDocument struct {
	*document
	held  []byte // whole lines that are not yet converted
	first int    // the line at which held starts
	// itemErr is why an item could not stand alone, which is the fault if the rest is too large to try.
	itemErr error
}

func (f *file) readYAML() error {
	y := &yamlDocument{document: f.newDocument(), first: f.stream.line}
	first := y.first
	err := y.readList()
	for err == nil {
		_, err = y.hold()
	}
	if errors.Is(err, io.EOF) {
		err = y.readHeld()
	}
	if y.itemErr != nil && errors.Is(err, errYAMLTooLarge) {
		err = y.itemErr
	}
	if err == nil {
		err = y.finish()
	}
	return y.atEnd(first, err)
}

// hold adds the next line to held, and returns it.
func (y *yamlDocument) hold() ([]byte, error) {
	start := len(y.held)
	for {
		piece, err := y.stream.piece()
		if errors.Is(err, io.EOF) && len(y.held) > start {
			break
		}
		if err != nil {
			return nil, err
		}
		if y.held = append(y.held, piece...); len(y.held) > maxObject {
			return nil, atLine(y.first, errYAMLTooLarge)
		}
		if !y.stream.midLine {
			break
		}
	}
	// A lone CR is a line break too, so one before this would join the LF.
	if line := y.held[start:]; bytes.HasSuffix(line, []byte("\r\n")) && !bytes.HasSuffix(line, []byte("\r\r\n")) {
		y.held = append(y.held[:len(y.held)-2], '\n')
	}
	return y.held[start:], nil
}

// holdContent holds lines up to one that is not blank or a comment.
func (y *yamlDocument) holdContent() (line []byte, indent int, err error) {
	for {
		if line, err = y.hold(); err != nil {
			return nil, 0, err
		}
		indent = leadingSpaces(line)
		if indent < len(line) && line[indent] != '\n' && line[indent] != '#' {
			return line, indent, nil
		}
	}
}

// readList hands on all the items but the last, and leaves held as a document of what remains.
func (y *yamlDocument) readList() error {
	if streaming, err := y.readUpToItems(); !streaming {
		return err
	}
	line, itemIndent, err := y.holdContent()
	if err != nil || !startsItem(line[itemIndent:]) {
		return err
	}
	y.beginItems()
	for {
		line, indent, err := y.holdContent()
		switch {
		case err != nil:
			return err
		case indent > itemIndent:
			continue
		case indent < itemIndent || !startsItem(line[indent:]):
			return nil
		}
		item := y.held[len(itemsLine) : len(y.held)-len(line)]
		if alone, err := y.readItem(item); !alone || err != nil {
			return err
		}
		y.first += bytes.Count(item, []byte("\n"))
		y.held = append(y.held[:len(itemsLine)], line...)
	}
}

func (y *yamlDocument) readUpToItems() (streaming bool, err error) {
	for {
		line, err := y.hold()
		if err != nil {
			return false, err
		}
		if !bytes.HasPrefix(line, []byte("items:")) || string(bytes.TrimLeft(line[len("items:"):], " ")) != "\n" {
			continue
		}
		if above := y.held[:len(y.held)-len(line)]; len(above) > 0 {
			fields, ok := y.blockYAML.convert(above)
			if !ok || above[0] == ' ' || fields[0] != '{' {
				return false, nil
			}
			if err := y.readFields(y.decoderOf(fields)); err != nil {
				return false, err
			}
		}
		y.held, y.first = append(y.held[:0], itemsLine...), y.stream.line-1
		return true, nil
	}
}

// hiddenEnd is a document's end after a kind of line break at which the stream does not cut.
var hiddenEnd = regexp.MustCompile(`[` + otherLineBreaks + `]\.\.\.`)

// readItem reports whether the item means the same without the rest of its document.
func (y *yamlDocument) readItem(item []byte) (alone bool, err error) {
	first := y.first + 1
	converted, ok := y.blockYAML.convert(item)
	if !ok {
		var anchored bool
		if converted, anchored, y.itemErr = parseYAML(item, first); anchored || y.itemErr != nil || hiddenEnd.Match(item) {
			return false, nil
		}
	}
	return true, atLine(first, eachElement(y.decoderOf(converted), y.item))
}

func (y *yamlDocument) readHeld() error {
	converted, ok := y.blockYAML.convert(y.held)
	if !ok {
		var err error
		if converted, _, err = parseYAML(y.held, y.first); err != nil {
			return nameCause(err, y.held, y.first)
		}
	}
	streamed := y.items
	err := y.readValue(y.decoderOf(converted))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = jsonProblem(syntax)
	}
	if streamed > 0 && y.at.item == streamed+1 {
		return atLine(y.first+1, err)
	}
	return err
}

func (r *run) decoderOf(converted []byte) *jsontext.Decoder {
	r.converted.Reset(bytes.NewBuffer(converted), lastNameWins)
	return &r.converted
}
