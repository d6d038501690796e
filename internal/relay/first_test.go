package relay

import (
	"strings"
	"testing"
	"testing/synctest"

	"rcd/internal/relay/wire"
	"rcd/internal/remote/transport"
)

// expectFirstPassed checks that the machine gets a device's first message once, and ahead of its next.
func expectFirstPassed(t *testing.T, m end, device raw, first string) {
	t.Helper()
	channel := m.expect(wire.TypeOpen).Channel
	m.expectData(channel, first)
	if f := device.read(); f.Type != wire.TypeOpen {
		t.Fatalf("the device got a frame of type %d, want Open", f.Type)
	}
	device.write(wire.Frame{Type: wire.TypeData, Payload: []byte("next")})
	m.expectData(channel, "next")
}

func expectPassesFirst(t *testing.T, device raw) {
	t.Helper()
	terms, err := wire.Parse[wire.Terms](device.read())
	check(t, err)
	if !terms.PassesFirst {
		t.Errorf("the terms are %+v", terms)
	}
}

func TestAFirstMessageInTheHelloReachesTheMachine(t *testing.T) {
	onBoth(t, func(t *testing.T, kind transport.Kind) {
		r := newRig(t, kind, Config{})
		key, id := newMachine()
		longest := strings.Repeat("x", wire.MaxFirst)
		waiting := r.rawDeviceWith(id, longest)
		expectPassesFirst(t, waiting)
		if f := waiting.read(); f.Type != wire.TypeOffline {
			t.Fatalf("the device got a frame of type %d, want Offline", f.Type)
		}
		m := r.machine(key)
		expectFirstPassed(t, m, waiting, longest)

		prompt := r.rawDeviceWith(id, "at once")
		expectPassesFirst(t, prompt)
		expectFirstPassed(t, m, prompt, "at once")
	})
}

func TestAFirstMessageCrossesToTheMachinesNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, _ := twoNodes(t)
		key, id := newMachine()
		m := a.machine(key)
		synctest.Wait()
		device := b.rawDeviceWith(id, "from afar")
		expectPassesFirst(t, device)
		expectFirstPassed(t, m, device, "from afar")
	})
}

func TestOnlyADeviceHasAFirstMessageAndOnlyAShortOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, transport.WebSocket, Config{})
		_, id := newMachine()
		r.rawDeviceWith(id, strings.Repeat("x", wire.MaxFirst+1)).expectEnd(wire.ReasonMalformed)

		machine := r.raw(nil)
		hello := wire.Hello{Protocol: wire.Protocol, Role: wire.RoleMachine, Machine: id, First: []byte("x")}
		machine.write(wire.Control(wire.TypeHello, hello))
		machine.expectEnd(wire.ReasonMalformed)
	})
}
