// Package tailscale puts the embedded relay behind Tailscale Serve or Funnel, through the user's own tailscale program.
//
// The route is a foreground one, which tailscaled keeps only while the `tailscale serve` that made it runs. So no crash
// or reboot leaves the machine's name pointing at a port that another program could take. tailscaled also refuses to
// let a foreground route replace any other, so rcd never has to edit or remove a route.
package tailscale

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"rcd/internal/proctree"
	"rcd/internal/remote/tunnel"
)

const (
	// macProgram is where the macOS app keeps its command line, which it does not put on PATH. Without asCommandLine
	// it would open a window when it has no terminal.
	macProgram    = "/Applications/Tailscale.app/Contents/MacOS/Tailscale"
	asCommandLine = "TAILSCALE_BE_CLI=1"

	// patience bounds each question to tailscaled, and the wait for a new route.
	patience = 10 * time.Second
	// mostOutput is far more than a status without peers takes.
	mostOutput = 1 << 20
)

// A program is the path of the tailscale command.
type program string

func findProgram() (program, bool) {
	path, err := exec.LookPath("tailscale")
	if err != nil && runtime.GOOS == "darwin" {
		path, err = exec.LookPath(macProgram)
	}
	return program(path), err == nil
}

// read runs a command that changes nothing, and decodes the JSON that it prints.
func (p program) read(ctx context.Context, value any, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var answer boundedBuffer
	complaints := tunnel.NewOutput()
	err := proctree.Run(ctx, proctree.Program{
		Argv: append([]string{string(p)}, args...), Env: append(tunnel.Environ(), asCommandLine),
		Stdout: &answer, Stderr: complaints,
		Grouping: proctree.OwnSession, OnCancel: proctree.KillGroup, Grace: time.Second,
	})
	switch lines := tunnel.LastLines(complaints.String()); {
	case answer.overflowed: // err would only tell of the program's broken pipe
		return errTooLong
	case err == nil:
		return json.Unmarshal(answer.kept.Bytes(), value)
	case ctx.Err() != nil:
		return ctx.Err()
	case len(lines) > 0:
		return errors.New(strings.Join(lines, " "))
	}
	return err
}

var errTooLong = errors.New("its answer is too long")

type boundedBuffer struct {
	kept       bytes.Buffer
	overflowed bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.kept.Len()+len(p) > mostOutput {
		b.overflowed = true
		return 0, errTooLong
	}
	return b.kept.Write(p)
}
