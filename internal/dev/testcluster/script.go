package testcluster

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"
)

// Scripts runs the testscript files that params names, one at a time. TestMain must call Main.
//
// A script has an empty HOME, no cluster, kubectl and the named plugins and tools on PATH, the top of
// the checkout in $REPO, and these commands beside the standard ones and those in params:
//
//	exits CODE PROGRAM [ARG...]    like exec, for an exact exit code
//	eventually PROGRAM [ARG...]    like exec, repeated until it succeeds
//	cluster [new]                  use the shared cluster, or a new one, in a new namespace $NS
//	load FILE...                   Load the files into $NS, with ${NS} in them replaced
//	collector start [CONTROLLER...] | settle | stop
//	controllers start | settle | stop    all of them, as StartControllers does; use `cluster new`
//	volume CLAIM VARIABLE                set the variable to the name of the claim's volume
//	disk HANDLE kept | destroyed         check a disk; a provisioned volume's handle is its name
func Scripts(t *testing.T, params testscript.Params, onPath ...string) {
	t.Helper()
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		t := env.T().(oneAtATime).T
		home := filepath.Join(env.WorkDir, ".home")
		link(t, home, append([]string{"kubectl"}, onPath...))
		env.Vars = append(append(env.Vars, isolatedEnv(home)...), "REPO="+RepoPath(t))
		env.Values[scriptKey{}] = &script{ctx: t.Context()}
		if setup == nil {
			return nil
		}
		return setup(env)
	}
	params.Condition = func(condition string) (bool, error) { // [kubernetes:1.37] holds from that version on
		oldest, err := version.ParseGeneric(strings.TrimPrefix(condition, "kubernetes:"))
		return err == nil && ServerVersion(t).AtLeast(oldest), err
	}
	commands := map[string]func(*testscript.TestScript, bool, []string){
		"exits":       command(2, (*script).exits),
		"eventually":  command(1, (*script).eventually),
		"cluster":     command(0, (*script).useCluster),
		"load":        command(1, (*script).load),
		"collector":   command(1, (*script).collector),
		"controllers": command(1, (*script).controllers),
		"volume":      command(2, (*script).volume),
		"disk":        command(2, (*script).disk),
	}
	maps.Copy(commands, params.Cmds)
	params.Cmds = commands
	testscript.RunT(oneAtATime{t}, params)
}

// oneAtATime keeps one script's collector away from the faults that another has just loaded.
type oneAtATime struct{ *testing.T }

func (oneAtATime) Parallel() {}

func (oneAtATime) Verbose() bool { return testing.Verbose() }

func (t oneAtATime) Run(name string, f func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { f(oneAtATime{t}) })
}

type scriptKey struct{}

// A script is the state of one running script, and its T.
type script struct {
	*testscript.TestScript
	ctx     context.Context
	cluster *Cluster
}

func (*script) Helper() {}

func (s *script) Cleanup(f func()) { s.Defer(f) }

func (s *script) Context() context.Context { return s.ctx }

func scriptOf(ts *testscript.TestScript) *script {
	s := ts.Value(scriptKey{}).(*script)
	s.TestScript = ts
	return s
}

// ScriptCluster returns a script's cluster and T, for a command of a package's own.
func ScriptCluster(ts *testscript.TestScript) (*Cluster, T) {
	s := scriptOf(ts)
	return s.chosenCluster(), s
}

func (s *script) chosenCluster() *Cluster {
	if s.cluster == nil {
		s.Fatalf("no cluster: put the command `cluster` first")
	}
	return s.cluster
}

func command(leastArgs int, run func(*script, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this command takes at least %d arguments, and no !", leastArgs)
		}
		run(scriptOf(ts), args)
	}
}

func (s *script) exits(args []string) {
	want, err := strconv.Atoi(args[0])
	s.Check(err)
	got := 0
	err = s.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		s.Check(err)
	}
	if got != want {
		s.Fatalf("exit code %d, want %d", got, want)
	}
}

func (s *script) eventually(args []string) {
	Eventually(s, func() error { return s.Exec(args[0], args[1:]...) })
}

func (s *script) useCluster(args []string) {
	switch strings.Join(args, " ") {
	case "":
		s.cluster = Shared(s)
	case "new":
		s.cluster = New(s)
	default:
		s.Fatalf("usage: cluster [new]")
	}
	namespace := s.cluster.Namespace(s)
	s.Setenv("NS", namespace)
	s.Setenv("KUBECONFIG", s.cluster.In(s, namespace).Kubeconfig)
}

func (s *script) load(files []string) {
	namespace := s.Getenv("NS")
	for _, file := range files {
		s.chosenCluster().LoadIn(s, namespace, strings.ReplaceAll(s.ReadFile(file), "${NS}", namespace))
	}
}

func (s *script) collector(args []string) {
	switch c := s.chosenCluster(); args[0] {
	case "start":
		c.StartCollector(s, args[1:]...)
	case "settle":
		c.Settle(s)
	case "stop":
		c.StopCollector()
	default:
		s.Fatalf("usage: collector start [CONTROLLER...] | settle | stop")
	}
}

func (s *script) controllers(args []string) {
	switch c := s.chosenCluster(); strings.Join(args, " ") {
	case "start":
		c.StartControllers(s)
	case "settle":
		c.Settle(s)
	case "stop":
		c.StopCollector()
	default:
		s.Fatalf("usage: controllers start | settle | stop")
	}
}

func (s *script) volume(args []string) {
	claim := s.chosenCluster().Get(s, "v1", "PersistentVolumeClaim", s.Getenv("NS"), args[0])
	if claim == nil {
		s.Fatalf("there is no claim %s", args[0])
	}
	name, _, _ := unstructured.NestedString(claim.Object, "spec", "volumeName")
	if name == "" {
		s.Fatalf("claim %s has no volume", args[0])
	}
	s.Setenv(args[1], name)
}

func (s *script) disk(args []string) {
	state := "kept"
	if s.chosenCluster().Disks.Destroyed(args[0]) {
		state = "destroyed"
	}
	if state != args[1] {
		s.Fatalf("disk %s is %s, want %s", args[0], state, args[1])
	}
}
