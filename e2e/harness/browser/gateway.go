package browser

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"rcd/e2e/harness"
)

// A Gateway stands between phones and a machine's embedded relay, as a network
// that can fail. Start the machine with its Flags.
type Gateway struct {
	// Mute makes it swallow what the relay sends, while what phones send still arrives.
	Mute atomic.Bool
	// NoUpgrades makes it refuse WebSockets, as some proxies do.
	NoUpgrades atomic.Bool
	// Slow, if set, carries every connection that begins afterwards.
	Slow atomic.Pointer[Line]
	// Downloaded counts the bytes that the relay has sent to phones.
	Downloaded atomic.Int64

	listener net.Listener
	relay    string

	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

// NewGateway starts a Gateway, which ends with the test.
func NewGateway(t testing.TB) *Gateway {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	g := &Gateway{listener: listener, relay: FreeAddress(t)}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { g.carry(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		g.SetDown(true)
		running.Wait()
	})
	return g
}

// firstFreePort is below those that the kernel hands out, which it could give to another test meanwhile.
const firstFreePort = 15000

var portsTaken atomic.Int32

// FreeAddress returns a loopback address that no other test will use.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", firstFreePort+portsTaken.Add(1)))
	harness.Check(t, err)
	harness.Check(t, listener.Close())
	return listener.Addr().String()
}

// Flags puts the machine behind the Gateway, at a plain-http address that is not localhost.
func (g *Gateway) Flags() []string {
	port := g.listener.Addr().(*net.TCPAddr).Port
	return []string{"--listen", g.relay, "--public-url", fmt.Sprintf("http://laptop.test:%d", port)}
}

// LocalFlags is Flags for a loopback address, where a browser lets the app install its service worker.
func (g *Gateway) LocalFlags() []string {
	return []string{"--listen", g.relay, "--public-url", "http://" + g.listener.Addr().String()}
}

// Addresses returns where the Gateway listens, and where it passes connections on to.
func (g *Gateway) Addresses() (front, back string) { return g.listener.Addr().String(), g.relay }

// SetDown ends every connection. While down, it ends each new one too.
func (g *Gateway) SetDown(down bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.down = down
	for _, conn := range g.conns {
		_ = conn.Close()
	}
	g.conns = nil
}

func (g *Gateway) admit(conn net.Conn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.down {
		g.conns = append(g.conns, conn)
	}
	return !g.down
}

func (g *Gateway) carry(phone net.Conn) {
	defer func() { _ = phone.Close() }()
	if !g.admit(phone) {
		return
	}
	line := g.Slow.Load()
	line.connect()
	// A browser opens each WebSocket on a connection of its own, and writes the request at once.
	head := make([]byte, 16<<10)
	n, _ := phone.Read(head)
	if g.NoUpgrades.Load() && bytes.Contains(head[:n], []byte("Upgrade: websocket")) {
		_, _ = io.WriteString(phone, "HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
		return
	}
	relay, err := net.Dial("tcp", g.relay)
	if err != nil {
		return
	}
	go func() {
		line.uplink().copy(relay, io.MultiReader(bytes.NewReader(head[:n]), phone))
		_ = relay.Close()
	}()
	line.copy(downlink{phone, g}, relay)
}

type downlink struct {
	phone   io.Writer
	gateway *Gateway
}

func (d downlink) Write(data []byte) (int, error) {
	// One POST is in flight at a time, so swallowing its answer would hold back what the phone sends next.
	if d.gateway.Mute.Load() && !bytes.HasPrefix(data, []byte("HTTP/1.1 204 ")) {
		return len(data), nil
	}
	d.gateway.Downloaded.Add(int64(len(data)))
	return d.phone.Write(data)
}
