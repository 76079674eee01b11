package docs

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/dmmigrate"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/owner"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/peerpodgc"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/pivotprepare"
	"github.com/kubectl-owner/kubectl-owner/internal/datamover"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
)

const top = "../../../"

var (
	update  = flag.Bool("update", false, "rewrite the generated parts of the docs")
	plugins = []cli.Plugin{owner.New, pivotprepare.New, dmmigrate.New, peerpodgc.New}
)

// commands builds every command afresh, since parsing flags changes one.
func commands() (all []*cobra.Command) {
	for _, plugin := range plugins {
		root := cli.Root(plugin, genericiooptions.NewTestIOStreamsDiscard())
		all = slices.Concat(all, []*cobra.Command{root}, root.Commands())
	}
	return all
}

// holds checks the part of a page between "<!-- generated -->" and "<!-- end -->".
func holds(t *testing.T, page, want string) {
	t.Helper()
	body, err := os.ReadFile(top + page)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(body), "<!-- generated -->\n")
	has, after, marked := strings.Cut(rest, "<!-- end -->\n")
	switch {
	case !marked:
		t.Fatalf("%s has no generated part", page)
	case *update:
		if err := os.WriteFile(top+page, []byte(before+"<!-- generated -->\n"+want+"<!-- end -->\n"+after), 0o600); err != nil {
			t.Fatal(err)
		}
	case has != want:
		t.Errorf("%s is out of date; run `make docs`:\n%s", page, cmp.Diff(has, want))
	}
}

func TestCommandReference(t *testing.T) {
	var page strings.Builder
	for _, cmd := range commands() {
		if cmd.Example == "" {
			t.Errorf("%s has no examples", cmd.CommandPath())
		}
		fmt.Fprintf(&page, "## %s\n\n%s\n\n```\n%s\n\n%s\n\n%s```\n\n",
			cmd.CommandPath(), cmd.Long, cmd.UseLine(), cmd.Example, cmd.LocalNonPersistentFlags().FlagUsagesWrapped(100))
	}
	holds(t, "docs/commands.md", page.String())
}

func TestCheckReference(t *testing.T) {
	var page strings.Builder
	for _, group := range []struct {
		command string
		checks  []finding.Check
	}{
		{"owner audit", audit.Checks()},
		{"owner preview", gate.Checks(engine.PreviewCheckPrefix)},
		{"owner helm-check", append(gate.Checks(helm.CheckPrefix), helm.GateChecks...)},
		{"pivot-prepare", pivot.Checks},
		{"dm-migrate", datamover.Checks},
		{"peerpod-gc", peerpod.Checks},
	} {
		fmt.Fprintf(&page, "## kubectl %s\n\n| Check | Finding | Severity | Repair |\n|---|---|---|---|\n", group.command)
		for _, check := range group.checks {
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", check.Name, check.Doc, check.Severity, check.Repair)
		}
		page.WriteString("\n")
	}
	holds(t, "docs/checks.md", page.String())
}
