//go:build backends

package owner_test

import (
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// readOnlyRoot holds those files, and nothing in it can be written.
func readOnlyRoot(t *testing.T, files map[string][]byte) string {
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, content, 0o555); err != nil {
			t.Fatal(err)
		}
	}
	setMode := func(mode fs.FileMode) {
		if err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, mode) }); err != nil {
			t.Error(err)
		}
	}
	setMode(0o555)
	t.Cleanup(func() { setMode(0o755) })
	return root
}

// This needs root, or unprivileged user namespaces, to change the root folder.
func TestRunsAsInAPod(t *testing.T) {
	d := deployBase(t)
	binary, err := os.ReadFile(testcluster.Plugin(t, "kubectl-owner"))
	if err != nil {
		t.Fatal(err)
	}
	const account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	root := readOnlyRoot(t, map[string][]byte{
		"/kubectl-owner": binary, d.container.VolumeMounts[0].MountPath + "/baseline.yaml": []byte(d.baseline),
		account + "token": []byte(d.token), account + "ca.crt": d.cluster.Config.CAData, account + "namespace": []byte("kubectl-owner"),
	})
	server, err := url.Parse(d.cluster.Config.Host)
	if err != nil {
		t.Fatal(err)
	}
	const user = 65532
	confined := &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: user, Gid: user}}
	if os.Getuid() != 0 {
		confined = &syscall.SysProcAttr{
			Chroot: root, Cloneflags: syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
		}
	}
	for want, args := range map[string][]string{
		"Not read, and accepted: secrets": d.container.Args,
		"in namespace kubectl-owner":      {"audit", "--exclude-resources=secrets", d.container.Args[3], "--request-timeout=2m"},
	} {
		cmd := exec.CommandContext(t.Context(), "/kubectl-owner", args...)
		cmd.Dir, cmd.SysProcAttr = "/", confined
		cmd.Env = []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}
		if result := testcluster.Capture(t, cmd); result.Code != 0 || result.Stderr != "" || !strings.Contains(result.Stdout, want) {
			t.Errorf("%v: want %q, got %+v", args, want, result)
		}
	}
}
