package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto/backgroundservice"
	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/serviceworker"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"rcd/e2e/harness"
)

// UsePushService grants notifications, and has every later page subscribe at the given address with
// the given keys. Chromium's own push service is Google's, which the tests cannot reach.
func (p *Phone) UsePushService(endpoint, p256dh, auth string) {
	p.t.Helper()
	call(p, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "notifications"},
		Setting:    cdpbrowser.PermissionSettingGranted,
	})
	subscription, err := json.Marshal(map[string]any{
		"endpoint": endpoint, "keys": map[string]string{"p256dh": p256dh, "auth": auth},
	})
	harness.Check(p.t, err)
	p.BeforeEachLoad(
		fmt.Sprintf(`if (globalThis.PushManager) PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
		globalThis.subscribedWith = applicationServerKey;
		return { toJSON: () => (%s) };
	}`, subscription))
}

// DeliverPush hands a decrypted push to the worker with this scope, as the browser's push service would,
// and waits until it has shown something.
func (p *Phone) DeliverPush(scope string, payload []byte) {
	p.t.Helper()
	var id serviceworker.RegistrationID
	found := func(event serviceworker.EventWorkerRegistrationUpdated) bool {
		for _, registration := range event.Registrations {
			if registration.ScopeURL == scope && !registration.IsDeleted {
				id = registration.RegistrationID
			}
		}
		return id != ""
	}
	call(p, serviceworker.Disable, struct{}{}) // only enabling lists the registrations
	awaitEvent(p, serviceworker.WorkerRegistrationUpdated, found, serviceworker.Enable, struct{}{})

	// Asking Chromium for its notifications while it puts one up can make it forget that one, so this waits.
	const service = backgroundservice.ServiceNameNotifications
	call(p, backgroundservice.SetRecording, backgroundservice.SetRecordingParams{ShouldRecord: true, Service: service})
	call(p, backgroundservice.StartObserving, backgroundservice.StartObservingParams{Service: service})
	began := float64(time.Now().UnixMilli()) / 1000
	displayed := func(event backgroundservice.EventBackgroundServiceEventReceived) bool {
		return event.BackgroundServiceEvent.EventName == "Notification displayed" &&
			float64(event.BackgroundServiceEvent.Timestamp) >= began
	}
	awaitEvent(p, backgroundservice.BackgroundServiceEventReceived, displayed, serviceworker.DeliverPushMessage,
		serviceworker.DeliverPushMessageParams{
			Origin: Eval[string](p, "location.origin"), RegistrationID: id, Data: string(payload),
		})
}

// awaitEvent gives a command, and waits for an event that matches.
func awaitEvent[Event, Params, Result any](
	p *Phone, event cdp.Event[Event], match func(Event) bool, command cdp.Command[Params, Result], params Params,
) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, harness.Patience)
	defer cancel()
	_, err := chromedp.Run(ctx,
		chromedp.WaitEvent(event, match, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Call(ctx, command, params)
			return err
		})))
	harness.Check(p.t, err)
}

// TapNotification taps the notification with this tag.
// Chromium has no command for that, so the event is made in the worker.
func (p *Phone) TapNotification(scope, tag string) {
	p.t.Helper()
	Eval[bool](p,
		fmt.Sprintf(
			`navigator.serviceWorker.getRegistration(%q).then(({ active }) => (active.postMessage("wake"), true))`,
			scope))
	var id target.ID
	harness.Eventually(p.t, "the worker to run", func() bool {
		for _, info := range call(p, target.GetTargets, target.GetTargetsParams{}).TargetInfos {
			if strings.HasSuffix(info.URL, "/push.js") {
				id = info.TargetID
			}
		}
		return id != ""
	})
	worker := *p
	worker.ctx, _ = chromedp.NewContext(p.ctx, chromedp.WithTargetID(id))
	Eval[bool](&worker, fmt.Sprintf(`registration.getNotifications({ tag: %q }).then(([notification]) => {
		const tap = new NotificationEvent("notificationclick", { notification });
		tap.waitUntil = (work) => work.catch(() => {}); // only a real tap may focus a window
		return dispatchEvent(tap);
	})`, tag))
}

// AwaitValue waits until an expression, or the promise that it gives, has this value.
func (p *Phone) AwaitValue(expression, want string) {
	p.t.Helper()
	got := Eval[string](p, fmt.Sprintf(`%s.until(async () => await (%s) === %q).catch(() => {}).then(() => %[2]s)`,
		steps(), expression, want))
	if got != want {
		p.t.Fatalf("%s = %q, want %q\nthe page shows:\n%.3000s", expression, got, want, p.Text())
	}
}
