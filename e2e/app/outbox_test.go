package app

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
)

// appAgeOutbox makes every entry 30 days old, and the one with the text "released" as the first release stored it.
const appAgeOutbox = `Object.keys(localStorage).filter((key) => key.includes("/outbox/")).map((key) => {
	const { owner, written, ...entry } = JSON.parse(localStorage[key]);
	const aged = entry.args.text === "released" ? entry : { ...entry, owner, written: written - 30 * 86_400_000 };
	localStorage[key] = JSON.stringify(aged);
}).length`

func TestAppOutboxActsOnlyForItsKeyAndAsksWhenOld(t *testing.T) {
	t.Parallel()
	gateway := browser.NewGateway(t)
	m := harness.New(t)
	m.Start(gateway.Flags()...)
	phone, id := browser.OpenSession(m, harness.Script(harness.Bash("touch made")))
	address := browser.Eval[string](phone, "location.href")
	// queueEach puts a verdict, a prompt and a new session in the outbox while the link is down.
	queueEach := func(prompt, task string) {
		phone.See("touch made")
		gateway.SetDown(true)
		phone.See("The machine does not answer")
		phone.Tap("Allow")
		appSend(phone, prompt)
		phone.Tap("Back")
		phone.Tap("New session")
		phone.Type("Prompt", task)
		phone.Choose("Agent", harness.Fake)
		phone.Tap("Start")
		phone.See("Sending when the link is back")
	}
	expectNothingRan := func() {
		t.Helper()
		s := m.Session(id)
		if len(s.Approvals) != 1 || len(s.Queue) != 0 || strings.Contains(m.Run("ls"), "task of") {
			t.Fatalf("the outbox acted unasked: %+v\n%s", s, m.Run("ls"))
		}
	}

	queueEach("a thief's prompt", "task of a thief")
	m.Run("devices", "revoke", m.Status().Devices[0].ID)
	gateway.SetDown(false)
	second := phone.NewTab()
	second.Open(address)
	second.See("This device was revoked")
	phone.Type("Pairing link", m.Run("pair", "--url"))
	phone.Tap("Pair")
	phone.See("Connected", "task of a thief", "before the device was paired again")
	second.See("Needs you", "a thief's prompt", "before the device was paired again")
	phone.Check("outbox-disowned")
	expectNothingRan()
	for range 2 {
		second.Tap("Discard")
	}
	phone.SeeNo("refused")
	phone.Tap("Discard")
	phone.SeeNo("paired again")
	second.Open("about:blank")

	browser.Enter(phone, "The task")
	queueEach("released", "task of last month")
	browser.Eval[int](phone, appAgeOutbox)
	phone.Open("about:blank")
	gateway.SetDown(false)
	phone.Open(address)
	phone.See("Needs you", "Allow · Written 30 d ago, and not sent", "Written earlier, and not sent")
	phone.Check("outbox-held")
	phone.Tap("Back")
	phone.See("Connected", "task of last month")
	expectNothingRan()

	phone.Tap("Send it") // the new session, which is first in the inbox
	harness.Eventually(t, "the new session", func() bool {
		return strings.Contains(m.FakeInput(), "task of last month")
	})
	browser.Eval[string](phone, fmt.Sprintf("location.href = %q", address))
	phone.Find(".unsent", "released")
	phone.Tap("Send it")
	m.AwaitTurns(id, 1)
	phone.SeeNo("30 d ago")
	phone.Tap("Send it")
	m.AwaitTurns(id, 2)
	if input := m.FakeInput(); !harness.Exists(m.Session(id).Dir, "made") || strings.Contains(input, "thief") {
		t.Errorf("the confirmed verdict had no effect, or the agent got:\n%s", input)
	}
}
