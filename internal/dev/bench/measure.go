package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// sample is the cost of one run.
type sample struct {
	Seconds, CPUSeconds, PeakMB float64
	Code                        int
}

// A contender is one way of doing a row's work. One without run is not installed.
type contender struct {
	name    string
	run     func() sample
	samples []sample
}

const launchArgument = "launch"

// launch runs a command, discards its output, and prints its sample. It is a process of its own
// because a child's peak memory starts from that of its parent.
func launch(args []string) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	state := cmd.ProcessState
	_ = json.NewEncoder(os.Stdout).Encode(sample{ // the reader reports a missing one
		Seconds: time.Since(start).Seconds(), CPUSeconds: (state.UserTime() + state.SystemTime()).Seconds(),
		PeakMB: float64(peakBytes(state)) / 1e6, Code: state.ExitCode(),
	})
}

// command is a contender that runs a program, which must exit with 0.
func (b *bench) command(name string, shell *testcluster.Shell, program string, args ...string) *contender {
	self, err := os.Executable()
	must(b, err)
	return &contender{name: name, run: func() (s sample) {
		result := shell.Exits(b, 0, self, append([]string{launchArgument}, shell.Command(b, program, args...).Args...)...)
		must(b, json.Unmarshal([]byte(result.Stdout), &s))
		if s.Code != 0 {
			b.Fatalf("%s %s exited with %d:\n%s", program, strings.Join(args, " "), s.Code, result.Stderr)
		}
		return s
	}}
}

// ifInstalled is command for a program that the project cannot get for itself.
func (b *bench) ifInstalled(shell *testcluster.Shell, program string, args ...string) *contender {
	path, err := exec.LookPath(program)
	if err != nil {
		return &contender{name: program}
	}
	return b.command(program, shell, path, args...)
}

func timed(name string, work func()) *contender {
	return &contender{name: name, run: func() sample {
		start := time.Now()
		work()
		return sample{Seconds: time.Since(start).Seconds()}
	}}
}

// race runs the contenders in turn, so that a busy moment of the machine falls on all of them.
func (b *bench) race(title string, contenders ...*contender) {
	b.raceAfter(func() {}, title, contenders...)
}

// raceAfter is race with prepare called before each run, off the clock.
func (b *bench) raceAfter(prepare func(), title string, contenders ...*contender) {
	fmt.Printf("\n%s\n", title)
	for range b.runs {
		for _, c := range contenders {
			if c.run != nil {
				prepare()
				c.samples = append(c.samples, c.run())
			}
		}
	}
	for _, c := range contenders {
		if c.run == nil {
			fmt.Printf("  %-44s not on PATH\n", c.name)
			continue
		}
		times := c.sorted(seconds)
		fmt.Printf("  %-44s %7.2f s (median %.2f)", c.name, times[0], times[len(times)/2])
		if c.memory() > 0 {
			fmt.Printf(", %.2f s of CPU, %.0f MB", c.sorted(func(s sample) float64 { return s.CPUSeconds })[0], c.memory())
		}
		fmt.Println()
	}
}

// raceOn is race with the API server's garbage collected before each run. That otherwise
// happens every few runs, takes as long as an audit, and can fall on one contender every time.
func (b *bench) raceOn(cluster *testcluster.Cluster, title string, contenders ...*contender) {
	b.raceAfter(func() { b.collectGarbage(cluster) }, title, contenders...)
}

func (b *bench) collectGarbage(cluster *testcluster.Cluster) {
	cluster.Shell(b).Exits(b, 0, "kubectl", "get", "--raw", "/debug/pprof/heap?gc=1")
}

func seconds(s sample) float64 { return s.Seconds }

func (c *contender) sorted(figure func(sample) float64) []float64 {
	var figures []float64
	for _, s := range c.samples {
		figures = append(figures, figure(s))
	}
	slices.Sort(figures)
	return figures
}

// time is the least of the runs, or 0 if there were none.
func (c *contender) time() float64 { return cmp.Or(c.sorted(seconds)...) }

// memory is the highest peak of any run, in MB, or 0 if there were none.
func (c *contender) memory() (peak float64) {
	for _, s := range c.samples {
		peak = max(peak, s.PeakMB)
	}
	return peak
}

// atMost prints the verdict on the goal that figure/base is within the limit.
func atMost(what string, figure, base, limit float64) {
	if figure <= 0 || base == 0 {
		fmt.Printf("  not measured: %s\n", what)
		return
	}
	verdict := "holds"
	if figure/base > limit {
		verdict = "MISSED"
	}
	fmt.Printf("  %-7s %s: %.2f, goal at most %.3g\n", verdict+":", what, figure/base, limit)
}
