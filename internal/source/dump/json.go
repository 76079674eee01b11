package dump

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Checking every name for repeats is slow, and only those at the top can hide an object.
var lastNameWins = jsontext.AllowDuplicateNames(true)

// jsonInput feeds a decoder one document of a stream, and bounds what it may hold at once.
type jsonInput struct {
	stream  *stream
	decoder *jsontext.Decoder
	rest    []byte
	read    int64
	comment bool
}

func (in *jsonInput) Read(p []byte) (int, error) {
	if in.read-in.decoder.InputOffset() > maxObject {
		return 0, errObjectTooLarge
	}
	p = p[:min(len(p), bufferSize)]
	n := 0
	for n < len(p) {
		if len(in.rest) == 0 {
			if err := in.refill(); err != nil {
				if n > 0 {
					break
				}
				return 0, err
			}
		}
		copied := copy(p[n:], in.rest)
		in.rest, n = in.rest[copied:], n+copied
	}
	in.read += int64(n)
	return n, nil
}

// refill blanks comment lines, which a YAML file may have after a document in JSON.
func (in *jsonInput) refill() (err error) {
	if in.rest = in.stream.indented(); len(in.rest) > 0 {
		return nil
	}
	startsLine := !in.stream.midLine
	if in.rest, err = in.stream.piece(); err != nil {
		return err
	}
	if startsLine {
		in.comment = in.rest[0] == '#'
	}
	if in.comment {
		in.rest = in.rest[len(bytes.TrimSuffix(in.rest, []byte("\n"))):]
	}
	return nil
}

// skipByteOrderMark passes the mark of a file that was joined to one with no final line break.
func (in *jsonInput) skipByteOrderMark() bool {
	unread := slices.Concat(bytes.TrimLeft(in.decoder.UnreadBuffer(), " \t\r\n"), in.rest)
	rest, marked := bytes.CutPrefix(unread, []byte(byteOrderMark))
	if marked {
		in.rest, in.read = rest, 0
		in.decoder.Reset(in, lastNameWins)
	}
	return marked
}

// lineAt gives the line of an offset that the decoder has not yet passed.
func (in *jsonInput) lineAt(offset int64) int {
	unread := in.decoder.UnreadBuffer()
	unread = unread[min(max(offset-in.decoder.InputOffset(), 0), int64(len(unread))):]
	return in.stream.line - bytes.Count(unread, []byte("\n")) - bytes.Count(in.rest, []byte("\n"))
}

// readJSON reads values up to the end of the document.
func (f *file) readJSON() error {
	in := &jsonInput{stream: f.stream}
	in.decoder = jsontext.NewDecoder(in, lastNameWins)
	for {
		if in.decoder.PeekKind() == 0 {
			if _, err := in.decoder.ReadToken(); errors.Is(err, io.EOF) {
				return nil
			}
			if in.skipByteOrderMark() {
				continue
			}
		}
		d := f.newDocument()
		if err := d.readValue(in.decoder); err != nil {
			return in.explain(err)
		}
		if err := d.finish(); err != nil {
			return d.atEnd(in.lineAt(0), err)
		}
	}
}

func (in *jsonInput) explain(err error) error {
	if errors.Is(err, errObjectTooLarge) {
		err = errObjectTooLarge
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return atLine(in.lineAt(syntax.ByteOffset), jsonProblem(syntax))
	}
	return atLine(in.lineAt(0), err)
}

// jsonProblem rewords the library's message, which quotes the text, and that may be a Secret's.
func jsonProblem(syntax *jsontext.SyntacticError) error {
	problem := syntax.Err.Error()
	switch {
	case errors.Is(syntax.Err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too early: the file is cut short")
	case strings.Contains(problem, "max depth"):
		return errTooDeep
	case strings.Contains(problem, "UTF-8"):
		return errNotUTF8
	case strings.Contains(problem, "',' at start of"):
		return errors.New("not valid JSON: a comma with no value after it")
	}
	for _, context := range []string{" after object", " after array", " at start of", " in string", " in number"} {
		if i := strings.LastIndex(problem, context); i >= 0 {
			return errors.New("not valid JSON: unexpected character" + problem[i:])
		}
	}
	return errors.New("not valid JSON")
}

var (
	errTooDeep = errors.New("nested deeper than the limit of 10,000 levels")
	errNotUTF8 = errors.New("not valid UTF-8: save the file as UTF-8, or as UTF-16 with a byte-order mark")
)

// eachElement reads the array that comes next.
func eachElement(decoder *jsontext.Decoder, visit func(jsontext.Value) error) error {
	return inArray(decoder, func() error {
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		return visit(value)
	})
}

// inArray is eachElement for a caller that takes each element from the decoder itself.
func inArray(decoder *jsontext.Decoder, read func() error) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != ']' {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}
