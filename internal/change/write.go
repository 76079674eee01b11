package change

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// writer makes the changes of one run. With no journal, it is a dry run.
type writer struct {
	client  *Client
	guards  *guards
	journal *journal.Writer
	// turns holds one token for each change in flight.
	turns chan struct{}
}

func (c *Client) newWriter(log *journal.Writer, concurrency int) *writer {
	return &writer{client: c, guards: newGuards(c), journal: log, turns: make(chan struct{}, concurrency)}
}

// write is one change on its way: read what it needs, begin, send.
type write struct {
	*writer
	*step
	intent journal.Intent
	result journal.Result
	// journalled and sent say how far it got.
	journalled, sent bool
}

func (r *writer) apply(ctx context.Context, st *step) Outcome {
	w := &write{writer: r, step: st, result: journal.Result{N: st.index + 1}, intent: journal.Intent{
		N: st.index + 1, Action: st.Action, Object: st.Object, Reason: st.Reason(), Edits: concealed(st.Edits),
		Manifest: st.Manifest, UndoGuards: st.UndoGuards, UndoGroup: st.UndoGroup, Irreversible: st.Irreversible, Reverts: st.Reverts,
	}}
	for _, i := range st.needs {
		w.intent.Needs = append(w.intent.Needs, i+1)
	}

	err := w.make(ctx)
	if ended := ctx.Err(); ended != nil && !w.sent && (errors.Is(err, ended) || errors.Is(err, context.Cause(ctx))) {
		err = skip(interrupted)
	}
	switch {
	case err == nil:
		w.result.Status = plan.Done
	case isSkip(err) || errors.Is(err, errAlreadySo):
		w.result.Status, w.result.Message = plan.Skipped, err.Error()
	default:
		w.result.Status, w.result.Message, w.result.Unsure = plan.Failed, err.Error(), w.sent && !refused(err)
		w.result.Message = withoutValues(w.result.Message, st.Change)
	}
	if w.journalled {
		w.journal.Record(w.result)
	}
	outcome := Outcome{Change: st.Change, Status: w.result.Status, Message: w.result.Message, Written: w.journalled && (err == nil || w.result.Unsure)}
	if outcome.Status == plan.Failed {
		outcome.Err = err
	}
	if errors.Is(err, errAlreadySo) {
		outcome.Status = plan.Done
	}
	return outcome
}

// refused reports whether the server answered that it stored nothing.
func refused(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code < http.StatusInternalServerError
}

func (w *write) make(ctx context.Context) error {
	if w.Empty() {
		w.intent = journal.Intent{N: w.intent.N, Action: journal.Stage, Needs: w.intent.Needs}
		return w.begin(ctx)
	}
	if err := w.getReady(ctx); err != nil {
		return err
	}
	select {
	case w.turns <- struct{}{}:
		defer func() { <-w.turns }()
	case <-ctx.Done(): // at once, so that the journal has it before a second Ctrl-C
	}
	if err := w.mayGoOn(ctx); err != nil {
		return err
	}
	switch {
	case w.Action == plan.Teardown:
		return w.tearDown(ctx)
	case w.Action == plan.Create:
		return w.create(ctx)
	case w.Action == plan.Delete:
		return w.delete(ctx)
	case w.Rewrite != nil:
		return w.rewrite(ctx)
	default:
		return w.patch(ctx)
	}
}

// mayGoOn is asked after each wait.
func (w *write) mayGoOn(ctx context.Context) error {
	if ctx.Err() != nil {
		return skip(interrupted)
	}
	if w.Precondition != nil && !w.dryRun() {
		if err := w.Precondition(ctx); err != nil {
			return skip("%v", err)
		}
	}
	return nil
}

func (w *write) dryRun() bool { return w.journal == nil }

// getReady has a plain patch, which knows its intent already, wait for the disk and its guards while
// others have the turns. An irreversible one does not: after a kill, undo could not rule it out.
func (w *write) getReady(ctx context.Context) error {
	switch {
	case w.Action != plan.Patch || w.Rewrite != nil || w.Precondition != nil || w.Irreversible != "":
		return nil
	case w.guards.slow.Load():
		return w.intend()
	default:
		return w.begin(ctx)
	}
}

// intend journals the intent, once.
func (w *write) intend() error {
	if w.dryRun() || w.journalled {
		return nil
	}
	if err := w.journal.Intend(w.intent); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	w.journalled = true
	return nil
}

// begin checks the guards after journalling, so that the wait for the disk does not age them.
func (w *write) begin(ctx context.Context) error {
	if err := w.intend(); err != nil {
		return err
	}
	return w.guards.checkAll(ctx, w.Guards)
}

func (w *write) create(ctx context.Context) error {
	collection := w.Object
	collection.Name = ""
	created, err := w.submitAndParse(ctx, submission{http.MethodPost, collection, wholeObject, wholeObject, w.Manifest})
	if apierrors.IsAlreadyExists(err) {
		return skip("someone else has created it")
	}
	if err != nil {
		return err
	}
	w.result.UID = created.UID
	w.result.Hash, err = created.contentHash()
	return err
}

func (w *write) delete(ctx context.Context) error {
	background := metav1.DeletePropagationBackground
	options := metav1.DeleteOptions{PropagationPolicy: &background, Preconditions: &metav1.Preconditions{UID: &w.Object.UID}}
	if w.ResourceVersion != "" {
		options.Preconditions.ResourceVersion = &w.ResourceVersion
	}
	if w.dryRun() {
		options.DryRun = []string{metav1.DryRunAll}
	}
	if w.Irreversible == "" {
		live, err := w.client.get(ctx, w.Object, wholeObject)
		if err != nil {
			return err
		}
		if live == nil {
			return errAlreadySo
		}
		if w.intent.Manifest, err = live.manifest(); err != nil {
			return err
		}
		if w.ResourceVersion == "" { // what is deleted must be what is journalled
			options.Preconditions.ResourceVersion = &live.ResourceVersion
		}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	_, err = w.submit(ctx, submission{http.MethodDelete, w.Object, wholeObject, wholeObject, body})
	switch {
	case isAbsent(err):
		return errAlreadySo
	case apierrors.IsConflict(err):
		return skip("someone else has changed or replaced it since it was read")
	default:
		return err
	}
}

func (w *write) tearDown(ctx context.Context) error {
	if err := w.External.Check(ctx); err != nil {
		return skip("%v", err)
	}
	if err := w.begin(ctx); err != nil || w.dryRun() {
		return err
	}
	w.sent = true
	if err := w.External.Do(ctx); err != nil {
		return err
	}
	return w.External.Confirm(ctx)
}
