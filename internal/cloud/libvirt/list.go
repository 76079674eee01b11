package libvirt

import (
	"context"
	"encoding/xml"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// The adaptor names a volume with its domain's name and one of these.
const (
	rootSuffix      = "-root.qcow2"
	cloudInitSuffix = "-cloudinit.iso"
)

// machine is a domain and its volumes, or volumes whose domain is gone.
type machine struct {
	vm.Instance
	domain  golibvirt.Domain
	volumes []golibvirt.StorageVol // the cloud-init volume last
	// attached are the domain's disks, without the images that back them.
	attached []blockDevice
}

// blockDevice is one of a domain's disks, or an image that backs the one before it of the same target.
type blockDevice struct {
	target, path string
	bytes        uint64
}

func (p *provider) List(ctx context.Context) ([]vm.Instance, error) {
	return p.instances(ctx, func(string) bool { return true })
}

func (p *provider) Get(ctx context.Context, id string) (vm.Instance, error) {
	found, err := p.instances(ctx, func(other string) bool { return other == id })
	if err != nil {
		return vm.Instance{}, err
	}
	if len(found) == 0 {
		return vm.Instance{}, fmt.Errorf("domain %s: %w", id, cloud.ErrNotFound)
	}
	return found[0], nil
}

func (p *provider) instances(ctx context.Context, wanted func(id string) bool) ([]vm.Instance, error) {
	return within(ctx, func() (instances []vm.Instance, err error) {
		machines, err := p.machines()
		if err != nil {
			return nil, err
		}
		for _, m := range machines {
			if !wanted(m.ID) {
				continue
			}
			if m.Created, err = p.created(m); err != nil {
				return nil, err
			}
			instances = append(instances, m.Instance)
		}
		return instances, nil
	})
}

// machines joins all domains to their volumes, by name.
func (p *provider) machines() (map[string]*machine, error) {
	// The adaptor makes volumes first, so in this order none is missed and taken for a leftover.
	volumes, err := p.volumes()
	if err != nil {
		return nil, err
	}
	const stats = golibvirt.DomainStatsState | golibvirt.DomainStatsBalloon | golibvirt.DomainStatsVCPU | golibvirt.DomainStatsBlock
	const flags = golibvirt.ConnectGetAllDomainsStatsNowait | golibvirt.ConnectGetAllDomainsStatsBacking
	records, err := p.rpc.ConnectGetAllDomainStats(nil, uint32(stats), uint32(flags))
	if err != nil {
		return nil, err
	}
	volumeNames := map[string]bool{}
	for _, volume := range volumes {
		volumeNames[volume.Name] = true
	}
	machines, usersOfPath := map[string]*machine{}, map[string][]string{}
	for _, record := range records {
		m, devices := machineOf(record)
		machines[m.Name] = m
		m.Dismantled = !volumeNames[m.Name+rootSuffix] && !volumeNames[m.Name+cloudInitSuffix] && vm.StemOf(m.Name) != ""
		for _, device := range devices {
			usersOfPath[device.path] = append(usersOfPath[device.path], m.Name)
		}
	}
	for _, suffix := range []string{rootSuffix, cloudInitSuffix} {
		for _, volume := range volumes {
			name, named := strings.CutSuffix(volume.Name, suffix)
			users := usersOfPath[volume.Key]
			itsOwn := slices.Equal(users, []string{name}) || len(users) == 0 && volume.Pool == p.pool.Value
			if !named || !itsOwn || vm.StemOf(name) == "" || volume.Name == p.baseImage {
				continue
			}
			if machines[name] == nil {
				machines[name] = &machine{Instance: vm.Instance{ID: name, Name: name, State: vm.Gone}}
			}
			m := machines[name]
			m.volumes = append(m.volumes, volume)
			m.Resources = append(m.Resources, vm.Resource{Kind: "volume", ID: volume.Pool + "/" + volume.Name})
		}
	}
	return machines, nil
}

// volumes are those of every active pool, since a domain may be older than the adaptor's choice of pool.
func (p *provider) volumes() (all []golibvirt.StorageVol, err error) {
	pools, _, err := p.rpc.ConnectListAllStoragePools(1, golibvirt.ConnectListStoragePoolsActive)
	if err != nil {
		return nil, err
	}
	if p.pool.From != "" && !slices.ContainsFunc(pools, func(pool golibvirt.StoragePool) bool { return pool.Name == p.pool.Value }) {
		return nil, fmt.Errorf("LIBVIRT_POOL is %q, but the hypervisor has no such active pool; see 'virsh pool-list --all'", p.pool.Value)
	}
	for _, pool := range pools {
		volumes, _, err := p.rpc.StoragePoolListAllVolumes(pool, 1, 0)
		if err != nil {
			return nil, err
		}
		all = append(all, volumes...)
	}
	return all, nil
}

func machineOf(record golibvirt.DomainStatsRecord) (m *machine, devices []blockDevice) {
	m = &machine{domain: record.Dom}
	m.Instance = vm.Instance{ID: uuid.UUID(record.Dom.UUID).String(), Name: record.Dom.Name, State: vm.Stopped}
	if record.Dom.ID > 0 {
		m.Alias = strconv.Itoa(int(record.Dom.ID))
	}
	var cpus uint32
	var kibibytes uint64
	for _, param := range record.Params {
		switch field := param.Field; {
		case field == "state.state" && param.Value.I == int32(golibvirt.DomainRunning):
			m.State = vm.Running
		case field == "vcpu.current":
			cpus, _ = param.Value.I.(uint32)
		case field == "balloon.maximum":
			kibibytes, _ = param.Value.I.(uint64)
		case !strings.HasPrefix(field, "block."):
		case strings.HasSuffix(field, ".name"): // the first field of each device
			devices = append(devices, blockDevice{target: fmt.Sprint(param.Value.I)})
		case strings.HasSuffix(field, ".path"):
			devices[len(devices)-1].path = fmt.Sprint(param.Value.I)
		case strings.HasSuffix(field, ".capacity"):
			devices[len(devices)-1].bytes, _ = param.Value.I.(uint64)
		}
	}
	for i, device := range devices {
		switch {
		case i == 0 || device.target != devices[i-1].target:
			m.attached = append(m.attached, device)
		case i == 1:
			m.Image = path.Base(device.path)
		}
	}
	m.Size = fmt.Sprintf("%dcpu-%dMiB", cpus, kibibytes/1024)
	return m, devices
}

// created is when the cloud-init volume was written, which happens once. A domain records
// no such time, and no call returns those of many volumes.
func (p *provider) created(m *machine) (time.Time, error) {
	at := slices.IndexFunc(m.volumes, func(v golibvirt.StorageVol) bool { return strings.HasSuffix(v.Name, cloudInitSuffix) })
	if at < 0 {
		return time.Time{}, nil
	}
	description, err := p.rpc.StorageVolGetXMLDesc(m.volumes[at], 0)
	if err != nil {
		return time.Time{}, ignoreGone(err)
	}
	var volume struct {
		Modified float64 `xml:"target>timestamps>mtime"`
	}
	if err := xml.Unmarshal([]byte(description), &volume); err != nil || volume.Modified == 0 {
		return time.Time{}, err
	}
	return time.Unix(int64(volume.Modified), 0), nil
}
