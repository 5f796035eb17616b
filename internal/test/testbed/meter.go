package testbed

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/snug-k8s/snug/internal/test/expect"
)

// A Meter counts the bytes that servers send, in any protocol.
type Meter struct{ atomic.Int64 }

func (m *Meter) Write(data []byte) (int, error) {
	m.Add(int64(len(data)))
	return len(data), nil
}

// Before returns a host and port that lead to a server's, or "" for none.
func (m *Meter) Before(t testing.TB, address string) string {
	if address == "" {
		return ""
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return // The client reports it.
		}
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(io.MultiWriter(m, client), server)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}
