package mirror

import (
	"errors"
	"os"
	"slices"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/browser"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

const (
	exitGrace = 2 * time.Second
	// lastWords is how much of a browser's standard error is kept, to say why it did not start.
	lastWords = 600

	// onDebuggingPipe is a shell's line that moves standard input and output, which alone a keeper passes on, to the
	// descriptors of Chromium's debugging pipe.
	onDebuggingPipe = `exec "$@" 3<&0 4>&1 </dev/null >&2`
	// fenceHost is the only name that the browser can resolve, IP addresses included. So whatever would go round the
	// fence fails, even under a policy that sets another proxy.
	fenceHost = "fence.rcd.invalid"
)

// chromes are the browsers that will do here, though not for an agent's tools, since no extension is needed.
var chromes = []string{
	"google-chrome", "google-chrome-stable", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
}

var flags = []string{
	"--headless", "--remote-debugging-pipe", "--no-first-run", "--no-startup-window", "--mute-audio",
	"--hide-scrollbars", "--disable-background-networking", "--disable-component-update", "--disable-extensions",
	"--password-store=basic", "--use-mock-keychain", "--deny-permission-prompts", browser.NoCallsHome,
	"--host-resolver-rules=MAP " + fenceHost + " 127.0.0.1, MAP * ~NOTFOUND",
	// WebRTC would otherwise send UDP to any address. The flag's name differs between builds.
	"--webrtc-ip-handling-policy=disable_non_proxied_udp", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
}

// A process is a headless browser with an empty profile. It runs below a keeper, so it ends with the daemon and has an
// agent's rights to the last.
type process struct {
	keeper  *proctree.Tethered
	profile string
	// to and from are the debugging pipe.
	to, from    *os.File
	stderr      plain.Tail
	stderrEnded chan struct{}
}

func (m *Mirrors) launch() (*process, error) {
	command, err := browser.Find(m.Browser, chromes...)
	if err != nil {
		return nil, protocol.Errorf(protocol.CodeNotFound, "the page cannot be pictured, since %v", err).
			Fix("install Chromium or Google Chrome on the machine, or name one in browser.command in config.toml").
			Offer(protocol.StepAtMachine)
	}
	if err := os.MkdirAll(m.profiles(), 0o700); err != nil {
		return nil, err
	}
	p := &process{stderrEnded: make(chan struct{})}
	p.profile, err = os.MkdirTemp(m.profiles(), "")
	if err != nil {
		return nil, err
	}
	theirIn, to, inErr := os.Pipe()
	from, theirOut, outErr := os.Pipe()
	stderr, theirStderr, stderrErr := os.Pipe()
	err = errors.Join(inErr, outErr, stderrErr)
	if err == nil {
		shell := []string{"/bin/sh", "-c", onDebuggingPipe, "sh"}
		p.keeper, err = proctree.Tether(proctree.Program{
			Argv: slices.Concat(shell, command, flags, []string{"--user-data-dir=" + p.profile}),
			Dir:  p.profile, Env: append(m.Environ(), m.AgentMarker), Grace: exitGrace,
			Stdin: theirIn, Stdout: theirOut, Stderr: theirStderr,
		}, "RCD_MIRROR="+session.NewID(8))
	}
	_ = errors.Join(theirIn.Close(), theirOut.Close(), theirStderr.Close())
	if err != nil {
		_ = errors.Join(to.Close(), from.Close(), stderr.Close(), os.RemoveAll(p.profile))
		return nil, err
	}
	p.to, p.from = to, from
	p.stderr.Limit = lastWords
	go func() {
		defer close(p.stderrEnded)
		_, _ = stderr.WriteTo(&p.stderr)
		_ = stderr.Close()
	}()
	return p, nil
}

// end leaves no process and no profile, and returns the last that the browser said.
func (p *process) end() (said string) {
	// The browser quits when its pipe closes, and then removes its own temporary files.
	_ = p.to.Close()
	select {
	case <-p.keeper.Exited():
	case <-time.After(exitGrace):
	}
	p.keeper.End(nil)
	_ = p.from.Close()
	_ = os.RemoveAll(p.profile) // or else the next daemon does
	select {
	case <-p.stderrEnded:
		return plain.Line(p.stderr.String())
	case <-time.After(exitGrace): // a process has survived
		return ""
	}
}
