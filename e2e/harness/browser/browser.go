// Package browser drives the app in Chromium as a person with a phone would.
//
//	phone := browser.Pair(m)
//	phone.Tap("New session")
//	phone.Type("Prompt", "hello")
//	phone.Tap("Start")
//	phone.See("OK.")
//
// Controls are found by their names. Every step waits for the page and fails the
// test after harness.Patience, as does a script error or a breach of the content
// security policy. Host names that end in .test lead to loopback, and are no
// secure context, like an address on a local network.
package browser

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"rcd/e2e/harness"
	"rcd/e2e/harness/qrscan"
	"rcd/internal/protocol"
)

const agent = "Mozilla/5.0 (Linux; Android 15; Pixel 9) AppleWebKit/537.36 " +
	"(KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36"

// With no GPU, a dot that pulses has the screen drawn sixty times a second for as long as an agent works.
const pauseEndlessAnimations = `addEventListener("animationstart", () => {
	for (const animation of document.getAnimations()) {
		if (animation.effect.getTiming().iterations === Infinity) animation.pause();
	}
})`

// A Phone is one browser, with storage of its own, showing one page.
type Phone struct {
	t      testing.TB
	ctx    context.Context
	scale  float64
	camera string // the video file that stands in for it
	// lenient is set once the tab shows pages whose errors are expected.
	lenient *atomic.Bool
}

// New starts a browser on a blank page. It ends with the test.
//
// This is Chromium's headless shell if that is installed: the same engine, which starts for half the cost.
// Benchmarks get the whole browser, as people do.
func New(t testing.TB) *Phone {
	t.Helper()
	shell, err := exec.LookPath("chromium-headless-shell")
	if err != nil || os.Getenv("RCD_CHROMIUM") != "" || strings.HasPrefix(t.Name(), "Benchmark") {
		return NewWhole(t)
	}
	return start(t, shell)
}

// NewWhole is New for a test of what the shell lacks, such as notifications, the camera and installing.
func NewWhole(t testing.TB) *Phone {
	t.Helper()
	return start(t, findChromium(t))
}

// NewBehind is New for a phone whose network is entered through an HTTP proxy, such as a node of a tailnet.
// It takes any certificate, since a test's tailnet signs its own.
func NewBehind(t testing.TB, proxy string) *Phone {
	t.Helper()
	return start(t, findChromium(t), chromedp.ProxyServer(proxy), chromedp.IgnoreCertErrors)
}

func start(t testing.TB, program string, extra ...chromedp.ExecAllocatorOption) *Phone {
	t.Helper()
	harness.Need(t, harness.Exists(harness.Root(), "web/dist/index.html.gz"), "the built app")
	home := t.TempDir()
	camera := filepath.Join(home, "camera.y4m")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program),
		chromedp.UserDataDir(filepath.Join(home, "profile")),
		chromedp.NoInheritEnv,
		chromedp.Env("HOME="+home, "PATH="+os.Getenv("PATH"), "LANG=en_US.UTF-8"),
		chromedp.UserAgent(agent),
		chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true),
		// Each of these would start a process of its own, for parts of the window that no test sees.
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxFullPopup,WebUIOmniboxAimPopup,"+
			"InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI,SpareRendererForSitePerProcess"),
		chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1"),
		chromedp.Flag("use-fake-ui-for-media-stream", true),
		chromedp.Flag("use-fake-device-for-media-stream", true),
		chromedp.Flag("use-file-for-fake-video-capture", camera),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium will not start as root with it
	)
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(options, extra...)...)
	t.Cleanup(release)
	return newTab(allocator, Phone{t: t, scale: 1, camera: camera})
}

// NewTab opens a blank page in the same browser, in a window of its own so that both stay visible.
func (p *Phone) NewTab() *Phone {
	p.t.Helper()
	return newTab(p.ctx, *p, chromedp.WithNewWindow(true))
}

func newTab(parent context.Context, p Phone, options ...chromedp.ContextOption) *Phone {
	t := p.t
	t.Helper()
	ctx, _ := chromedp.NewContext(parent, options...)
	p.ctx, p.lenient = ctx, new(atomic.Bool)
	console := chromedp.Console(ctx)
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range console {
			if err != nil {
				return
			}
			// Tests cut the network on purpose, and the browser logs each failed request.
			failed := message.IsException() || (message.Type == "error" && message.Source != "network")
			if failed && !p.lenient.Load() {
				t.Errorf("the page logged: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // lets Chromium finish with its profile before that is deleted
		<-drained
	})

	p.Resize(Usual)
	p.BeforeEachLoad(pauseEndlessAnimations)
	p.SetOnline(true) // with only loopback, the browser would think itself offline
	return &p
}

// Pair scans the code that rcd pair prints, opens it in a new browser, and waits until it is connected.
func Pair(m *harness.Machine) *Phone {
	m.T.Helper()
	return New(m.T).Pair(m)
}

// Pair is the function Pair, in this browser.
func (p *Phone) Pair(m *harness.Machine) *Phone {
	m.T.Helper()
	m.AwaitBridge(protocol.BridgeConnected)
	link, err := qrscan.Scan(m.Run("pair"), qrscan.Dark)
	harness.Check(m.T, err)
	p.Open(link)
	p.See("Connected")
	return p
}

func findChromium(t testing.TB) string {
	if named := os.Getenv("RCD_CHROMIUM"); named != "" {
		return harness.NeedProgram(t, named)
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	harness.Need(t, false, "Chromium")
	return ""
}

// Open loads a URL afresh, as a camera app would.
func (p *Phone) Open(url string) {
	p.t.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// Reload loads the page again.
func (p *Phone) Reload() {
	p.t.Helper()
	p.do(chromedp.Reload())
}

// AwaitReload runs a script, and waits until the page has loaded itself again.
func (p *Phone) AwaitReload(script string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, harness.Patience)
	defer cancel()
	loaded := func(page.EventLoadEventFired) bool { return true }
	_, err := chromedp.Run(ctx,
		chromedp.WaitEvent(page.LoadEventFired, loaded, chromedp.Evaluate[bool](script+", true")))
	harness.Check(p.t, err)
}

func (p *Phone) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, harness.Patience)
	defer cancel()
	harness.Check(p.t, chromedp.Do(ctx, steps...))
}

func call[Params, Result any](p *Phone, command cdp.Command[Params, Result], params Params) Result {
	p.t.Helper()
	result, err := chromedp.Call(p.ctx, command, params)
	harness.Check(p.t, err)
	return result
}
