package dump

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// readArchive reads a tar archive, and any that were joined to its end.
func (r *run) readArchive(src source, in *bufio.Reader, bounded func(int64) error) error {
	// Members are metered as well, since a sparse one expands with no compression.
	members := &meter{check: bounded}
	for {
		archive := tar.NewReader(neverEnding{in})
		members.in = archive
		if err := r.readMembers(src, archive, members); err != nil {
			return err
		}
		if err := skipZeros(in); errors.Is(err, io.EOF) { // gzip's checksum comes last
			return nil
		} else if err != nil {
			return fileError(src.name, damaged(err))
		}
	}
}

func (r *run) readMembers(src source, archive *tar.Reader, content io.Reader) error {
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fileError(src.name, damaged(err))
		case header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader:
		case !header.FileInfo().Mode().IsRegular() || !mayHoldObjects(header.Name):
			r.stats.Skipped++
		default:
			name := path.Clean(header.Name)
			member := source{name: src.name + ": " + text.Printable(name), path: src.path + "/" + name, among: true, archived: true}
			if err := r.readFile(member, content); err != nil {
				return err
			}
		}
	}
}

// neverEnding makes the end of the input a fault. A whole archive stops before it, at two
// blocks of zeros, but archive/tar also accepts one that was cut between two members.
type neverEnding struct{ in io.Reader }

func (r neverEnding) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func skipZeros(in *bufio.Reader) error {
	for {
		ahead, err := in.Peek(bufferSize)
		if len(ahead) == 0 || err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		rest := bytes.TrimLeft(ahead, "\x00")
		if _, err := in.Discard(len(ahead) - len(rest)); err != nil || len(rest) > 0 {
			return err
		}
	}
}

func damaged(err error) error {
	if errors.Is(err, errExpansion) {
		return err
	}
	return fmt.Errorf("the archive is damaged or cut short (%w): copy it again", err)
}
