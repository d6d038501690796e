package link

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/aging"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/remote/transport"
)

func TestPhoneIsNotified(t *testing.T) {
	service := newPushService(t)
	m := harness.Started(t, service.setting())
	phone := browser.NewWhole(m.T).Pair(m)
	address := service.subscription(false)
	phone.UsePushService(address.Endpoint, address.P256dh, address.Auth)
	phone.Reload()
	phone.TapText("Machines")
	phone.Tap("Notifications")
	phone.See("Notifications are off")
	phone.Check("notifications-off")
	phone.Tap("Turn on notifications")
	phone.Tap("Send a test")
	phone.See("It should show")
	phone.Check("notifications-on")

	key := browser.Eval[string](phone, "subscribedWith")
	scope := browser.Eval[string](phone, `(async () => `+pushWorker+`.scope)()`)
	// deliver carries the next push to the real worker, and waits until the phone shows it.
	deliver := func(want string) protocol.Notification {
		t.Helper()
		note, payload := service.next(key)
		phone.DeliverPush(scope, payload)
		phone.AwaitValue(shownAs(note.Tag), want)
		return note
	}
	deliver("rcd: Notifications work.")

	id := m.Run("new", "--agent", harness.Fake, "--title", "Secret plans",
		harness.Script(harness.Bash("touch one"), harness.Hold("between"), harness.Bash("touch two"),
			harness.Say("All made.")))
	first := deliver("rcd: A session needs your approval")
	phone.Tap("Show text")
	phone.Await(`document.querySelectorAll(":checked").length === 5 && !document.querySelector("button:disabled")`)
	app := browser.Eval[string](phone, "location.origin") + "/"
	phone.Open(app + "manifest.json") // an open app would close the notification itself
	m.Run("approve", first.Approval)
	expect.Equal(t, "the tag of the replacement", deliver("rcd: The request was allowed from terminal.").Tag, first.Tag)
	m.Model.Release("between")
	second := deliver("Secret plans: Allow Bash? Run touch two")

	phone.Open(app)
	phone.See("Connected")
	phone.TapNotification(scope, second.Tag)
	phone.See("Bash needs your approval", "touch two")
	phone.Await(fmt.Sprintf(`location.hash.endsWith("/session/%s/%s")`, id, second.Approval))
	phone.Tap("Allow")
	phone.See("All made.")
	harness.Eventually(t, "the finished turn to be held back", func() bool {
		return strings.Contains(m.Try("doctor").Stdout, "a person has seen it")
	})
	expect.Counted(m, "notifications_held", 1)
	phone.AwaitValue(shownAs(second.Tag), "")
	expect.Equal(t, "pushes while the session was on screen", len(service.received), 0)

	phone.Tap("Back")
	phone.TapText("Machines")
	phone.Tap("Notifications")
	other := phone.NewTab()
	other.Open(browser.Eval[string](phone, "location.href"))
	other.See("Tell me of")
	phone.Tap("Turn off notifications")
	other.See("Notifications are off")
	phone.Tap("Turn on notifications")
	other.See("Tell me of")
	other.Open("about:blank")

	// The machine drops a subscription that its service has ended, and the next load makes another.
	service.refusals <- http.StatusGone
	phone.Tap("Send a test")
	phone.See("answered 410: NotNow", "Notifications are off")
	phone.BeforeEachLoad(`new MutationObserver(() => {
		globalThis.readOff ||= document.body?.textContent.includes("Notifications are off");
	}).observe(document, { subtree: true, childList: true })`)
	phone.Reload()
	phone.See("Tell me of")
	expect.Equal(t, `whether they read "off" meanwhile`, browser.Eval[bool](phone, "!!globalThis.readOff"), false)

	phone.Tap("Turn off notifications")
	phone.See("Notifications are off")
	phone.AwaitValue(`(async () => String(`+pushWorker+`))()`, "undefined")
	harness.Contains(t, m.Try("doctor").Stdout, "nobody gets notifications")
}

const pushWorker = `(await navigator.serviceWorker.getRegistrations()).find(({ scope }) => scope.includes("/push/"))`

// shownAs is a script that gives the text of the notification with a tag.
func shownAs(tag string) string {
	return fmt.Sprintf(
		`(async () => (await %s.getNotifications({ tag: %q })).map((n) => n.title + ": " + n.body).join())()`,
		pushWorker, tag)
}

func TestPushServiceFaults(t *testing.T) {
	service := newPushService(t)
	t.Parallel()
	m := harness.New(t)
	m.Configure(service.setting())
	m.Start("--listen", network.Address())
	m.AwaitBridge(protocol.BridgeConnected)
	device := network.NewDevice(m, "phone", transport.Options{})
	ctx, c := device.Connect(t)
	state, err := client.Call(ctx, c, protocol.GetPush, protocol.None{})
	harness.Check(t, err)
	subscribe := func(s protocol.PushSubscription) error {
		_, err := client.Call(ctx, c, protocol.SetPush, s)
		return err
	}

	unlisted := newPushService(t)
	for _, address := range []string{
		unlisted.URL, strings.Replace(unlisted.URL, "http:", "https:", 1), "https://localhost/", "file:///tmp",
	} {
		s := unlisted.subscription(true)
		s.Endpoint = address
		expect.Code(t, subscribe(s), protocol.CodeForbidden)
	}
	expect.Counted(m, "push_addresses_refused", 4)

	wanted := service.subscription(true, protocol.NotifyFailure)
	harness.Check(t, subscribe(wanted))
	service.refusals <- http.StatusTooManyRequests
	service.refusals <- http.StatusBadGateway
	id := m.IdleSession().ID
	m.Run("send", id, harness.Script(harness.Exit(3)))
	note, _ := service.next(state.PublicKey)
	if note.Kind != protocol.NotifyFailure || note.Session != id {
		t.Errorf("got %+v, want the failure, and not the finished turn before it", note)
	}
	m.AwaitCount("notifications_sent", 1)
	expect.Counted(m, "notifications_retried", 2)

	m.Run("restart")
	m.AwaitBridge(protocol.BridgeConnected)
	service.refusals <- http.StatusGone
	m.NewSession(harness.Fake, harness.Script(harness.Exit(3)))
	m.AwaitCount("notifications_dropped", 1)
	report := m.Try("doctor").Stdout
	harness.Contains(t, report, "answered 429: NotNow", "answered 502", "answered 410", "nobody gets notifications")
	if strings.Contains(report+m.Run("logs"), "secret-address") {
		t.Error("the push address is in doctor's report or the log")
	}

	ctx, c = device.Connect(t)
	harness.Check(t, subscribe(wanted))
	m.Run("devices", "revoke", "phone")
	harness.Contains(t, m.Try("doctor").Stdout, "nobody gets notifications")
	m.AwaitState(m.NewSession(harness.Fake, harness.Script(harness.Exit(3))), protocol.Failed)
	m.Shutdown()
	expect.Equal(t, "pushes repeated by the restart, or sent to a revoked device", len(service.received), 0)
	expect.Equal(t, "pushes to an address that is not listed", len(unlisted.received), 0)
}

func TestAQuestionIsPushedUntilTheSubscriptionExpires(t *testing.T) {
	service := newPushService(t)
	m := harness.Started(t, service.setting())
	ctx, c := network.NewDevice(m, "phone", transport.Options{}).Connect(t)
	state, err := client.Call(ctx, c, protocol.GetPush, protocol.None{})
	harness.Check(t, err)
	_, err = client.Call(ctx, c, protocol.SetPush, service.subscription(true, protocol.NotifyQuestion))
	harness.Check(t, err)

	// The longest title and text, in characters that JSON may escape.
	long := strings.Repeat(`<"`, 200)
	ask := harness.Tool("AskUserQuestion", map[string]any{
		"questions": []any{harness.Question(long, "Long", false, "Yes", "No")},
	})
	id := m.Run("new", "--agent", harness.Fake, "--title", long[:100], harness.Script(ask))
	note, _ := service.next(state.PublicKey)
	expect.Equal(t, "the kind", note.Kind, protocol.NotifyQuestion)
	expect.Equal(t, "the request", note.Approval, m.AwaitApproval(id).ID)
	harness.Contains(t, note.Body, "Question: "+long[:100])

	m.Run("deny", note.Approval)
	settled, _ := service.next(state.PublicKey)
	expect.Equal(t, "what replaces it", settled.Tag+" "+settled.Body, note.Tag+" Answered from terminal.")

	service.refusals <- http.StatusNotFound
	m.Send(id, harness.Script(ask))
	m.AwaitCount("notifications_dropped", 1)
	harness.Contains(t, m.Try("doctor").Stdout, "answered 404")
	state, err = client.Call(ctx, c, protocol.GetPush, protocol.None{})
	if err != nil || state.Choices != nil {
		t.Errorf("the app would not subscribe anew: %+v, %v", state, err)
	}
}

func TestNotifyCommandGetsTheEvents(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	events := m.NotifyIntoFile()
	m.Start()
	await := func(event protocol.NotifyEvent, kind protocol.NotifyKind) (note protocol.Notification) {
		t.Helper()
		harness.Eventually(t, fmt.Sprint(kind, " to be ", event), func() bool {
			for line := range strings.Lines(m.ReadFile(events)) {
				if json.Unmarshal([]byte(line), &note) == nil && note.Event == event && note.Kind == kind {
					return true
				}
			}
			return false
		})
		return note
	}

	id := m.NewSession(harness.Fake, harness.Script(harness.Bash("echo $(touch ran)"), harness.Say("Done it.")))
	note := await(protocol.NotifyOpened, protocol.NotifyApproval)
	harness.Contains(t, note.Body+note.URL, "echo $(touch ran)", "/session/"+id+"/"+note.Approval)
	m.Run("deny", note.Approval)
	harness.Contains(t, await(protocol.NotifySettled, protocol.NotifyApproval).Body, "denied")
	harness.Contains(t, await(protocol.NotifyOpened, protocol.NotifyFinished).Body, "Finished")

	m.WriteFile(events+".broken", "")
	m.Run("send", id, "again")
	m.AwaitCount("notifications_failed", 1)
	harness.Contains(t, m.Try("doctor").Stdout, "to notify_command: exit status 1", "run the command by hand")
}

func TestAPushThatGrowsTooOldIsCounted(t *testing.T) {
	service := newPushService(t)
	t.Parallel()
	m := harness.New(t)
	m.Configure(service.setting())
	m.Start("--mode", "same-dir")
	ctx, c := network.NewDevice(m, "phone", transport.Options{}).Connect(t)
	_, err := client.Call(ctx, c, protocol.SetPush, service.subscription(true, protocol.NotifyFinished))
	harness.Check(t, err)

	service.refusals <- http.StatusServiceUnavailable
	id := m.IdleSession().ID
	m.AwaitCount("notifications_retried", 1)
	m.Run("stop", id)
	aging.AgeOut(m)
	m.AwaitCount("notifications_failed", 1)
	harness.Contains(t, m.Try("doctor").Stdout, "finished in session "+id+" to phone: 50 later sessions ended")
}
