package mirror

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestABrowserIsEndedAfterItsLastPicture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, used := time.Now(), make(chan struct{})
		time.AfterFunc(4*time.Minute, func() { used <- struct{}{} })
		awaitDisuse(t.Context(), nil, used, func() bool { return true })
		if took := time.Since(began); took != 4*time.Minute+idleLimit {
			t.Errorf("it lasted %v", took)
		}
	})
}

func TestTheFenceSendsLocalNamesToTheSessionAndRefusesARelay(t *testing.T) {
	errOwn := errors.New("asked of the session")
	f := fence{
		dialOwn: func(context.Context, int) (net.Conn, error) { return nil, errOwn },
		relays:  func() []string { return []string{"relay.invalid", "127.0.0.1"} },
	}
	for host, want := range map[string]error{
		"localhost": errOwn, "LOCALHOST.": errOwn, "app.localhost": errOwn, "127.0.0.1": errOwn, "::1": errOwn,
		"0.0.0.0": errOwn, "relay.invalid": errFenced, "Relay.Invalid.": errFenced,
	} {
		if _, err := f.dial(t.Context(), host, 443); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", host, err, want)
		}
	}
}

// This only judges addresses. It connects to none.
func TestOnlyThePublicWebIsElsewhere(t *testing.T) {
	for address, allowed := range map[string]bool{
		"93.184.216.34:443": true, "93.184.216.34:22": false, "127.0.0.2:80": false, "192.168.1.1:80": false,
		"100.64.0.1:443": false, "10.0.0.1:80": false,
	} {
		if err := onlyElsewhere("tcp4", address, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestNotesAreBounded(t *testing.T) {
	var a activity
	for port := range 100 {
		a.note(hostPort("localhost", port/2))
	}
	if notes := a.takeNotes(); len(notes) != maxNotes+1 || notes[1] != "localhost:1" || len(a.takeNotes()) > 0 {
		t.Errorf("the notes are %q", notes)
	}
}

func TestALongEventIsSkippedAndALongAnswerIsNot(t *testing.T) {
	long := strings.Repeat("x", maxEvent)
	said := `{"method":"long","params":"` + long + `"}` + "\x00" + `{"id":1,"result":"` + long + `"}` + "\x00" +
		`{"method":"next"}` + "\x00"
	d, answer := newDevtools(nil), make(chan message, 1)
	d.waiting[1] = answer
	var seen []string
	d.listen(strings.NewReader(said),
		func(event message) { seen = append(seen, event.Method) }, func() { seen = append(seen, "skipped") })
	if !slices.Equal(seen, []string{"skipped", "next"}) || len(answer) != 1 {
		t.Errorf("the events were %q, with %d answers", seen, len(answer))
	}
}
