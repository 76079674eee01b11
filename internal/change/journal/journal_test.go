package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/fuzzing"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

const fixtureID = "20260101-120000-0001"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture() []byte { return must(os.ReadFile(filepath.Join("testdata", fixtureID+extension))) }

func TestFormatOneIsReadAndWrittenAsItWas(t *testing.T) {
	run := must(Open("testdata", fixtureID))
	var landed []bool
	w := must(Create(t.TempDir(), run.Header))
	for _, entry := range run.Entries {
		landed = append(landed, entry.MayHaveLanded())
		if err := w.Intend(entry.Intent); err != nil {
			t.Fatal(err)
		}
		if entry.Result != nil {
			w.Record(*entry.Result)
		}
	}
	must(w.Close(false))
	if diff := cmp.Diff([]bool{true, true, false, true, false, true}, landed); diff != "" {
		t.Error(diff)
	}
	if want := (Cluster{"prod", "https://prod.example.com", "c1"}); run.Cluster != want || run.End == nil {
		t.Errorf("read %+v", run)
	}
	written, lines := must(os.ReadFile(w.file.Name())), bytes.Split(bytes.TrimSpace(fixture()), []byte("\n"))
	for _, line := range lines[1 : len(lines)-1] {
		if !bytes.Contains(written, line) {
			t.Errorf("no longer written as %s", line)
		}
	}
}

func TestAJournalTornAnywhereKeepsItsWholeLines(t *testing.T) {
	whole := fixture()
	for cut := bytes.IndexByte(whole, '\n'); cut < len(whole); cut++ {
		// A line is whole if at most its line break is lost.
		want := bytes.Count(whole[:bytes.LastIndexByte(whole[:cut+1], '\n')], []byte(`{"intent"`))
		for _, padding := range []string{"", "\x00\x00\x00"} {
			run, err := Parse(append(bytes.Clone(whole[:cut]), padding...))
			if err != nil || len(run.Entries) != want {
				t.Fatalf("cut at %d: %+v, %v; want %d entries", cut, run, err, want)
			}
		}
	}
}

func TestAJournalSavedByAnEditorReadsTheSame(t *testing.T) {
	want := must(Parse(fixture()))
	for name, saved := range map[string][]byte{
		"CRLF and blank lines": bytes.ReplaceAll(append([]byte("\n"), fixture()...), []byte("\n"), []byte("\r\n\r\n")),
		"BOM":                  append([]byte("\xef\xbb\xbf"), fixture()...),
		"UTF-16":               must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(fixture())),
	} {
		if diff := cmp.Diff(want, must(Parse(saved))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	for _, test := range []struct{ old, damaged, want string }{
		{`"format":1`, `"format":2`, "upgrade the plugin"},
		{`"format":1,`, ``, "line 1: not a journal's header"},
		{`"status":"failed",`, `"status":"fai`, "line 4: "},
		{`"status":"failed",`, ``, "line 4: the result of change 2 is incomplete"},
		{`{"result":{"n":2`, `{"result":{"n":9`, "never begun"},
		{`{"intent":{"n":2`, `{"intent":{"n":1`, "appears twice"},
		{`["metadata","labels","app"]`, `[]`, "line 2: change 1 is incomplete"},
		{`,"uid":"u1"`, ``, "line 2: change 1 is incomplete"},
	} {
		_, err := Parse(bytes.Replace(fixture(), []byte(test.old), []byte(test.damaged), 1))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s for %s: error %v, want %q", test.damaged, test.old, err, test.want)
		}
	}
}

func TestParallelWritersLoseNothingAndTheFileIsPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	w := must(Create(dir, Header{}))
	var writers sync.WaitGroup
	for n := range 200 {
		writers.Go(func() {
			if err := w.Intend(Intent{N: n + 1, Object: inventory.Ref{Kind: "Instance", Name: "i"}, Irreversible: "gone"}); err != nil {
				t.Error(err)
			}
			w.Record(Result{N: n + 1, Status: plan.Done})
		})
	}
	writers.Wait()
	must(w.Close(true))
	if run := must(Open(dir, w.ID)); len(run.Entries) != 200 || !run.End.Complete {
		t.Errorf("%d entries, end %+v", len(run.Entries), run.End)
	}
	for path, want := range map[string]fs.FileMode{dir: 0o700, w.file.Name(): 0o600} {
		if got := must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o", path, got)
		}
	}
}

func TestListSetsDamagedJournalsApart(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string][]byte{fixtureID + extension: fixture(), "bad.jsonl": []byte("x\n"), "empty.jsonl": nil, "notes": []byte("x")} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	must(must(Create(dir, Header{})).Close(true)) // wrote nothing, so is not kept
	runs, damaged, err := List(dir)
	if err != nil || len(runs) != 1 || len(damaged) != 1 || damaged[0].ID != "bad" {
		t.Errorf("got %v, %v, %v", runs, damaged, err)
	}
	if _, err := Open(filepath.Join(dir, "sub"), "../"+fixtureID); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an ID led out of the folder: %v", err)
	}
}

func TestUndoingAnUndoPutsTheRunBackInEffect(t *testing.T) {
	run := func(id, undoes string) *Run {
		return &Run{Header: Header{ID: id, Undoes: undoes}, Entries: []*Entry{{Intent: Intent{N: 1, Reverts: 1}, Result: &Result{Status: plan.Done}}}}
	}
	runs := []*Run{run("fix", ""), run("undo", "fix"), run("redo", "undo")}
	for count, want := range map[int]bool{1: false, 2: true, 3: false} {
		if markReverted(runs[:count]); runs[0].Entries[0].Reverted != want {
			t.Errorf("after %d runs, reverted is %t", count, !want)
		}
	}
}

func TestALaterRunSettlesAWriteOfUnknownOutcome(t *testing.T) {
	patch := func(value string) Intent {
		return Intent{N: 1, Action: plan.Patch, Object: inventory.Ref{Name: "x", UID: "u"}, Edits: []plan.Edit{{Path: []string{"a"}, New: []byte(value)}}}
	}
	create := Intent{N: 1, Action: plan.Create, Object: inventory.Ref{Name: "x"}}
	rewrite := Intent{N: 1, Action: plan.Patch, Rewrite: &Rewrite{Key: "k", OldHash: "1", NewHash: "2"}}
	done := &Result{Status: plan.Done}
	for name, test := range map[string]struct {
		first, later Entry
		header       Header
		stands       bool
	}{
		"the same patch":         {first: Entry{Intent: patch("1")}, later: Entry{Intent: patch("1"), Result: done}},
		"the same create":        {first: Entry{Intent: create}, later: Entry{Intent: create, Result: done}},
		"the same rewrite":       {first: Entry{Intent: rewrite}, later: Entry{Intent: rewrite, Result: done}},
		"a known outcome":        {first: Entry{Intent: patch("1"), Result: done}, later: Entry{Intent: patch("1"), Result: done}, stands: true},
		"another patch":          {first: Entry{Intent: patch("1")}, later: Entry{Intent: patch("2"), Result: done}, stands: true},
		"found to be already so": {first: Entry{Intent: patch("1")}, later: Entry{Intent: patch("1"), Result: &Result{Status: plan.Skipped}}, stands: true},
		"undone since":           {first: Entry{Intent: patch("1")}, later: Entry{Intent: patch("1"), Result: done, Reverted: true}, stands: true},
		"killed too":             {first: Entry{Intent: patch("1")}, later: Entry{Intent: patch("1")}, stands: true},
		"a redo":                 {Entry{Intent: patch("1")}, Entry{Intent: patch("1"), Result: done}, Header{Undoes: "undo"}, true},
		"another cluster":        {Entry{Intent: create}, Entry{Intent: create, Result: done}, Header{Cluster: Cluster{UID: "other"}}, true},
	} {
		markOvertaken([]*Run{{Entries: []*Entry{&test.first}}, {Header: test.header, Entries: []*Entry{&test.later}}})
		if test.first.MayHaveLanded() != test.stands {
			t.Errorf("%s: may have landed is %t", name, !test.stands)
		}
	}
}

func TestClusterIdentity(t *testing.T) {
	prod := Cluster{Server: "a", UID: "1"}
	for other, want := range map[Cluster]bool{
		{Server: "b", UID: "1"}: true, {Server: "a", UID: "2"}: false, {Server: "a"}: true, {Server: "b"}: false,
	} {
		if prod.Same(other) != want {
			t.Errorf("%+v: want %t", other, want)
		}
	}
}

// FuzzParse checks that whatever is accepted is safe to undo, and that a torn line added to it changes nothing.
func FuzzParse(f *testing.F) {
	fuzzing.Run(f, [][]byte{fixture(), fixture()[:700]}, func(t *testing.T, data []byte) {
		run, err := Parse(data)
		if err != nil {
			return
		}
		for _, entry := range run.Entries {
			if entry.Action == plan.Patch && entry.Irreversible == "" && (entry.Object.UID == "" || !havePaths(entry.Edits)) {
				t.Fatalf("accepted %+v", entry)
			}
		}
		if torn, err := Parse(append(bytes.Clone(data), "\n{\"intent\":{"...)); err == nil && len(torn.Entries) > len(run.Entries) {
			t.Fatalf("a torn line added an entry")
		}
	})
}
