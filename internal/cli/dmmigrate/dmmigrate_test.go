package dmmigrate_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/dmmigrate"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func TestScripts(t *testing.T) {
	testcluster.Scripts(t, testscript.Params{Dir: "testdata"}, "kubectl-dm_migrate", "kubectl-owner")
}

// behaviour is what the data mover does with a profile.
type behaviour struct {
	Default, LogStdout, StoreStdout, CreateDestDir bool
	Slots, MaxSlots, ProgressIntervalSeconds       int
	Command                                        string
}

// site is a cluster with one version of the profiles' CRD, and a user with the documented rights.
type site struct {
	*testcluster.Cluster
	version string
	user    testcluster.Access
}

func newSite(t *testing.T, crds, version string) site {
	c := testcluster.New(t)
	c.InstallCRDs(t, crds)
	c.Load(t, `{apiVersion: v1, kind: Namespace, metadata: {name: nnf-system}}`)
	return site{c, version, c.User(t, testcluster.Grant{Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"nnf.cray.hpe.com"}, Resources: []string{"nnfdatamovementprofiles"}, Verbs: []string{"get", "list", "create", "patch"}},
		{APIGroups: []string{"nnf.cray.hpe.com", "dataworkflowservices.github.io"}, Resources: []string{"nnfdatamovements", "workflows"}, Verbs: []string{"get", "list"}},
		{APIGroups: []string{""}, Resources: []string{"namespaces"}, ResourceNames: []string{"kube-system"}, Verbs: []string{"get"}},
	}})}
}

func (s site) migrate(t *testing.T, code cli.ExitCode, config string, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	streams := genericiooptions.IOStreams{In: strings.NewReader(config), Out: &out, ErrOut: &out}
	args = append(args, "-f", "-", "--kubeconfig", s.user.Kubeconfig, "--journal-dir", t.TempDir())
	if got := cli.Run(t.Context(), dmmigrate.New, streams, args); got != code {
		t.Fatalf("%v exited %d, not %d:\n%s\non:\n%s", args, got, code, &out, config)
	}
	return out.String()
}

// takeProfiles returns the stored profiles, and deletes them.
func (s site) takeProfiles(t *testing.T) map[string]behaviour {
	t.Helper()
	profiles := s.Resource(t, "nnf.cray.hpe.com/"+s.version, "NnfDataMovementProfile", "nnf-system")
	list, err := profiles.List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	stored := map[string]behaviour{}
	for _, item := range list.Items {
		var profile struct{ Data behaviour }
		if body, _ := item.MarshalJSON(); json.Unmarshal(body, &profile) != nil {
			t.Fatalf("cannot decode %s", body)
		}
		stored[item.GetName()] = profile.Data
		s.Delete(t, &item, metav1.DeletePropagationBackground)
	}
	return stored
}

func (s site) keeps(t *testing.T, config string, want map[string]behaviour) {
	t.Helper()
	s.migrate(t, cli.ExitClean, config, "--yes")
	if out := s.migrate(t, cli.ExitClean, config); !strings.Contains(out, "Nothing to change") {
		t.Errorf("a second run said:\n%s", out)
	}
	s.migrate(t, cli.ExitClean, config, "--check")
	if diff := cmp.Diff(want, s.takeProfiles(t)); diff != "" {
		t.Errorf("(-meant +stored):\n%s\nof:\n%s", diff, config)
	}
}

func TestStoredProfilesKeepTheirBehaviour(t *testing.T) {
	crds := map[string]string{"v1alpha7": "testdata/crds.yaml"}
	if testcluster.UpstreamCRDs() != "" {
		crds["v1alpha1"] = testcluster.UpstreamCRDs("nnf", "nnfdatamovementprofiles-v0.1.11.yaml")
		crds["v1alpha11"] = testcluster.UpstreamCRDs("nnf", "nnfdatamovementprofiles-v0.1.34.yaml")
	}
	for version, path := range crds {
		t.Run(version, func(t *testing.T) {
			s := newSite(t, path, version)
			for seed := range uint64(25) {
				config, want := randomConfig(rand.New(rand.NewPCG(seed, 0)))
				s.keeps(t, config, want)
			}
			s.takesPrintedManifests(t)
			if dir := testcluster.UpstreamSamples("data-mover"); dir != "" {
				s.convertsSamples(t, dir)
			}
		})
	}
}

// randomConfig writes a config as people type one, and says what it meant.
func randomConfig(r *rand.Rand) (string, map[string]behaviour) {
	var config strings.Builder
	spell := func(key string) string { return []string{key, strings.ToLower(key), strings.ToUpper(key)}[r.IntN(3)] }
	number := func(indent, key string, least int) int {
		n := least + r.IntN(20)
		switch r.IntN(5) {
		case 0:
			return 0
		case 1:
			n = -r.IntN(3)
			fmt.Fprintf(&config, "%s%s: %d\n", indent, spell(key), n)
		case 2:
			fmt.Fprintf(&config, "%s%s: 0%o\n", indent, spell(key), n)
		default:
			fmt.Fprintf(&config, "%s%s: %d\n", indent, spell(key), n)
		}
		return max(n, 0)
	}
	flag := func(key string) bool {
		words := []string{"", "false", "no", "true", "yes"}
		i := r.IntN(len(words))
		if i > 0 {
			fmt.Fprintf(&config, "    %s: %s\n", spell(key), words[i])
		}
		return i > 2
	}

	interval := number("", "progressIntervalSeconds", 0)
	config.WriteString("profiles:\n")
	want := map[string]behaviour{}
	for i, name := range []string{"default", "fast", "no-xattr"}[:1+r.IntN(3)] {
		b := behaviour{Default: i == 0, CreateDestDir: true, ProgressIntervalSeconds: interval}
		b.Command = []string{"mpirun $HOSTFILE dcp  $UID $GID $SRC $DEST\n", `cp "$SRC" <&>é `, ""}[r.IntN(3)]
		fmt.Fprintf(&config, "  %s:\n    %s: %q\n", name, spell("command"), b.Command)
		b.Slots = number("    ", "slots", 0)
		b.MaxSlots = number("    ", "maxSlots", b.Slots)
		b.LogStdout, b.StoreStdout = flag("logStdout"), flag("storeStdout")
		want[name] = b
	}
	return config.String(), want
}

func (s site) convertsSamples(t *testing.T, dir string) {
	read := func(name string) string {
		body, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(body)
	}
	for name, want := range map[string]map[string]behaviour{
		"typical.yaml": {
			"default":  {Default: true, Slots: 8, ProgressIntervalSeconds: 5},
			"no-xattr": {Slots: 8, ProgressIntervalSeconds: 5},
		},
		"absent-fields.yaml": {"default": {Default: true}, "wide": {LogStdout: true}, "debug": {Slots: 2, MaxSlots: 4}},
	} {
		s.migrate(t, cli.ExitClean, read(name), "--yes")
		stored := s.takeProfiles(t)
		for profile, b := range want {
			if b.Command, b.CreateDestDir = stored[profile].Command, true; !strings.Contains(read(name), "command: "+b.Command+"\n") {
				t.Errorf("%s: %s got the command %q", name, profile, b.Command)
			}
			want[profile] = b
		}
		if diff := cmp.Diff(want, stored); diff != "" {
			t.Errorf("%s (-meant +stored):\n%s", name, diff)
		}
	}
	if out := s.migrate(t, cli.ExitFindings, read("needs-decisions.yaml"), "--yes"); !strings.Contains(out, "3 errors") || len(s.takeProfiles(t)) > 0 {
		t.Errorf("needs-decisions.yaml gave:\n%s", out)
	}
}

func TestAManifestWhoseLinesEndInCRAloneIsNotTakenForAConfigFile(t *testing.T) {
	var stderr bytes.Buffer
	streams := genericiooptions.IOStreams{In: strings.NewReader("# saved\rapiVersion: v1\rkind: ConfigMap\r"), Out: new(bytes.Buffer), ErrOut: &stderr}
	code := cli.Run(t.Context(), dmmigrate.New, streams, []string{"-f", "-", "--dry-run=client", "-o", "yaml"})
	if code != cli.ExitFailed || !strings.Contains(stderr.String(), "LF or CRLF") {
		t.Errorf("exit code %d: %s", code, &stderr)
	}
}
