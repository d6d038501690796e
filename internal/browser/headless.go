package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/proctree"
	"rcd/internal/state/config"
)

// NoCallsHome turns off what Chromium asks its makers about a page even without background networking, such as what the
// fields of a form are for.
const NoCallsHome = "--disable-features=AutofillServerCommunication,OptimizationHints,Translate"

const (
	startLimit = 45 * time.Second
	// idleLimit is how long after its last call a headless browser is ended, to free its memory. Its tabs go with it.
	idleLimit = 30 * time.Minute
	exitGrace = 2 * time.Second

	installChromium = "install Chromium, or name it in browser.command in config.toml"
)

// programs lists the browsers to look for. Google Chrome is not among them, since it ignores --load-extension.
var programs = []string{"chromium", "chromium-browser", "/Applications/Chromium.app/Contents/MacOS/Chromium"}

// A headless is a browser that rcd started.
type headless struct {
	process proctree.Process
	// leash holds our ends of the browser's debugging pipe. Nothing is sent on it, but the browser quits when it
	// closes, and so cannot outlive a crash of rcd.
	leash  []*os.File
	idle   *time.Timer
	exited chan struct{}
	stderr plain.Tail
}

func (m *Manager) profile() string { return filepath.Join(folder(m.Paths), "headless") }

// Find returns the command that starts a headless browser: the configured one, or else Chromium or one of some others.
func Find(settings config.Browser, others ...string) ([]string, error) {
	names, flags := slices.Concat(programs, others), []string(nil)
	if len(settings.Command) > 0 {
		names, flags = settings.Command[:1], settings.Command[1:]
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return append([]string{path}, flags...), nil
		}
	}
	return nil, fmt.Errorf("the headless browser %q was not found", names[0])
}

// Started reports whether the headless browser is among a process's ancestors.
func (m *Manager) Started(ancestry []proctree.Process) bool {
	m.launching.Lock() // the browser's first child may connect before launch has recorded it
	defer m.launching.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.headless != nil && slices.Contains(ancestry, m.headless.process)
}

func (m *Manager) startHeadless(ctx context.Context) (*Link, error) {
	h, err := m.launch()
	for overdue := time.After(startLimit); err == nil; {
		link, linked := m.current()
		if link != nil {
			return link, nil
		}
		select {
		case <-linked:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-h.exited:
			err = fmt.Errorf("the headless browser ended as it started: %s", plain.Line(h.stderr.String()))
		case <-overdue:
			err = fmt.Errorf("the headless browser did not load rcd's extension within %v", startLimit)
			m.endHeadless(h)
		}
	}
	m.Counters.Inc(countHeadlessFailed)
	return nil, fmt.Errorf("%w; the user can %s", err, installChromium)
}

// launch returns the running headless browser, or starts one with an empty profile.
func (m *Manager) launch() (*headless, error) {
	m.launching.Lock()
	defer m.launching.Unlock()
	m.mu.Lock()
	running, closed := m.headless, m.closed
	m.mu.Unlock()
	switch {
	case closed:
		return nil, errors.New("rcd is stopping")
	case running != nil && running.process.Alive():
		return running, nil
	case running != nil:
		running.end()
	}
	command, err := Find(m.Config)
	if err != nil {
		return nil, err
	}
	profile := m.profile()
	extension := filepath.Join(m.profile(), "rcd-extension")
	removeErr := os.RemoveAll(profile)
	unpackErr := unpack(m.Paths, m.Executable, extension)
	manifestErr := writeManifest(m.Paths, profile)
	if err := errors.Join(removeErr, unpackErr, manifestErr); err != nil {
		return nil, err
	}
	theirIn, in, inErr := os.Pipe()
	out, theirOut, outErr := os.Pipe()
	defer func() { _ = errors.Join(theirIn.Close(), theirOut.Close()) }()
	h := &headless{leash: []*os.File{in, out}, exited: make(chan struct{})}
	argv := append(command, "--headless", "--user-data-dir="+profile, "--load-extension="+extension,
		"--remote-debugging-pipe", "--window-size=1280,900", "--no-first-run", "--disable-background-networking",
		NoCallsHome,
		"--disable-component-update", "--password-store=basic", "--use-mock-keychain", "about:blank")
	h.stderr.Limit = 400
	var child *proctree.Child
	err = errors.Join(inErr, outErr)
	if err == nil {
		child, err = proctree.Spawn(context.Background(), proctree.Program{
			Argv: argv, Dir: profile, Env: m.Env(), Stderr: &h.stderr, ExtraFiles: []*os.File{theirIn, theirOut},
			Grouping: proctree.OwnSession, Grace: exitGrace,
		})
	}
	if err != nil {
		_ = errors.Join(in.Close(), out.Close())
		return nil, err
	}
	h.process = child.Process
	go func() {
		_ = child.Wait()
		close(h.exited)
	}()
	m.Counters.Inc(countHeadless)
	m.own(h)
	return h, nil
}

// own makes h the headless browser, until it has been idle for too long.
func (m *Manager) own(h *headless) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.headless, h.idle = h, time.AfterFunc(idleLimit, func() { m.endHeadless(h) })
}

func (m *Manager) keepHeadless() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.headless != nil {
		m.headless.idle.Reset(idleLimit)
	}
}

// endHeadless ends the headless browser and deletes its profile. If only is not nil, it does so only if that is still
// the current browser.
func (m *Manager) endHeadless(only *headless) {
	m.launching.Lock()
	defer m.launching.Unlock()
	m.mu.Lock()
	h := m.headless
	if h == nil || only != nil && only != h {
		m.mu.Unlock()
		return
	}
	m.headless = nil
	m.mu.Unlock()
	h.end()
	_ = os.RemoveAll(m.profile()) // or else the next start does
}

func (h *headless) end() {
	h.idle.Stop()
	proctree.End([]proctree.Process{h.process}, "", exitGrace, nil)
	for _, end := range h.leash {
		_ = end.Close()
	}
	<-h.exited
}
