package cli

import (
	"regexp"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/qrscan"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

// panelPair pairs another machine's command line with a link.
func panelPair(t *testing.T, url string) harness.Result {
	phone := harness.New(t)
	cmd := phone.Command("connect", "--name", "laptop")
	cmd.Stdin = strings.NewReader(url)
	return phone.Finish(cmd)
}

func TestPanelAt80By24(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	w := tmux.Open(m, 80, 24, "rcd", "run", "--yes", "--listen", "127.0.0.1:0")
	w.Await("link connected", "A phone cannot reach this address", "--lan")
	url := w.Scan(qrscan.Dark, "")
	if light := w.Scan(qrscan.Light, ""); light != url {
		t.Errorf("a light terminal shows %q, a dark one %q", light, url)
	}
	w.Await(url)
	result := panelPair(t, url)
	if result.Code != 0 {
		t.Fatalf("the scanned link does not pair: %s", result.Stderr)
	}
	w.Await("Paired", "rcd devices revoke", "repo main worktree")

	id := m.Run("new", "--agent", harness.Fake, "--title", "Fix 世界", harness.Script(harness.Bash("make deploy")))
	approval := m.AwaitApproval(id)
	screen := w.Await("Fix 世界 waiting", "Bash", "make deploy")
	if !regexp.MustCompile(`waiting +\d+s`).MatchString(screen) {
		t.Errorf("no elapsed time in:\n%s", screen)
	}
	m.Run("deny", approval.ID)
	w.Await("Fix 世界 idle")

	w.Press("q", "p") // q must not stop a daemon that this terminal owns
	url = w.Scan(qrscan.Dark, url)
	w.Resize(80, 12)
	if screen := w.Await("needs 20 rows"); strings.Contains(screen, "█") {
		t.Errorf("a cropped code is showing:\n%s", screen)
	}
	w.Resize(130, 30)
	w.Await("Fix 世界 idle", "Scan to pair")
	if beside := w.Scan(qrscan.Dark, ""); beside != url {
		t.Errorf("resizing changed the link from %q to %q", url, beside)
	}

	const underCode = 22 // the last row of the code's margin, which has nothing beside it
	harness.Contains(t, strings.Split(w.Styled(), "\n")[underCode], strings.Repeat("\u00a0", 40))

	agent := m.Session(id).PID
	m.Run("restart")
	result = panelPair(t, w.Scan(qrscan.Dark, url))
	if result.Code != 0 {
		t.Errorf("the link shown after a restart does not pair: %s", result.Stderr)
	}
	w.Press("C-c")
	w.Await("[exit 0]")
	w.Type("echoed")
	w.Await("echoed")
	if state := w.Show("#{alternate_on} #{cursor_flag} #{wrap_flag}"); state != "0 1 1" || harness.Alive(agent) {
		t.Errorf("after Ctrl-C the alternate screen, cursor and wrapping are %s; the agent lives: %v",
			state, harness.Alive(agent))
	}
}

func TestJoinedPanelDetachesAndOutlastsACrash(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.WriteFile(m.Paths.ConfigFile(), "") // no agent but the built-in one
	m.Start()
	m.Env["NO_COLOR"] = "1"
	w := tmux.Open(m, 80, 30, "rcd") // with room for the warning of a binary that lacks the app
	w.Await("No agent is on PATH", "--agent demo", "npm install")
	url := w.Scan(qrscan.Dark, "")
	w.Press("i")
	if light := w.Scan(qrscan.Light, ""); light != url || strings.Contains(w.Styled(), "\x1b[") {
		t.Errorf("without colour, scanned %q and %q from:\n%q", url, light, w.Styled())
	}
	m.Kill()
	if screen := w.Await("not answering"); strings.Contains(screen, "connected") || strings.Contains(screen, "█") {
		t.Errorf("a dead daemon looks alive:\n%s", screen)
	}
	m.Start()
	w.Await("link connected")
	w.Press("C-c")
	w.Await("[exit 0]")
	if m.Status().PID != m.PID() {
		t.Error("detaching changed the daemon")
	}
}

func TestPanelNamesAClosedGate(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Configure("remote = false")
	w := tmux.Open(m, 80, 24, "rcd", "run", "--yes")
	w.Await("link refused", "switch gate:", "Workspaces")
	w.Await(m.Status().Bridge.Error.Remedy)
	harness.Contains(t, m.Refused("pair"), "switch gate", "hint:")
}

func TestPipedPanelHasPlainLinesAndNoSecret(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	id := m.NewSession(harness.Fake, "private words "+harness.Script(harness.Bash("touch private")))
	approval := m.AwaitApproval(id)
	harness.Eventually(t, "the request to be printed", func() bool {
		return strings.Contains(m.Output(), approval.ID) && strings.Contains(m.Output(), "link connected")
	})
	output := m.Output()
	harness.Contains(t, output, "rcd pair", m.Repo+" (worktree, on main)",
		"session "+id+" waiting", "A phone cannot reach")
	if strings.ContainsAny(output, "\x1b#█") || strings.Contains(output, "private") || len(m.Status().Pairings) != 0 {
		t.Errorf("%d links were made, and the output is:\n%s", len(m.Status().Pairings), output)
	}
}

func TestPairPrintsALinkThatWorksOnce(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	harness.Contains(t, m.Refused("pair"), "not running", "hint:")
	m.Start()
	m.AwaitMachine("the link", func(machine protocol.Machine) bool {
		return machine.Bridge.State == protocol.BridgeConnected
	})

	bare := m.Try("pair", "--url")
	harness.Contains(t, bare.Stderr, "A phone cannot reach")
	first, second := panelPair(t, bare.Stdout), panelPair(t, bare.Stdout)
	if first.Code != 0 || second.Code == 0 || strings.Count(bare.Stdout, "\n") != 1 {
		t.Errorf("%q paired with %+v, then %+v", bare.Stdout, first, second)
	}
	for theme, args := range map[qrscan.Theme][]string{qrscan.Dark: {"pair"}, qrscan.Light: {"pair", "--invert"}} {
		piped := m.Try(args...).Stdout
		url, err := qrscan.Scan(piped, theme)
		if err != nil || !strings.HasPrefix(piped, url+"\n") || strings.Contains(piped, "\x1b") {
			t.Errorf("%v: scanned %q, %v from:\n%s", args, url, err, piped)
		}
	}
	w := tmux.Open(m, 80, 24, "rcd", "pair")
	w.Await("works once", "A phone cannot reach")
	result := panelPair(t, w.Scan(qrscan.Light, ""))
	if result.Code != 0 {
		t.Errorf("the scanned link does not pair: %s", result.Stderr)
	}
	tmux.Open(m, 80, 10, "rcd", "pair").Await("needs 20 rows", "http://")
}
