package input

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

// Render is all that one application's source renders to.
type Render struct {
	// Path is the file or folder that it was read from, if it was one among several.
	Path      string
	Documents []dump.Document
}

// Name is that of the render's file or folder, without an extension.
func (r Render) Name() string {
	name := strings.TrimSuffix(filepath.Base(r.Path), ".gz")
	if isManifestFile(name) {
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

func isManifestFile(name string) bool {
	return slices.Contains(resource.FileExtensions, strings.ToLower(filepath.Ext(strings.TrimSuffix(name, ".gz"))))
}

// Render reads the files as one render, and folders to any depth. It refuses one that is cut short or, unless that is allowed, empty.
func (f Files) Render(allowEmpty bool) (render Render, err error) {
	if f.Kustomize != "" {
		if render.Documents, err = f.Read(); err == nil && len(render.Documents) == 0 && !allowEmpty {
			err = errEmpty(f.Kustomize)
		}
		return render, err
	}
	for _, path := range f.Filenames {
		documents, err := f.rendered(path, allowEmpty)
		if err != nil {
			return render, err
		}
		if len(documents) == 0 && !allowEmpty {
			return render, errEmpty(path)
		}
		render.Documents = append(render.Documents, documents...)
	}
	return render, nil
}

func errEmpty(path string) error {
	name := dump.Name(redacted(path))
	return fmt.Errorf("%s holds no objects; did the render fail? If that is meant, pass --allow-empty", name)
}

// EachRender reads every file and folder that lies in the folders as a render of its own.
func (f Files) EachRender(allowEmpty bool) (renders []Render, err error) {
	for _, folder := range f.Filenames {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, fmt.Errorf("--each needs a folder, with a file or folder for each application: %w", err)
		}
		before := len(renders)
		for _, entry := range entries {
			// Passing over any other file would take its application not to change.
			if name := entry.Name(); !strings.HasPrefix(name, ".") && filepath.Ext(name) != ".md" {
				renders = append(renders, Render{Path: filepath.Join(folder, name)})
			}
		}
		if len(renders) == before {
			return nil, fmt.Errorf("%s holds no file or folder; did the render fail?", dump.Name(folder))
		}
	}
	failures := make([]error, len(renders))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range renders {
		readers.Go(func() error {
			one, err := Files{FilenameOptions: resource.FilenameOptions{Filenames: []string{renders[i].Path}}}.Render(allowEmpty)
			renders[i].Documents, failures[i] = one.Documents, err
			return nil
		})
	}
	return renders, cmp.Or(readers.Wait(), cmp.Or(failures...)) // the first by name, on every run
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.IsDir()
}

func (f Files) rendered(path string, allowEmpty bool) ([]dump.Document, error) {
	if isFolder(path) {
		return renderedFolder(path, allowEmpty)
	}
	stream := &ending{Reader: f.Stdin}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return f.read(path) // a URL or a pattern, or else it says what is wrong
		}
		defer file.Close()
		stream.Reader = file
	}
	var documents []dump.Document
	err := dump.WalkStream(path, stream, func(document dump.Document) error {
		documents = append(documents, document)
		return nil
	})
	switch {
	case err == nil && len(documents) == 0:
		return nil, nil
	case err != nil:
		return nil, err
	case stream.midLine():
		return nil, fmt.Errorf("%s ends in the middle of a line, so the render may be cut short. If it is whole, end it with a line break", dump.Name(path))
	}
	return documents, checkWhole(documents[len(documents)-1])
}

// renderedFolder reads each manifest as a file that was named, so that one which a renderer left broken is an error.
// It lets a file end without a line break, since people write some of these by hand.
func renderedFolder(folder string, allowEmpty bool) (documents []dump.Document, err error) {
	root := folder + string(filepath.Separator) // which follows a link to it
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
			return nil
		case describesBuild(path):
			return fmt.Errorf("%s has a %s, so it is a source and not a render: give what it builds to, or for Kustomize use -k",
				dump.Name(filepath.Dir(path)), entry.Name())
		case !isManifestFile(path) && !isFolder(path):
			return nil
		}
		more, err := walk(nil, path)
		if documents = append(documents, more...); len(more) > 0 && err == nil {
			return checkWhole(more[len(more)-1])
		}
		if info, errStat := os.Stat(path); errStat == nil && info.Size() == 0 && !allowEmpty {
			return errEmpty(path)
		}
		return err
	})
	return documents, err
}

// describesBuild holds for Kustomize's and Helm's own files. A manifest that only has such a name, as Flux's may, is an object.
func describesBuild(path string) bool {
	if !slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml"}, filepath.Base(path)) {
		return false
	}
	documents, _ := walk(nil, path) // one that cannot be read is no object
	return len(documents) == 0 || documents[0].Object.Type.Group == "kustomize.config.k8s.io"
}

// ending remembers how a stream starts and ends.
type ending struct {
	io.Reader
	first, last byte
}

func (e *ending) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if content := bytes.TrimRight(p[:n], "\x00"); len(content) > 0 { // UTF-16 pads a line break with a zero
		if e.first == 0 {
			e.first = content[0]
		}
		e.last = content[len(content)-1]
	}
	return n, err
}

// midLine holds for YAML with no line break at its end, which no renderer writes. JSON and gzip show for themselves that they are whole.
func (e *ending) midLine() bool {
	const gzipMagic = 0x1f
	return e.first != gzipMagic && !strings.ContainsRune("\n\r}]", rune(e.last))
}

var podContainers = []string{"spec", "template", "spec", "containers"}

// required is, for some kinds, a field without which the API server refuses an object. It comes late in a manifest.
var required = map[string][]string{
	"Deployment.apps": podContainers, "StatefulSet.apps": podContainers, "DaemonSet.apps": podContainers, "Job.batch": podContainers,
	"CronJob.batch": append([]string{"spec", "jobTemplate"}, podContainers...),
	"Pod":           {"spec", "containers"}, "Service": {"spec"}, "PersistentVolumeClaim": {"spec", "resources", "requests", "storage"},
	"CustomResourceDefinition.apiextensions.k8s.io": {"spec", "versions"},
}

// checkWhole is for a stream's last object, since YAML that is cut between two lines is still YAML.
func checkWhole(last dump.Document) error {
	path := required[last.Object.GroupKind().String()]
	var object unstructured.Unstructured
	if path == nil || object.UnmarshalJSON(last.JSON) != nil {
		return nil
	}
	if value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...); value == nil {
		return fmt.Errorf("%s: %s is the last object and has no %s, so the render is cut short", last.Place, last.Object, strings.Join(path, "."))
	}
	return nil
}
