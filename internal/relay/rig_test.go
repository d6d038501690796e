package relay

import (
	"context"
	"crypto/ed25519"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"rcd/e2e/harness/memnet"
	"rcd/internal/relay/wire"
	"rcd/internal/remote/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	origin = "http://relay.example"
	token  = "the token"
	home   = "198.51.100.1"
	away   = "203.0.113.1"
)

// A rig is a relay on a network in memory. When the test ends, it must hold nothing.
type rig struct {
	*Server
	t       *testing.T
	network *memnet.Network
	kind    transport.Kind
}

func newRig(t *testing.T, kind transport.Kind, config Config) *rig {
	config.Origins, config.Token = []string{origin}, token
	r := &rig{New(config), t, memnet.New(), kind}
	go func() { _ = r.Serve(r.network) }()
	t.Cleanup(func() {
		r.Close()
		time.Sleep(time.Minute)
		checkEmpty(t, r.Server)
	})
	return r
}

func checkEmpty(t *testing.T, s *Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quotas.mu.Lock()
	defer s.quotas.mu.Unlock()
	if s.quotas.total != (holdings{}) || s.buffered != 0 ||
		len(s.peers)+len(s.machines)+len(s.devices)+len(s.sessions) != 0 {
		t.Errorf("a closed relay holds %v, %d bytes, %v, %v, %v, %v", s.quotas.total, s.buffered, s.peers, s.machines,
			s.devices, s.sessions)
	}
}

// onBoth runs a test on each transport, in a time of its own.
func onBoth(t *testing.T, test func(*testing.T, transport.Kind)) {
	for _, kind := range []transport.Kind{transport.WebSocket, transport.SSE} {
		t.Run(string(kind), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, kind) }) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newMachine() (ed25519.PrivateKey, string) {
	public, key, _ := ed25519.GenerateKey(nil)
	return key, wire.MachineID(public)
}

func (r *rig) options(ip string) transport.Options {
	return transport.Options{URL: origin, Kind: r.kind, Dial: r.network.From(ip)}
}

type end struct {
	*transport.Conn
	t *testing.T
}

func (r *rig) keep(conn *transport.Conn, err error) end {
	r.t.Helper()
	check(r.t, err)
	r.t.Cleanup(conn.Close)
	return end{conn, r.t}
}

func (r *rig) machine(key ed25519.PrivateKey) end {
	r.t.Helper()
	return r.keep(transport.DialMachine(r.t.Context(), r.options(home), key, token))
}

func (r *rig) device(machine string) end {
	r.t.Helper()
	return r.keep(transport.DialDevice(r.t.Context(), r.options(away), machine))
}

// join connects a device to m, which answers it, and returns its channel there.
func (r *rig) join(m end, machine string) (end, uint32) {
	r.t.Helper()
	d := r.device(machine)
	d.expect(wire.TypeOpen)
	channel := m.expect(wire.TypeOpen).Channel
	m.send(channel, "hello")
	d.expectData(0, "hello")
	return d, channel
}

func (r *rig) wantCount(name string, want uint64) {
	r.t.Helper()
	synctest.Wait()
	if counts := r.config.Counters.Snapshot(); counts[name] != want {
		r.t.Errorf("%s is not %d in %v", name, want, counts)
	}
}

func (e end) recv() (wire.Frame, error) {
	ctx, cancel := context.WithTimeout(e.t.Context(), time.Hour)
	defer cancel()
	return e.Recv(ctx)
}

func (e end) send(channel uint32, payload string) {
	e.t.Helper()
	check(e.t, e.Send(e.t.Context(), wire.Frame{Type: wire.TypeData, Channel: channel, Payload: []byte(payload)}))
}

func (e end) expect(want wire.Type) wire.Frame {
	e.t.Helper()
	f, err := e.recv()
	if err != nil || f.Type != want {
		e.t.Fatalf("got a frame of type %d, %v; want type %d", f.Type, err, want)
	}
	return f
}

func (e end) expectData(channel uint32, payload string) {
	e.t.Helper()
	if f := e.expect(wire.TypeData); f.Channel != channel || string(f.Payload) != payload {
		e.t.Fatalf("got %.20q on channel %d, want %.20q on %d", f.Payload, f.Channel, payload, channel)
	}
}

func (e end) expectOffline(since time.Time) {
	e.t.Helper()
	if absence, err := wire.Parse[wire.Absence](e.expect(wire.TypeOffline)); err != nil || !absence.Since.Equal(since) {
		e.t.Errorf("offline since %v, %v; want %v", absence.Since, err, since)
	}
}

func (e end) expectEnd(want wire.Reason) advice {
	e.t.Helper()
	_, err := e.recv()
	return wantRefusal(e.t, err, want)
}

// advice is what a refusal tells a client to do next.
type advice struct {
	final  bool
	wait   time.Duration
	remedy string
}

func wantRefusal(t *testing.T, err error, want wire.Reason) advice {
	t.Helper()
	refusal, ok := errors.AsType[*wire.Refusal](err)
	if !ok || refusal.Reason != want {
		t.Fatalf("got %#v, want the refusal %s", err, want)
	}
	return advice{refusal.Final(), refusal.RetryAfter(), refusal.Remedy}
}

// A raw client has no heartbeat and reads only when told to.
type raw struct {
	t     *testing.T
	ws    *websocket.Conn
	nonce []byte
}

func (r *rig) raw(header http.Header) raw {
	r.t.Helper()
	options := &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: &http.Transport{DialContext: r.network.From(away)}},
		HTTPHeader: header,
	}
	ws, _, err := websocket.Dial(r.t.Context(), origin+wire.PathWebSocket, options)
	check(r.t, err)
	r.t.Cleanup(func() { _ = ws.CloseNow() })
	c := raw{t: r.t, ws: ws}
	c.nonce = c.read().Payload
	return c
}

func (r *rig) rawMachine(key ed25519.PrivateKey) raw {
	c := r.raw(http.Header{"Authorization": {"Bearer " + token}})
	hello := wire.Hello{Protocol: wire.Protocol, Role: wire.RoleMachine}
	hello.Sign(key, origin, c.nonce)
	c.write(wire.Control(wire.TypeHello, hello))
	c.read()
	return c
}

func (r *rig) rawDevice(machine string) raw {
	c := r.raw(nil)
	c.write(wire.Control(wire.TypeHello, wire.Hello{Protocol: wire.Protocol, Role: wire.RoleDevice, Machine: machine}))
	c.read()
	return c
}

// rawDeviceWith signs in with a first message in its hello, and does not read the answer.
func (r *rig) rawDeviceWith(machine, first string) raw {
	c := r.raw(nil)
	hello := wire.Hello{Protocol: wire.Protocol, Role: wire.RoleDevice, Machine: machine, First: []byte(first)}
	c.write(wire.Control(wire.TypeHello, hello))
	return c
}

func (c raw) write(f wire.Frame) {
	c.t.Helper()
	check(c.t, c.ws.Write(c.t.Context(), websocket.MessageBinary, f.Encode()))
}

func (c raw) read() wire.Frame {
	c.t.Helper()
	_, message, err := c.ws.Read(c.t.Context())
	check(c.t, err)
	f, err := wire.Decode(message)
	check(c.t, err)
	return f
}

// expectEnd reads the Bye, and a close with the same code.
func (c raw) expectEnd(want wire.Reason) advice {
	c.t.Helper()
	refusal, err := wire.Parse[wire.Refusal](c.read())
	check(c.t, err)
	if _, _, err = c.ws.Read(c.t.Context()); wire.Code(websocket.CloseStatus(err)) != refusal.Code {
		c.t.Errorf("after the code %d came %v", refusal.Code, err)
	}
	return wantRefusal(c.t, &refusal, want)
}
