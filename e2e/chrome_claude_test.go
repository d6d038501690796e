package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/browser"
	"rcd/e2e/harness"
	"rcd/extensions/chrome"
	"rcd/internal/protocol"
)

func chromeStep(tool string, args chromeArgs) harness.Step {
	return harness.Tool("mcp__rcd__browser_"+tool, args)
}

func chromeRuns(m *harness.Machine) bool {
	return slices.ContainsFunc(m.Processes(), func(p harness.Process) bool { return strings.Contains(p.Command, "--headless") })
}

func TestClaudeChecksAPageInAHeadlessBrowser(t *testing.T) {
	t.Parallel()
	m, site := harness.New(t), newChromeSite(t)
	command, _ := json.Marshal(browser.Command(t))
	m.Configure("[browser]\nheadless = true\ncommand = " + string(command))
	m.UseClaude()
	m.Start()
	phone := browser.Pair(m)
	if chromeRuns(m) {
		t.Fatal("a browser runs before any agent has asked for one")
	}

	id := m.Run("new", "--agent", harness.Claude, "--title", "Check the form", harness.Script(
		chromeStep("open", chromeArgs{"url": site.URL, "timeout_seconds": 45}), chromeStep("console", chromeArgs{}), chromeStep("read", chromeArgs{}),
	))
	m.AwaitApproval(id)
	appEnter(phone, "Check the form")
	phone.See("Browser needs your approval", site.URL, "with any login")
	phone.Check("chrome-approval")
	phone.Tap("Allow")
	tree := m.AwaitTurns(id, 1).Of(protocol.KindTool)[2].Tool.Output.Text
	harness.Contains(t, m.Model.Last().Messages, "error: the oven is cold", "ReferenceError: nothing is not defined")

	m.Send(id, harness.Script(
		chromeStep("type", chromeArgs{"ref": chromeRef(t, tree, "Name"), "text": "Zoë"}),
		chromeStep("select", chromeArgs{"ref": chromeRef(t, tree, "Size"), "text": "Large"}),
		chromeStep("screenshot", chromeArgs{}),
		chromeStep("click", chromeArgs{"ref": chromeRef(t, tree, "Send")}),
		chromeStep("network", chromeArgs{}),
	))
	items := m.AwaitTurns(id, 2)
	expectEqual(t, "the order", harness.Receive(t, "the order", site.heard), "name=Zo%C3%AB&password=hunter2&size=l")
	expectEqual(t, "approvals", len(items.Of(protocol.KindApproval)), 1)
	harness.Contains(t, m.Model.Last().Messages, "image/jpeg", "/missing (Fetch)", "404", "password=[hidden]", "Thanks")
	chromeLacks(t, m.Model.Last().Messages, "hunter2")

	// The corner of the picture has the page's colour, #cde.
	phone.See(`Screenshot of "Order"`)
	phone.Await(`[...document.querySelectorAll(".notice canvas")].some((canvas) =>
		[...canvas.getContext("2d").getImageData(2, 2, 1, 1).data].every((value, i) => Math.abs(value - [204, 221, 238, 255][i]) < 6))`)
	phone.Check("chrome-transcript")
	phone.Tap("Session menu")
	phone.See("Screenshot of 127.0.0.1")
	phone.Check("chrome-menu")
	phone.TapText("Screenshot of 127.0.0.1")
	phone.See(`Screenshot of "Thanks"`)

	if !chromeRuns(m) {
		t.Fatal("the headless browser is not among the machine's processes")
	}
	m.Kill()
	harness.Eventually(t, "the browser to end with its daemon", func() bool { return !chromeRuns(m) })
	m.Start()
}

func TestAHeadlessBrowserThatFailsSaysWhy(t *testing.T) {
	m := startedMachine(t, `browser = {headless = true, command = ["sh", "-c", "echo no sandbox here >&2"]}`)
	agent := newChromeAgent(m, "Hopeful")
	agent.do("tabs", nil, "no tab")
	for range 2 {
		agent.fail("open", chromeArgs{"url": "http://localhost/"}, "no sandbox here", "browser.command")
	}
	expectCounted(m, "browser_headless_failures", 2)
	expectEqual(t, "the session's state", m.Session(agent.id).State, protocol.Idle)
}

func TestBrowserLinkIsOffUntilInstalled(t *testing.T) {
	m := startedMachine(t, "")
	expectEqual(t, "the tools' address", newChromeAgent(m, "Before").url, "")
	harness.Contains(t, m.Run("browser", "status", "--json"), `"connected":false`, "not installed")
	harness.Contains(t, m.Refused("browser", "install"), "no Chrome", "--user-data-dir")
	harness.Contains(t, m.Refused("chrome-extension://aaaabbbbccccddddeeeeffffgggghhhh/"), "not rcd's extension")

	var manifests []string
	for _, name := range []string{"google-chrome", "BraveSoftware/Brave-Browser"} {
		harness.Check(t, os.MkdirAll(m.Home+"/.config/"+name, 0o700))
		manifests = append(manifests, m.Home+"/.config/"+name+"/NativeMessagingHosts/rcd.browser.json")
	}
	extension := m.Run("browser", "install")
	harness.Contains(t, m.ReadFile(extension, "manifest.json"), "worker.js")
	harness.Contains(t, m.ReadFile(manifests[1]), chrome.Origin())
	agent := newChromeAgent(m, "After")
	agent.fail("tabs", nil, "no browser with rcd's extension is open")

	m.Send(agent.id, harness.Script(harness.Bash("mkfifo in; : >out; rcd "+chrome.Origin()+" 0<>in >out 2>&1 &")))
	allowNext(m, agent.id)
	m.AwaitTurns(agent.id, 2)
	harness.Eventually(t, "a host under a holder to be refused", func() bool {
		return strings.Contains(m.ReadFile(m.Session(agent.id).Dir, "out"), "a process that an agent started")
	})

	harness.Check(t, os.Remove(manifests[0]))
	harness.Contains(t, m.Try("doctor").Stdout, "google-chrome has no host manifest", "rcd browser install")
	m.Run("browser", "uninstall")
	expectNoFile(t, manifests[1])
	expectNoFile(t, extension)
	agent.fail("tabs", nil, "unknown tool")
}
