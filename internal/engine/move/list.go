package move

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

// listPath is q.List, or else a file for each source cluster and namespace, beside the journals.
func (q Question) listPath(source *inventory.Cluster, namespace string) (string, error) {
	if q.List != "" {
		return q.List, nil
	}
	journals, err := journal.DefaultDir()
	if err != nil {
		return "", errors.New("there is no home folder for the list of hosts: name a file with --expected")
	}
	cluster := url.QueryEscape(cmp.Or(string(source.UID), source.Server))
	return filepath.Join(filepath.Dir(journals), "pivot", cluster, url.QueryEscape(namespace)+".json"), nil
}

func (q Question) loadList(path string) (pivot.Expected, error) {
	data, err := dump.ReadText(path, q.From.Stdin)
	if err != nil {
		return pivot.Expected{}, err
	}
	expected, err := pivot.ParseExpected(data)
	if err != nil {
		return expected, fmt.Errorf("%s: %w", dump.Name(path), err)
	}
	return expected, nil
}

// SaveList writes the list, and returns where. It overwrites nothing but an earlier list of the namespace.
func SaveList(q Question, prepared Prepared) (string, error) {
	expected := prepared.preparation.Expected
	path, err := q.listPath(expected.Source, expected.Namespace)
	if err != nil {
		return "", err
	}
	if path == "-" {
		return "", errors.New("--expected must name a file to save the list in")
	}
	if expected, err = q.succeed(path, prepared.preparation); err == nil {
		err = replaceFile(path, expected)
	}
	if err != nil {
		return "", fmt.Errorf("nothing was changed, since the list of hosts cannot be saved (choose a file with --expected): %w", err)
	}
	return path, nil
}

func (q Question) succeed(path string, prepared pivot.Preparation) (pivot.Expected, error) {
	expected := prepared.Expected
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return expected, nil
	case err != nil:
		return expected, err
	case !info.Mode().IsRegular():
		return expected, fmt.Errorf("%s is not a regular file", path)
	case info.Size() == 0:
		return expected, nil
	}
	earlier, err := q.loadList(path)
	if err == nil && earlier.Namespace != expected.Namespace {
		err = fmt.Errorf("%s is the list of namespace %s", path, earlier.Namespace)
	}
	return prepared.Succeed(earlier), err
}

// replaceFile leaves the earlier list whole if the new one cannot be written.
func replaceFile(path string, expected pivot.Expected) error {
	data, err := json.MarshalIndent(expected, "", " ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".expected-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // already gone, unless something failed
	_, err = file.Write(append(data, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
