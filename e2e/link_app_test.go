package e2e

import (
	"strings"
	"testing"

	"rcd/e2e/browser"
	"rcd/e2e/harness"
	"rcd/internal/protocol"
	"rcd/internal/transport"
)

func TestTheAppsLinkTakesBadInput(t *testing.T) {
	t.Parallel()
	path := newLinkPath(t, transport.WebSocket)
	m, phone := path.m, browser.New(t)
	onlyDevice := func() string {
		t.Helper()
		devices := m.Status().Devices
		if len(devices) != 1 {
			t.Fatalf("devices: %+v, want one", devices)
		}
		return devices[0].ID
	}
	pair := func(link string) {
		t.Helper()
		phone.Open(link)
		phone.Await(`location.hash === "#/"`)
	}

	stale := path.link()
	m.Run("restart")
	linkAwait(m, protocol.BridgeConnected)
	link := path.link()
	for typed, want := range map[string]string{
		stale:                                "has expired",
		link[:len(link)-3]:                   "cut short",
		strings.Replace(link, "#1", "#2", 1): "newer rcd",
	} {
		pair(typed)
		phone.See("Could not pair", want)
	}
	if stored := browser.Eval[int](phone, "localStorage.length"); stored != 0 {
		t.Errorf("bad links left %d entries in storage", stored)
	}

	pair(strings.ToLower(link))
	phone.See("Connected")
	first := onlyDevice()
	pair(path.link())
	phone.See("Connected")
	if onlyDevice() != first {
		t.Error("pairing twice changed the device")
	}
	phone.Open("about:blank")
	m.Run("devices", "revoke", first)
	pair(path.link())
	phone.See("Connected")
	if onlyDevice() == first {
		t.Error("a revoked key came back")
	}

	// The changed frame ends the channel, and the next one brings the text unchanged.
	id := m.Run("new", "--agent", harness.Fake, "--title", "Before")
	m.AwaitState(id, protocol.Idle)
	phone.TapText("Before")
	phone.See("Idle")
	connections := path.device.accepted.Load()
	path.device.tamper()
	m.Run("rename", id, "After the change")
	phone.See("After the change")
	if path.device.accepted.Load() == connections {
		t.Error("the app kept a channel on which a frame was changed")
	}

	// More than a window, with characters that straddle the records.
	long := strings.Repeat("déjà-vu ", 30_000) + "end"
	phone.Type("Message", long)
	phone.Tap("Send")
	m.AwaitTurns(id, 1)
	if !strings.Contains(m.FakeInput(), `"`+long+`"`) {
		t.Error("the long prompt did not reach the agent whole")
	}
	phone.See("OK.")
}
