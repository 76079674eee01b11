package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/source/live"
)

// Verified is how a finished move compares with the saved list.
type Verified struct {
	pivot.Verification
	Source, Target *inventory.Inventory
	// Namespace is the list's, and List is its file.
	Namespace, List string
}

// Verify checks the target, which must be given, against the saved list.
func Verify(ctx context.Context, q Question) (Verified, error) {
	path, expected, err := q.findList(ctx)
	if err != nil {
		return Verified{}, err
	}
	from, err := q.readOldSource(ctx, expected)
	if err != nil {
		return Verified{}, err
	}
	target, err := q.readTarget(ctx, from, expected.TargetScopes())
	if err != nil {
		return Verified{}, err
	}
	if saved := expected.Source; saved != nil && saved.UID != "" && saved.UID == target.Cluster.UID {
		return Verified{}, fmt.Errorf("the target is the cluster on which %s was saved: --to-kubeconfig and --to-context name the one moved to", path)
	}
	return Verified{pivot.Verify(expected, from, target), from, target, expected.Namespace, path}, nil
}

func (q Question) findList(ctx context.Context) (string, pivot.Expected, error) {
	path := q.List
	if path == "" {
		client, err := q.From.Connect()
		if err != nil {
			return "", pivot.Expected{}, err
		}
		if path, err = q.listPath(new(client.Identity(ctx)), q.Namespace); err != nil {
			return "", pivot.Expected{}, err
		}
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return "", pivot.Expected{}, fmt.Errorf("there is nothing to verify against: no list of hosts was found for namespace %s of this source. "+
				"Preparing saves one; if it did so elsewhere, or the source is gone, name it with --expected FILE", q.Namespace)
		}
	}
	expected, err := q.loadList(path)
	switch {
	case err != nil:
	case q.Namespace != "" && q.Namespace != expected.Namespace:
		err = fmt.Errorf("%s is the list of namespace %s, not of %s", path, expected.Namespace, q.Namespace)
	case len(expected.Hosts) == 0 && len(expected.Others) == 0:
		err = fmt.Errorf("there is nothing to verify against: namespace %s had no hosts when %s was saved", expected.Namespace, path)
	}
	return path, expected, err
}

// readOldSource takes a source that cannot be reached for a gap: a bootstrap cluster is soon torn down.
func (q Question) readOldSource(ctx context.Context, expected pivot.Expected) (*inventory.Inventory, error) {
	from, err := q.From.readScopes(ctx, expected.Scopes())
	switch saved := expected.Source; {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		from = inventory.New(time.Now().UTC())
		from.AddGaps(live.GapOf("*", "", fmt.Errorf("the source: %w", err)))
	case saved != nil && saved.UID != "" && from.Cluster.UID != "" && saved.UID != from.Cluster.UID:
		return nil, fmt.Errorf("the list was saved on %s, and the source given is another cluster: name that one with --kubeconfig or --context",
			cmp.Or(saved.Context, saved.Server))
	}
	return from, nil
}
