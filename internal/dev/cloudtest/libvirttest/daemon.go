//go:build backends

// Package libvirttest runs a real libvirtd, unprivileged and on a socket of its
// own, with real QEMU domains. A proxy in front of it injects faults.
package libvirttest

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
	"github.com/google/uuid"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// The pool, and the image in it that every root volume is based on.
const (
	Pool      = "pods"
	BaseImage = "podvm-base.qcow2"
)

// Daemon is a libvirtd. It is a cloudtest.Backend.
type Daemon struct {
	// RPC reaches the daemon directly; Socket, through the proxy.
	RPC    *golibvirt.Libvirt
	Socket string

	t     *testing.T
	home  string
	pool  golibvirt.StoragePool
	mu    sync.Mutex
	names map[string]string
}

// Start runs a daemon until the test ends.
func Start(t *testing.T, faults *cloudtest.Faults) *Daemon {
	t.Helper()
	d := &Daemon{t: t, names: map[string]string{}}
	var err error
	// A socket's path is limited to about 100 bytes, which t.TempDir's can pass.
	d.home, err = os.MkdirTemp("/tmp", "lv")
	d.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(d.home) })
	d.must(os.Mkdir(d.path(Pool), 0o755))
	d.write("libvirt/qemu.conf", []byte(`stdio_handler = "file"`+"\n"))
	d.shareProbes()

	direct := d.path("libvirt", "libvirt-sock")
	testcluster.StartServer(t, d.command, func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), "unix", direct)
		if err != nil {
			return err
		}
		d.RPC = golibvirt.NewWithDialer(dialers.NewAlreadyConnected(conn))
		return d.RPC.ConnectToURI(golibvirt.QEMUSession)
	})
	// QEMU outlives the daemon.
	t.Cleanup(func() {
		domains, _, _ := d.RPC.ConnectListAllDomains(1, golibvirt.ConnectListDomainsActive)
		for _, domain := range domains {
			_ = d.RPC.DomainDestroy(domain)
		}
	})
	d.pool, err = d.RPC.StoragePoolCreateXML(
		fmt.Sprintf(`<pool type="dir"><name>%s</name><target><path>%s</path></target></pool>`, Pool, d.path(Pool)), 0)
	d.must(err)
	d.createVolume(BaseImage, "qcow2", "")
	d.Socket = d.path("proxy")
	startProxy(t, d.Socket, direct, faults)
	return d
}

func (d *Daemon) command() *exec.Cmd {
	var args []string
	path, err := exec.LookPath("libvirtd")
	if err != nil {
		path = "/usr/sbin/libvirtd"
	}
	// As root it would be the system's daemon, on the system's socket.
	if os.Geteuid() == 0 {
		const nobody = 65534
		d.must(filepath.WalkDir(d.home, func(file string, _ fs.DirEntry, _ error) error { return os.Lchown(file, nobody, nobody) }))
		path, args = "setpriv", []string{fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups", "--pdeathsig=keep", path}
	}
	// It outlives the test's context, since the domains are stopped after that ends.
	cmd := exec.CommandContext(context.WithoutCancel(d.t.Context()), path, args...)
	cmd.Dir = d.home
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin", "DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + d.path("no-bus")}
	for _, name := range []string{"HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		cmd.Env = append(cmd.Env, name+"="+d.home)
	}
	return cmd
}

// probed holds what earlier daemons have learnt of QEMU, which takes each one seconds.
var probed sync.Map

func (d *Daemon) shareProbes() {
	const folder = ".cache/libvirt/qemu/cache/capabilities"
	for name, content := range probed.Range {
		d.write(filepath.Join(folder, name.(string)), content.([]byte))
	}
	d.t.Cleanup(func() {
		files, _ := filepath.Glob(d.path(folder, "*.xml"))
		for _, file := range files {
			if content, err := os.ReadFile(file); err == nil {
				probed.Store(filepath.Base(file), content)
			}
		}
	})
}

func (d *Daemon) write(name string, content []byte) {
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	d.must(os.WriteFile(d.path(name), content, 0o600))
}

func (d *Daemon) path(elem ...string) string { return filepath.Join(d.home, filepath.Join(elem...)) }

func (d *Daemon) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// URI reaches the daemon through the proxy.
func (d *Daemon) URI() string { return "qemu+unix:///session?socket=" + d.Socket }

// Config implements cloudtest.Backend.
func (d *Daemon) Config() cloud.Config {
	return cloud.Config{Adaptor: map[string]string{"CLOUD_PROVIDER": "libvirt", "LIBVIRT_URI": d.URI(), "LIBVIRT_POOL": Pool}}
}

// UnusedID implements cloudtest.Backend.
func (d *Daemon) UnusedID() string { return uuid.NewString() }

// VolumePath is where a volume's file is.
func (d *Daemon) VolumePath(name string) string { return d.path(Pool, name) }

func (d *Daemon) createVolume(name, format, more string) string {
	d.t.Helper()
	_, err := d.RPC.StorageVolCreateXML(d.pool, fmt.Sprintf(
		`<volume><name>%s</name><capacity>1048576</capacity><target><format type="%s"/></target>%s</volume>`, name, format, more), 0)
	d.must(err)
	return d.VolumePath(name)
}

// Create implements cloudtest.Backend.
func (d *Daemon) Create(v cloudtest.VM) string {
	d.t.Helper()
	root := d.createVolume(v.Name+"-root.qcow2", "qcow2",
		fmt.Sprintf(`<backingStore><path>%s</path><format type="qcow2"/></backingStore>`, d.VolumePath(BaseImage)))
	cloudInit := d.createVolume(v.Name+"-cloudinit.iso", "raw", "")
	d.must(os.Chtimes(cloudInit, v.Created, v.Created))
	domain := d.Define(v.Name, root, cloudInit)
	d.must(d.RPC.DomainCreate(domain))
	id := uuid.UUID(domain.UUID).String()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.names[id] = v.Name
	return id
}

// Define defines a domain with those disks, and does not start it.
func (d *Daemon) Define(name, root, cloudInit string) golibvirt.Domain {
	d.t.Helper()
	domain, err := d.RPC.DomainDefineXML(fmt.Sprintf(`<domain type="qemu">
		<name>%s</name><memory unit="MiB">32</memory><os><type arch="x86_64">hvm</type></os>
		<devices>
			<disk type="file"><driver type="qcow2"/><source file="%s"/><target dev="vda"/></disk>
			<disk type="file"><driver type="raw"/><source file="%s"/><target dev="vdb"/><readonly/></disk>
		</devices></domain>`, name, root, cloudInit))
	d.must(err)
	return domain
}

// AttachDisk implements cloudtest.Backend. It restarts the domain, which has no guest to take a hot-plugged disk.
func (d *Daemon) AttachDisk(id string, disk cloudtest.DataDisk) string {
	d.t.Helper()
	_, err := d.RPC.StorageVolCreateXML(d.pool, fmt.Sprintf(
		`<volume><name>%s</name><capacity unit="GiB">%d</capacity><allocation>0</allocation><target><format type="qcow2"/></target></volume>`, disk.Name, disk.GiB), 0)
	d.must(err)
	domain, _ := d.Domain(id)
	d.must(d.RPC.DomainDestroy(domain))
	d.must(d.RPC.DomainAttachDeviceFlags(domain, fmt.Sprintf(
		`<disk type="file"><driver type="qcow2"/><source file="%s"/><target dev="vdc"/></disk>`, d.VolumePath(disk.Name)), uint32(golibvirt.DomainDeviceModifyConfig)))
	d.must(d.RPC.DomainCreate(domain))
	return disk.Name
}

// HasDisk implements cloudtest.Backend.
func (d *Daemon) HasDisk(name string) bool {
	_, err := os.Stat(d.VolumePath(name))
	return err == nil
}

// Domain finds the domain that Create made, if it still exists.
func (d *Daemon) Domain(id string) (domain golibvirt.Domain, exists bool) {
	d.t.Helper()
	domain, err := d.RPC.DomainLookupByUUID(golibvirt.UUID(uuid.MustParse(id)))
	if !golibvirt.IsNotFound(err) {
		d.must(err)
	}
	return domain, err == nil
}

// Left implements cloudtest.Backend. It also fails the test if the base image has gone.
func (d *Daemon) Left(id string) (left []string) {
	d.t.Helper()
	_, err := os.Stat(d.VolumePath(BaseImage))
	d.must(err)
	if _, exists := d.Domain(id); exists {
		left = append(left, id)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, suffix := range []string{"-root.qcow2", "-cloudinit.iso"} {
		if _, err := os.Stat(d.VolumePath(d.names[id] + suffix)); err == nil {
			left = append(left, d.names[id]+suffix)
		}
	}
	return left
}

// DropVM implements cloudtest.Backend.
func (d *Daemon) DropVM(id string) {
	d.t.Helper()
	domain, _ := d.Domain(id)
	d.must(d.RPC.DomainDestroy(domain))
	d.must(d.RPC.DomainUndefine(domain))
}
