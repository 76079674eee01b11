//go:build backends

package libvirt_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud/libvirt"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/libvirttest"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

func TestConformance(t *testing.T) {
	cloudtest.Run(t, cloudtest.Subject{
		Driver: libvirt.Driver, NoTags: true, NoPages: true, NoSubnets: true, NoDeleteWithVM: true,
		Start: func(t *testing.T, f *cloudtest.Faults) cloudtest.Backend { return libvirttest.Start(t, f) },
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDomains(t *testing.T) {
	d := libvirttest.Start(t, &cloudtest.Faults{})
	p := cloudtest.Open(t, libvirt.Driver, d.Config())
	tearDown := func(p cloud.Provider, id string, want ...string) {
		t.Helper()
		must(t, cloud.Teardown(t.Context(), p, id, time.Millisecond))
		if left := d.Left(id); !slices.Equal(left, want) {
			t.Errorf("%v is left, want %v", left, want)
		}
	}

	stopped := d.Create(cloudtest.VM{Name: "podvm-stopped-0a1b2c3d"})
	domain, _ := d.Domain(stopped)
	if got, err := p.Get(t.Context(), stopped); err != nil || got.Alias != fmt.Sprint(domain.ID) || got.Size != "1cpu-32MiB" {
		t.Errorf("running as number %d: got %+v, %v", domain.ID, got, err)
	}
	must(t, d.RPC.DomainDestroy(domain))
	if got, err := p.Get(t.Context(), stopped); err != nil || got.Alias != "" || got.State != vm.Stopped {
		t.Errorf("stopped: got %+v, %v", got, err)
	}
	tearDown(p, stopped)

	paused := d.Create(cloudtest.VM{Name: "podvm-paused-0a1b2c3d"})
	domain, _ = d.Domain(paused)
	must(t, d.RPC.DomainSuspend(domain))
	tearDown(p, paused)

	// Somebody is looking into its disks from another domain.
	shared := d.Create(cloudtest.VM{Name: "podvm-shared-0a1b2c3d"})
	root, cloudInit := "podvm-shared-0a1b2c3d-root.qcow2", "podvm-shared-0a1b2c3d-cloudinit.iso"
	d.Define("forensics", d.VolumePath(root), d.VolumePath(cloudInit))
	tearDown(p, shared, root, cloudInit)

	config := d.Config()
	delete(config.Adaptor, "LIBVIRT_POOL")
	tearDown(cloudtest.Open(t, libvirt.Driver, config), d.Create(cloudtest.VM{Name: "podvm-other-pool-0a1b2c3d"}))

	config.Adaptor["LIBVIRT_POOL"] = "missing"
	if _, err := cloudtest.Open(t, libvirt.Driver, config).Get(t.Context(), stopped); err == nil || !strings.Contains(err.Error(), "no such active pool") {
		t.Errorf("with a missing pool: %v", err)
	}
}

func TestNVRAMGoesWithItsDomain(t *testing.T) {
	d := libvirttest.Start(t, &cloudtest.Faults{})
	nvram := d.VolumePath("vars.fd")
	must(t, os.WriteFile(nvram, nil, 0o644))
	id := d.UnusedID()
	_, err := d.RPC.DomainDefineXML(fmt.Sprintf(`<domain type="qemu"><name>podvm-efi-0a1b2c3d</name><uuid>%s</uuid>
		<memory unit="MiB">32</memory><os><type arch="x86_64">hvm</type>
		<loader readonly="yes" type="pflash">%[2]s.code</loader><nvram>%[2]s</nvram></os><features><acpi/></features></domain>`, id, nvram))
	must(t, err)
	must(t, cloud.Teardown(t.Context(), cloudtest.Open(t, libvirt.Driver, d.Config()), id, time.Millisecond))
	if _, err := os.Stat(nvram); !os.IsNotExist(err) {
		t.Errorf("the NVRAM is left: %v", err)
	}
}

func serveAgent(t *testing.T, key libvirttest.Key, socket string) {
	keyring := agent.NewKeyring()
	must(t, keyring.Add(agent.AddedKey{PrivateKey: key.Private}))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = agent.ServeAgent(keyring, conn)
		}
	}()
}

func TestSSH(t *testing.T) {
	d := libvirttest.Start(t, &cloudtest.Faults{})
	key, stranger := libvirttest.NewKey(t), libvirttest.NewKey(t)
	server := d.ServeSSH(t, key)
	known, changed := []byte(server.KnownHosts), []byte(knownhosts.Line([]string{server.Address}, stranger.PublicKey()))
	type files = map[string][]byte
	for name, c := range map[string]struct {
		byFlag, agent  bool
		query          string
		secret, home   files
		error, warning string
	}{
		"the adaptor's key and the user's known hosts": {secret: files{"id_rsa": key.PEM}, home: files{"known_hosts": known}},
		"the adaptor's key and known hosts":            {secret: files{"id_rsa": key.PEM, "known_hosts": known}},
		"the adaptor's no_verify":                      {secret: files{"id_rsa": key.PEM}, query: "&no_verify=1", warning: "not verified"},
		"the user's key":                               {byFlag: true, home: files{"id_ed25519": key.PEM, "known_hosts": known}},
		"the user's agent":                             {byFlag: true, agent: true, home: files{"known_hosts": known}},
		"the user's files by name": {
			byFlag: true, home: files{"k": key.PEM, "h": known}, query: "&keyfile=HOME/.ssh/k&known_hosts=HOME/.ssh/h",
		},
		"an unknown host":    {secret: files{"id_rsa": key.PEM}, error: "is not in ~/.ssh/known_hosts"},
		"a changed host key": {secret: files{"id_rsa": key.PEM}, home: files{"known_hosts": changed}, error: "find out why it changed"},
		"the wrong key":      {secret: files{"id_rsa": stranger.PEM, "known_hosts": known}, home: files{"id_rsa": key.PEM}, error: "access denied"},
		"the cluster's host and the user's keys": {
			agent: true, home: files{"id_rsa": key.PEM, "known_hosts": known}, query: "&keyfile=HOME/.ssh/id_rsa", error: "pass its URI as --endpoint",
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			t.Setenv("HOME", home)
			t.Setenv("SSH_AUTH_SOCK", d.Socket+".agent")
			must(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
			for name, content := range c.home {
				must(t, os.WriteFile(filepath.Join(home, ".ssh", name), content, 0o600))
			}
			if c.agent {
				serveAgent(t, key, d.Socket+".agent")
			}
			config, uri := d.Config(), server.URI+strings.ReplaceAll(c.query, "HOME", home)
			config.Adaptor["LIBVIRT_URI"], config.SSH = uri, c.secret
			if c.byFlag {
				config.Endpoint = uri
			}
			if c.error != "" {
				server.Offers.Store(0)
				_, err := libvirt.Driver.Open(t.Context(), config)
				if err == nil || !strings.Contains(err.Error(), c.error) || server.Offers.Load() > 0 && c.error != "access denied" {
					t.Fatalf("got %v after %d offers of a key, want %q", err, server.Offers.Load(), c.error)
				}
				return
			}
			p := cloudtest.Open(t, libvirt.Driver, config)
			if place := p.Place(); place.Doubt != "" || (place.Warning == "") != (c.warning == "") {
				t.Errorf("got %#v", place)
			}
			id := d.Create(cloudtest.VM{Name: "podvm-web-0a1b2c3d"})
			if err := cloud.Teardown(t.Context(), p, id, time.Millisecond); err != nil || len(d.Left(id)) > 0 {
				t.Errorf("got %v, and %v is left", err, d.Left(id))
			}
		})
	}
}
