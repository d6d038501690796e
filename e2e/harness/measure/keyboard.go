package measure

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/creack/pty"

	"rcd/e2e/harness"
)

// A Keyboard is the terminal on which a client runs.
type Keyboard struct {
	b        *testing.B
	terminal *os.File
	output   chan []byte
}

// OnTerminal starts cmd on a terminal that answers no query, and ends it with the benchmark.
func OnTerminal(b *testing.B, cmd *exec.Cmd) Keyboard {
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
	harness.Check(b, err)
	k := Keyboard{b, terminal, make(chan []byte, 1<<16)}
	go func() {
		buffer := make([]byte, 32<<10)
		for n, err := terminal.Read(buffer); err == nil; n, err = terminal.Read(buffer) {
			select {
			case k.output <- bytes.Clone(buffer[:n]):
			default: // a flood that nobody awaits
			}
		}
	}()
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = terminal.Close()
	})
	return k
}

// Answers types keys, and returns how long a text then takes to appear.
func (k Keyboard) Answers(keys, text string) time.Duration {
	for len(k.output) > 0 && keys != "" {
		<-k.output
	}
	began := time.Now()
	_, err := k.terminal.WriteString(keys)
	harness.Check(k.b, err)
	for seen := []byte{}; !bytes.Contains(seen, []byte(text)); {
		seen = append(seen[max(0, len(seen)-len(text)):], harness.Receive(k.b, text, k.output)...)
	}
	return time.Since(began)
}
