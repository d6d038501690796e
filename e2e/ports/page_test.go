package ports

import (
	"encoding/base64"
	"fmt"
	"image"
	_ "image/jpeg"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/devserver"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/remote/transport"
)

// installBrowser puts Chromium on the machine's PATH under a name, with the flags that it needs in the tests.
func installBrowser(m *harness.Machine, name string) {
	command := strings.Join(browser.Command(m.T), " ")
	m.WriteProgram(name, fmt.Sprintf("#!/bin/sh\nPATH=%s exec %s \"$@\"\n", os.Getenv("PATH"), command))
}

const forPhones = `<!doctype html><meta name="viewport" content="width=device-width"><body style="margin:0">`

// pageServer starts a server in a session, with some files.
func pageServer(m *harness.Machine, s protocol.Session, name string, files ...string) devserver.Server {
	m.PutFiles(s.Dir, files...)
	return devserver.Server{Name: name, Host: "127.0.0.1", HTTP: true}.In(m, s.ID)
}

func pageArgs(s protocol.Session, server devserver.Server, path string) protocol.PageArgs {
	return protocol.PageArgs{Session: s.ID, Port: server.Port, Path: path, Width: 390, Height: 700}
}

func browsers(m *harness.Machine) []harness.Process {
	return slices.DeleteFunc(m.Processes(), func(p harness.Process) bool {
		return !strings.Contains(p.Command, "--user-data-dir")
	})
}

// changeNetwork runs commands of ip's, in the tests' own network namespace.
func changeNetwork(m *harness.Machine, commands ...string) {
	for _, command := range commands {
		if r := m.Finish(m.Program(harness.NeedProgram(m.T, "ip"), strings.Fields(command)...)); r.Code != 0 {
			m.T.Fatal(command, r.Stderr)
		}
	}
}

// It runs alone, since other browsers drop their requests when the network changes.
func TestAPicturedPageIsFencedIn(t *testing.T) {
	m, relay := harness.New(t), network.Address()
	installBrowser(m, "google-chrome")
	m.Start("--listen", relay)
	s, other := m.IdleSession(), m.IdleSession()
	const elsewhere, ownPublic = "93.184.216.34", "93.184.216.35"
	// WebRTC stays silent unless there is an interface besides loopback, with a default route. This one leads nowhere.
	changeNetwork(m, "link add dead type veth peer name end", "address add "+ownPublic+" dev dead",
		"link set dead addrgenmode none", "link set end addrgenmode none", // no IPv6 address turns up later
		"link set dead up", "link set end up", "route add default dev dead", "route add local "+elsewhere+" dev lo")
	defer changeNetwork(m, "link delete dead", "route delete local "+elsewhere+" dev lo")
	stranger := devserver.Server{Name: "stranger", Host: "0.0.0.0", Port: 80, HTTP: true}.Outside(m)
	api := pageServer(m, s, "api")
	theirs := pageServer(m, other, "theirs", "index.html", "theirs")
	addresses := []string{
		"localhost:" + port(api) + "/api", elsewhere + "/public",
		relay, "localhost:" + port(theirs), "127.0.0.1/loopback", "127.0.0.2/loopback", ownPublic + "/own",
	}
	page := forPhones + `<script>document.cookie = "kept=1"; fetch("/cookie")</script>`
	for _, address := range addresses {
		page += fmt.Sprintf(`<img src="http://%s">`, address)
	}
	page += fmt.Sprintf(`<iframe src="file://%s/secret.html"></iframe>`, m.Home)
	m.WriteFile(m.Home+"/secret.html", fmt.Sprintf(`<img src="http://localhost:%d/from-a-file">`, api.Port))
	udp, err := net.ListenPacket("udp", ownPublic+":0")
	harness.Check(t, err)
	defer udp.Close()
	page += fmt.Sprintf(`<script>new WebSocket("ws://127.0.0.1:%d/socket");
		const peer = new RTCPeerConnection({iceServers: [{urls: "stun:%s"}]});
		peer.createDataChannel(""); peer.setLocalDescription()</script>`, theirs.Port, udp.LocalAddr())
	own := pageServer(m, s, "own", "index.html", page)

	shown := harness.Call(m, protocol.ShowPage, pageArgs(s, own, ""))
	harness.Contains(t, strings.Join(shown.Notes, " "), "could not reach", "more of the kind")
	harness.Contains(t, m.ReadFile(m.Home, "own.log"), "/cookie kept=1")
	harness.Contains(t, m.ReadFile(m.Home, "api.log"), "/api")
	expect.Without(t, m.ReadFile(m.Home, "api.log"), "/from-a-file")
	expect.Equal(t, "requests to the stranger", m.ReadFile(m.Home, stranger.Name+".log"), "/public \n")
	expect.NoFile(t, m.Home, "theirs.log")
	expect.Counted(m, "page_connections_refused", 6)

	harness.Call(m, protocol.ShowPage, pageArgs(other, theirs, ""))
	expect.Without(t, m.ReadFile(m.Home, "theirs.log"), "kept")
	for _, wrong := range []protocol.PageArgs{pageArgs(s, theirs, "/"), pageArgs(s, own, "@localhost:80/")} {
		if _, err := harness.TryCall(m, protocol.ShowPage, wrong); err == nil {
			t.Errorf("%+v was shown", wrong)
		}
	}
	expect.Equal(t, "agents have a browser", harness.Call(m, protocol.GetBrowser, protocol.None{}).Headless, false)
	harness.Contains(t, m.Run("audit", s.ID, "--json"), `"action":"show_page"`)

	t.Log("A third viewer takes the place of the first, and a crash of the daemon leaves no browser.")
	laptop := network.NewDevice(m, "laptop", transport.Options{})
	ctx, c := laptop.Connect(t)
	_, err = client.Call(ctx, c, protocol.ShowPage, pageArgs(other, theirs, ""))
	harness.Check(t, err)
	expect.Counted(m, "page_browsers_evicted", 1)
	if len(browsers(m)) == 0 {
		t.Fatal("no browser was found")
	}
	m.Kill()
	harness.Eventually(t, "the browsers to end", func() bool { return len(browsers(m)) == 0 })
	_, _ = udp.WriteTo([]byte("the first"), udp.LocalAddr())
	datagram := make([]byte, 100)
	n, _, _ := udp.ReadFrom(datagram)
	expect.Equal(t, "the first datagram", string(datagram[:n]), "the first")
	m.Start()
	expect.NoFile(t, m.Paths.State, "pages")
}

func TestAPicturedPageIsWholeAndTakesTaps(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	s := m.IdleSession()
	own := pageServer(m, s, "own",
		"index.html", forPhones+`<form style="height:2900px;margin:0">
			<input name="email"><input name="tel"><select></select></form>
			<div style="height:100px;background:red" onclick="if (!confirm('Sure?')) fetch('/tapped')"></div>`,
		"wide.html", `<body style="margin:0"><a href="/next.html?a=1" target="_blank"
			style="position:absolute;left:880px;width:100px;height:100px"></a><div style="height:90000px"></div>`)
	_, err := harness.TryCall(m, protocol.ShowPage, pageArgs(s, own, "/"))
	harness.Contains(t, protocol.WithRemedy(err), "was not found", "install Chromium or Google Chrome")
	m.WriteProgram("chromium", "#!/bin/sh\necho No usable sandbox >&2; exit 1")
	_, err = harness.TryCall(m, protocol.ShowPage, pageArgs(s, own, "/"))
	harness.Contains(t, protocol.WithRemedy(err), "did not start: No usable sandbox", "browser.command")
	expect.Counted(m, "page_pictures_failed", 2)

	installBrowser(m, "chromium")
	browserItself := m.ReadFile(m.Bin, "chromium")
	tryToCommand := fmt.Sprintf("#!/bin/sh\n(rcd stop %s 2>~/refusal &)\n", s.ID)
	m.WriteProgram("chromium", tryToCommand+browserItself)
	args := pageArgs(s, own, "/")
	shown := harness.Call(m, protocol.ShowPage, args)
	awaitFile(m, m.Home+"/refusal", "may only read")
	picture, _, err := image.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(shown.JPEG)))
	harness.Check(t, err)
	expect.Equal(t, "the picture's size", picture.Bounds().Size(), image.Pt(780, 6000))
	if r, g, _, _ := picture.At(400, 5900).RGBA(); r < 0xf000 || g > 0x1000 {
		t.Errorf("the end of the page is %v, want red", picture.At(400, 5900))
	}
	args.Tap = &protocol.Tap{Picture: shown.ID, X: 0.5, Y: 0.99}
	harness.Contains(t, strings.Join(harness.Call(m, protocol.ShowPage, args).Notes, " "), "dismissed: Sure?")
	harness.Contains(t, strings.Join(harness.Call(m, protocol.ShowPage, args).Notes, " "), "an earlier picture")
	expect.Equal(t, "connections that no page asked for", m.Status().Counters["page_connections_refused"], 0)
	expect.Equal(t, "taps that arrived", strings.Count(m.ReadFile(m.Home, "own.log"), "/tapped"), 1)

	args = pageArgs(s, own, "/wide.html")
	shown = harness.Call(m, protocol.ShowPage, args)
	harness.Contains(t, strings.Join(shown.Notes, " "), "goes on below")
	args.Tap = &protocol.Tap{Picture: shown.ID, X: 0.95, Y: 0.002}
	expect.Equal(t, "where a link to a new tab leads", harness.Call(m, protocol.ShowPage, args).Path, "/next.html?a=1")
	expect.Counted(m, "page_browser_starts", 2)
	m.Run("stop", s.ID)
	harness.Eventually(t, "the browser to end with its session", func() bool { return len(browsers(m)) == 0 })
}
