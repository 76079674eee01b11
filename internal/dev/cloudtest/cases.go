package cloudtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

var cases = []struct {
	name string
	test func(*run)
}{
	{"names its place", (*run).place},
	{"describes VMs", (*run).describes},
	{"pages", (*run).pages},
	{"tears down one VM only", (*run).tearsDown},
	{"a data disk that stays", (*run).keepsDataDisk},
	{"a data disk that would go", (*run).refusesToDeleteDataDisk},
	{"disks that cannot be read", (*run).unreadableDisks},
	{"already gone", (*run).alreadyGone},
	{"side resources of a gone VM", (*run).leftovers},
	{"throttled", (*run).throttled},
	{"denied", (*run).denied},
	{"slow delete", (*run).slow},
	{"delete fails halfway", (*run).halfway},
}

type run struct {
	*testing.T
	Subject
	ctx      context.Context
	faults   *Faults
	backend  Backend
	provider cloud.Provider
}

// created ends a minute, since a provider that is told no seconds must round up.
var created = time.Date(2024, 5, 6, 7, 8, 59, 0, time.UTC)

func (r *run) create(name string) string {
	return r.backend.Create(VM{Name: name, Created: created, Tags: map[string]string{vm.ClusterTag: "c0ffee"}, Subnet: "blue", Image: "podvm-base"})
}

func (r *run) canonical(id string) string {
	r.Helper()
	canonical, valid := r.Driver.Naming.CanonicalID(id)
	if !valid {
		r.Fatalf("%q is not of the provider's form", id)
	}
	return canonical
}

func (r *run) teardown(id string) error {
	return cloud.Teardown(r.ctx, r.provider, id, time.Millisecond)
}

func (r *run) list() []vm.Instance {
	r.Helper()
	all, err := r.provider.List(r.ctx)
	if err != nil {
		r.Fatalf("List: %v", err)
	}
	return slices.DeleteFunc(all, func(i vm.Instance) bool { return !i.Exists() })
}

func (r *run) wantTornDown(id string, err error) {
	r.Helper()
	if left := r.backend.Left(id); err != nil || len(left) > 0 {
		r.Fatalf("teardown returned %v, and left %v", err, left)
	}
}

func (r *run) wantError(what string, err, kind error) {
	r.Helper()
	if !errors.Is(err, kind) {
		r.Fatalf("%s returned %v, want %v", what, err, kind)
	}
	for _, secret := range r.Secrets {
		if strings.Contains(err.Error(), secret) {
			r.Errorf("%s gave away a credential: %v", what, err)
		}
	}
}

func (r *run) place() {
	if p := r.provider.Place(); p.Account == "" || p.Region == "" || p.Doubt != "" {
		r.Errorf("with the adaptor's own configuration, the place is %#v", p)
	}
	keys := r.Driver.Keys
	configured := func(key string) bool { return r.backend.Config().Adaptor[key] != "" }
	if r.provider.Place().IDPrefix == "" && !slices.ContainsFunc(keys.Place, configured) {
		r.Errorf("neither a VM's ID nor any of the settings %v says where it was made", keys.Place)
	}
	if r.Driver.PeerPodDelay == 0 || (keys.Subnet == "") != r.NoSubnets || (keys.Image == "") != r.NoImages {
		r.Errorf("the driver is not fully described: %+v", r.Driver)
	}
	for _, id := range []string{"", " ", "*", "../x", "a b", r.backend.UnusedID() + "\n"} {
		if _, valid := r.Driver.Naming.CanonicalID(id); valid {
			r.Errorf("%q passes as an ID", id)
		}
	}
}

func (r *run) describes() {
	id := r.create("podvm-web-0a1b2c3d")
	r.create("worker-1")
	all := r.list()
	at := slices.IndexFunc(all, func(i vm.Instance) bool { return i.ID == r.canonical(id) })
	if len(all) != 2 || at < 0 {
		r.Fatalf("want %s and worker-1, listed %+v", id, all)
	}
	got, err := r.provider.Get(r.ctx, r.canonical(id))
	if err != nil {
		r.Fatal(err)
	}
	for _, i := range []vm.Instance{all[at], got} {
		if i.ID != r.canonical(id) || i.Name != "podvm-web-0a1b2c3d" || i.State != vm.Running || i.Size == "" ||
			!i.Created.Equal(created) || (i.Tags[vm.ClusterTag] == "c0ffee") == r.NoTags ||
			strings.Contains(i.Subnet, "blue") == r.NoSubnets || strings.Contains(i.Image, "podvm-base") == r.NoImages || i.Dismantled ||
			len(i.Resources) != len(r.backend.Left(id))-1 {
			r.Errorf("of %v, got %+v", r.backend.Left(id), i)
		}
	}
}

func (r *run) pages() {
	count := 1000
	if r.NoPages {
		count = 3
	}
	for n := range count {
		r.create(fmt.Sprintf("podvm-web-%08x", n))
	}
	r.faults.Set(nil)
	ids := map[string]bool{}
	for _, i := range r.list() {
		ids[i.ID] = true
	}
	calls := r.faults.Count(Read)
	if len(ids) != count || !r.NoPages && calls > 6*count/PageSize {
		r.Fatalf("listed %d of %d VMs, in %d calls", len(ids), count, calls)
	}
	for _, failing := range []int{1, min(2, calls), (calls + 1) / 2, calls} {
		r.faults.Set(From(failing, Read, Fail))
		if _, err := r.provider.List(r.ctx); err == nil {
			r.Errorf("List succeeded, though call %d of %d failed", failing, calls)
		}
	}
}

func (r *run) tearsDown() {
	id := r.create("podvm-web-0a1b2c3d")
	// A pod can be named so that its VM's name starts with the whole of another's.
	kept := map[string][]string{}
	for _, name := range []string{"podvm-web-0a1b2c3d-net-11111111", "podvm-web-0a1b2c3d-disk-22222222", "worker-1"} {
		other := r.create(name)
		kept[other] = r.backend.Left(other)
	}
	r.wantTornDown(id, r.teardown(r.canonical(id)))
	for other, before := range kept {
		if after := r.backend.Left(other); !slices.Equal(before, after) {
			r.Errorf("another VM had %v, and now has %v", before, after)
		}
	}
	if all := r.list(); len(all) != len(kept) {
		r.Errorf("afterwards, listed %+v", all)
	}
}

func (r *run) alreadyGone() {
	_, err := r.provider.Get(r.ctx, r.canonical(r.backend.UnusedID()))
	r.wantError("Get of an unused ID", err, cloud.ErrNotFound)

	id := r.create("podvm-web-0a1b2c3d")
	stale := r.list()[0]
	r.wantTornDown(id, r.teardown(stale.ID))
	_, err = r.provider.Get(r.ctx, stale.ID)
	r.wantError("Get after a teardown", err, cloud.ErrNotFound)
	if err := r.provider.Delete(r.ctx, stale); err != nil {
		r.Errorf("Delete of what is gone: %v", err)
	}
	r.faults.Set(nil)
	if err := r.teardown(stale.ID); err != nil || r.faults.Count(Write) > 0 {
		r.Errorf("a second teardown returned %v, after %d writes", err, r.faults.Count(Write))
	}
}

func (r *run) leftovers() {
	id := r.create("podvm-web-0a1b2c3d")
	r.backend.DropVM(id)
	left, all := r.backend.Left(id), r.list()
	if r.NoSideResources {
		if len(left)+len(all) > 0 {
			r.Fatalf("%v is left, and %+v listed", left, all)
		}
		return
	}
	if len(all) != 1 || all[0].State != vm.Gone || len(all[0].Resources) != len(left) {
		r.Fatalf("%v is left, but listed %+v", left, all)
	}
	r.wantTornDown(id, r.teardown(all[0].ID))
}

func (r *run) throttled() {
	id := r.create("podvm-web-0a1b2c3d")
	r.faults.Set(From(1, Read, Throttle))
	_, err := r.provider.Get(r.ctx, r.canonical(id))
	r.wantError("Get", err, cloud.ErrThrottled)

	r.faults.Set(func(_ Op, n int) Fault {
		if n == 1 {
			return Throttle
		}
		return None
	})
	r.wantTornDown(id, r.teardown(r.canonical(id)))
}

func (r *run) denied() {
	id := r.create("podvm-web-0a1b2c3d")
	before := r.backend.Left(id)
	r.faults.Set(From(1, Read, Deny))
	_, err := r.provider.List(r.ctx)
	r.wantError("List", err, cloud.ErrDenied)
	r.wantError("a teardown that cannot read", r.teardown(r.canonical(id)), cloud.ErrDenied)
	r.faults.Set(From(1, Write, Deny))
	r.wantError("a teardown that cannot write", r.teardown(r.canonical(id)), cloud.ErrDenied)
	if after := r.backend.Left(id); !slices.Equal(before, after) {
		r.Errorf("there was %v, and now is %v", before, after)
	}
}

func (r *run) slow() {
	id := r.create("podvm-web-0a1b2c3d")
	r.faults.Set(nil)
	r.faults.Hold(true)
	ctx, giveUp := context.WithCancel(r.ctx)
	defer giveUp()
	result := make(chan error, 1)
	canonical := r.canonical(id)
	go func() { result <- cloud.Teardown(ctx, r.provider, canonical, time.Millisecond) }()
	for r.faults.Count(Write) == 0 && r.ctx.Err() == nil && len(result) == 0 {
		time.Sleep(time.Millisecond)
	}
	// A wrong success would come at once; a right teardown passes however long this takes.
	time.AfterFunc(200*time.Millisecond, giveUp)
	r.wantError("a teardown that was given up", <-result, context.Canceled)
	if len(r.backend.Left(id)) == 0 {
		r.Fatal("the back end did not hold the delete")
	}
	r.faults.Hold(false)
	r.wantTornDown(id, r.teardown(canonical))
}

// halfway stops a teardown at each of its writes in turn, as a kill would.
func (r *run) halfway() {
	for step := 1; ; step++ {
		id := r.create(fmt.Sprintf("podvm-web-%08x", step))
		r.faults.Set(From(step, Write, Fail))
		err := r.teardown(r.canonical(id))
		if r.faults.Count(Write) < step {
			r.wantTornDown(id, err)
			return
		}
		if err == nil {
			r.Fatalf("the teardown succeeded, though write %d failed", step)
		}
		r.faults.Set(nil)
		if all := r.list(); len(all) != 1 || all[0].ID != r.canonical(id) {
			r.Fatalf("after write %d failed, %v is left, but listed %+v", step, r.backend.Left(id), all)
		}
		r.wantTornDown(id, r.teardown(r.canonical(id)))
	}
}
