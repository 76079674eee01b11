package conformance

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

type disagreement struct {
	namespace, text string
	// early says that what was predicted has not happened, and still may.
	early bool
}

func (d disagreement) mayPass() bool { return d.early }

// A comparison holds all the trials' predictions against the cluster as it now is.
type comparison struct {
	*judge
	after   *state
	reached map[types.UID]predict.Reached
	outside map[types.UID]controller.Outside
	found   []disagreement
}

func (j *judge) compare(trials []*trial) []disagreement {
	c := &comparison{judge: j, after: readState(j.t, j.cluster), reached: map[types.UID]predict.Reached{}, outside: map[types.UID]controller.Outside{}}
	for _, tr := range trials {
		for _, o := range tr.impact.Objects {
			c.reached[o.Object.UID] = o
		}
		for _, loss := range tr.impact.Outside {
			c.outside[loss.Object.UID] = loss
		}
		for _, gap := range tr.impact.Gaps {
			c.found = append(c.found, disagreement{namespace: tr.namespace, text: "gap: " + gap.Message})
		}
		c.checkChoices(tr)
		c.checkReplacements(tr)
	}
	for _, o := range j.before.Objects() {
		c.checkFate(o)
		c.checkOutside(o)
	}
	return c.found
}

func (c *comparison) disagree(o *inventory.Object, early bool, format string, args ...any) {
	c.found = append(c.found, disagreement{c.before.namespaceOf(o), o.String() + ": " + fmt.Sprintf(format, args...), early})
}

func (c *comparison) gone(uid types.UID) bool { return c.after.ByUID(uid) == nil }

func (c *comparison) checkFate(o *inventory.Object) {
	actual := finding.Kept
	if now := c.after.ByUID(o.UID); now == nil {
		actual = finding.Deleted
	} else if now.Terminating() {
		actual = finding.Stuck
	}
	// What a prediction does not list stays as it is.
	predicted := finding.Kept
	reached, listed := c.reached[o.UID]
	if listed {
		predicted = reached.Eventually
	} else if o.Terminating() {
		predicted = finding.Stuck
	}
	switch {
	case predicted == finding.Unknown:
	case predicted == finding.SomeDeleted && reached.Choice == nil:
		if leader := c.goesWith(o); leader == nil || c.gone(leader.UID) != (actual == finding.Deleted) || actual == finding.Stuck {
			c.disagree(o, actual != finding.Deleted, "predicted to go only with %v, and is %s", leader, actual)
		}
	case predicted == finding.SomeDeleted && actual != finding.Stuck:
	case predicted != actual:
		c.disagree(o, actual.Harm() < predicted.Harm(), "predicted %s, and is %s", predicted, actual)
	}
}

// goesWith returns a volume's claim, or another object's owner.
func (c *comparison) goesWith(o *inventory.Object) *inventory.Object {
	if o.GroupKind() == graph.Volume {
		claim := c.before.bodies[o.UID].Spec.ClaimRef
		return c.before.Get(inventory.Key{GroupKind: graph.Claim, Namespace: claim.Namespace, Name: claim.Name})
	}
	if len(o.Owners) == 0 {
		return nil
	}
	return c.before.ByUID(o.Owners[0].UID)
}

func (c *comparison) checkChoices(tr *trial) {
	among, deleted := map[predict.Choice]int{}, map[predict.Choice]int{}
	for _, o := range tr.impact.Objects {
		if o.Choice != nil {
			if among[*o.Choice]++; c.gone(o.Object.UID) {
				deleted[*o.Choice]++
			}
		}
	}
	for choice := range among {
		if among[choice] != choice.Among || deleted[choice] != choice.Deleted {
			c.disagree(c.before.ByUID(choice.By.UID), deleted[choice] < choice.Deleted,
				"predicted to delete %d of %d, and deleted %d of %d", choice.Deleted, choice.Among, deleted[choice], among[choice])
		}
	}
}

// checkReplacements finds a new object for each that is said to be recreated: of its name, or under a controller of the same name.
func (c *comparison) checkReplacements(tr *trial) {
	taken := map[*inventory.Object]bool{}
	for _, reached := range tr.impact.Objects {
		if !reached.Recreated {
			continue
		}
		old := c.before.ByUID(reached.Object.UID)
		candidates := slices.Concat([]*inventory.Object{c.after.Get(old.Key())}, c.after.members[tr.namespace])
		at := slices.IndexFunc(candidates, func(o *inventory.Object) bool {
			if o == nil || taken[o] || c.before.ByUID(o.UID) != nil || o.Terminating() {
				return false
			}
			return o.Key() == old.Key() || o.GroupKind() == old.GroupKind() && controllerName(old) != "" && controllerName(o) == controllerName(old)
		})
		if at < 0 {
			c.disagree(old, true, "predicted to be recreated, and has no replacement")
			continue
		}
		taken[candidates[at]] = true
	}
}

func controllerName(o *inventory.Object) string {
	if ref := metav1.GetControllerOf(&metav1.ObjectMeta{OwnerReferences: o.Owners}); ref != nil {
		return ref.Kind + "/" + ref.Name
	}
	return ""
}

func (c *comparison) checkOutside(o *inventory.Object) {
	switch actual, predicted := c.destroyedWith(o), c.outside[o.UID]; {
	case predicted.Uncertain && actual == "":
	case string(predicted.What) != actual:
		c.disagree(o, actual == "", "predicted to destroy %q, and destroyed %q", predicted.What, actual)
	}
}

// destroyedWith says what the object stood for outside the cluster, if that has been destroyed.
func (c *comparison) destroyedWith(o *inventory.Object) string {
	was := c.before.bodies[o.UID]
	switch o.Type.Kind {
	case "PersistentVolume":
		if !c.cluster.Disks.Destroyed(was.Spec.CSI.VolumeHandle) {
			return ""
		}
		if strings.HasSuffix(was.Spec.ClaimRef.Name, "-scratch") && c.madeForPod(c.goesWith(o)) {
			return "scratch-disk"
		}
		return "disk"
	case "VolumeSnapshotContent":
		if c.destroyed(was.Status.SnapshotHandle) {
			return "snapshot"
		}
	case "Service":
		// With no service controller, its rule stands in for it.
		destroyed := c.after.bodies[o.UID].Spec.Type != corev1.ServiceTypeLoadBalancer
		if c.destroyed != nil {
			destroyed = c.destroyed(string(o.UID))
		}
		if destroyed && len(was.Status.LoadBalancer.Ingress) > 0 {
			return "load-balancer"
		}
	}
	return ""
}

// madeForPod is false of an ephemeral claim that was orphaned, and so is now meant to last.
func (c *comparison) madeForPod(claim *inventory.Object) bool {
	return claim != nil && strings.HasPrefix(controllerName(claim), "Pod/")
}

// answer is all that a trial predicts for an object, such as "deleted recreated".
func (tr *trial) answer(o *inventory.Object) string {
	words := []string{string(finding.Kept)}
	for _, reached := range tr.impact.Objects {
		if reached.Object.UID == o.UID {
			if words[0] = string(reached.Eventually); reached.Recreated {
				words = append(words, "recreated")
			}
		}
	}
	for _, loss := range tr.impact.Outside {
		if loss.Object.UID == o.UID && !loss.Uncertain {
			words = append(words, string(loss.What))
		}
	}
	return strings.Join(words, " ")
}

// A tally counts what was predicted, so that a run shows how much it has put to the test.
type tally struct {
	predictions, disagreeing  int
	objects, reached, unknown int
	answers                   map[string]int
}

func (t *tally) add(tr *trial, objects int) {
	if t.answers == nil {
		t.answers = map[string]int{}
	}
	t.predictions, t.objects, t.reached = t.predictions+1, t.objects+objects, t.reached+len(tr.impact.Objects)
	for _, o := range tr.impact.Objects {
		if t.answers[string(o.Eventually)]++; o.Eventually == finding.Unknown {
			t.unknown++
		}
		if o.Recreated {
			t.answers["recreated"]++
		}
	}
	for _, loss := range tr.impact.Outside {
		if loss.Uncertain {
			t.answers["perhaps "+string(loss.What)]++
		} else {
			t.answers[string(loss.What)]++
		}
	}
}

func (t *tally) String() string {
	return fmt.Sprintf("%d predictions, %d disagreeing; %d objects, %d reached, %d unknown (%.1f%% of those reached); %v",
		t.predictions, t.disagreeing, t.objects, t.reached, t.unknown, 100*float64(t.unknown)/float64(t.reached), t.answers)
}
