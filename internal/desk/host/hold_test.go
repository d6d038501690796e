package host

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
	"rcd/internal/base/awake"
)

func heldDesk(daemonListens bool) (*desk, *bytes.Buffer) {
	out := &bytes.Buffer{}
	return &desk{out: out, holds: holds{daemonListens: func() bool { return daemonListens }}}, out
}

func timeHeld(d *desk, prompt string) time.Duration {
	began := time.Now()
	d.BeforeTurn(prompt)
	return time.Since(began)
}

func TestAPromptIsHeldUntilItsOwnReleaseOrItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _ := heldDesk(true)
		if held := timeHeld(d, "one"); held != agent.MaxHold {
			t.Errorf("with no release it was held for %v", held)
		}
		time.AfterFunc(time.Second, func() { d.holds.release(1, hosted.Notes{}) })
		time.AfterFunc(2*time.Second, func() { d.holds.release(2, hosted.Notes{}) })
		if held := timeHeld(d, "two"); held != 2*time.Second {
			t.Errorf("it was held for %v, and not until its release", held)
		}
	})
}

func TestNotesCountAsToldOnlyIfTheirPromptStillWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, out := heldDesk(true)
		d.BeforeTurn("one")
		d.holds.release(1, hosted.Notes{Text: "late", Count: 1})
		if note := d.BeforeTurn("two"); note != "" || bytes.Contains(out.Bytes(), []byte("NotesTold")) {
			t.Errorf("a later prompt got %q, and the host reported %s", note, out)
		}
		time.AfterFunc(time.Second, func() { d.holds.release(3, hosted.Notes{Text: "timely", Count: 1}) })
		if note := d.BeforeTurn("three"); note != "timely" || !bytes.Contains(out.Bytes(), []byte("NotesTold")) {
			t.Errorf("the prompt got %q, and the host reported %s", note, out)
		}
	})
}

func TestWithNoDaemonAPromptIsReportedButNotHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, out := heldDesk(false)
		if held := timeHeld(d, "one"); held != 0 {
			t.Errorf("it was held for %v", held)
		}
		step, err := hosted.Adapter{}.Read(out.Bytes())
		if err != nil || step.Events[0].(agent.Held).Until > awake.Now() {
			t.Errorf("it reported %s, which would let a daemon take a late checkpoint (%v)", out, err)
		}
	})
}

func TestOnlyThePhonesOwnPromptGoesUnheld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _ := heldDesk(true)
		expectHeld := func(prompt string, want bool) {
			t.Helper()
			if held := timeHeld(d, prompt) > 0; held != want {
				t.Errorf("%q is held: %v", prompt, held)
			}
		}
		d.holds.offer("go\ton")
		expectHeld("the desk was first", true)
		expectHeld("go    on ", false)
		expectHeld("go on", true)
		d.holds.offer("go on")
		d.Report(agent.PromptReturned{})
		expectHeld("go on", true)
	})
}
