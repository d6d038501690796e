package app

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/internal/protocol"
)

// appNoteRequest has each page note when a request is first in it, in milliseconds from the start of its navigation.
const appNoteRequest = `globalThis.askedAt = new Promise((resolve) => {
	new MutationObserver(() => {
		if (document.querySelector(".approval")) resolve(performance.now());
	}).observe(document, { subtree: true, childList: true });
})`

// BenchmarkAppReopen opens the installed app to an approval that was asked meanwhile, over a short and a long round
// trip, of which TCP's handshake takes one. The difference between the two leaves out the processor's time.
func BenchmarkAppReopen(b *testing.B) {
	const short, long = 100 * time.Millisecond, 2 * time.Second
	for _, sessions := range []int{1, protocol.RecentSessions} {
		b.Run(fmt.Sprint(sessions, "-ended-sessions"), func(b *testing.B) {
			gateway := browser.NewGateway(b)
			m := harness.New(b)
			appWithHistory(m, sessions, gateway.LocalFlags()...)
			phone := appInstallAndLeave(m)
			phone.BeforeEachLoad(appNoteRequest)
			address, _ := gateway.Addresses()
			id := m.NewSession(harness.Fake, "")

			reopen := func(roundTrip time.Duration) (ms float64) {
				gateway.SetDown(false) // so that no connection is left from before
				gateway.Slow.Store(&browser.Line{BitsPerSecond: 100_000_000, RoundTrip: roundTrip})
				m.Send(id, harness.Script(harness.Bash("make deploy")))
				approval := m.AwaitApproval(id)
				phone.Open("http://" + address)
				ms = browser.Eval[float64](phone, "askedAt")
				phone.See("Connected", "make deploy")
				m.Run("deny", approval.ID)
				phone.SeeNo("Allow") // or the next opening would show this request, from the app's storage
				appLeave(m, phone)
				return ms
			}
			var near, far []float64
			for range b.N {
				for range 3 {
					near = append(near, reopen(short))
					far = append(far, reopen(long))
				}
			}
			// A busy processor only ever adds time, so the quickest of each is the truest.
			trips := (slices.Min(far) - slices.Min(near)) / float64((long - short).Milliseconds())
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(trips, "round-trips")
			b.ReportMetric(slices.Min(near)-trips*float64(short.Milliseconds()), "other-ms")
		})
	}
}
