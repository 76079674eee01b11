package owner

import (
	"errors"
	"fmt"
	"io"

	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

// readManifest reads the output of helm template.
func readManifest(stdin io.Reader, path string) (helm.Manifest, error) {
	var objects []helm.Rendered
	err := dump.Walk([]string{path}, stdin, func(document dump.Document) error {
		objects = append(objects, helm.Rendered{JSON: document.JSON, List: document.List, Source: document.Source})
		return nil
	})
	if err != nil && !errors.Is(err, dump.ErrNoObjects) {
		return helm.Manifest{}, err
	}
	manifest, err := helm.FromRendered(objects)
	if err != nil {
		return helm.Manifest{}, fmt.Errorf("%s: %w", dump.Name(path), err)
	}
	return manifest, nil
}
