package dump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

const (
	bufferSize = 64 << 10
	lookAhead  = 1024
)

// byteOrderMark at the start of a line is where a second file was joined to the first.
const byteOrderMark = "\ufeff"

var errMixedEncodings = errors.New("UTF-16 text was joined to UTF-8 here: give the two files separately")

// otherLineBreaks end a line in YAML, though the stream cuts only at LF.
const otherLineBreaks = "\r\u0085\u2028\u2029"

// What kubectl cluster-info dump writes around each container's log.
const logStart, logEnd = "==== START logs for ", "==== END logs for "

// stream cuts text into documents at YAML's markers, and drops the logs and terminal lines between them.
type stream struct {
	in      *bufio.Reader
	line    int    // of the next piece
	midLine bool   // the next piece continues a line
	opening []byte // the start of the file, to tell whether a broken one was a manifest
	skipped []byte // skipLine's buffer
	// template is from the last of Helm's "# Source:" comments to open a document.
	template string
	failed   error // the file could not be read, whatever is in it
}

func newStream(in *bufio.Reader) *stream {
	s := &stream{in: in, line: 1}
	s.opening = bytes.Clone(s.peek(bufferSize))
	return s
}

func (s *stream) peek(n int) []byte {
	ahead, err := s.in.Peek(n)
	s.note(err)
	return ahead
}

func (s *stream) note(err error) {
	if err != nil && s.failed == nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		s.failed = err
	}
}

// raw returns the next line, or as much of it as is buffered. It is valid until the next read.
func (s *stream) raw() ([]byte, error) {
	piece, err := s.in.ReadSlice('\n')
	s.note(err)
	switch {
	case s.failed != nil:
		return nil, s.failed
	case len(piece) == 0:
		return nil, io.EOF
	}
	if s.midLine = err != nil; !s.midLine {
		s.line++
	}
	return piece, nil
}

// piece is like raw, but ends with the document.
func (s *stream) piece() ([]byte, error) {
	if !s.midLine {
		if ahead := s.peek(len(logStart)); isMarker(ahead) || len(ahead) > 0 && !startsContent(ahead[0]) && s.atForeignLine() {
			return nil, io.EOF
		}
	}
	return s.raw()
}

// indented returns the buffered whole lines that come next and start with a space, as nearly all of a JSON dump's do.
// None of them can end a document, so they need not be looked at one by one.
func (s *stream) indented() []byte {
	if s.midLine {
		return nil
	}
	ahead, end := s.peek(s.in.Buffered()), 0
	for end < len(ahead) && ahead[end] == ' ' {
		length := bytes.IndexByte(ahead[end:], '\n') + 1
		if length == 0 {
			break
		}
		end += length
		s.line++
	}
	_, _ = s.in.Discard(end) // they are buffered
	return ahead[:end]
}

// atForeignLine reports whether the next line cannot belong to the document above it.
func (s *stream) atForeignLine() bool {
	line := firstLine(s.peek(lookAhead))
	terminal, _ := terminalLine(line)
	return terminal || bytes.HasPrefix(line, []byte(logStart)) || bytes.HasPrefix(line, []byte(byteOrderMark)) || startsUTF16(line)
}

func startsUTF16(line []byte) bool {
	return bytes.HasPrefix(line, []byte("\xff\xfe")) || bytes.HasPrefix(line, []byte("\xfe\xff"))
}

// skipDocument passes the rest of a broken document.
func (s *stream) skipDocument() {
	for err := error(nil); err == nil; {
		_, err = s.piece()
	}
}

func isMarker(line []byte) bool {
	if len(line) < 3 || (string(line[:3]) != "---" && string(line[:3]) != "...") {
		return false
	}
	return len(line) == 3 || line[3] == ' ' || line[3] == '\t' || line[3] == '\r' || line[3] == '\n'
}

// nextDocument skips to the next content, and shows how it opens.
func (s *stream) nextDocument() ([]byte, error) {
	for sourced := false; ; {
		ahead := s.peek(lookAhead)
		content := bytes.TrimLeft(ahead, " \t\r")
		template, isSource := bytes.CutPrefix(firstLine(content), []byte("# Source: "))
		terminal, failure := terminalLine(firstLine(ahead))
		var err error
		switch {
		case len(ahead) == 0:
			return nil, io.EOF
		case isMarker(ahead), bytes.HasPrefix(ahead, []byte(byteOrderMark)):
			_, err = s.in.Discard(3)
			sourced = false
		case failure != nil:
			return nil, s.refuseLine(failure)
		case startsUTF16(ahead):
			return nil, s.refuseLine(errMixedEncodings)
		case isSource && !sourced: // any later one is the template's own
			s.template, sourced = string(bytes.TrimSpace(template)), true
			err = s.skipLine()
		case bytes.HasPrefix(ahead, []byte(logStart)):
			err = s.skipLog()
		case terminal, len(content) == 0 && len(ahead) < lookAhead,
			len(content) > 0 && (content[0] == '\n' || content[0] == '#'), bytes.HasPrefix(ahead, []byte("%YAML ")):
			err = s.skipLine()
		default:
			return ahead, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *stream) refuseLine(why error) error {
	why = atLine(s.line, why)
	_, _ = s.raw() // a failure is kept in s.failed
	return why
}

var errOtherLineEnd = errors.New("a comment ends in another kind of line break, which would hide what follows: save the file with LF or CRLF line ends")

func (s *stream) skipLine() error {
	s.skipped = s.skipped[:0]
	for line, broken := s.line, false; ; {
		piece, err := s.raw()
		if !broken {
			// A long line comes in pieces, and a break's bytes may lie in two.
			tail := s.skipped[max(0, len(s.skipped)-utf8.UTFMax):]
			s.skipped = append(append(s.skipped[:0], tail...), piece...)
			if at := bytes.IndexAny(s.skipped, otherLineBreaks); at >= 0 {
				piece, broken = s.skipped[at:], true
			}
		}
		if broken && len(bytes.TrimSpace(piece)) > 0 {
			return atLine(line, errOtherLineEnd)
		}
		if err != nil || !s.midLine {
			return err
		}
	}
}

// skipLog looks for the end anywhere in a line, since a log need not end with a line break.
func (s *stream) skipLog() error {
	first := s.line
	start, err := s.raw()
	if err != nil {
		return err
	}
	end := append([]byte(logEnd), bytes.TrimSpace(start[len(logStart):])...)
	var window []byte
	for {
		piece, err := s.raw()
		if err != nil {
			return atLine(first, errors.New("this container's log never ends, so the dump is cut short: take it again"))
		}
		window = append(window, piece...)
		if bytes.Contains(window, end) {
			return nil
		}
		window = append(window[:0], window[max(0, len(window)-len(end)):]...)
	}
}
