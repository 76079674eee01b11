package helm

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func TestDeletes(t *testing.T) {
	w := newWorld(t, "")
	w.revision("shop/a", 1, "superseded", "Secret first")
	w.revision("shop/a", 2, "deployed", "Secret first", "Secret deployed", "Secret live-keep", "Widget w", "ClusterRole shop/reader")
	w.revision("shop/a", 3, "failed", "Secret first", "Secret failed", "Secret live-keep", "Secret stored-keep keep")
	for _, object := range []string{
		"Secret shop/first", "Secret shop/deployed", "Secret shop/failed", "Secret shop/live-keep keep",
		"Secret shop/stored-keep", "Widget shop/w", "ClusterRole reader",
	} {
		w.object(object, "shop/a")
	}
	ix := NewIndex(w.inv)
	release, err := ix.Find(id("shop/a"))
	if err != nil {
		t.Fatal(err)
	}
	upgrade := func(next Manifest) func() (Operation, error) {
		return func() (Operation, error) { return release.Upgrade(next) }
	}
	respelt := []Entry{
		{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "first"},
		{APIVersion: "example.com/v2", Kind: "Widget", Name: "w"},
		{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: "reader"},
	}
	hook := func(name string, on Verb) Hook {
		return Hook{Entry{APIVersion: "v1", Kind: "Secret", Name: name}, []Verb{on}}
	}
	for name, test := range map[string]struct {
		operation func() (Operation, error)
		want      []string
	}{
		"an upgrade starts from the deployed revision": {upgrade(Manifest{Objects: respelt}), []string{"deployed"}},
		"a hook ignores the policy": {
			upgrade(Manifest{Objects: respelt, Hooks: []Hook{hook("live-keep", Upgrade), hook("failed", Test)}}), []string{"live-keep", "deployed"},
		},
		"a rollback starts from the last":      {func() (Operation, error) { return release.Rollback(0) }, []string{"failed", "stored-keep"}},
		"an uninstall heeds the stored policy": {release.Uninstall, []string{"first", "failed", "live-keep"}},
	} {
		op, err := test.operation()
		op = op.By(Client{Version: func() *version.Version { return version.MajorMinor(4, 2) }})
		deletes, _ := ix.Deletes(op)
		var got []string
		for _, request := range deletes {
			got = append(got, request.Object.Name)
		}
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestFind(t *testing.T) {
	w := newWorld(t, "")
	w.revision("shop/twice", 1, "deployed")
	w.store("ConfigMap", "shop", newWritten(id("shop/twice"), 1, "deployed", ""))
	ix := NewIndex(w.inv)
	if _, err := ix.Find(id("other/twice")); !errors.Is(err, ErrNoRelease) {
		t.Errorf("in another namespace: %v", err)
	}
	if _, err := ix.Find(id("shop/twice")); err == nil || errors.Is(err, ErrNoRelease) {
		t.Errorf("in both drivers: %v", err)
	}
}

func TestGate(t *testing.T) {
	w := newWorld(t, "")
	own := w.revision("shop/a", 1, "deployed", "Secret own")
	w.revision("shop/b", 1, "superseded", "Secret was-listed")
	record := w.revision("shop/b", 2, "deployed", "Secret listed")
	var doomed []finding.Affected
	for _, o := range []*inventory.Object{
		own, record, w.object("Secret shop/own", "shop/a"), w.object("Secret shop/bare", ""),
		w.object("Secret shop/was-listed", "shop/a"), w.object("Secret shop/listed", ""), w.object("Secret shop/named", "shop/c"),
	} {
		doomed = append(doomed, finding.Affected{Object: o.Ref(), Outcome: finding.Settled(finding.Deleted)})
	}
	doomed = append(doomed, finding.Affected{Object: w.object("Secret shop/spared", "shop/c").Ref(), Outcome: finding.Settled(finding.Kept)})
	want := []string{
		"error helm-deletes-foreign Secret shop/listed by shop/b",
		"error helm-deletes-foreign Secret shop/named by shop/c",
		"error helm-deletes-foreign Secret shop/sh.helm.release.v1.b.v2 by shop/b",
	}
	got := summarise(NewIndex(w.inv).Objections(Operation{Release: id("shop/a")}, doomed))
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnOwnerDoesNotHideADirectDeletion(t *testing.T) {
	w := newWorld(t, "")
	w.revision("shop/a", 1, "deployed", "Secret x")
	w.revision("shop/b", 1, "deployed", "Deployment web")
	x := w.object("Secret shop/x", "shop/b", w.object("Deployment shop/web", "shop/b"))
	ix := NewIndex(w.inv)
	op, err := ix.byName["a"][0].Uninstall()
	if err != nil {
		t.Fatal(err)
	}
	found, _ := ix.Objections(op, []finding.Affected{{Object: x.Ref(), Outcome: finding.Settled(finding.Deleted)}})
	if len(found) != 1 || found[0].Remedy != "kubectl owner transfer secret/x -n shop --to-release shop/b" {
		t.Errorf("got %+v", found)
	}
}
