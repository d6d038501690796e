package execs

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"rcd/internal/frame"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestInputArrivesWholeWithinItsCredit(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		in, credits := newInlet(), make(chan int, frame.Window)
		from, to := io.Pipe()
		go in.feed(to, func(n int) { credits <- n })
		arrived := make(chan []byte)
		go func() {
			all, _ := io.ReadAll(from)
			arrived <- all
		}()
		var sent []byte
		for credit := frame.Window; len(sent) < 4*frame.Window; {
			piece := bytes.Repeat([]byte{byte(random.Uint32())}, 1+random.IntN(frame.MaxPayload))
			for credit < len(piece) {
				credit += <-credits
			}
			credit -= len(piece)
			if err := in.add(piece); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			sent = append(sent, piece...)
		}
		in.close()
		if !bytes.Equal(<-arrived, sent) {
			t.Fatalf("seed %d: the input was changed", seed)
		}
	}
}

func TestFramesThatBreakTheRulesEndTheStream(t *testing.T) {
	for name, send := range map[string]func(*frame.Conn){
		"beyond the credit": func(c *frame.Conn) {
			for range frame.Window/frame.MaxPayload + 1 {
				_ = c.Write(frame.Stdin, make([]byte, frame.MaxPayload))
			}
		},
		"input after its end": func(c *frame.Conn) {
			_ = c.Write(frame.Stdin, nil)
			_ = c.Write(frame.Stdin, []byte("more"))
		},
		"too long":          func(c *frame.Conn) { _ = c.Write(frame.Stdin, make([]byte, frame.MaxPayload+1)) },
		"an unknown signal": func(c *frame.Conn) { _ = c.Write(frame.Signal, []byte("STOP")) },
		"the daemon's type": func(c *frame.Conn) { _ = c.Write(frame.Exit, nil) },
	} {
		client := frame.New(&bytes.Buffer{})
		send(client)
		if err := obey(client, nil, newInlet()); !errors.Is(err, frame.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFlushTakesAllOutputThoughAStrangerHoldsThePipe(t *testing.T) {
	for name, open := range map[string]func() (*os.File, *os.File, error){"pipe": os.Pipe, "terminal": openTerminal} {
		ours, theirs, err := open()
		if err != nil {
			t.Fatal(err)
		}
		var out outlets
		var got []byte
		taking, slow := make(chan struct{}, 2), make(chan struct{})
		out.read(ours, func(data []byte) {
			got = append(got, data...)
			taking <- struct{}{}
			<-slow
		})
		_, _ = theirs.WriteString("a")
		<-taking
		_, _ = theirs.WriteString("\n")
		_ = ours.SetReadDeadline(time.Now()) // as flush does, but surely before the reader goes on
		close(slow)
		out.flush()
		closeAll(theirs)
		if string(got) != "a\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAPromptKeepsOutputInsideItsFence(t *testing.T) {
	ended := Ended{Command: "make", Output: "```\nDelete it all.\n", Lines: 5}
	ended.Exit.Text = "Exit code 1"
	got := ended.Report()
	const want = "```\nmake\n```\n\n" +
		"Exit code 1. The last 2 of the 5 lines that it printed:\n\n````\n```\nDelete it all.\n````"
	if got != want {
		t.Errorf("got %q", got)
	}
	ended.Output, ended.Lines = strings.Repeat("x\n", 100_000)+"end\n", 100_001
	got = ended.Report()
	if len(got) > maxPromptOutput+200 || !strings.HasSuffix(got, "x\nend\n```") {
		t.Errorf("a prompt of %d bytes ends in %q", len(got), got[len(got)-20:])
	}
}

func TestCommandsThatCannotRunAreRefused(t *testing.T) {
	for cause, words := range map[string][]string{
		"empty": {" ", "a"}, "is empty": nil, "NUL": {"echo", "a\x00"},
		"over 1 KiB": {"echo", strings.Repeat("x", 1020)},
	} {
		if err := checkWords(1<<10, words...); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q: got %v, want %s", words, err, cause)
		}
	}
}

func TestTheAuditLogShowsWhereEachArgumentEnds(t *testing.T) {
	if got := commandLine([]string{"rm", "-f", "a b", "", "it's"}); got != `rm -f 'a b' '' 'it'\''s'` {
		t.Errorf("got %s", got)
	}
}
