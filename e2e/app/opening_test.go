package app

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"rcd/e2e/harness"
	"rcd/e2e/harness/aging"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
	"rcd/internal/relay/wire"
)

// A stepper stands in front of an embedded relay. Once it is holding, it hands each WebSocket to the test, which moves
// the frames itself. A side that waited for anything more than the test has passed on would never be heard.
type stepper struct {
	t       *testing.T
	url     string
	relay   string
	holding atomic.Bool
	sockets chan *websocket.Conn
}

func newStepper(t *testing.T) *stepper {
	s := &stepper{t: t, relay: browser.FreeAddress(t), sockets: make(chan *websocket.Conn)}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.relay})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.holding.Load() {
			proxy.ServeHTTP(w, r)
			return
		}
		conn, err := websocket.Accept(w, r, nil) // it refuses all else, so the app must come from its cache
		if err != nil {
			return
		}
		select {
		case s.sockets <- conn:
		case <-t.Context().Done():
			_ = conn.CloseNow()
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// A steppedEnd is the test's end of a WebSocket, to the app or to the relay.
type steppedEnd struct {
	t    *testing.T
	conn *websocket.Conn
}

func (s *stepper) keep(conn *websocket.Conn) steppedEnd {
	s.t.Cleanup(func() { _ = conn.CloseNow() })
	return steppedEnd{s.t, conn}
}

func (s *stepper) awaitApp() steppedEnd {
	return s.keep(harness.Receive(s.t, "the app's WebSocket", s.sockets))
}

func (s *stepper) dialRelay() steppedEnd {
	conn, _, err := websocket.Dial(s.t.Context(), "ws://"+s.relay+wire.PathWebSocket, nil)
	harness.Check(s.t, err)
	return s.keep(conn)
}

// take reads one flight, which must consist of these types.
func (e steppedEnd) take(types ...wire.Type) (flight []wire.Frame) {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(e.t.Context(), harness.Patience)
	defer cancel()
	for _, want := range types {
		_, message, err := e.conn.Read(ctx)
		if err != nil {
			e.t.Fatalf("after %d frames of the flight %v: %v", len(flight), types, err)
		}
		f, err := wire.Decode(message)
		harness.Check(e.t, err)
		if f.Type != want {
			e.t.Fatalf("frame %d of the flight %v is of type %d: %q", len(flight), types, f.Type, f.Payload)
		}
		flight = append(flight, f)
	}
	return flight
}

func (e steppedEnd) give(flight ...wire.Frame) {
	e.t.Helper()
	for _, f := range flight {
		harness.Check(e.t, e.conn.Write(e.t.Context(), websocket.MessageBinary, f.Encode()))
	}
}

// flowTo passes on all further frames, until either end closes.
func (e steppedEnd) flowTo(other steppedEnd) {
	go func() {
		defer func() { _ = other.conn.CloseNow() }()
		for {
			kind, message, err := e.conn.Read(e.t.Context())
			if err != nil || other.conn.Write(e.t.Context(), kind, message) != nil {
				return
			}
		}
	}()
}

// appWithHistory starts a machine with that many ended sessions.
func appWithHistory(m *harness.Machine, sessions int, flags ...string) {
	m.Start(flags...)
	id := m.NewSession(harness.Fake, "hello")
	m.AwaitTurns(id, 1)
	m.Run("stop", id)
	m.Shutdown()
	aging.CopySession(m, id, sessions-1)
	m.Start(flags...)
}

// appInstallAndLeave pairs a phone, and closes the app once its service worker has it.
func appInstallAndLeave(m *harness.Machine) *browser.Phone {
	phone := browser.Pair(m)
	phone.Await(`navigator.serviceWorker.controller`)
	appLeave(m, phone)
	return phone
}

func appLeave(m *harness.Machine, phone *browser.Phone) protocol.Device {
	// A page that is merely left can stay connected for a while, in the browser's cache for going back.
	browser.Eval[bool](phone, `addEventListener("unload", () => {}), true`)
	phone.Open("about:blank")
	offline := func(machine protocol.Machine) bool { return !machine.Devices[0].Online }
	return m.AwaitMachine("the phone to leave", offline).Devices[0]
}

func TestAppOpensToARequestInFourRoundTripsThatCannotBeReplayed(t *testing.T) {
	t.Parallel()
	s := newStepper(t)
	m := harness.New(t)
	appWithHistory(m, protocol.RecentSessions, "--listen", s.relay, "--public-url", s.url)
	phone := appInstallAndLeave(m)
	s.holding.Store(true)
	id := m.NewTitled("Asked meanwhile", harness.Bash("touch made"), harness.Bash("touch again"))
	m.AwaitApproval(id)

	// The first round trip is TCP's, and the second the upgrade, which the challenge follows.
	phone.Open(s.url)
	app, relay := s.awaitApp(), s.dialRelay()
	app.give(relay.take(wire.TypeChallenge)...)
	third := app.take(wire.TypeHello)
	relay.give(third...)
	app.give(relay.take(wire.TypeWelcome, wire.TypeOpen, wire.TypeData)...)
	fourth := app.take(wire.TypeData, wire.TypeData)
	relay.give(fourth...)
	relay.flowTo(app)
	phone.See("Asked meanwhile", "touch made")
	phone.SeeNo("Connected") // the list is longer than the machine sends without credit
	app.flowTo(relay)
	phone.See("Connected")

	// The phone has no other way in, so its verdict shows that a replay has not displaced it.
	s.replay(third, fourth, func() {})
	phone.Tap("Allow")
	phone.See("touch again")

	before := appLeave(m, phone)
	unchanged := func() {
		now := m.AwaitMachine("its devices", func(protocol.Machine) bool { return true })
		expect.Equal(t, "the device", now.Devices[0], before)
	}
	s.replay(third, fourth, unchanged)
	m.AwaitCount("channel_bad_frames", 2)
	unchanged()

	// A relay of the first release ignores the message in the hello, which costs one more round trip.
	phone.Open(s.url)
	app, relay = s.awaitApp(), s.dialRelay()
	app.give(relay.take(wire.TypeChallenge)...)
	hello, err := wire.Parse[wire.Hello](app.take(wire.TypeHello)[0])
	harness.Check(t, err)
	hello.First = nil
	relay.give(wire.Control(wire.TypeHello, hello))
	admission := relay.take(wire.TypeWelcome, wire.TypeOpen)
	app.give(wire.Control(wire.TypeWelcome, wire.Terms{Protocol: wire.Protocol, Enabled: true}), admission[1])
	app.flowTo(relay)
	relay.flowTo(app)
	phone.See("Connected", "touch again")
}

// replay sends a recorded opening again. The machine must answer with its half of the handshake, and no more.
func (s *stepper) replay(third, fourth []wire.Frame, halfway func()) {
	s.t.Helper()
	relay := s.dialRelay()
	relay.take(wire.TypeChallenge)
	relay.give(third...)
	answer := relay.take(wire.TypeWelcome, wire.TypeOpen, wire.TypeData)[2]
	const bareHandshake = 1 + 32 + 16 // the acceptance, a fresh key, and the tag of an empty payload
	expect.Equal(s.t, "the length of the machine's answer", len(answer.Payload), bareHandshake)
	halfway()
	relay.give(fourth...)
	relay.take(wire.TypeBye)
}
