package conformance

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// TestConformanceOfEachRule covers the rules that random workloads reach seldom or never.
func TestConformanceOfEachRule(t *testing.T) {
	t.Parallel()
	var flags []string
	if testcluster.ServerVersion(t).AtLeast(version.MajorMinor(1, 37)) {
		flags = []string{"--feature-gates=GenericWorkload=true", "--runtime-config=scheduling.k8s.io/v1beta1=true"} // for PodGroups
	}
	tryDirected(t, startCluster(t, flags...), "testdata/rules.txtar", nil)
}

// A directedCase is a file in an archive: steps, a line of three dashes, and manifests, in which ${NS} is
// the case's namespace. An OBJECT is Kind/name, and a name may end in a *. The steps are:
//
//	since VERSION            the case needs an API that older servers lack
//	first OBJECT PATCH       a merge patch, sent once the manifests have settled and before anything is predicted
//	status OBJECT PATCH      the same, of the status
//	patch OBJECT PATCH       a request
//	delete OBJECT [POLICY]   a request
//	want OBJECT ANSWER...    all that is predicted for it, such as "deleted recreated" or "deleted disk"
//
// Every object is also compared with what the controllers then do, as in the random test.
type directedCase struct {
	trial
	name, manifests string
	steps           map[string][]step
}

type step struct{ object, rest string }

func tryDirected(t *testing.T, cluster *testcluster.Cluster, archive string, destroyed func(string) bool) {
	cases := readDirected(t, archive)
	inParallel(cases, func(c *directedCase) { cluster.LoadIn(t, c.namespace, c.manifests) })
	cluster.Settle(t)
	j := newJudge(t, cluster, new(tally))
	for _, c := range cases {
		for verb, subresources := range map[string][]string{"first": nil, "status": {"status"}} {
			for _, s := range c.steps[verb] {
				for _, o := range c.find(j, s.object) {
					must(t, j.patch(request{target: o, patch: j.withUIDs(c, s.rest)}, metav1.PatchOptions{}, subresources...))
				}
			}
		}
	}
	cluster.Settle(t)
	j = newJudge(t, cluster, j.counted)
	j.destroyed = destroyed
	var trials []*trial
	for _, c := range cases {
		for _, s := range c.steps["patch"] {
			c.requests = append(c.requests, request{target: c.find(j, s.object)[0], patch: s.rest})
		}
		for _, s := range c.steps["delete"] {
			c.requests = append(c.requests, request{target: c.find(j, s.object)[0], policy: metav1.DeletionPropagation(cmp.Or(s.rest, "Background"))})
		}
		trials = append(trials, &c.trial)
	}
	j.try(trials)
	for _, c := range cases {
		for _, s := range c.steps["want"] {
			for _, o := range c.find(j, s.object) {
				if got := c.answer(o); got != s.rest {
					t.Errorf("%s: the answer for %s is %q, want %q", c.name, o, got, s.rest)
				}
			}
		}
	}
	t.Log(j.counted)
}

func readDirected(t *testing.T, archive string) (cases []*directedCase) {
	content, err := os.ReadFile(filepath.FromSlash(archive))
	must(t, err)
	server := testcluster.ServerVersion(t)
	for i, file := range txtar.Parse(content).Files {
		c := &directedCase{name: file.Name, steps: map[string][]step{}}
		c.namespace, c.history = fmt.Sprint("case-", i), []string{file.Name}
		steps, manifests, _ := strings.Cut(strings.ReplaceAll(string(file.Data), "${NS}", c.namespace), "\n---\n")
		c.manifests = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + c.namespace + "}}\n---\n" + manifests
		for line := range strings.Lines(steps) {
			verb, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
			if !slices.Contains([]string{"", "#", "since", "first", "status", "patch", "delete", "want"}, verb) {
				t.Fatalf("%s: unknown step %q", c.name, line)
			}
			object, rest, _ := strings.Cut(arguments, " ")
			c.steps[verb] = append(c.steps[verb], step{object, rest})
		}
		if since := c.steps["since"]; since != nil && server.LessThan(version.MustParseGeneric(since[0].object)) {
			t.Logf("%s: Kubernetes %s has no such API", c.name, server)
			continue
		}
		cases = append(cases, c)
	}
	return cases
}

// find looks among the case's own objects, and then among those that the API server made.
func (c *directedCase) find(j *judge, pattern string) []*inventory.Object {
	for _, namespace := range []string{c.namespace, "", metav1.NamespaceDefault} {
		found := slices.DeleteFunc(j.objectsOf(namespace), func(o *inventory.Object) bool {
			matches, err := filepath.Match(pattern, o.Type.Kind+"/"+o.Name)
			must(j.t, err)
			return !matches
		})
		if len(found) > 0 {
			return found
		}
	}
	j.t.Fatalf("%s: there is no %s", c.name, pattern)
	return nil
}

// withUIDs replaces each @Kind/name with that object's UID.
func (j *judge) withUIDs(c *directedCase, patch string) string {
	for _, o := range j.objectsOf(c.namespace) {
		patch = strings.ReplaceAll(patch, `"@`+o.Type.Kind+"/"+o.Name+`"`, string(o.UID))
	}
	return patch
}
