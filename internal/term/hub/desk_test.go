package hub

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rcd/internal/frame"
	"rcd/internal/term/vt"
)

func seat(h *Hub) func(*frame.Conn, []byte) {
	return func(frames *frame.Conn, size []byte) { h.ServeDesk(frames, size, []byte("replaced")) }
}

func expectFrame(t *testing.T, frames *frame.Conn, kind frame.Type, payload string) {
	t.Helper()
	if gotKind, got, err := frames.Read(); gotKind != kind || string(got) != payload {
		t.Errorf("got frame %d with %q (%v), want %d with %q", gotKind, got, err, kind, payload)
	}
}

// drawing returns what a client gets up to the end of a whole screen.
func drawing(frames *frame.Conn) (text string) {
	for kind, payload, err := frames.Read(); err == nil && kind != frame.Drawn; kind, payload, err = frames.Read() {
		text += string(payload)
	}
	return text
}

func TestTheDeskGetsEveryByteAndAnswersQueriesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const output = "\x1b]52;c;aGk=\a\x1b[>1u\x1b[?2031h\x1b[cword"
		h := New(vt.Size{Cols: 80, Rows: 24})
		first, _ := connect(t, seat(h), 80, 24)
		phone, _ := connect(t, h.Serve, 40, 20)
		drawing(phone)
		h.Play([]byte(output))
		expectFrame(t, first, frame.Stdout, output)
		expectFrame(t, phone, frame.Stdout, "word")
		if len(h.answers) != 0 {
			t.Error("a query was answered twice")
		}

		second, conn := connect(t, seat(h), 80, 24)
		expectFrame(t, first, frame.Exit, "replaced")
		drawn := drawing(second)
		if !strings.Contains(drawn, "word") || !strings.HasSuffix(drawn, "\x1b[?2031h\x1b[>1u") {
			t.Errorf("the next desk got %q", drawn)
		}
		_ = conn.Close()
		synctest.Wait()
		h.Play([]byte("\x1b[c"))
		if attached, _ := h.Desk(); attached || len(h.answers) != 1 {
			t.Errorf("with no desk: attached %v, %d answers", attached, len(h.answers))
		}
	})
}

func TestOnlyKeysCountAsTypingAndTheyWaitForTheKeyboard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(vt.Size{Cols: 80, Rows: 24})
		desk, _ := connect(t, seat(h), 80, 24)
		for keys, typed := range map[string]bool{
			"\x1b[I": false, "\x1b[?62;22c\x1b[12;1R": false, "\x1b[?1u": false, "\x1b]11;rgb:0/0/0\x1b\\": false,
			"\x1bP>|tmux 3\x1b\\": false, "\x1b[<35;4;5M": false,
			"a": true, "\x1b": true, "\x1b[A": true, "\x1b[97;5u": true, "\x1b[<0;4;5M": true, "\x1b[0cx": true,
		} {
			time.Sleep(time.Second)
			_ = desk.Write(frame.Stdin, []byte(keys))
			passed := string(<-h.keys)
			if _, last := h.Desk(); last.Equal(time.Now()) != typed || passed != keys {
				t.Errorf("%q was passed as %q, and counted as typed: %v", keys, passed, !typed)
			}
		}

		go h.Keyboard(func(press func(string)) {
			press("paste")
			press("enter")
		})
		synctest.Wait()
		_ = desk.Write(frame.Stdin, []byte("x"))
		if order := string(<-h.keys) + string(<-h.keys) + string(<-h.keys); order != "pasteenterx" {
			t.Errorf("the program got %q", order)
		}
	})
}

func TestASuspendedProgramGoesOnWhenTheDeskSaysSoOrLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(vt.Size{Cols: 80, Rows: 24})
		desk, conn := connect(t, seat(h), 80, 24)
		for _, resume := range []func() error{func() error { return desk.Write(frame.Signal, nil) }, conn.Close} {
			resumed := make(chan struct{})
			go func() {
				h.Suspend()
				close(resumed)
			}()
			expectFrame(t, desk, frame.Signal, "")
			synctest.Wait()
			select {
			case <-resumed:
				t.Fatal("it went on unasked")
			default:
			}
			_ = resume()
			<-resumed
		}
	})
}
