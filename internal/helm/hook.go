package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// armedHook is a hook that its release can still run.
type armedHook struct {
	Hook
	revision *revision
	key      inventory.Key
}

// armedHooks lists the hooks of current revisions, and then those that a rollback to an older one would run.
func (ix *Index) armedHooks(release *Release) []armedHook {
	var current, older []armedHook
	for _, rev := range slices.Backward(release.revisions) {
		for _, hook := range rev.Hooks {
			armed := armedHook{hook, rev, ix.key(hook.Entry, release.Namespace)}
			if rev.current() {
				current = append(current, armed)
			} else if slices.Contains(hook.On, Rollback) {
				older = append(older, armed)
			}
		}
	}
	return append(current, older...)
}

// threat names the commands that run the hook.
func (h armedHook) threat() string {
	release := h.revision.release
	var commands []string
	if h.revision.current() {
		for _, verb := range h.On {
			commands = append(commands, "'"+release.command(verb)+"'")
		}
	} else {
		commands = append(commands, "'"+release.command(Rollback, strconv.Itoa(h.revision.Revision))+"'")
	}
	when := cmp.Or(strings.Join(commands, " or "), "running the hook")
	if !h.deletes() {
		return "It would be overwritten by " + when + ", unless that fails on it."
	}
	return "It would be deleted by " + when + "."
}

func (a *audit) hookCollisions(release *Release) {
	reported := map[inventory.Key]bool{}
	for _, hook := range a.armedHooks(release) {
		if reported[hook.key] {
			continue
		}
		reported[hook.key] = true
		victims := a.victims(hook.key, release.ID)
		if len(victims) == 0 {
			continue
		}
		f := finding.Finding{Check: HookCollision, Severity: finding.Error, Object: a.ref(hook.key, hook.Entry)}
		f.Message = fmt.Sprintf("%s belongs to Helm release %s, and ", f.Object, text.List(victims, 3))
		if hook.revision.current() {
			f.Message += fmt.Sprintf("release %s has a hook of that name. %s Rename the hook in its chart.", release, hook.threat())
		} else {
			f.Severity = finding.Info
			f.Message += fmt.Sprintf("the history of release %s has a hook of that name. %s", release, hook.threat())
		}
		a.report(f, release.ID)
	}
}

// victims are the other releases that list the object now. Where their records were not read, its annotations speak.
func (a *audit) victims(key inventory.Key, self ID) []string {
	_, victims := a.rivalsNow(key, self)
	if o := a.inv.Get(key); o != nil && len(victims) == 0 && !a.inv.Doubts(key) {
		if id, names := a.named(o); names && id != self && !a.mayBeRecorded(id) && !ListedRecords(a.inv, id.Namespace) {
			return []string{id.String()}
		}
	}
	return victims
}

// deletingHooks lists, by object, the other releases' hooks that would delete it: at most one of each release.
func (ix *Index) deletingHooks(self ID) map[inventory.Key][]armedHook {
	found := map[inventory.Key][]armedHook{}
	for _, release := range ix.releases {
		if release.ID == self {
			continue
		}
		seen := map[inventory.Key]bool{}
		for _, hook := range ix.armedHooks(release) {
			if !seen[hook.key] && hook.deletes() && slices.ContainsFunc(hook.On, func(verb Verb) bool { return verb != Install }) {
				seen[hook.key], found[hook.key] = true, append(found[hook.key], hook)
			}
		}
	}
	return found
}
