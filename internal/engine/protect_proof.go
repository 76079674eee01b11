package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
)

// proofTimeout is how long the API server gets to load a policy. It usually takes a second.
const proofTimeout = 30 * time.Second

// ProofResult is what a dry run showed of a guard. Scripts match on these.
type ProofResult string

// The results.
const (
	Proved ProofResult = "proved"
	// Untested is of a request that something else refused first, such as the user's own rights.
	Untested ProofResult = "untested"
	// Disproved is of a request that went through.
	Disproved ProofResult = "failed"
)

// Proof is the result for one guard.
type Proof struct {
	guard.Request `json:",inline"`
	Result        ProofResult `json:"result"`
	// Message is the server's answer to an untested request.
	Message string `json:"message,omitempty"`
}

// Try sends a probe as a server-side dry run.
type Try func(context.Context, guard.Probe) (warnings []string, err error)

// Prove sends each guard's request as a dry run, until the server refuses it or the time is up.
func Prove(ctx context.Context, try Try, policies []guard.Policy) ([]Proof, error) {
	var guards []guard.Placed
	for _, policy := range policies {
		for _, g := range policy.Protections[0].Guards {
			guards = append(guards, guard.Placed{Guard: g, Protection: &policy.Protections[0], Policy: &guard.Installed{Policy: policy}})
		}
	}
	proofs := make([]Proof, len(guards))
	for i, g := range guards {
		proofs[i] = Proof{Request: g.Request, Result: Proved}
	}
	err := try.poll(ctx, guards, func(i int, warnings []string, err error, last bool) bool {
		warns := guards[i].Policy.Mode == guard.Warn
		outdated := warns && refusedBy(guards[i], err) // the server still has the mode that it had before
		switch {
		case outdated && !last:
			return false
		case err != nil && guard.Said(err.Error()) && !outdated, warns && slices.ContainsFunc(warnings, guard.Said):
		case err != nil && proofs[i].Result != Disproved:
			proofs[i].Result = Untested
			proofs[i].Message, _, _ = strings.Cut(err.Error(), "\n")
		case err == nil && last:
			proofs[i].Result, proofs[i].Message = Disproved, ""
		case err == nil:
			return false
		}
		return true
	})
	return proofs, err
}

func refusedBy(g guard.Placed, err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), g.Protection.LiftCommand())
}

// AwaitLifted waits until the server has noticed that those guards are gone, so that the user's next command does not meet them.
func AwaitLifted(ctx context.Context, try Try, guards []guard.Placed) error {
	return try.poll(ctx, guards, func(i int, _ []string, err error, _ bool) bool { return !refusedBy(guards[i], err) })
}

// poll sends each guard's probes in turn, each until settled accepts its answer or has been told that it is the last.
func (try Try) poll(ctx context.Context, guards []guard.Placed, settled func(i int, warnings []string, err error, last bool) bool) error {
	start := time.Now()
	var group errgroup.Group
	group.SetLimit(change.DefaultConcurrency / 2)
	for i, g := range guards {
		group.Go(func() error {
			for _, probe := range g.Probes() {
				for ctx.Err() == nil {
					last := time.Since(start) > proofTimeout
					if warnings, err := try(ctx, probe); settled(i, warnings, err, last) || last {
						break
					}
					if probe.Otherwise != "" {
						probe.Patch, probe.Otherwise = probe.Otherwise, probe.Patch
					}
					time.Sleep(250 * time.Millisecond)
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
