package dump

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Name is how messages name a path.
func Name(path string) string {
	if path == "-" {
		return "standard input"
	}
	return text.Printable(path)
}

// ReadText returns a file, or stdin for "-", as UTF-8 with no byte-order mark.
// It refuses more than MaxText bytes. Its errors name the file.
func ReadText(path string, stdin io.Reader) ([]byte, error) {
	in, err := open(path, stdin)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	content, err := io.ReadAll(decoded(limited(in, MaxText)))
	if err != nil {
		return nil, fileError(Name(path), err)
	}
	return content, nil
}

func open(path string, stdin io.Reader) (io.ReadCloser, error) {
	if path == "-" {
		if stdin == nil {
			return nil, errors.New("standard input cannot be read here: give a file")
		}
		return io.NopCloser(stdin), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fileError(Name(path), err)
	}
	return file, nil
}

func decoded(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

// fileError names the file once, and not the system call.
func fileError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
