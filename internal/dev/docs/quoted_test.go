package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
)

var (
	// A quoted command starts a line, or follows a prompt or a pipe, and ends at a comment, pipe or redirection.
	quotedCommand = regexp.MustCompile(`(?m)(?:^\s*(?:\$ )?|^\s*\w[^|\n]* \| )(kubectl (?:owner|pivot-prepare|dm-migrate|peerpod-gc)\b[^#|>;\n` + "`" + `]*)`)
	link          = regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(top + "docs/*.md")
	bodies := map[string]string{}
	for _, path := range append(paths, top+"README.md") {
		body, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		bodies[path] = string(body)
	}
	return bodies
}

// The command reference holds every example of --help, so those are checked too.
func TestQuotedCommandsParse(t *testing.T) {
	checked := 0
	for path, body := range pages(t) {
		for _, match := range quotedCommand.FindAllStringSubmatch(strings.ReplaceAll(body, "\\\n", " "), -1) {
			if line := match[1]; !strings.Contains(line, "[flags]") {
				checked++
				if err := parse(line); err != nil {
					t.Errorf("%s: %s: %v", path, line, err)
				}
			}
		}
	}
	if checked < len(commands()) {
		t.Errorf("found only %d commands", checked)
	}
}

func parse(line string) error {
	words, err := shlex.Split(line)
	if err != nil {
		return err
	}
	for _, root := range commands() {
		if root.HasParent() || root.Name() != words[1] {
			continue
		}
		cmd, rest, err := root.Find(words[2:])
		if err != nil {
			return err
		}
		cmd.InitDefaultHelpFlag()
		cmd.InitDefaultVersionFlag()
		if err := cmd.ParseFlags(rest); err != nil {
			return err
		}
		return cmd.ValidateArgs(cmd.Flags().Args())
	}
	return os.ErrNotExist
}

var heading, punctuation = regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)

// anchorsOf are the names that GitHub gives to a page's headings.
func anchorsOf(body string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(body, -1) {
		anchors = append(anchors, "#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestLinksResolveAndReadmeListsEveryPage(t *testing.T) {
	all := pages(t)
	for path, body := range all {
		for _, match := range link.FindAllStringSubmatch(body, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if match[2] != "" && !slices.Contains(anchorsOf(all[target]), match[2]) {
				t.Errorf("%s: %s has no heading for %s", path, target, match[2])
			}
		}
		if name := strings.TrimPrefix(path, top); name != "README.md" && !strings.Contains(all[top+"README.md"], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}
