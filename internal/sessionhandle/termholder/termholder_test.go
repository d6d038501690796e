package termholder

import (
	"bytes"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"rcd/internal/frame"
	"rcd/internal/sessionhandle/holder"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// connect returns the daemon's end of a connection on which it has sent a first frame.
func connect(t *testing.T, p *process, kind frame.Type, payload []byte) (*frame.Conn, net.Conn) {
	t.Helper()
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = ours.Close() })
	go p.serve(theirs)
	frames := frame.New(ours)
	if err := frames.Write(kind, payload); err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
	return frames, ours
}

func TestAHolderWaitsForADaemonAsLongAsTheLastOneSaid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcess(Spec{TTL: time.Hour, Cols: 80, Rows: 24})
		time.Sleep(59 * time.Minute)
		_, daemon := connect(t, p, OrderFrame, []byte(`{"ttl":7200000000000}`))
		time.Sleep(24 * time.Hour)
		_ = daemon.Close()
		left := time.Now()
		if cause := <-p.stop; cause != holder.Abandoned || time.Since(left) != 2*time.Hour {
			t.Errorf("%s after %v", cause, time.Since(left))
		}
	})
}

// A daemon must go on understanding the holders that earlier releases started.
func TestAHolderSpeaksVersionOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcess(Spec{TTL: time.Hour, Cols: 2, Rows: 1})
		_, daemon := connect(t, p, 64, []byte(`{"stop":true}`))
		p.hub.Play([]byte("a"))
		p.exit = Exit{Exit: holder.Exit{Cause: <-p.stop}, At: time.Unix(0, 0).UTC(), Code: 129}
		close(p.ended)
		var got bytes.Buffer
		_, _ = got.ReadFrom(daemon)
		const want = "\x08\x00\x00\x00\x04\x00\x02\x00\x01" + "\x03\x00\x00\x00\x0ea\x1b[r\x1b[1;2H\x1b[0m" +
			"\x0a\x00\x00\x00\x00" +
			"\x41\x00\x00\x00\x4d" + `{"version":1,"exit":{"cause":"asked","at":"1970-01-01T00:00:00Z","code":129}}`
		if got.String() != want {
			t.Errorf("got  %q\nwant %q", got.String(), want)
		}
	})
}
