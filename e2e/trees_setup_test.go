package e2e

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

func toolOutput(transcript harness.Transcript) string {
	var text strings.Builder
	for _, item := range transcript.Of(protocol.KindTool) {
		if fmt.Fprintln(&text, item.Tool.Name, item.Tool.Status); item.Tool.Output != nil {
			text.WriteString(item.Tool.Output.Text)
		}
	}
	return text.String()
}

func awaitToolOutput(m *harness.Machine, id, text string) {
	m.T.Helper()
	m.AwaitTranscript(id, text, func(items harness.Transcript) bool { return strings.Contains(toolOutput(items), text) })
}

func awaitFailedSetup(m *harness.Machine, id string) protocol.Session {
	m.T.Helper()
	return m.AwaitSession(id, "a failed setup", func(s protocol.Session) bool { return s.Setup == protocol.SetupFailed && s.State == protocol.Failed })
}

func TestIncludedFilesAndSetupHoweverTheyAreSaved(t *testing.T) {
	t.Parallel()
	for name, save := range map[string]func(string) string{
		"clean":        func(text string) string { return text },
		"CRLF and BOM": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := harness.New(t)
			commitFiles(m, m.Repo, ".gitignore", ".env*\ncache/\n*.log\n", "tracked", "committed\n")
			putFiles(m, m.Repo, ".env", "KEY=1\n", ".env.prod", "no\n", "app/.env", "KEY=2\n", "cache/a b/c", "c\n", "x.log", "no\n",
				"tracked", "edited\n", "untracked", "no\n", "token", "ignored only here\n",
				".worktreeinclude", save(".env*\n\n# not this\n!.env.prod\ncache/\ntracked\nuntracked\ntoken\n"),
				".rcd.toml", save("setup = '''\ncat .env >made.log\necho done >>made.log\n'''\n"))
			shellIn(m, m.Repo, "echo token >>.gitignore; chmod 750 'cache/a b/c'; ln -s ../.env cache/link")
			m.Start()
			w := openBench(m)
			wantSame(t, "the worktree's files", shellIn(m, w.dir, "git ls-files --others; cat made.log app/.env cache/link tracked; ls -l 'cache/a b/c' | cut -c1-10"),
				".env\napp/.env\ncache/a b/c\ncache/link\nmade.log\nKEY=1\ndone\nKEY=2\nKEY=1\ncommitted\n-rwxr-x---")
			harness.Contains(t, toolOutput(m.Transcript(w.id)), "4 ignored files", "does not ignore them: token")
		})
	}
}

func TestFirstPromptWaitsForSetupWhoseOutputStreams(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Env["RCD_RELAY_SECRET"] = "not for children"
	commitFiles(m, m.Repo, ".rcd.toml", `setup = "touch $HOME/from-the-worktree"`)
	putFiles(m, m.Repo, ".rcd.toml", `setup = 'env >~/env; setsid sleep 7004 & echo installing; cat ~/gate; touch ready'`)
	shellIn(m, m.Home, "mkfifo gate")
	m.Start()
	id := m.NewSession(harness.Fake, harness.Script(harness.Bash("cp ready seen")))
	awaitToolOutput(m, id, "installing")
	if s := m.Session(id); s.State != protocol.Starting || s.Setup != protocol.SetupRunning || len(s.Queue) != 1 {
		t.Fatalf("during setup the session is %+v", s)
	}
	shellIn(m, m.Home, "echo >gate")
	m.Run("approve", m.AwaitApproval(id).ID)
	m.AwaitTurns(id, 1)
	if !harness.Exists(m.Session(id).Dir, "seen") {
		t.Error("the prompt ran before the setup had finished")
	}
	wantAbsent(t, m.Home, "from-the-worktree")
	wantNoProcess(m, "7004")
	env := m.ReadFile(m.Home, "env")
	harness.Contains(t, env, "RCD_WORKSPACE="+m.Repo+"\n", "RCD_PORT_FIRST=")
	if strings.Contains(env, "not for children") {
		t.Errorf("the setup saw a secret:\n%s", env)
	}
}

func TestFailedSetupIsShownAndCanBeRetriedOrSkipped(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	putFiles(m, m.Repo, ".rcd.toml", "setup = 'echo no such package; exit 3'")
	m.Start()
	id := m.NewSession(harness.Fake, "hello")
	harness.Contains(t, awaitFailedSetup(m, id).Failure.Message, "exit status 3", "rcd setup")
	harness.Contains(t, m.Run("log", id), "no such package")

	for settings, want := range map[string]string{
		"setup = 'trap \"\" TERM; sleep 7005'\ntimeout = '100ms'": "time limit of 100ms",
		"\nsteup = 'true'": `line 2: unknown key "steup"`,
		"version = 2":      "newer rcd",
	} {
		putFiles(m, m.Repo, ".rcd.toml", settings)
		m.Run("setup", id)
		harness.Contains(t, awaitFailedSetup(m, id).Failure.Message, want)
	}
	wantNoProcess(m, "7005")
	putFiles(m, m.Repo, ".rcd.toml", "setup = 'touch ready'")
	m.Run("setup", id)
	m.AwaitTurns(id, 1)
	if s := m.Session(id); s.Setup != "" || !harness.Exists(s.Dir, "ready") {
		t.Errorf("after a retry the session is %+v", s)
	}

	putFiles(m, m.Repo, ".rcd.toml", "setup = 'false'")
	id = m.NewSession(harness.Fake, "hello")
	awaitFailedSetup(m, id)
	m.Run("setup", "--skip", id)
	m.AwaitTurns(id, 1)
}

func TestSetupEndsWithStopRemovalOrACrash(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	putFiles(m, m.Repo, ".rcd.toml", "setup = 'setsid sleep 7006 & echo started; sleep 7006'")
	m.Start()
	for _, end := range []func(id string){
		func(id string) { m.Run("stop", id) },
		func(id string) { m.Run("rm", id) },
		func(string) { m.Shutdown(); wantNoProcess(m, "7006"); m.Start() },
		func(id string) { m.Kill(); m.Start(); awaitFailedSetup(m, id) },
	} {
		id := m.NewSession(harness.Fake, "hello")
		awaitToolOutput(m, id, "started")
		end(id)
		wantNoProcess(m, "7006")
	}
}

func TestTeardownRunsOnlyWhenAskedOrAtThePurge(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	const teardown = "cat README.md >/dev/null; echo down | tee -a ~/runs"
	putFiles(m, m.Repo, ".rcd.toml", "setup = 'echo up >>~/runs'\nteardown = '"+teardown+"'")
	m.Start()
	w := openBench(m)
	putFiles(m, w.dir, ".rcd.toml", "teardown = 'echo agent >>~/runs'")
	wantRuns := func(want string) {
		t.Helper()
		wantSame(t, "the runs", strings.Join(strings.Fields(m.ReadFile(m.Home, "runs")), " "), want)
	}

	harness.Contains(t, m.Try("rm", w.id).Stderr, teardown, "waits for the purge")
	m.Run("restore", w.id)
	wantRuns("up")

	keyboard, terminal, err := pty.Open()
	harness.Check(t, err)
	defer keyboard.Close()
	defer terminal.Close()
	_, err = keyboard.WriteString("y\n")
	harness.Check(t, err)
	remove := m.Command("rm", w.id)
	remove.Stdin, remove.Stderr = terminal, terminal
	remove.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	harness.Check(t, remove.Run())
	wantRuns("up down")
	m.Run("restore", w.id)
	wantRuns("up down up")
	harness.Contains(t, toolOutput(m.Transcript(w.id)), "Teardown done\ndown")

	m.Run("rm", w.id)
	putFiles(m, m.Repo, ".rcd.toml", "teardown = 'echo daemon is down; false'")
	harness.Contains(t, m.Refused("rm", "--teardown", w.id), "daemon is down")
	harness.Contains(t, m.Refused("trash", "purge", w.id), "a teardown that failed")
	putFiles(m, m.Repo, ".rcd.toml", "teardown = '"+teardown+"'")
	m.Run("trash", "purge", "--yes", w.id)
	wantRuns("up down up down")
	wantNoTrace(m)
}

func TestEachSessionHasFreePortsOfItsOwn(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	// Another test's session may be probing the port at this moment.
	harness.Eventually(t, "port 20003", func() bool {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:20003")
		if err == nil {
			t.Cleanup(func() { _ = listener.Close() })
		}
		return err == nil
	})
	owners := map[int]string{20003: "another program"}
	for range 2 {
		w := openBench(m)
		w.turn("echo $PORT $RCD_PORT_FIRST $RCD_PORT_LAST >ports")
		var port, first, last int
		_, err := fmt.Sscan(m.ReadFile(w.dir, "ports"), &port, &first, &last)
		if err != nil || port != first || last != first+9 {
			t.Fatalf("PORT = %d in the range %d to %d (%v)", port, first, last, err)
		}
		for ; port <= last; port++ {
			if owners[port] != "" {
				t.Fatalf("port %d also belongs to %s", port, owners[port])
			}
			owners[port] = w.id
		}
		m.Run("stop", w.id)
		w.turn("echo $PORT >again")
		wantSame(t, "PORT after a resume", m.ReadFile(w.dir, "again"), fmt.Sprintln(first))
	}
}
