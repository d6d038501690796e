// Package week lives through whole days as a new user does: a fresh account with no settings, the README's first run on
// real Tailscale, real agents, and after the scan only the phone. Each day takes the default port, so none is parallel.
package week

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/qrscan"
	"rcd/e2e/harness/tailnet"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
	"rcd/internal/state/home"
)

func TestMain(m *testing.M) { harness.MainAsUser(m) }

// A day is a developer's machine, with Claude Code and the repository ~/src/shop, and their phone. The two are nodes of
// one tailnet.
type day struct {
	*harness.Machine
	desk, pocket *tailnet.Node
	// panel is the terminal of the first run, which stays open on the desk.
	panel *tmux.Window
	phone *browser.Phone
	// pictures counts those that look has taken.
	pictures int
}

func newDay(t *testing.T) *day {
	harness.OnlyInSoak(t)
	network := tailnet.New(t)
	return newDayAt(network, network.ReadyDesk())
}

// newDayAt is newDay on a node that the test has made.
func newDayAt(network *tailnet.Tailnet, desk *tailnet.Node) *day {
	d := &day{Machine: desk.Machine(), desk: desk, pocket: network.NewNode("pocket")}
	d.pocket.LogIn()
	delete(d.Env, "RCD_HOME")
	d.Paths = home.Paths{Config: d.Home + "/.config/rcd", State: d.Home + "/.local/state/rcd", User: d.Home}
	d.Repo = d.NewRepo("home/src/shop")
	d.UseClaude()
	d.UseSandbox()
	return d
}

// runRcd is the README's first run, as far as the question about the project.
func (d *day) runRcd() {
	d.T.Helper()
	d.panel = tmux.Open(d.Machine, 100, 40, "rcd", "--tailscale")
	d.answer("Open it?", "y")
}

func (d *day) answer(question, answer string) {
	d.T.Helper()
	d.panel.Await(question + " [y/N]")
	d.panel.Enter(answer)
}

// scan points the phone's camera at the panel.
func (d *day) scan() {
	d.T.Helper()
	link := d.panel.Scan(qrscan.Dark, "")
	d.phone = browser.NewBehind(d.T, d.pocket.Proxy)
	d.phone.Open(link)
	d.phone.See("Connected")
}

// begin is all that happens at the desk. It agrees to the project, and takes the default for the rest.
func (d *day) begin() *browser.Phone {
	d.T.Helper()
	d.runRcd()
	d.answer("May sessions use it?", "")
	d.scan()
	return d.phone
}

// pocketPhone closes the app, and returns a function that opens it again.
func (d *day) pocketPhone() (takeOut func()) {
	origin := browser.Eval[string](d.phone, "location.origin")
	d.phone.Open("about:blank")
	return func() {
		d.phone.Open(origin)
		d.phone.See("Connected")
	}
}

// A task is what a person puts into New session.
type task struct {
	prompt string
	// also is the label of a second agent.
	also string
	// unconfined has the agent ask before it acts. By default it is confined, and does not.
	unconfined bool
	openPR     bool
}

// fillIn is the one place that knows the layout of New session, which must be open.
func (d *day) fillIn(k task) {
	d.T.Helper()
	d.phone.Type("Prompt", k.prompt)
	if k.unconfined {
		d.phone.Choose("Sandbox", "none")
	}
	if k.openPR {
		d.phone.Tap("Open a pull request when done")
	}
	if k.also != "" {
		d.phone.Tap("More choices")
		d.phone.Tap(k.also)
	}
}

// start gives a task from the inbox, and returns its session once the phone has gone on to that.
func (d *day) start(k task) protocol.Session {
	d.T.Helper()
	d.phone.Tap("New session")
	d.fillIn(k)
	return d.tapStart()
}

func (d *day) tapStart() protocol.Session {
	d.T.Helper()
	d.phone.Tap("Start")
	d.phone.Await(`/\/(session|tries)\//.test(location.hash)`)
	return d.Session(browser.Eval[string](d.phone, `location.hash.split("/").pop()`))
}

func (d *day) send(text string) {
	d.T.Helper()
	d.phone.Type("Message", text)
	d.phone.Tap("Send")
}

// allow waits for a request that shows a text, and allows it.
func (d *day) allow(text string) {
	d.T.Helper()
	d.phone.Await(fmt.Sprintf(`[...document.querySelectorAll(".card")].some(({innerText}) =>
		innerText.includes("needs your approval") && innerText.includes(%q))`, text))
	d.phone.Tap("Allow")
}

// land commits and merges from a session's changes.
func (d *day) land() {
	d.T.Helper()
	d.phone.Tap("Commit…")
	d.look("commit")
	d.phone.Tap("Commit")
	d.phone.Tap("Merge…")
	d.look("merge")
	d.phone.Tap("Merge")
}

// look saves the phone's screen, if RCD_SCREENSHOTS names a folder that any user may write to.
func (d *day) look(name string) {
	d.T.Helper()
	dir := os.Getenv("RCD_SCREENSHOTS")
	if dir == "" {
		return
	}
	d.pictures++
	which := strings.TrimPrefix(d.T.Name(), "TestSoak")[:len("Day1")]
	d.phone.Screenshot(filepath.Join(dir, fmt.Sprintf("%s-%02d-%s.png", which, d.pictures, name)))
}
