package dump

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
)

// The limits that docs/dumps.md states. The JSON and YAML libraries add one of 10,000 levels of nesting.
const (
	// MaxText bounds a file that ReadText holds whole.
	MaxText = 16 << 20
	// maxObject bounds one object, which an API server limits to 3 MiB before indentation.
	maxObject = 16 << 20
	// maxFile bounds a file that is streamed.
	maxFile = 16 << 30
	// maxWaiting bounds the items that wait for the kind at the end of their list.
	maxWaiting = 256 << 20
	// maxWalked bounds the objects that Walk hands on, which its callers hold whole.
	maxWalked = 1 << 30
	// maxListDepth bounds lists within lists, each level of which is read again.
	maxListDepth = 8
	// maxYAMLValues bounds a document for the full parser, which spends some hundred bytes on a value.
	maxYAMLValues = 1_000_000
	// Compressed input may expand to freeExpansion, plus maxExpansion times its size.
	freeExpansion = 64 << 20
	maxExpansion  = 200
)

var (
	errObjectTooLarge = fmt.Errorf("one object is larger than the limit of %s", humanize.IBytes(maxObject))
	errExpansion      = fmt.Errorf(
		"expands to more than the limit of %d times its size; if you trust it, unpack it and give the result", maxExpansion)
)

func errFileTooLarge(limit uint64) error {
	return fmt.Errorf("larger than the limit of %s", humanize.IBytes(limit))
}

// meter counts what is read, and fails once check does.
type meter struct {
	in    io.Reader
	read  int64
	check func(read int64) error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.in.Read(p)
	m.read += int64(n)
	if m.check != nil {
		if refusal := m.check(m.read); refusal != nil {
			return 0, refusal
		}
	}
	return n, err
}

func limited(in io.Reader, limit int64) io.Reader {
	return &meter{in: in, check: func(read int64) error {
		if read > limit {
			return errFileTooLarge(uint64(limit))
		}
		return nil
	}}
}
