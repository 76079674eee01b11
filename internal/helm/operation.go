package helm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// ErrNoRelease is wrapped by the error for a release of which no record was seen.
var ErrNoRelease = errors.New("no record was found")

// Find returns the release that helm would find with -n or, failing that, the one
// that is installed in that namespace and stored in another. With no namespace, any will do.
func (ix *Index) Find(id ID) (*Release, error) {
	found := slices.DeleteFunc(slices.Clone(ix.byName[id.Name]), func(r *Release) bool { return r.Store.Namespace != id.Namespace })
	if len(found) == 0 {
		found = slices.DeleteFunc(slices.Clone(ix.byName[id.Name]), func(r *Release) bool { return r.ID != id && id.Namespace != "" })
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%w of release %s", ErrNoRelease, strings.TrimPrefix(id.String(), "/"))
	case 1:
		return found[0], nil
	}
	stores := make([]string, len(found))
	for i, r := range found {
		stores[i] = r.Store.Driver.Kind + "s of namespace " + r.Store.Namespace
	}
	return nil, fmt.Errorf("release %s has records in the %s; choose with -n, or remove those that are not in use", id.Name, text.List(stores, len(stores)))
}

// Operation is a helm command, reduced to what decides its deletions.
type Operation struct {
	Verb    Verb
	Release ID
	// Command is the operation as it would be typed, less the chart.
	Command string

	from *revision // nil where Helm has nothing to delete from
	to   Manifest
	// release is nil for a first install, and target is set only for a rollback.
	release *Release
	target  *revision
	client  Client
}

// placements is the operation once for each namespace that it may give to objects with none. Where the records are
// stored apart, a tool such as Flux uses the release's, and helm itself uses that of the records.
func (op Operation) placements() []Operation {
	if op.client.Namespace != "" {
		op.Release.Namespace = op.client.Namespace
		return []Operation{op}
	}
	if op.release == nil || op.release.Store.Namespace == op.Release.Namespace {
		return []Operation{op}
	}
	byHelm := op
	byHelm.Release.Namespace = op.release.Store.Namespace
	return []Operation{op, byHelm}
}

// Failing is the operation as one that fails before it changes anything.
func (op Operation) Failing() Operation {
	op.from, op.to = nil, Manifest{}
	return op
}

// runs reports whether the operation may run the hook. With --install, the upgrade of an uninstalled release is an install.
func (op Operation) runs(hook Hook) bool {
	return slices.Contains(hook.On, op.Verb) || op.Verb == Upgrade && op.from.release.uninstalled() && slices.Contains(hook.On, Install)
}

// FirstInstall is helm install. Only its hooks can delete anything.
func FirstInstall(id ID, next Manifest) Operation {
	return Operation{Verb: Install, Release: id, Command: text.Command("helm", "install", id.Name, "-n", id.Namespace), to: next}
}

// Upgrade is helm upgrade to that manifest or, with nothing left to upgrade from, a new install.
func (r *Release) Upgrade(next Manifest) (Operation, error) {
	switch {
	case r.busy():
		return Operation{}, r.editable()
	case r.uninstalled() && !r.lastDeployed().current():
		return FirstInstall(r.ID, next), nil
	}
	return r.operation(Upgrade, r.lastDeployed(), next)
}

// Rollback is helm rollback to that revision, of which 0 is the previous one.
func (r *Release) Rollback(number int) (Operation, error) {
	if number == 0 {
		number = r.last().Revision - 1
	}
	target := r.newest(func(rev *revision) bool { return rev.Revision == number })
	if target == nil {
		return Operation{}, fmt.Errorf("release %s has no revision %d; '%s' lists them", r, number, r.command("history"))
	}
	if err := target.needed(); err != nil {
		return Operation{}, err
	}
	op, err := r.operation(Rollback, r.last(), target.withSpecs(), strconv.Itoa(number))
	op.target = target
	return op, err
}

// Uninstall is helm uninstall.
func (r *Release) Uninstall() (Operation, error) {
	if r.uninstalled() {
		return Operation{Verb: Uninstall, Release: r.ID, Command: r.command(Uninstall)}, nil
	}
	last := r.last().withSpecs()
	return r.operation(Uninstall, r.last(), Manifest{Hooks: last.Hooks, Access: last.Access})
}

func (r *Release) operation(verb Verb, from *revision, to Manifest, arguments ...string) (Operation, error) {
	return Operation{Verb: verb, Release: r.ID, Command: r.command(verb, arguments...), from: from, to: to, release: r},
		from.needed()
}

func (r *revision) needed() error {
	switch {
	case !r.collected:
		return fmt.Errorf("revision %d of release %s could not be read; it is in %s", r.Revision, r.release, r.object)
	case r.Problem != "":
		return fmt.Errorf("revision %d of release %s cannot be decoded: %s", r.Revision, r.release, r.Problem)
	}
	return nil
}

// target is something that Helm would try to delete. It need not exist.
type target struct {
	inventory.Key
	// byHook says that a hook of that name replaces it, whatever its resource policy.
	byHook bool
	// movesTo is the apiVersion at which the next manifest still has it, if it does.
	movesTo string
}

// targets lists what the operation would try to delete, before the live objects' resource policies are known.
func (ix *Index) targets(op Operation) (targets []target) {
	seen := map[inventory.Key]bool{}
	add := func(t target) {
		if !seen[t.Key] {
			seen[t.Key], targets = true, append(targets, t)
		}
	}
	for _, op := range op.placements() {
		key := func(entry Entry) inventory.Key { return ix.key(entry, op.Release.Namespace) }
		for _, hook := range op.to.Hooks {
			if hook.deletes() && op.runs(hook) {
				add(target{Key: key(hook.Entry), byHook: true})
			}
		}
		if op.from == nil {
			continue
		}
		next := map[inventory.Key][]string{}
		for _, entry := range op.to.Objects {
			next[key(entry)] = append(next[key(entry)], entry.APIVersion)
		}
		for _, entry := range op.from.Objects {
			switch versions := next[key(entry)]; {
			case op.Verb == Uninstall && entry.Keep:
			case len(versions) == 0:
				add(target{Key: key(entry)})
			// A rollback by those versions fails on such an object instead.
			case op.Verb == Upgrade && !slices.Contains(versions, entry.APIVersion) && op.client.comparesVersions():
				add(target{Key: key(entry), movesTo: versions[0]})
			}
		}
	}
	return targets
}
