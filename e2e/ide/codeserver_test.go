package ide

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

const codeServerAddress = "127.0.0.1:18432"

// openCodeServer installs rcd's extension in real code-server, and opens the repository there.
func openCodeServer(m *harness.Machine, bin string, flags ...string) *browser.Phone {
	t := m.T
	m.Link("node", bin+"/node")
	m.Env["EXTENSIONS_GALLERY"] = "{}"
	m.WriteFile(m.Bin+"/code-server",
		fmt.Sprintf("#!/bin/sh\nexec %s/code-server --extensions-dir %s/extensions \"$@\"\n", bin, m.Home))
	harness.Check(t, os.Chmod(m.Bin+"/code-server", 0o700))
	m.WriteFile(m.Home+"/.local/share/code-server/User/settings.json", `{
		"workbench.startupEditor": "none",
		"workbench.secondarySideBar.defaultVisibility": "hidden",
		"chat.disableAIFeatures": true,
		"security.workspace.trust.startupPrompt": "never",
		"git.enabled": false,
		"editor.minimap.enabled": false,
		"editor.quickSuggestions": false,
		"terminal.integrated.gpuAcceleration": "off"
	}`)
	// The editor takes the system's PATH from a login shell.
	m.WriteFile(m.Home+"/.bashrc", "PS1='ready> ' PATH="+m.Bin+"\n")
	m.Run("ide", "install", "--editor", "code-server", "--wait=0")

	server := m.Program("code-server", append(flags, "--auth", "none", "--bind-addr", codeServerAddress,
		"--disable-telemetry", "--disable-update-check")...)
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	server.Cancel = func() error { return syscall.Kill(-server.Process.Pid, syscall.SIGKILL) }
	harness.Check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	harness.Eventually(t, "code-server to listen", func() bool {
		return statusOf(t, "http://"+codeServerAddress+"/healthz") == http.StatusOK
	})
	desk := browser.NewDesk(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(extensionLog(m))
			desk.Screenshot(filepath.Join(t.ArtifactDir(), "code-server.png"))
		}
	})
	desk.Open("http://" + codeServerAddress + "/?folder=" + m.Repo)
	return desk
}

func extensionLog(m *harness.Machine) (text string) {
	logs, _ := filepath.Glob(m.Home + "/.local/share/code-server/logs/*/exthost*/rcd.rcd/rcd.log")
	for _, path := range logs {
		text += m.ReadFile(path)
	}
	return text
}

// statusOf gets a URL with headers, given as names and values. No answer is 0.
func statusOf(t testing.TB, url string, headers ...string) int {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	harness.Check(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func needCodeServer(t *testing.T) (bin string) {
	bin = os.Getenv("RCD_CODE_SERVER")
	if bin == "" {
		t.Skip("make editor runs this")
	}
	return bin
}

func runEditorCommand(desk *browser.Phone, name string) {
	desk.Control('P')
	desk.Find(".quick-input-widget .monaco-list-row", "")
	desk.Insert(name)
	desk.Click(".quick-input-widget .monaco-list-row.focused", name)
}

func TestCodeServerThatDoesNotTrustTheFolderSendsNothing(t *testing.T) {
	bin, m := needCodeServer(t), harness.New(t)
	m.Start()
	desk := openCodeServer(m, bin)
	desk.Click(".explorer-item", "README.md")
	desk.Click(".view-line", "Example")
	desk.Control('l')
	desk.Find(".statusbar-item", "selected")

	// An upgrade under a running editor.
	m.Run("ide", "enable")
	harness.Contains(t, m.Run("ide", "install", "--editor", "code-server"), "code-server, connected (extension for rcd")
	harness.Eventually(t, "word of the distrust", func() bool { return editorStatus(m).Window.Untrusted })
	runEditorCommand(desk, "rcd: Send the Selection")
	desk.Find("body", "This workspace is not trusted")
	id := m.NewSession(harness.Fake, "")
	m.Run("send", id, "bare")
	m.AwaitTurns(id, 1)
	expect.Equal(t, "the prompt", lastPrompt(m), "bare")
}

func TestCodeServerWithClaudeCode(t *testing.T) {
	bin, m := needCodeServer(t), harness.New(t)
	m.UseClaude()
	m.WriteFile(m.Repo+"/notes.txt", "the selected words\nsecond line\n")
	m.WriteFile(m.Repo+"/broken.json", "{\"a\" 1}\n")
	m.Git(m.Repo, "add", ".")
	m.Git(m.Repo, "commit", "-qm", "More")
	m.Start()
	desk := openCodeServer(m, bin, "--disable-workspace-trust")
	command := func(name string) { runEditorCommand(desk, name) }
	saveFromMenu := func() {
		desk.Click(".menubar-menu-button", "")
		desk.Click(".monaco-menu .action-label", "File")
		// A menu that has just opened ignores clicks.
		const save = `.action-menu-item .action-label[aria-label="Save"]`
		desk.Find(save, "")
		browser.Eval[bool](desk,
			fmt.Sprintf(`document.querySelector(%q).dispatchEvent(new MouseEvent("mouseover", {bubbles: true}))`, save))
		desk.Find(".focused "+save, "")
		desk.Press("\r")
	}
	const proposed = ".editor.modified .view-line"
	noDiff := func() {
		t.Helper()
		harness.Eventually(t, "the diff to close", func() bool {
			return !strings.Contains(browser.Eval[string](desk, "document.body.innerText"), "(proposed in")
		})
	}

	// Running rcd in the editor's terminal is all that it takes.
	desk.Click(".explorer-item", "notes.txt")
	var locks []string
	harness.Eventually(t, "the extension to start", func() bool {
		locks, _ = filepath.Glob(m.Home + "/.rcd/ide/*.lock")
		return len(locks) == 1
	})
	command("Terminal: Create New Terminal")
	desk.Find(".xterm-rows", "ready>")
	desk.Press("[ $RCD_IDE_PORT ] && rcd ide status && exit\r")
	desk.Find(".statusbar-item", "rcd")
	status := editorStatus(m)
	expect.Equal(t, "the use", status.Use, protocol.EditorNearby)
	info, err := os.Stat(locks[0])
	harness.Check(t, err)
	expect.Equal(t, "the lock's mode", info.Mode().Perm(), 0o600)
	url := fmt.Sprintf("http://127.0.0.1:%d/mcp", status.Window.Port)
	expect.Equal(t, "no token", statusOf(t, url), http.StatusUnauthorized)
	expect.Equal(t, "an origin", statusOf(t, url, "Origin", "http://page.test"), http.StatusForbidden)
	expect.Equal(t, "another host", statusOf(t, url, "Host", "page.test"), http.StatusForbidden)
	var lock struct{ AuthToken string }
	harness.Check(t, json.Unmarshal([]byte(m.ReadFile(locks[0])), &lock))
	withToken := func(headers ...string) int {
		return statusOf(t, url, append(headers, "Authorization", "Bearer "+lock.AuthToken)...)
	}
	expect.Equal(t, "no session", withToken(), http.StatusBadRequest)
	expect.Equal(t, "an unknown session", withToken("Mcp-Session-Id", "x"), http.StatusNotFound)
	expect.Equal(t, "an unknown version",
		withToken("Mcp-Session-Id", "x", "Mcp-Protocol-Version", "1999-01-01"), http.StatusBadRequest)

	id := m.NewSession(harness.Claude, "")
	desk.Click(".view-line", "the selected words")
	desk.Control('l')
	dir := awaitContext(m, id, "Selection in notes.txt:1}").Dir
	command("rcd: Send the Selection")
	awaitContext(m, id, "@notes.txt:1}")
	write := func(name string) harness.Step { return harness.Write(name, "text of "+name+"\n") }
	m.Run("send", id, harness.Script(
		harness.Tool("Read", map[string]any{"file_path": dir + "/notes.txt"}),
		harness.Tool("Edit", map[string]any{
			"file_path": dir + "/notes.txt", "old_string": "second line", "new_string": "proposed line",
		}),
		write("rejected"), write("closed"), write("button"), write("saved"), write("menu"),
		write("menu-typed"), write("elsewhere"),
	))

	awaitAutoSave := func(name string) {
		t.Helper()
		harness.Eventually(t, "an auto save", func() bool {
			return strings.Contains(extensionLog(m), "Saved with no verdict: "+dir+"/"+name)
		})
	}
	desk.Click(proposed, "proposed line")
	desk.Find(".statusbar-item", "rcd: 1 waiting")
	harness.Contains(t, m.Model.Last().Messages, "Selected in "+dir+"/notes.txt:1 ", "```\\nthe selected words\\n```",
		"Mentioned: "+dir+"/notes.txt:1")
	desk.Press(" and typed")
	desk.Find(proposed, "proposed line and typed")
	awaitAutoSave("notes.txt")
	desk.Press(" more")
	desk.Find(proposed, "proposed line and typed more")
	desk.Screenshot(filepath.Join(t.ArtifactDir(), "diff.png"))
	expect.Equal(t, "the file under an open diff", m.ReadFile(dir, "notes.txt"), "the selected words\nsecond line\n")
	desk.Control('s')

	desk.Click(proposed, "text of rejected")
	desk.Click(`.editor-actions [aria-label^="Reject the Edit"]`, "")
	desk.Click(proposed, "text of closed")
	expect.Equal(t, "the edited file", m.ReadFile(dir, "notes.txt"),
		"the selected words\nproposed line and typed more\n")
	expect.NoFile(t, dir, "rejected")
	desk.Control('w')
	desk.Click(proposed, "text of button")
	desk.Click(`.editor-actions [aria-label^="Accept the Edit"]`, "")
	desk.Click(proposed, "text of saved")
	desk.Control('s')
	desk.Click(proposed, "text of menu")
	saveFromMenu()
	desk.Click(proposed, "text of menu-typed")
	desk.Press("!")
	awaitAutoSave("menu-typed")
	saveFromMenu()
	desk.Click(proposed, "text of elsewhere")
	desk.Press(" unsent")
	desk.Find(proposed, "unsent")
	m.AllowNext(id)
	m.AwaitTurns(id, 1)
	noDiff()
	desk.Find(".notification-list-item-message", "Your version is in a new tab")
	desk.Find(".view-line", "text of elsewhere unsent")
	expect.Equal(t, "a file allowed elsewhere", m.ReadFile(dir, "elsewhere"), "text of elsewhere\n")
	expect.Equal(t, "the user's own copy", m.Git(m.Repo, "status", "--short"), "")
	expect.Equal(t, "new files", m.Git(dir, "ls-files", "--others"), "button\nelsewhere\nmenu\nmenu-typed\nsaved")
	expect.Equal(t, "a file saved from the menu", m.ReadFile(dir, "menu-typed"), "text of menu-typed!\n")
	expect.Equal(t, "an accepted file", m.ReadFile(dir, "button"), "text of button\n")
	harness.Contains(t, m.Model.Last().Messages, "I edited your Edit call", "and typed more")
	harness.Contains(t, m.Run("ide", "status"), "8 shown, 5 accepted, 2 rejected or closed, 0 failed")

	harness.Call(m, protocol.OpenInEditor, protocol.OpenInEditorArgs{Session: id, Path: "broken.json"})
	desk.Find(".squiggly-error", "")
	m.Send(id, harness.Script(harness.Tool("mcp__rcd__editor_diagnostics", map[string]any{"path": "broken.json"})))
	m.AwaitTurns(id, 2)
	harness.Contains(t, m.Model.Last().Messages, "broken.json:1:6: error: Colon expected")

	command("rcd: Show the Log")
	desk.Find(".view-line", "Withdrawn")
	command("rcd: Attach to a Session")
	desk.Click(".quick-input-widget .monaco-list-row", id)
	desk.Find(".xterm-rows", "[idle")
	command("rcd: Start a Session")
	harness.Eventually(t, "a second session", func() bool {
		return len(harness.Call(m, protocol.ListSessions, protocol.ListArgs{}).Sessions) == 2
	})
	command("rcd: Open a Session's Worktree")
	desk.Click(".quick-input-widget .monaco-list-row", id)
	harness.Eventually(t, "a window on the worktree", func() bool {
		window := harness.Call(m, protocol.GetEditor, protocol.EditorArgs{Dir: dir}).Window
		return window != nil && window.Folders[0] == dir
	})
}
