//go:build backends

package libvirttest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Key is an SSH key pair.
type Key struct {
	ssh.Signer
	Private crypto.PrivateKey
	PEM     []byte
}

// NewKey makes an Ed25519 key.
func NewKey(t *testing.T) Key {
	_, private, _ := ed25519.GenerateKey(nil)
	return keyOf(t, private)
}

func keyOf(t *testing.T, private crypto.PrivateKey) Key {
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		t.Fatal(err)
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		t.Fatal(err)
	}
	return Key{signer, private, pem.EncodeToMemory(block)}
}

// SSHServer is an SSH server on loopback that lets one key reach one daemon's socket.
type SSHServer struct {
	// URI is the daemon's, by way of this server.
	URI     string
	Address string
	// KnownHosts has one of the server's two host keys, and not the one that clients prefer.
	KnownHosts string
	// Offers counts the keys that clients have offered.
	Offers atomic.Int32
}

// ServeSSH runs a server until the test ends.
func (d *Daemon) ServeSSH(t *testing.T, authorized Key) *SSHServer {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	s := &SSHServer{Address: listener.Addr().String()}
	config := &ssh.ServerConfig{PublicKeyCallback: func(client ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		s.Offers.Add(1)
		if client.User() != "virt" || ssh.FingerprintSHA256(key) != ssh.FingerprintSHA256(authorized.PublicKey()) {
			return nil, fmt.Errorf("that key is not authorized for %s", client.User())
		}
		return &ssh.Permissions{}, nil
	}}
	recorded := NewKey(t)
	unrecorded, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	config.AddHostKey(recorded)
	config.AddHostKey(keyOf(t, unrecorded))
	s.KnownHosts = knownhosts.Line([]string{s.Address}, recorded.PublicKey()) + "\n"
	s.URI = "qemu+ssh://virt@" + s.Address + "/session?socket=" + d.Socket
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go d.forward(conn, config)
		}
	}()
	return s
}

func (d *Daemon) forward(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for asked := range channels {
		var target struct {
			Socket, Reserved string
			AlsoReserved     uint32
		}
		if asked.ChannelType() != "direct-streamlocal@openssh.com" || ssh.Unmarshal(asked.ExtraData(), &target) != nil || target.Socket != d.Socket {
			_ = asked.Reject(ssh.ConnectionFailed, "open failed")
			continue
		}
		daemon, err := new(net.Dialer).DialContext(d.t.Context(), "unix", d.Socket)
		if err != nil {
			return
		}
		channel, requests, err := asked.Accept()
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		go func() { _, _ = io.Copy(channel, daemon) }()
		go func() {
			_, _ = io.Copy(daemon, channel)
			_ = daemon.Close()
		}()
	}
}
