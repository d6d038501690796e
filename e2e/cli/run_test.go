package cli

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/qrscan"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

// cliRefusal runs rcd, which must print only one cause and one remedy, with the parts in them.
func cliRefusal(m *harness.Machine, args []string, parts ...string) {
	m.T.Helper()
	result := m.Try(args...)
	lines := strings.Split(strings.TrimSpace(result.Stderr), "\n")
	if result.Code != 1 || result.Stdout != "" || len(lines) != 2 || !strings.HasPrefix(lines[0], "rcd: ") ||
		!strings.HasPrefix(lines[1], "hint: ") {
		m.T.Errorf("rcd %q gave %+v", args, result)
	}
	harness.Contains(m.T, result.Stderr, parts...)
}

// cliTouch has a new session in dir make a file, and returns the session.
func cliTouch(m *harness.Machine, dir, file string) protocol.Session {
	m.T.Helper()
	id := m.Run("new", "--dir", dir, "--agent", harness.Fake, harness.Script(harness.Bash("touch "+file)))
	m.Run("approve", m.AwaitApproval(id).ID)
	m.Run("wait", id, "--for", "idle")
	return m.Session(id)
}

func TestFirstRunAsksOnceAndAClosedTerminalStopsIt(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	w := tmux.Open(m, 80, 24, "rcd")
	w.Await(m.Repo, "run any command on this machine", "[y/N]")
	w.Enter("")
	w.Await("nothing was changed", "[exit 1]")
	w.Close()
	if harness.Exists(m.Paths.Consent()) {
		t.Fatal("a refusal was recorded as consent")
	}

	// This is the only test on the default port, which a run without flags takes.
	w = tmux.Open(m, 80, 24, "rcd")
	w.Await("[y/N]")
	w.Enter(" Yes")
	w.Await("How will your phone reach", "--public-url", "--relay", "--lan", "this machine only")
	w.Enter("9")
	w.Enter("1")
	w.Await("Its address")
	w.Enter("ftp://desk.test")
	w.Await("starts with ftp://")
	w.Enter("1")
	w.Enter("HTTPS://Desk.test/")
	w.Await("May sessions use it?")
	w.Enter("n")
	if url := w.Scan(qrscan.Dark, ""); !strings.HasPrefix(url, "https://desk.test/#") {
		t.Errorf("the code holds %q", url)
	}
	harness.Contains(t, m.Try("run", "--listen", "7433").Stderr, "already running")
	session := cliTouch(m, m.Repo, "made")
	w.Close()
	harness.Eventually(t, "SIGHUP to end everything", func() bool { return len(m.Processes()) == 0 })

	w = tmux.Open(m, 80, 24, "rcd", "--continue")
	w.Await("link connected")
	resumed := m.AwaitState(session.ID, protocol.Idle)
	if resumed.PID == session.PID || m.Status().Bridge.URL != "https://desk.test/" {
		t.Errorf("agent %d (was %d), reached at %s", resumed.PID, session.PID, m.Status().Bridge.URL)
	}
	w.Press("C-c")
	w.Await("[exit 0]")
}

func TestASecondRunJoinsTheFirst(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start("--approval-timeout", "5m")
	other := m.NewRepo("other")
	cliRefusal(m, []string{"run", other}, "consent gate", "--yes")
	for _, flag := range []string{"--listen=127.0.0.1:1", "--transport=sse", "--approval-timeout=1m"} {
		cliRefusal(m, []string{"run", "--yes", flag, other}, flag, "conflicts with the running daemon", "rcd shutdown")
	}
	cliRefusal(m, []string{"run", "--mode", "same-dir"}, "conflicts", "worktree mode")
	cliRefusal(m, []string{"run", "--yes", "--mode", "single-session", other}, "a daemon of its own")
	if workspaces := m.Status().Workspaces; len(workspaces) != 1 {
		t.Fatalf("the refusals left %+v", workspaces)
	}

	w := tmux.Open(m, 130, 30, "rcd", "run", "--approval-timeout", "300s", "../other")
	w.Await(other, "[y/N]")
	w.Enter("y")
	w.Await("repo main worktree", "other main worktree", "q detach")
	w.Press("q")
	w.Await("already running", "[exit 0]")
	if session := cliTouch(m, other, "made"); session.Workspace != other || m.Status().PID != m.PID() {
		t.Errorf("the session is in %s, under pid %d", session.Workspace, m.Status().PID)
	}
	cliRefusal(m, []string{"workspaces", "rm", other}, "an agent is running", "rcd stop")

	m.Shutdown()
	m.Start()
	harness.Contains(t, m.Run("workspaces"), m.Repo, other)
	m.Run("workspaces", "rm", "../other")
	cliRefusal(m, []string{"new", "--dir", other}, "not in a workspace")
}

func TestWorktreeAndSameDirModesInOddPlaces(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	const odd = "my 100%s é 日本語"
	m.SetHome(filepath.Join(m.Dir, odd, strings.Repeat("long ", 40), "rcd")) // far over a socket's limit
	m.Repo = m.NewRepo(odd + " repo")
	folder := filepath.Join(m.Dir, odd+" folder")
	harness.Check(t, os.Mkdir(folder, 0o700))
	m.Start()
	m.Run("run", "--yes", folder)
	workspaces := harness.TryJSON[[]protocol.Workspace](m, "workspaces")
	if len(workspaces) != 2 || workspaces[0].Mode != protocol.ModeWorktree ||
		workspaces[1].Mode != protocol.ModeSameDir {
		t.Fatalf("the default modes are %+v", workspaces)
	}

	session := cliTouch(m, m.Repo, "made")
	if !strings.HasPrefix(session.Dir, m.Paths.NewWorktrees()) ||
		!harness.Exists(session.Dir, "made") || harness.Exists(m.Repo, "made") {
		t.Errorf("a worktree session worked in %s", session.Dir)
	}
	cliTouch(m, folder, "made")
	if !harness.Exists(folder, "made") || strings.Contains(m.Run("status"), "share") {
		t.Error("a lone same-dir session worked elsewhere, or caused a warning")
	}
	harness.Contains(t, m.Try("new", "--dir", folder).Stderr, "warning: Sessions share the directory "+folder)
	harness.Contains(t, m.Run("status"), "Sessions share the directory", m.Repo)

	m.Run("restart")
	m.Run("send", session.ID, "again")
	m.AwaitTurns(session.ID, 2)
	if after := m.Session(session.ID); after.PID != session.PID {
		t.Errorf("agent %d was not adopted; there is %d", session.PID, after.PID)
	}
}

func TestSingleSessionModeEndsWithItsSession(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start("--mode", "single-session")
	session := cliTouch(m, m.Repo, "made")
	cliRefusal(m, []string{"new", "another"}, "one session only")
	cliRefusal(m, []string{"run", "--yes", m.NewRepo("other")}, "serves only its own directory")
	m.Run("stop", session.ID)
	if code := m.AwaitExit(); code != 0 || !harness.Exists(m.Repo, "made") || harness.Alive(session.PID) {
		t.Errorf("exit %d; the agent lives: %v", code, harness.Alive(session.PID))
	}
	cliRefusal(m, []string{"run"}, "consent gate") // nothing was remembered

	m.Start()
	m.NewSession(harness.Fake, "")
	m.Kill()
	cliRefusal(m, []string{"run", "--yes", "--mode", "single-session"}, "agents of an earlier daemon")
}

func TestABadStartSaysWhyAndRemembersNothing(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer func() { _ = busy.Close() }()
	m.Git(m.Dir, "init", "-q", "empty")
	for args, parts := range map[string][]string{
		"--mode worktree ../home":          {"not in a git repository", "--mode same-dir"},
		"--mode worktree ../empty":         {"has no commit", "--mode same-dir"},
		"--mode tree":                      {`"tree"`, "same-dir"},
		"--agent claude":                   {"not installed", "npm install"},
		"--agent clod":                     {`"clod"`, "claude", "demo"},
		"--listen " + busy.Addr().String(): {busy.Addr().String(), "in use", "--listen"},
		"--listen here":                    {`"here"`},
		"--approval-timeout 5":             {"missing unit"},
		"--lan --relay https://a.test":     {"one or the other"},
		"../nowhere":                       {"does not exist"},
		"README.md":                        {"not a directory"},
	} {
		cliRefusal(m, append([]string{"run", "--yes"}, strings.Fields(args)...), parts...)
	}
	for setting, cause := range map[string]string{
		`aproval_timeout = "1m"`: `line 1: unknown key "aproval_timeout"`,
		`lan = "yes"`:            "line 1: lan must be true or false",
		`agent = claude`:         "quotes",
		`stop_grace = "soon"`:    `"soon" is not a duration`,
	} {
		m.Configure(setting)
		cliRefusal(m, []string{"run", "--yes"}, m.Paths.ConfigFile(), cause)
	}
	if harness.Exists(m.Paths.Consent()) || harness.Exists(m.Paths.Worktrees()) {
		t.Error("a refused start left consent or worktrees")
	}
	m.Env["RCD_HOME"] = m.Repo + "/README.md"
	cliRefusal(m, []string{"run", "--yes"}, "README.md is not a folder", "RCD_HOME")
}
