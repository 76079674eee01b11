package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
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
	var guards []guard.Guard
	var modes []guard.Mode
	for _, policy := range policies {
		guards = append(guards, policy.Protections[0].Guards...)
		modes = append(modes, slices.Repeat([]guard.Mode{policy.Mode}, len(policy.Protections[0].Guards))...)
	}
	proofs, deadline := make([]Proof, len(guards)), time.Now().Add(proofTimeout)
	var group errgroup.Group
	group.SetLimit(change.DefaultConcurrency / 2)
	for i, g := range guards {
		group.Go(func() error {
			proofs[i] = Proof{Request: g.Request, Result: Proved}
			for _, probe := range g.Probes() {
				if result, message := try.until(ctx, deadline, probe, modes[i]); result != Proved && proofs[i].Result != Disproved {
					proofs[i].Result, proofs[i].Message = result, message
				}
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	return proofs, source.Interruption(ctx)
}

func (try Try) until(ctx context.Context, deadline time.Time, probe guard.Probe, mode guard.Mode) (ProofResult, string) {
	for {
		warnings, err := try(ctx, probe)
		switch {
		case err != nil && guard.Said(err.Error()), mode == guard.Warn && slices.ContainsFunc(warnings, guard.Said):
			return Proved, ""
		case err != nil:
			answer, _, _ := strings.Cut(err.Error(), "\n")
			return Untested, answer
		case time.Now().After(deadline):
			return Disproved, ""
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}
