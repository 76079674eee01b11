package docs

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"
	"github.com/google/shlex"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/owner"
)

const terminalColumns = 112

var (
	// A console block with this comment above it holds one command of kubectl owner, and all that it prints.
	realOutput = regexp.MustCompile("(?s)<!-- real output -->\n```console\n\\$ (.*?[^\\\\])\n.*?```\n")
	// The README's picture is of the command in the block that follows it.
	pictured = regexp.MustCompile("(?s)\\(docs/preview.svg\\).*?```sh\n.*?(kubectl owner .*?[^\\\\])\n")
	colour   = regexp.MustCompile("\x1b\\[([0-9]+)m")
	today    = regexp.MustCompile(`Already there on [0-9-]+`)
	duration = regexp.MustCompile(`\([0-9.]+s\)`)
)

// record runs a command in a terminal, with no cluster, in an empty folder that has the project's testdata.
func record(t *testing.T, command string) (screen string) {
	t.Run("record", func(t *testing.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatalf("%s: %v", command, err)
			}
		}
		words, err := shlex.Split(strings.ReplaceAll(command, "\\\n", " "))
		must(err)
		testdata, err := filepath.Abs(top + "testdata")
		must(err)
		home := t.TempDir()
		t.Chdir(home)
		must(os.Symlink(testdata, "testdata"))
		for name, value := range map[string]string{"HOME": home, "XDG_CONFIG_HOME": home, "KUBECONFIG": os.DevNull, "NO_COLOR": "", "TERM": "xterm"} {
			t.Setenv(name, value)
		}
		display, terminal, err := pty.Open()
		must(err)
		defer display.Close()
		must(pty.Setsize(terminal, &pty.Winsize{Rows: 50, Cols: terminalColumns}))
		shown := make(chan []byte)
		go func() {
			all, _ := io.ReadAll(display) // Linux ends it with an error
			shown <- all
		}()
		code := cli.Run(t.Context(), owner.New, genericiooptions.IOStreams{Out: terminal, ErrOut: terminal}, words[2:])
		must(terminal.Close())
		screen = duration.ReplaceAllString(strings.ReplaceAll(string(<-shown), "\r\n", "\n"), "(0.0s)")
		screen = today.ReplaceAllString(screen, "Already there on 2026-03-01")
		if code == cli.ExitFailed {
			t.Fatalf("%s failed:\n%s", command, screen)
		}
	})
	return screen
}

// is checks a file against what it should hold, or rewrites it.
func is(t *testing.T, path, want string) {
	t.Helper()
	has, _ := os.ReadFile(path) // one that is missing differs
	switch {
	case string(has) == want:
	case *update:
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s is out of date; run `make docs`:\n%s", path, cmp.Diff(string(has), want))
	}
}

func TestQuotedOutputIsReal(t *testing.T) {
	for path, body := range pages(t) {
		if marked := strings.Count(body, "<!-- real output -->\n"); marked != len(realOutput.FindAllString(body, -1)) {
			t.Errorf("%s: a comment is not followed by a console block", path)
		}
		is(t, path, realOutput.ReplaceAllStringFunc(body, func(block string) string {
			command := realOutput.FindStringSubmatch(block)[1]
			return "<!-- real output -->\n```console\n$ " + command + "\n" + colour.ReplaceAllString(record(t, command), "") + "```\n"
		}))
	}
}

func TestReadmePictureIsReal(t *testing.T) {
	match := pictured.FindStringSubmatch(pages(t)[top+"README.md"])
	if match == nil {
		t.Fatal("no command follows the README's picture")
	}
	is(t, top+"docs/preview.svg", drawTerminal("\x1b[32m$\x1b[0m "+match[1]+"\n"+record(t, match[1])))
}
