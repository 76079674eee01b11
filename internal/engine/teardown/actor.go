package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

const firstPause = 25 * time.Millisecond

// actor is a plan's way to the cloud. It implements peerpod.Actor.
type actor struct {
	*Session
	selection peerpod.Selection

	surveys    atomic.Int64 // how many have begun
	mu         sync.Mutex
	judgements []peerpod.Judgement
	err        error
}

// judgeAgain returns verdicts from a survey that began after this call did. Callers that wait together share one.
func (a *actor) judgeAgain(ctx context.Context) ([]peerpod.Judgement, error) {
	before := a.surveys.Load()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.surveys.Load() == before {
		a.surveys.Add(1)
		survey, gaps, err := a.survey(ctx)
		if err == nil && !survey.Listed {
			err = errors.New(gaps[0].Message)
		}
		if a.judgements, a.err = nil, err; err == nil {
			a.judgements = peerpod.Judge(survey)
		}
	}
	if a.err != nil {
		return nil, fmt.Errorf("its verdict could not be checked again: %w", a.err)
	}
	return a.judgements, nil
}

func (a *actor) ConfirmGone(ctx context.Context, was peerpod.Judgement) error {
	if !strings.HasPrefix(was.ID, a.cloud.Place().IDPrefix) {
		return nil // it cannot be asked after from here, and goes on the user's word
	}
	if !a.driver.Naming.IsAlias(was.ID) {
		return a.confirmAbsent(ctx, was.ID)
	}
	// A number proves nothing alone: the verdict also rests on the names of the other VMs.
	now, err := a.judgeAgain(ctx)
	for _, j := range now {
		same := slices.ContainsFunc(j.PeerPods, func(o *inventory.Object) bool { return o.UID == was.PeerPods[0].UID })
		if same && (j.Verdict != was.Verdict || j.MayBeElsewhere != was.MayBeElsewhere) {
			return changed(j)
		}
	}
	return err
}

func (a *actor) confirmAbsent(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, a.request.Timeout)
	defer cancel()
	_, err := a.cloud.Get(ctx, id)
	if err == nil {
		return fmt.Errorf("%s exists after all", id)
	}
	return cloud.IgnoreNotFound(err)
}

func changed(j peerpod.Judgement) error {
	return fmt.Errorf("its verdict is now %s: %s", j.Verdict, j.Reason)
}

func (a *actor) TearDown(j peerpod.Judgement, ground peerpod.Ground) plan.External {
	return teardown{a, j.ID, ground}
}

// teardown implements plan.External.
type teardown struct {
	*actor
	id     string
	ground peerpod.Ground
}

func (t teardown) Check(ctx context.Context) error {
	now, err := t.judgeAgain(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(now, func(j peerpod.Judgement) bool { return j.ID == t.id && j.Listed() && j.Exists() })
	if at < 0 {
		return t.confirmAbsent(ctx, t.id)
	}
	// The user agreed to this ground, and perhaps to no other.
	if ground := t.selection.Ground(now[at]); ground != t.ground && ground != peerpod.Tied {
		return changed(now[at])
	}
	if now[at].State == vm.Gone {
		return t.confirmOnlyLeftovers(ctx)
	}
	return nil
}

// confirmOnlyLeftovers asks after the VM by its ID. A list can miss a VM and still show its
// side resources, and then the teardown would delete a VM that was never judged.
func (t teardown) confirmOnlyLeftovers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, t.request.Timeout)
	defer cancel()
	left, err := t.cloud.Get(ctx, t.id)
	if err == nil && left.State != vm.Gone {
		return fmt.Errorf("%s exists after all", t.id)
	}
	return cloud.IgnoreNotFound(err)
}

func (t teardown) Do(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, t.request.Timeout)
	defer cancel()
	return cloud.Teardown(ctx, t.cloud, t.id, firstPause)
}

// Confirm has nothing to wait for, since a teardown lasts until the provider says that all is gone.
func (teardown) Confirm(context.Context) error { return nil }
