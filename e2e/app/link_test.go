package app

import (
	"strings"
	"syscall"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
)

func TestAppOutboxSendsOnceOnPlainHTTP(t *testing.T) {
	t.Parallel()
	for name, transport := range map[string]string{"ws": "WebSocket", "sse": "Server-sent events"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gateway := browser.NewGateway(t)
			gateway.NoUpgrades.Store(name == "sse")
			m := harness.New(t)
			m.Start(gateway.Flags()...)
			phone, id := browser.OpenSession(m, "first prompt")
			phone.See("OK.")
			if browser.Eval[bool](phone, "isSecureContext") {
				t.Fatal("the page is a secure context, unlike one on a local network")
			}

			// The prompt arrives, and its receipt is lost.
			phone.Type("Message", "second prompt")
			gateway.Mute.Store(true)
			phone.Tap("Send")
			m.AwaitTurns(id, 2)
			phone.See("Sending")
			gateway.SetDown(true)
			gateway.Mute.Store(false)
			phone.See("The machine does not answer", "its tunnel or proxy", "Was idle")
			appSend(phone, "third prompt")
			phone.See("Sending when the link is back")
			if name == "ws" {
				phone.Check("outbox")
			}

			address := browser.Eval[string](phone, "location.href")
			phone.Open("about:blank")
			gateway.SetDown(false)
			phone.Open(address)
			m.AwaitTurns(id, 3)
			phone.Await(`document.body.innerText.split("Delivered").length === 4 && !document.querySelector(".unsent")`)
			prompts := []string{"first prompt", "second prompt", "third prompt"}
			appShowsOnce(t, phone, prompts...)
			for _, prompt := range prompts {
				if n := strings.Count(m.FakeInput(), prompt); n != 1 {
					t.Errorf("the agent got %q %d times", prompt, n)
				}
			}

			// There is no clipboard object here, as there is on https.
			m.Send(id, harness.Script(harness.Say("```\nmake deploy\n```")))
			phone.Tap("Copy")
			phone.Type("Message", "")
			phone.Paste()
			phone.Await(`document.querySelector("textarea").value === "make deploy"`)

			phone.Tap("Back")
			phone.Tap("Machines")
			phone.Tap("Devices")
			phone.See(transport)
		})
	}
}

func TestAppKeepsVerdictsMadeOffline(t *testing.T) {
	t.Parallel()
	gateway := browser.NewGateway(t)
	m := harness.New(t)
	m.Start(gateway.Flags()...)
	phone, id := browser.OpenSession(m, harness.Script(harness.Bash("touch in-time"), harness.Bash("touch too-late")))
	allowOffline := func(command string) {
		phone.Find(".approval", command)
		gateway.SetDown(true)
		phone.See("The machine does not answer")
		phone.Tap("Allow")
		phone.See("Allow · Sending when the link is back")
	}

	allowOffline("touch in-time")
	phone.Check("verdict-waiting")
	gateway.SetDown(false)
	phone.See("Allowed by you", "touch too-late")
	phone.SeeNo("Sending")

	allowOffline("touch too-late")
	m.Run("deny", m.AwaitApproval(id).ID)
	m.AwaitTurns(id, 1)
	gateway.SetDown(false)
	phone.See("Allow · Refused")
	phone.Reload()
	phone.See("This approval had already closed", "Denied by")
	phone.Check("verdict-refused")
	phone.Tap("Discard")
	phone.SeeNo("Refused")
	if got := m.Git(m.Session(id).Dir, "status", "--porcelain"); got != "?? in-time" {
		t.Errorf("changes = %q, want only the one allowed in time", got)
	}
}

func TestAppTellsOutagesApart(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	address := browser.FreeAddress(t)
	host := harness.New(t)
	host.Env["RCD_RELAY_TOKEN"] = "a-token-for-this-test-only"
	m.Env["RCD_RELAY_TOKEN"] = host.Env["RCD_RELAY_TOKEN"]
	relay := host.Command("relay", "--listen", address, "--public-url", "http://"+address)
	harness.Check(t, relay.Start())
	m.Start("--relay", "http://"+address)
	phone, _ := browser.OpenSession(m, "hello")
	phone.See("OK.", "Idle")

	// A frozen daemon closes nothing: only the app's own probe can tell.
	m.Signal(syscall.SIGSTOP)
	phone.See("Was idle")
	m.Kill()
	phone.See("The machine is offline since")
	phone.Check("machine-offline")

	appSend(phone, "sent too soon")
	phone.Reload()
	phone.See("sent too soon", "Sending when the link is back")
	phone.Tap("Edit")
	if got := phone.Value("Message"); got != "sent too soon" {
		t.Errorf("the composer has %q, want the prompt back", got)
	}
	m.Start("--relay", "http://"+address)
	phone.See("Idle", "OK.")

	harness.Check(t, relay.Process.Kill())
	_ = relay.Wait()
	phone.See("The relay is unreachable")
	phone.SetOnline(false)
	phone.See("This phone is offline")
	if strings.Contains(m.FakeInput(), "sent too soon") {
		t.Error("a prompt that was taken back reached the agent")
	}
}
