package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// completions are the words that a shell would be offered.
func (u user) completions(plugin, subcommand, typed string) (words []string) {
	for line := range strings.Lines(u.run(plugin+" __complete "+subcommand, typed).Stdout) {
		if word, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); !strings.HasPrefix(word, ":") {
			words = append(words, word)
		}
	}
	return words
}

// Completion lists every command, every flag with its shorthand after it, and the words that a flag takes.
func testCommandsAndFlags(t *testing.T) {
	u := newUser(t, nil)
	var today []string
	for plugin := range plugins {
		for _, subcommand := range append(u.completions(plugin, "", ""), "") {
			command := strings.TrimSpace(plugin + " " + subcommand)
			today = append(today, command)
			var flag string
			for _, word := range u.completions(plugin, subcommand, "-") {
				if !strings.HasPrefix(word, "--") {
					today = append(today, command+" "+flag+" is "+word)
					continue
				}
				flag = word
				today = append(today, command+" "+flag)
				for _, value := range u.completions(plugin, subcommand, flag+"=") {
					today = append(today, command+" "+flag+"="+value)
				}
			}
		}
	}
	stillHolds(t, "commands.txt", today)
}

// The reference page is generated from the checks themselves, and another test keeps it so.
func testCheckNames(t *testing.T) {
	_, tables, _ := strings.Cut(read(t, cmp.Or(*record, testcluster.RepoPath(t)), "docs", "checks.md"), "<!-- generated -->")
	var today []string
	var command string
	for line := range strings.SplitSeq(tables, "\n") {
		if heading, found := strings.CutPrefix(line, "## kubectl "); found {
			command = heading
		} else if strings.HasPrefix(line, "| `") {
			today = append(today, command+": "+strings.Split(line, "`")[1])
		}
	}
	stillHolds(t, "checks.txt", today)
}

// reportingCommands fill, between them, the optional fields too. What follows the colon only varies the run.
var reportingCommands = []string{
	"owner audit: -A --settle=0 --stuck-after=1ms --exclude-resources=statefulsets",
	"owner audit: -n shop --settle=0 --exclude-resources=statefulsets --baseline testdata/stale-baseline.yaml",
	"owner audit --all-contexts: -A --settle=0 --baseline testdata/stale-baseline.yaml",
	"owner fix: -n shop --settle=0 --dry-run=client",
	"owner set: secret/spare --owner configmap/settings -n billing --yes",
	"owner undo: --yes",
	"owner remove: secret/api-key --all -n billing --dry-run=client",
	"owner transfer: configmap/reminders --to-release billing/reports -n billing --dry-run=client",
	"owner unstick: backup/nightly --finalizer ops.example.com/delete-archives -n shop --dry-run=client",
	"owner history: --journal-dir $FILES/journals",
	"owner tree: configmap/layouts -n billing",
	"owner tree: secret/db-login -n shop --up",
	"owner tree: deployment/web -n shop",
	"owner impact: statefulset/ledger -n billing",
	"owner impact: namespace/billing",
	"owner why: backup/nightly -n shop",
	"owner why: configmap/sale-banner -n edge",
	"owner helm-check: invoices -n billing --uninstall --protect configmaps",
	"pivot-prepare: -n metal3 --check",
	"pivot-prepare: -n metal3 --revert --dry-run=client",
	"pivot-prepare: -n metal3 --expected $FILES/pivot-list.json --yes",
	"dm-migrate: -f testdata/data-mover.yaml --overwrite --dry-run=server",
	"dm-migrate: -f testdata/data-mover.yaml --overwrite --rename Extra_Fast=extra-fast --dry-run=client",
	"dm-migrate: -f testdata/data-mover.yaml --overwrite --rename Extra_Fast=extra-fast --dry-run=server",
	"peerpod-gc: --dry-run=client",
	"peerpod-gc: --check --adaptor-secret= --endpoint $CLOUD",
}

func testReportFields(t *testing.T, cluster *testcluster.Cluster) {
	u := newUser(t, cluster)
	cloud := leakVM(t, cluster)
	var today []string
	for _, line := range reportingCommands {
		command, args, _ := strings.Cut(strings.Replace(line, "$CLOUD", cloud, 1), ":")
		today = append(today, fields(command, report[any](u, command+args))...)
	}
	stillHolds(t, "fields.txt", today)
}

// fields lists each field's path and JSON type.
func fields(command string, document any) (lines []string) {
	walk("", document, func(path string, value any) {
		kind := strings.NewReplacer("map[string]interface {}", "object", "[]interface {}", "list", "float64", "number").Replace(fmt.Sprintf("%T", value))
		// Below these is a Kubernetes object's own content.
		if !slices.ContainsFunc([]string{".manifest.", ".edits[].old", ".edits[].new"}, func(s string) bool { return strings.Contains(path, s) }) {
			lines = append(lines, fmt.Sprintf("%s: %s %s", command, cmp.Or(path, "."), kind))
		} else if strings.HasSuffix(path, ".old") || strings.HasSuffix(path, ".new") {
			lines = append(lines, fmt.Sprintf("%s: %s", command, path))
		}
	})
	return lines
}

// walk visits every value of a JSON document, with a path such as ".findings[].check".
func walk(path string, value any, visit func(path string, value any)) {
	visit(path, value)
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(path+"[]", item, visit)
		}
	case map[string]any:
		for name, field := range value {
			walk(path+"."+name, field, visit)
		}
	}
}
