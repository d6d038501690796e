package client

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fakeDaemon greets each connection and runs its commands one at a time, as the real one does.
type fakeDaemon struct {
	hello  protocol.Hello
	answer func(protocol.Command) []string

	mu        sync.Mutex
	suspended bool // it still accepts connections, as the kernel does for a stopped process
}

func newFakeDaemon(answer func(protocol.Command) []string) *fakeDaemon {
	return &fakeDaemon{hello: protocol.Hello{Protocol: protocol.Version}, answer: answer}
}

func (d *fakeDaemon) suspend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.suspended = true
}

func (d *fakeDaemon) runs() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !d.suspended
}

func (d *fakeDaemon) open() (io.ReadWriteCloser, int, error) {
	near, far := net.Pipe()
	if d.runs() {
		go d.serve(far)
	}
	return near, 4242, nil
}

func (d *fakeDaemon) serve(conn net.Conn) {
	_ = json.NewEncoder(conn).Encode(protocol.Message{Type: protocol.TypeHello, Hello: &d.hello})
	for lines := bufio.NewScanner(conn); lines.Scan() && d.runs(); {
		var command protocol.Command
		_ = json.Unmarshal(lines.Bytes(), &command)
		for _, line := range d.answer(command) {
			_, _ = fmt.Fprintln(conn, line)
		}
	}
}

func (d *fakeDaemon) connect(t *testing.T) *Client {
	t.Helper()
	c, err := dial(t.Context(), d.open)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func receiptOf(command protocol.Command, result string) string {
	return fmt.Sprintf(`{"type":"receipt","receipt":{"id":%q,"result":%s}}`, command.ID, result)
}

func pieceOf(id uint64, text string, last bool) string {
	return fmt.Sprintf(`{"type":"piece","piece":{"id":%d,"last":%t}}`+"\n%s", id, last, text)
}

func TestEveryWaitOnASuspendedDaemonEndsWithItsRemedy(t *testing.T) {
	for name, wait := range map[string]func(*testing.T, *fakeDaemon, *Client) error{
		"for a greeting": func(t *testing.T, d *fakeDaemon, _ *Client) error {
			_, err := dial(t.Context(), d.open)
			return err
		},
		"for a receipt": func(t *testing.T, _ *fakeDaemon, c *Client) error {
			_, err := Call(t.Context(), c, protocol.Ping, protocol.None{})
			return err
		},
		"to write a long command": func(t *testing.T, _ *fakeDaemon, c *Client) error {
			_, err := Call(t.Context(), c, protocol.Send, protocol.SendArgs{Text: strings.Repeat("x", 1<<20)})
			return err
		},
		"for an event": func(t *testing.T, _ *fakeDaemon, c *Client) error {
			_, err := c.Next(t.Context())
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newFakeDaemon(nil)
				c := d.connect(t)
				time.Sleep(time.Minute + time.Second)
				d.suspend()
				began := time.Now()
				err := wait(t, d, c)
				advice, worded := errors.AsType[*protocol.Error](err)
				if !errors.Is(err, ErrUnresponsive) || !worded || !strings.Contains(advice.Remedy, "kill -CONT 4242") {
					t.Fatalf("got %v, with the advice %+v", err, advice)
				}
				if took := time.Since(began); took > 2*checkEvery+greetWithin {
					t.Errorf("it took %v", took)
				}
			})
		})
	}
}

func TestACommandMayTakeHoursWhileTheDaemonRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeDaemon(func(command protocol.Command) []string {
			time.Sleep(2 * time.Hour)
			return []string{receiptOf(command, `{"summary":"Merged."}`)}
		}).connect(t)
		change, err := Call(t.Context(), c, protocol.Merge, protocol.MergeArgs{})
		if err != nil || change.Summary != "Merged." {
			t.Fatalf("got %+v, %v", change, err)
		}
	})
}

func TestPiecesAreAskedForOnlyByADeviceThatIsOfferedThem(t *testing.T) {
	for _, hello := range []protocol.Hello{{Device: "d"}, {Pieces: true}, {Device: "d", Pieces: true}} {
		d := newFakeDaemon(func(command protocol.Command) []string {
			if !command.Pieces {
				return []string{receiptOf(command, `{"text":"whole"}`)}
			}
			line := receiptOf(command, `{"text":"joined"}`)
			return []string{
				pieceOf(1, line[:9], false), pieceOf(2, "{", false), pieceOf(1, line[9:], true),
			}
		})
		d.hello.Device, d.hello.Pieces = hello.Device, hello.Pieces
		want := "whole"
		if hello.Device != "" && hello.Pieces {
			want = "joined"
		}
		if file, err := Call(t.Context(), d.connect(t), protocol.ReadFile, protocol.FileArgs{}); file.Text != want {
			t.Errorf("after the hello %+v: got %q, %v", hello, file.Text, err)
		}
	}
}

func TestUnfinishedPiecesAreBounded(t *testing.T) {
	for name, next := range map[string]func(n uint64) string{
		"in bytes":  func(uint64) string { return pieceOf(1, strings.Repeat("x", 1<<20), false) },
		"in number": func(n uint64) string { return pieceOf(n, "x", false) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newFakeDaemon(func(command protocol.Command) (flood []string) {
				for n := range uint64(protocol.MaxUnfinishedCount + 1) {
					flood = append(flood, next(n))
				}
				return append(flood, receiptOf(command, "{}"))
			}).connect(t)
			if _, err := Call(t.Context(), c, protocol.Ping, protocol.None{}); !errors.Is(err, errTooManyPieces) {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestOnlyADaemonInAnotherProcessIsCheckedOn(t *testing.T) {
	for pid, wantChecks := range map[int]bool{os.Getpid(): false, os.Getpid() + 1: true} {
		synctest.Test(t, func(t *testing.T) {
			d := newFakeDaemon(nil)
			var connections atomic.Int32
			c, err := dial(t.Context(), func() (io.ReadWriteCloser, int, error) {
				connections.Add(1)
				conn, _, err := d.open()
				return conn, pid, err
			})
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			time.Sleep(time.Hour)
			if checked := connections.Load() > 1; checked != wantChecks {
				t.Errorf("process %d made %d connections to process %d", os.Getpid(), connections.Load(), pid)
			}
		})
	}
}
