package dump

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/fuzzing"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// canonical also fails on a repeated key.
func canonical(t testcluster.T, encoded []byte) string {
	t.Helper()
	value := jsontext.Value(encoded).Clone()
	must(t, value.Format(jsontext.ReorderRawObjects(true)))
	return string(value)
}

// agreesWithFullParser reports whether the fast converter took the input, and fails if it was wrong.
func agreesWithFullParser(t testcluster.T, input string) bool {
	t.Helper()
	got, ok := new(blockYAML).convert([]byte(input))
	if ok {
		want, err := yaml.YAMLToJSON([]byte(input))
		if err != nil {
			t.Fatalf("accepted %q, which the full parser refuses: %v", input, err)
		}
		if want, got := canonical(t, want), canonical(t, got); want != got {
			t.Fatalf("%q\nwant %s\ngot  %s", input, want, got)
		}
	}
	return ok
}

var kubectlStyle = []string{
	"a: b\nc:\n- d\n- e: f\n  g: {}\n- - h\n  - []\n-\ni:\n  j:\n",
	"f:metadata:\n  .: {}\n  k:{\"name\":\"app\"}:\n    f:image: {}\n\"80\": x\n'y': z\n",
	"a: long text\n  - folded\n\n  twice\nb: 'it''s\n  quoted'\nc: \"a\\n\\tb\\\n  \\ c \\u00e9\\x41\"\n",
	"a: |\n  one\n\n    two\n  # three\nb: |-\n  x\nc: |+\n  x\n\nd: |2\n    x\n  y\n",
	"a:\n- 0\n- 12\n- -3\n- 0.5\n- 1e3\n- 0x1F\n- 010\n- 1_000\n- 500m\n- 10.0.0.1\n- 2026-01-02T03:04:05Z\n- 12345678901234567890\n",
	"a:\n- yes\n- No\n- ~\n- null\n- --flag=a:b\n- http://a/b#c\n- é😀\n# comment\n",
}

var unusual = []string{
	"a: 1\na: 2\n", "a: &x 1\nb: *x\n", "<<:\n  a: 1\n", "a: >\n  b\n", "a: [1]\n", "a: b # c\n", "? a\n: b\n", "a: !!str 1\n",
	"a:\tb\n", "a: b\rc: d\n", "a: b\u2028c\n", "1: a\n", "on: a\n", "a: .inf\n", "a: \"b\nc\"\n", "a: b: c\n", "a: b\n c: d\n", " a: b\nc: d\n",
}

func TestFastConverterTakesKubectlStyleAndNoOther(t *testing.T) {
	for _, input := range kubectlStyle {
		if !agreesWithFullParser(t, input) {
			t.Errorf("declined %q", input)
		}
	}
	for _, input := range unusual {
		if agreesWithFullParser(t, input) {
			t.Errorf("took %q", input)
		}
	}
}

var yamlFragments = []string{
	"\n", "\n", "\n  ", "\n  ", "\n    ", "\n- ", " ", "- ", "-", ": ", ":", "a", "b: ", "c:\n", "some longer words to fold ", "'", `"`, `\`, "#", " #",
	"|", "|-", "|+", "|2", "{}", "[]", "1", "0", ".", "e", "_", "x", "no", "~", "é", "---", "&a ", "*a", "? ", ",",
}

func yamlSoup() *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(yamlFragments), 0, 14), func(parts []string) string { return strings.Join(parts, "") })
}

func TestYAMLConformance(t *testing.T) {
	type spec struct {
		Fields map[string]string `json:"fields"`
		Rows   [][]string        `json:"rows"`
	}
	soup, specs := yamlSoup(), rapid.Custom(func(t *rapid.T) spec {
		return spec{
			rapid.MapOfN(rapid.StringMatching(`[a-c1.:]{1,3}`), yamlSoup(), 0, 3).Draw(t, "fields"),
			rapid.SliceOfN(rapid.SliceOfN(yamlSoup(), 0, 2), 0, 2).Draw(t, "rows"),
		}
	})
	runs, taken := testcluster.Size(2000, 30_000), 0
	for seed := range runs {
		agreesWithFullParser(t, "k: "+soup.Example(seed)+"\n")
		agreesWithFullParser(t, "k:\n- "+soup.Example(seed)+"\n")
		agreesWithItemByItem(t, soup.Example(seed))
		if written, err := yaml.Marshal(specs.Example(seed)); err == nil && agreesWithFullParser(t, string(written)) {
			taken++
		}
	}
	if taken < runs*3/4 {
		t.Errorf("took only %d of %d documents in kubectl's style", taken, runs)
	}
}

// agreesWithItemByItem puts the text between the items of a list, and compares with parsing the list whole.
func agreesWithItemByItem(t testcluster.T, between string) {
	t.Helper()
	list := "apiVersion: v1\nitems:\n" + asItem(secretYAML("a")) + asItem(secretYAML("b")) + "  k: " + between + "\n" +
		asItem(secretYAML("c")) + "  l: " + between + "\n" + asItem(secretYAML("d")) + "kind: List\n"
	if strings.Contains(list, "\n---") || strings.Contains(list, "\n...") || strings.Contains(list, logStart) {
		return
	}
	var want []string
	whole, _, wantErr := parseYAML([]byte(list), 1)
	if wantErr == nil {
		_, want, wantErr = walked(string(whole))
	}
	_, got, err := walked(list)
	if (err == nil) != (wantErr == nil) {
		t.Fatalf("%q\nwhole: %v\nitem by item: %v", list, wantErr, err)
	}
	if err == nil {
		same(t, canonical(t, []byte("["+strings.Join(want, ",")+"]")), canonical(t, []byte("["+strings.Join(got, ",")+"]")))
	}
}

func FuzzFastConverter(f *testing.F) {
	fuzzing.Run(f, slices.Concat(kubectlStyle, kubectlStyle, unusual), func(t *testing.T, input string) { agreesWithFullParser(t, input) })
}

func FuzzItemByItem(f *testing.F) {
	corpus := append(slices.Clone(yamlFragments), "&a 1\n  m: *a", "[1,\n2]", "|+\n    a\n\n# b", "\r...", "\u0085...", "\u2028...", "\u2029...")
	fuzzing.Run(f, corpus, func(t *testing.T, between string) { agreesWithItemByItem(t, between) })
}

// FuzzRead holds that nothing panics or hangs, and that whatever is read survives a snapshot.
func FuzzRead(f *testing.F) {
	corpus := []string{
		wholeSecret, snapshotOf(f, everything(f)), copyOf("old", "7", 1) + "---\n" + copyOf("new", "10", 2),
		strings.Join(terminalLines, "\n") + "\n\ufeff" + secretJSON("a") + "\ufeff" + secretJSON("b"),
		files{"namespaces/shop/core/pods.yaml": typedList("v1", "Pod", "shop/a")}.tar(f),
	}
	for _, shape := range slices.Sorted(maps.Keys(twoSecrets)) {
		corpus = append(corpus, twoSecrets[shape])
	}
	fuzzing.Run(f, corpus, func(t *testing.T, input string) {
		// As a member of an archive, a broken file is read on past its faults.
		if _, err := readInput(files{"a.json": secretJSON("z"), "b.yaml": input}.tar(t)); err != nil && !strings.Contains(input, "Snapshot") {
			t.Errorf("in an archive: %v", err)
		}
		if inv, err := readInput(input, typeDetail.Need); err == nil {
			sameInventory(t, inv, mustRead(t, snapshotOf(t, inv)))
		}
		_, bodies, _ := walked(input)
		for _, body := range bodies {
			same(t, true, json.Valid([]byte(body)))
		}
	})
}
