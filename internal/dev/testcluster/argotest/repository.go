package argotest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repository is a Git repository with a folder for each Application.
type Repository struct {
	// URL is an Application's repoURL.
	URL string
	// Revision is the last commit.
	Revision string
	dir      string
}

// NewRepository has no commit yet.
func NewRepository(t *testing.T) *Repository {
	t.Helper()
	r := &Repository{dir: t.TempDir()}
	r.URL = "file://" + r.dir
	r.git(t, "init", "--quiet", "--initial-branch=main")
	return r
}

// Commit replaces the manifests of those folders, in one commit.
func (r *Repository) Commit(t *testing.T, folders map[string]string) {
	t.Helper()
	for folder, manifests := range folders {
		if err := os.MkdirAll(filepath.Join(r.dir, folder), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(r.dir, folder, "manifests.yaml"), []byte(manifests), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r.git(t, "add", "--all")
	r.git(t, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--allow-empty", "--message=change")
	r.Revision = r.git(t, "rev-parse", "HEAD")
}

func (r *Repository) git(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", args...)
	cmd.Dir, cmd.Env = r.dir, []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Application is the manifest of one that deploys the folder of its own name to a namespace of this cluster.
// The metadata and the spec are further fields, in YAML's flow style.
func (r *Repository) Application(namespace, name, destination, metadata, spec string) string {
	return "---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: " + name + ", namespace: " + namespace + ", " + metadata + "}, " +
		"spec: {" + r.Spec(name, destination) + ", " + spec + "}}\n"
}

// Spec is the source and the destination of an Application, in YAML's flow style. The project is the default.
func (r *Repository) Spec(folder, destination string) string {
	return "project: default, source: {repoURL: '" + r.URL + "', targetRevision: main, path: '" + folder + "'}, " +
		"destination: {server: 'https://kubernetes.default.svc', namespace: '" + destination + "'}"
}
