// Package input resolves a change's arguments: kubectl's -f, -k, types and selectors, and the renders of GitOps applications.
// kubectl's own library picks the files and objects. dump decodes the files, since the library's errors quote what it could not read.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/cli-runtime/pkg/resource"

	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Files are the values of -f, -R and -k.
type Files struct {
	resource.FilenameOptions
	Stdin io.Reader
}

// Given reports whether any file is named.
func (f Files) Given() bool { return len(f.Filenames) > 0 || f.Kustomize != "" }

// String names the files in a message.
func (f Files) String() string {
	var names []string
	for _, name := range append([]string{f.Kustomize}, f.Filenames...) {
		if name != "" {
			names = append(names, dump.Name(redacted(name)))
		}
	}
	return text.List(names, 3)
}

// Read returns the objects in kubectl's order. Finding none is no error.
func (f Files) Read() (documents []dump.Document, err error) {
	if f.Kustomize != "" {
		if len(f.Filenames) > 0 || f.Recursive {
			return nil, errors.New("-k cannot be used with -f or -R")
		}
		return kustomize(f.Kustomize)
	}
	for _, name := range f.Filenames {
		more, err := f.read(name)
		if err != nil {
			return nil, err
		}
		documents = append(documents, more...)
	}
	return documents, nil
}

func (f Files) read(name string) ([]dump.Document, error) {
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		return download(name)
	}
	if name == "-" {
		return walk(f.Stdin, name)
	}
	matches := []string{name}
	if _, err := os.Stat(name); err != nil {
		if matches, _ = filepath.Glob(name); len(matches) == 0 {
			return walk(nil, name) // which says why it cannot be opened
		}
	}
	var paths []string
	for _, match := range matches {
		visitors, err := resource.ExpandPathsToFileVisitors(nil, match, f.Recursive, resource.FileExtensions, nil)
		if err != nil {
			return nil, err
		}
		for _, visitor := range visitors {
			paths = append(paths, visitor.(*resource.FileVisitor).Path)
		}
	}
	return walk(nil, paths...)
}

func walk(stdin io.Reader, paths ...string) (documents []dump.Document, err error) {
	err = dump.Walk(paths, stdin, func(document dump.Document) error {
		documents = append(documents, document)
		return nil
	})
	if errors.Is(err, dump.ErrNoObjects) {
		return nil, nil
	}
	return documents, err
}

func kustomize(folder string) ([]dump.Document, error) {
	documents, err := build(resource.FilenameOptions{Kustomize: folder}, folder)
	if err != nil {
		// Kustomize's errors quote patches and the literals of Secrets.
		return nil, fmt.Errorf("-k %s cannot be built. To see why, run:\n  %s", redacted(folder), text.Command("kubectl", "kustomize", redacted(folder)))
	}
	return documents, nil
}

func download(address string) ([]dump.Document, error) {
	documents, err := build(resource.FilenameOptions{Filenames: []string{address}}, address)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be fetched, or holds more than manifests. To see why, save it and give the file", redacted(address))
	}
	return documents, nil
}

// redacted is a path as it is, and a URL without the parts that can hold a token.
func redacted(name string) string {
	parsed, err := url.Parse(name)
	if err != nil || parsed.Host == "" {
		return name
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

func build(options resource.FilenameOptions, name string) ([]dump.Document, error) {
	infos, err := resource.NewLocalBuilder().Unstructured().FilenameParam(false, &options).Flatten().Do().Infos()
	if err != nil {
		return nil, err
	}
	var built bytes.Buffer
	for _, info := range infos {
		if err := json.NewEncoder(&built).Encode(info.Object); err != nil {
			return nil, err
		}
	}
	documents, err := walk(&built, "-")
	for i := range documents {
		documents[i].Place = dump.Name(redacted(name))
	}
	return documents, err
}
