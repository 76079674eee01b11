//go:build backends

package libvirttest

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
)

// header starts every packet of libvirt's RPC protocol.
type header struct {
	Length, Program, Version, Procedure, Type, Serial, Status uint32
}

// Numbers from libvirt's remote_protocol.x.
const (
	procDomainDestroy       = 12
	procStorageVolDelete    = 94
	procDomainUndefineFlags = 231
	typeReply, statusError  = 1, 1
)

var faultCodes = map[cloudtest.Fault]golibvirt.ErrorNumber{
	cloudtest.Throttle: golibvirt.ErrOperationTimeout,
	cloudtest.Deny:     golibvirt.ErrAccessDenied,
	cloudtest.Fail:     golibvirt.ErrInternalError,
}

func startProxy(t *testing.T, socket, daemon string, faults *cloudtest.Faults) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				if server, err := new(net.Dialer).DialContext(t.Context(), "unix", daemon); err == nil {
					defer server.Close()
					relay(client, server, faults)
				}
			}()
		}
	}()
}

// relay passes on whole packets, and answers those that meet a fault itself.
func relay(client, server net.Conn, faults *cloudtest.Faults) {
	var writing sync.Mutex
	send := func(to net.Conn, h header, body []byte) {
		writing.Lock()
		defer writing.Unlock()
		h.Length = uint32(binary.Size(h) + len(body))
		packet, _ := binary.Append(nil, binary.BigEndian, h)
		_, _ = to.Write(append(packet, body...))
	}
	go eachPacket(server, func(h header, body []byte) { send(client, h, body) })
	eachPacket(client, func(h header, body []byte) {
		op := cloudtest.Read
		if h.Procedure == procDomainDestroy || h.Procedure == procStorageVolDelete || h.Procedure == procDomainUndefineFlags {
			op = cloudtest.Write
		}
		if fault := faults.Next(op); fault != cloudtest.None {
			h.Type, h.Status = typeReply, statusError
			send(client, h, errorBody(faultCodes[fault]))
			return
		}
		go func() {
			for h.Procedure == procDomainDestroy && faults.Holding() {
				time.Sleep(time.Millisecond)
			}
			send(server, h, body)
		}()
	})
}

func eachPacket(from io.Reader, handle func(header, []byte)) {
	for {
		var h header
		if binary.Read(from, binary.BigEndian, &h) != nil {
			return
		}
		body := make([]byte, int(h.Length)-binary.Size(h))
		if _, err := io.ReadFull(from, body); err != nil {
			return
		}
		handle(h, body)
	}
}

func errorBody(code golibvirt.ErrorNumber) []byte {
	var body bytes.Buffer
	_ = binary.Write(&body, binary.BigEndian, struct {
		Code, Domain, HasMessage, Length uint32
		Message                          [8]byte
		Level                            uint32
	}{Code: uint32(code), HasMessage: 1, Length: 8, Message: [8]byte([]byte("injected")), Level: 2})
	return body.Bytes()
}
