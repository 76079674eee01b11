// Package managerstest holds the checks between GitOps managers, and the steps of a transfer, to a real controller.
// The same story is told to Argo CD and to Flux.
package managerstest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/shlex"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/gitops"
)

// User runs the plugin in one namespace.
type User struct {
	*testing.T
	*testcluster.Shell
	Cluster   *testcluster.Cluster
	Namespace string
}

// NewUser makes the namespace, if need be.
func NewUser(t *testing.T, cluster *testcluster.Cluster, namespace string) User {
	cluster.LoadIn(t, namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: bystander}}")
	return User{t, cluster.In(t, namespace).Shell(t), cluster, namespace}
}

// Report is what the tests read of one.
type Report struct {
	Findings []finding.Finding
	Steps    []gitops.Step
	Causes   []struct {
		Kind, Message string
		Remedies      []struct{ Command string }
	}
	Code int `json:"-"`
}

// Ask runs a command line, or a remedy, for its report.
func (u User) Ask(line string) (r Report) {
	u.Helper()
	result := u.Shell.Run(u.T, "kubectl-owner", append(u.words(strings.TrimPrefix(line, "kubectl owner ")), "-o", "json")...)
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil {
		u.Fatalf("%s: %v\n%s", line, err, result.Stderr)
	}
	r.Code = result.Code
	return r
}

// Show runs a command line for what it prints.
func (u User) Show(code int, line string) string {
	u.Helper()
	out := u.Exits(u.T, code, "kubectl-owner", u.words(line)...).Stdout
	u.Logf("$ kubectl owner %s\n%s", line, out)
	return out
}

// Paste runs a kubectl command that the plugin has printed.
func (u User) Paste(remedy string) {
	u.Helper()
	u.Exits(u.T, 0, "kubectl", u.words(remedy)[1:]...)
}

func (u User) words(line string) []string {
	u.Helper()
	words, err := shlex.Split(line)
	if err != nil || len(words) == 0 {
		u.Fatalf("%q: %v", line, err)
	}
	return words
}

// Finds waits until an audit with those flags finds, in the namespace, just these: "NAME CHECK SEVERITY FATE". It returns them by name.
func (u User) Finds(flags string, want ...string) (found map[string]finding.Finding) {
	u.Helper()
	testcluster.Eventually(u.T, func() error {
		var got []string
		found = map[string]finding.Finding{}
		for _, f := range u.Ask("audit --settle=0 --checks " + gitops.Contested + "," + gitops.ManagerGone + "," + gitops.CopiedLabel + " " + flags).Findings {
			if f.Object.Namespace == u.Namespace {
				got, found[f.Object.Name] = append(got, fmt.Sprint(f.Object.Name, " ", f.Check, " ", f.Severity, " ", f.Eventually)), f
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("audit %s:\n%s", flags, cmp.Diff(want, got))
		}
		return nil
	})
	return found
}

// UID is "" for an object that is gone, or going.
func (u User) UID(kind, name string) types.UID {
	u.Helper()
	if o := u.Cluster.Get(u.T, "v1", kind, u.Namespace, name); o != nil && o.GetDeletionTimestamp() == nil {
		return o.GetUID()
	}
	return ""
}

// AnyPod waits for one, and returns it as pod/NAME.
func (u User) AnyPod() (pod string) {
	u.Helper()
	testcluster.Eventually(u.T, func() error {
		if pod, _, _ = strings.Cut(u.Exits(u.T, 0, "kubectl", "get", "pods", "-o", "name").Stdout, "\n"); pod == "" {
			return errors.New("there is no Pod yet")
		}
		return nil
	})
	return pod
}

// Folder is ConfigMaps by name, with their annotations.
type Folder map[string]map[string]string

// Manifests writes them out.
func (f Folder) Manifests(namespace string) (manifests string) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		annotations, _ := json.Marshal(f[name]) // strings always encode
		manifests += fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s, annotations: %s}\n", name, namespace, annotations)
	}
	return manifests
}

// Applications are two that prune automatically, and delete their objects with them.
type Applications struct {
	Tool *gitops.Tool
	// Home is the namespace of both.
	Home, Old, New string
	// ByLabel says that the only mark is app.kubernetes.io/instance, which proves no manager gone.
	ByLabel bool
	// Keep is the annotation that spares an object.
	Keep map[string]string
	// Deploy commits to an application's source, and returns once that is applied and pruned.
	Deploy func(name, manifests string)
	// Delete returns once the application has gone.
	Delete func(name string, cascade bool)
}

// Moves moves objects from the old application to the new, with the plugin's steps and without.
func Moves(u User, a Applications) {
	old := Folder{"kept": a.Keep, "moved": nil, "rushed": nil, "contested": nil, "ignored": nil, "spared": a.Keep}
	heir := Folder{"own": nil, "contested": nil, "ignored": nil, "spared": a.Keep}
	// The old application always syncs last before a move, and first in it, which is the order that loses objects.
	deployOld, deployNew := func() { a.Deploy(a.Old, old.Manifests(u.Namespace)) }, func() { a.Deploy(a.New, heir.Manifests(u.Namespace)) }
	deployNew()
	deployOld()
	moved, contested := u.UID("ConfigMap", "moved"), u.UID("ConfigMap", "contested")

	conflicts := []string{"contested gitops-contested error kept", "ignored gitops-contested error kept", "spared gitops-contested info kept"}
	remedy := u.Finds("", conflicts...)["contested"].Remedy
	u.Finds("-A configmaps", conflicts...)
	dump := u.Exits(u.T, 0, "kubectl", "get", "configmaps,"+strings.ToLower(a.Tool.Kind.Kind)+"s", "-A", "-o", "json").Stdout
	if err := os.WriteFile(filepath.Join(u.Home, "dump.json"), []byte(dump), 0o600); err != nil {
		u.Fatal(err)
	}
	u.Finds("-f dump.json", conflicts...)
	u.Show(1, "audit configmap/contested --settle=0")
	if got := actions(u.Ask(remedy)); !strings.HasPrefix(got, "protect ") {
		u.Errorf("the remedy %q gives the steps %q", remedy, got)
	}

	transfer := "transfer configmap/moved configmap/contested --" + a.Tool.Flag + " " + a.Home + "/" + a.New
	u.Show(1, transfer)
	expect := func(want string) (r Report) {
		u.Helper()
		testcluster.Eventually(u.T, func() error {
			if r = u.Ask(transfer); actions(r) != want || (r.Code == 0) != (want == "") {
				return fmt.Errorf("exit %d with the steps %q, want %q", r.Code, actions(r), want)
			}
			return nil
		})
		return r
	}
	marks := expect("protect await-protected move await-moved unprotect").Steps[0].Annotations
	old["moved"], old["contested"], heir["contested"] = marks, marks, marks
	deployNew()
	deployOld()
	expect("move await-moved unprotect")

	for _, name := range []string{"moved", "rushed", "contested", "ignored"} {
		delete(old, name)
	}
	deployOld()
	testcluster.Eventually(u.T, func() error {
		if u.UID("ConfigMap", "rushed")+u.UID("ConfigMap", "ignored") != "" {
			return fmt.Errorf("%s has not pruned what nothing protects, so the steps prove nothing", a.Old)
		}
		return nil
	})
	if r := u.Ask(transfer); r.Code != 1 {
		u.Errorf("exit %d before the new application has the objects", r.Code)
	}
	heir["moved"] = marks
	delete(heir, "ignored")
	deployNew()
	expect("")

	heir["moved"], heir["contested"] = nil, nil
	deployNew()
	a.Delete(a.Old, true)
	if u.UID("ConfigMap", "moved") != moved || u.UID("ConfigMap", "contested") != contested {
		u.Fatal("an object that was moved by the steps has been deleted")
	}
	if a.ByLabel {
		u.Finds("")
		return
	}
	u.Finds("", "kept gitops-manager-gone info kept")

	// The remedy for an orphan is an application that adopts it.
	heir["kept"] = nil
	deployNew()
	u.Finds("")
	a.Delete(a.New, false)
	u.Finds("configmap/moved", "moved gitops-manager-gone warning kept")
}

// actions are those of the steps, each once.
func actions(r Report) string {
	var names []string
	for _, step := range r.Steps {
		names = append(names, string(step.Action))
	}
	return strings.Join(slices.Compact(names), " ")
}
