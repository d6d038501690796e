package e2e

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"testing"

	"rcd/e2e/fakeide"
	"rcd/e2e/harness"
	"rcd/e2e/tmux"
	"rcd/internal/protocol"
)

func awaitEditor(m *harness.Machine, editor *fakeide.Editor) {
	m.T.Helper()
	harness.Eventually(m.T, "a connection to "+string(editor.Kind), func() bool {
		window := editorStatus(m).Window
		return window != nil && window.Port == editor.Port
	})
}

func TestEditorIsOffUntilSomethingTurnsItOn(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Env["HTTP_PROXY"], m.Env["NO_PROXY"] = "http://127.0.0.1:1", ""
	other := fakeide.Start(m, fakeide.ClaudeCode, m.Repo)
	m.Start()
	harness.Contains(t, m.Run("ide", "status"), "integration is off", "rcd ide enable")

	m.Env["TERM_PROGRAM"] = "vscode"
	harness.Contains(t, m.Run("ide", "status"), "VS Code has the extension for claude, and not rcd's")
	own := fakeide.Start(m, fakeide.Own, m.Repo)
	awaitEditor(m, own)
	m.Run("ide", "disable")
	harness.Contains(t, m.Try("run", "--ide").Stderr, "--ide has no effect")
	harness.Contains(t, m.Run("ide", "status"), "integration is off")
	expectEqual(t, "calls to another maker's extension", other.Heard("initialize"), 0)

	own.Quit()
	delete(m.Env, "TERM_PROGRAM")
	m.Run("ide", "enable")
	m.Shutdown()
	m.Start()
	awaitEditor(m, other)
	harness.Contains(t, m.Try("doctor").Stdout, "editor: VS Code is connected")

	m.Shutdown()
	m.Configure("ide.enabled = false")
	m.Start("--ide")
	harness.Contains(t, m.Refused("ide", "enable"), "turned off by ide.enabled")
	expectEqual(t, "connections", other.Heard("ide_connected"), 2)

	m.Shutdown()
	m.SetHome(m.Dir + "/second")
	m.Start("--ide")
	awaitEditor(m, other)
	m.Run("restart")
	awaitEditor(m, other)
	m.Shutdown()
	m.Start()
	harness.Contains(t, m.Run("ide", "status"), "integration is off")
}

func TestEditorStatusGivesTheExactReason(t *testing.T) {
	m := startedMachine(t, "")
	because := func(parts ...string) {
		t.Helper()
		harness.Contains(t, m.Run("ide", "enable"), append(parts, "Not connected")...)
	}
	because("no editor is running")
	m.Env["NVIM"] = "socket"
	because("Neovim is running, but no extension", "claudecode.nvim")
	m.Env["CLAUDE_CODE_SSE_PORT"] = "1"
	because("terminal was opened before")
	delete(m.Env, "NVIM")
	delete(m.Env, "CLAUDE_CODE_SSE_PORT")

	half := fakeide.Listen(m, fakeide.Neovim, m.Repo)
	lock := fmt.Sprintf("%s/.claude/ide/%d.lock", m.Home, half.Port)
	m.WriteFile(lock, `{"pid":1,"workspaceFo`)
	because(lock, "half written")
	half.Announce()
	awaitEditor(m, half)
	half.Quit()
	harness.Check(t, os.Remove(lock))
	harness.Eventually(t, "the loss", func() bool { return editorStatus(m).Window == nil })

	for _, kind := range []fakeide.Kind{fakeide.Neovim, fakeide.ClaudeCode, fakeide.ClaudeSSE, fakeide.Gemini} {
		wrong := fakeide.Listen(m, kind, m.Repo)
		wrong.Token = "wrong"
		lock := wrong.Announce()
		because("refused the token")
		harness.Check(t, os.Remove(lock))
	}

	elsewhere := fakeide.Start(m, fakeide.Qwen, m.Repo+"-other", m.Repo+"/below")
	because("no editor has "+m.Repo+" open", "Qwen has "+m.Repo+"-other and")
	m.Env["QWEN_CODE_IDE_SERVER_PORT"] = strconv.Itoa(elsewhere.Port)
	harness.Contains(t, m.Run("ide", "enable"), "Qwen, connected")
}

func TestEditorIsNeverGuessed(t *testing.T) {
	m := startedMachine(t, "")
	harness.Check(t, os.Symlink(m.Repo, m.Dir+"/link"))
	first, second := fakeide.Start(m, fakeide.Neovim, "/elsewhere", m.Dir+"/link"), fakeide.Start(m, fakeide.Gemini, m.Dir)
	harness.Contains(t, m.Run("ide", "enable"), "2 editor windows", strconv.Itoa(first.Port), strconv.Itoa(second.Port), "--port")
	expectEqual(t, "calls before a choice", first.Heard("initialize")+second.Heard("initialize"), 0)
	m.Run("ide", "enable", "--port", strconv.Itoa(second.Port))
	expectEqual(t, "the port chosen", editorStatus(m).Window.Port, second.Port)

	// This process is the parent of the rcd command. Of its window's two extensions, the newer fails.
	m.Run("ide", "disable")
	parent, broken := fakeide.Listen(m, fakeide.Qwen, m.Repo), fakeide.Listen(m, fakeide.ClaudeCode, m.Repo)
	parent.PID, broken.PID, broken.Token = os.Getpid(), os.Getpid(), "wrong"
	m.Env["TERM_PROGRAM"] = "vscode"
	parent.Announce()
	broken.Announce()
	m.Run("ide", "enable")
	expectEqual(t, "the port of the terminal's ancestor", editorStatus(m).Window.Port, parent.Port)
	expectCounted(m, "ide_connects_failed", 1)

	mine, another := idleSession(m), idleSession(m)
	onWorktree := fakeide.Start(m, fakeide.Emacs, mine.Dir)
	m.AwaitSession(mine.ID, "the worktree's editor", func(s protocol.Session) bool { return s.Editor != nil && s.Editor.Name == "Emacs" })
	expectEqual(t, "the other session's editor", m.Session(another.ID).Editor.Name, "Qwen")
	onWorktree.Select(mine.Dir+"/a.go", 2, "text\n")
	awaitContext(m, mine.ID, "Selection in a.go:2")
	expectEqual(t, "connections to a window of two sessions", parent.Heard("ide_connected"), 1)
}

func TestEditorStartedByAnAgentIsRefused(t *testing.T) {
	m := startedMachine(t, "")
	id := m.NewSession(harness.Fake, harness.Script(harness.Bash(`RCD_RELAY_TOKEN=0123456789abcdef0123456789abcdef rcd relay --listen 127.0.0.1:18431`)))
	allowNext(m, id)
	m.WriteFile(m.Home+"/.rcd/ide/18431.lock", fmt.Sprintf(`{"workspacePath":%q}`, m.Repo))
	harness.Eventually(t, "the refusal", func() bool {
		status := harness.Call(m, protocol.UseEditor, protocol.UseEditorArgs{Dir: m.Repo, Use: protocol.EditorEnabled, Wait: true})
		return status.Problem.Code == "ide-listener-refused"
	})
	harness.Contains(t, m.Run("ide", "status"), "held by a process that an agent started")
	expectCounted(m, "ide_listeners_refused", 1)
}

func TestEditorExtensionIsInstalledByTheTerminalsEditor(t *testing.T) {
	harness.Need(t, harness.Exists(harness.Root(), "extensions/vscode/dist/extension.js"), "the built extension")
	m := startedMachine(t, "")
	for _, name := range []string{"code", "cursor", "windsurf", "codium", "trae"} {
		path := m.Home + "/.local/bin/" + name // which is not on PATH
		m.WriteFile(path, "#!/bin/sh\n[ \"$1 $3\" = '--install-extension --force' ] && cp \"$2\" \"$0.vsix\"\n")
		harness.Check(t, os.Chmod(path, 0o700))
	}
	harness.Contains(t, m.Refused("ide", "install"), "several editors", "--editor")
	in := func(variable string, args ...string) harness.Result {
		cmd := m.Command(append([]string{"ide", "install"}, args...)...)
		cmd.Env = append(cmd.Env, "TERM_PROGRAM=vscode", variable)
		return m.Finish(cmd)
	}
	for variable, command := range map[string]string{
		"CURSOR_TRACE_ID=1": "cursor", "TERM_PRODUCT=Trae": "trae", "CODESPACES=true": "code", "MONOSPACE_ENV=1": "code",
		"VSCODE_GIT_ASKPASS_MAIN=/opt/Windsurf/askpass.js": "windsurf", "VSCODE_GIT_ASKPASS_MAIN=/usr/share/codium/askpass.js": "codium",
	} {
		expectEqual(t, "exit code with "+variable, in(variable, "--wait=0").Code, 0)
		path := m.Home + "/.local/bin/" + command + ".vsix"
		vsix, err := zip.OpenReader(path)
		harness.Check(t, err)
		script, err := fs.ReadFile(vsix, "extension/dist/extension.js")
		harness.Check(t, err)
		harness.Contains(t, string(script), "RCD_IDE_PORT")
		harness.Check(t, vsix.Close())
		harness.Check(t, os.Remove(path))
	}
	harness.Contains(t, in("TERMINAL_EMULATOR=JetBrains-JediTerm").Stderr, "JetBrains Marketplace")
	harness.Contains(t, in("INSIDE_EMACS=30.1,vterm").Stderr, "claude-code-ide.el")
	harness.Contains(t, in("SANDBOX=docker").Stderr, "on the host")
	harness.Contains(t, in("X=", "--wait=1ms").Stderr, "has not connected", "reload")
	fakeide.Start(m, fakeide.Own, m.Repo)
	harness.Contains(t, in("X=").Stdout, "connected (extension for rcd")
}

func TestEditorsTerminalOffersTheExtensionOnceAndShowsContext(t *testing.T) {
	m := startedMachine(t, "")
	editor := fakeide.Start(m, fakeide.Own, m.Repo)
	w := tmux.Open(m, 80, 24, "env", "TERM_PROGRAM=vscode", "rcd")
	w.Await("Install rcd's extension in VS Code", "[y/N]")
	w.Enter("")
	w.Await("q detach")
	awaitEditor(m, editor)
	w.Close()
	w = tmux.Open(m, 80, 24, "env", "TERM_PROGRAM=vscode", "rcd")
	w.Await("q detach")
	w.Close()

	id := m.NewSession(harness.Fake, "")
	w = tmux.Open(m, 80, 24, "rcd", "attach", id)
	editor.Select(m.Repo+"/a.go", 1, "text\n")
	w.Await("[idle, Selection in a.go +1]")
	w.Enter("/editor drop")
	w.Await("[idle]")
	w.Close()
}
