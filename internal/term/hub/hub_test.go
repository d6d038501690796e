package hub

import (
	"bytes"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"rcd/internal/frame"
	"rcd/internal/term/vt"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// connect returns a client's end of a connection that serve has taken.
func connect(t *testing.T, serve func(*frame.Conn, []byte), cols, rows int) (*frame.Conn, net.Conn) {
	t.Helper()
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = ours.Close() })
	go func() {
		defer theirs.Close()
		serve(frame.New(theirs), frame.SizePayload(cols, rows))
	}()
	synctest.Wait()
	return frame.New(ours), ours
}

func TestASlowClientSeesTheEndOfAFloodSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(vt.Size{Cols: 80, Rows: 24})
		client, _ := connect(t, h.Serve, 80, 24)
		ended := make(chan time.Time, 1)
		go func() {
			for range 1000 { // for 2 s, at 2 MB/s
				h.Play(bytes.Repeat([]byte(strings.Repeat("y", 78)+"\r\n"), 50))
				time.Sleep(2 * time.Millisecond)
			}
			h.Play([]byte("the end"))
			ended <- time.Now()
		}()
		for seen := false; !seen; {
			_, payload, err := client.Read()
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Duration(len(payload)) * time.Second / 250_000)
			seen = bytes.Contains(payload, []byte("the end"))
		}
		if late := time.Since(<-ended); late > 400*time.Millisecond || h.Skips.Load() == 0 {
			t.Errorf("it came %v late, after %d skips", late, h.Skips.Load())
		}
	})
}

func TestABurstReachesAQuickClientWholeAndCostsLittleForAStuckOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(vt.Size{Cols: 80, Rows: 24})
		connect(t, h.Serve, 80, 24)
		quick, _ := connect(t, h.Serve, 80, 24)
		for kind := frame.Screen; kind != frame.Drawn; {
			kind, _, _ = quick.Read()
		}
		burst := bytes.Repeat([]byte("0123456789\r\n"), 40_000)
		for range 5 {
			h.Play(burst)
			var got []byte
			for len(got) < len(burst) {
				_, payload, _ := quick.Read()
				got = append(got, payload...)
			}
			if !bytes.Equal(got, burst) {
				t.Fatal("the burst was changed")
			}
		}
		synctest.Wait()
		if held := h.clients[0].backlog.Cap(); held > smallBacklog {
			t.Errorf("%d bytes are held for the client that is stuck", held)
		}
	})
}

func TestTheSizeFallsToTheOnlyClientThatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(vt.Size{Cols: 10, Rows: 10})
		_, desk := connect(t, h.Serve, 120, 40)
		connect(t, h.Serve, 40, 20)
		shared := h.Size()
		_ = desk.Close()
		synctest.Wait()
		if alone := h.Size(); shared != (vt.Size{Cols: 120, Rows: 40}) || alone != (vt.Size{Cols: 40, Rows: 20}) {
			t.Errorf("the size was %v with both, and %v with the phone alone", shared, alone)
		}
	})
}
