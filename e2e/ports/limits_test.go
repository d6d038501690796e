package ports

import (
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/devserver"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/memcap"
	"rcd/e2e/harness/network"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/remote/transport"
)

// capped returns an idle session on a daemon that is under the cap on memory, and has a browser.
func capped(t *testing.T) (*harness.Machine, protocol.Session) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := harness.New(t)
	installBrowser(m, "chromium")
	m.WriteProgram("chromium", strings.Replace(m.ReadFile(m.Bin, "chromium"), "\n", "\n"+memcap.Lift, 1))
	memcap.Start(m)
	return m, m.IdleSession()
}

// uncapped starts a server in a session of a capped daemon.
func uncapped(m *harness.Machine, s protocol.Session, server devserver.Server) devserver.Server {
	server.Host = "127.0.0.1"
	harness.Call(m, protocol.StartExec, protocol.StartExecArgs{Session: s.ID, Command: memcap.Lift + server.Command(m)})
	return server.Await(m)
}

func TestSoakACrowdOfPortsIsCutUnderAMemoryCap(t *testing.T) {
	m, s := capped(t)
	many := harness.NeedProgram(t, "node") + ` -e 'for (let i = 0; i < 3000; i++) net.createServer().listen(21000 + i)'`
	harness.Call(m, protocol.StartExec, protocol.StartExecArgs{Session: s.ID, Command: memcap.Lift + many})
	m.AwaitCount("ports_not_listed", 3000-32)
	listed := portsOf(harness.RunJSON[[]protocol.Listener](m, "ports", s.ID, "--json"))
	expect.Equal(t, "how many are listed, and the last", fmt.Sprint(len(listed), listed[len(listed)-1]), "32 21031")
	devserver.StartForward(m, "forward", s.ID, "23999")
	m.Run("ports", s.ID, "--stop", "23999")
	expectPorts(m, s.ID)
	memcap.Expect(m)
}

func TestSoakForwardsThatNobodyReadsAreBoundedUnderAMemoryCap(t *testing.T) {
	m, s := capped(t)
	server := uncapped(m, s, devserver.Server{Name: "own"})
	fromALaptop := func() devserver.Forward {
		return devserver.StartForward(network.Laptop(m), "--machine", "desk", "forward", s.ID, port(server))
	}
	forwards := []devserver.Forward{fromALaptop(), devserver.StartForward(m, "forward", s.ID, port(server))}
	var downloads []*net.TCPConn
	for i := range 64 {
		download := dial(t, forwards[i%2].Address)
		_, _ = fmt.Fprintln(download, "send 1000") // MiB
		_, err := io.CopyN(io.Discard, download, 1<<20)
		harness.Check(t, err)
		downloads = append(downloads, download)
	}
	args := protocol.ForwardArgs{Session: s.ID, Port: server.Port, Forward: "a"}
	ctx, phone := network.NewDevice(m, "phone", transport.Options{}).Connect(t)
	_, err := client.OpenStream(ctx, phone, protocol.StreamPort, args)
	harness.Contains(t, protocol.WithRemedy(err), "64 in all", "close some")
	expect.Counted(m, "forwards_over_limit", 1)

	t.Log("One that is read passes more than the cap, while the others stall.")
	for range 300 {
		harness.Check(t, downloads[0].SetDeadline(time.Now().Add(harness.Patience)))
		_, err = io.CopyN(io.Discard, downloads[0], 1<<20)
		harness.Check(t, err)
	}

	t.Log("A crowd waits for places, and then comes in at the pace of a relay.")
	const crowd, burst, perSecond = 130, 100, 10
	began := time.Now()
	f := fromALaptop()
	var asking sync.WaitGroup
	for range crowd {
		asking.Go(func() {
			if name, err := ask(f.Address, "name"); name != "own" {
				t.Errorf("one of the crowd got %q, %v", name, err)
			}
		})
	}
	m.AwaitCount("forwards_over_limit", 2)
	for _, download := range downloads {
		harness.Check(t, download.Close())
	}
	asking.Wait()
	if took := time.Since(began); took < (crowd-burst)*time.Second/perSecond {
		t.Errorf("the crowd was let in within %v", took)
	}
	memcap.Expect(m)
	for _, f := range append(forwards, f) {
		memcap.ExpectOf(m, "rcd forward", f.Process.Pid)
	}
}

func TestSoakHugePagesAreCutUnderAMemoryCap(t *testing.T) {
	m, s := capped(t)
	m.PutFiles(s.Dir,
		"tall.html", forPhones+`<div style="height:30000000px"></div>`,
		// Noise is what compresses worst.
		"noise.html", forPhones+`<canvas width="780" height="16000" style="width:390px"></canvas><script>
			const pen = document.querySelector("canvas").getContext("2d"), dots = pen.createImageData(780, 16000);
			for (let i = 0; i < dots.data.length; i++) dots.data[i] = i % 4 == 3 || Math.random() < 0.5 ? 255 : 0;
			pen.putImageData(dots, 0, 0)</script>`,
		"chatty.html", forPhones+`<script>for (let i = 0; i < 50; i++) alert(i + "x".repeat(1e6))</script>`,
		"inlined.html", forPhones+`<script>for (const mib of [30, 30, 30, 100])
			fetch("data:text/plain," + "x".repeat(mib << 20))</script>`,
		"small.html", forPhones+"small")
	server := uncapped(m, s, devserver.Server{Name: "own", HTTP: true})
	show := func(path string) protocol.Page { return harness.Call(m, protocol.ShowPage, pageArgs(s, server, path)) }

	for _, path := range []string{"/tall.html", "/noise.html"} {
		page := show(path)
		jpeg, err := base64.StdEncoding.DecodeString(page.JPEG)
		harness.Check(t, err)
		size, _, err := image.DecodeConfig(strings.NewReader(string(jpeg)))
		harness.Check(t, err)
		t.Logf("%s has %dx%d pixels in %d bytes", path, size.Width, size.Height, len(jpeg))
		if size.Width*size.Height > 12_000_000 || len(jpeg) > 3<<20 {
			t.Error("that is past the limit")
		}
		harness.Contains(t, fmt.Sprint(page.Notes), "goes on below")
	}
	notes := show("/chatty.html").Notes
	expect.Equal(t, "what follows five notes", fmt.Sprint(notes[5:]), "[There was more of the kind.]")
	expect.Equal(t, "whether they are short", len(fmt.Sprint(notes)) < 2000, true)
	show("/inlined.html")
	expect.Counted(m, "page_events_skipped", 4)

	for _, name := range []string{"phone", "tablet"} {
		ctx, c := network.NewDevice(m, name, transport.Options{}).Connect(t)
		_, err := client.Call(ctx, c, protocol.ShowPage, pageArgs(s, server, "/small.html"))
		harness.Check(t, err)
	}
	expect.Counted(m, "page_browsers_evicted", 1)
	expect.Counted(m, "page_browser_starts", 3)
	memcap.Expect(m)
}

func TestSoakAPageThatNeverAnswersIsGivenUpUnderAMemoryCap(t *testing.T) {
	m, s := capped(t)
	m.PutFiles(s.Dir, "stuck.html", `<script>for (;;);</script>`, "index.html", "well")
	server := uncapped(m, s, devserver.Server{Name: "own", HTTP: true})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute+harness.Patience)
	defer cancel()
	_, err := client.Call(ctx, m.Dial(), protocol.ShowPage, pageArgs(s, server, "/stuck.html"))
	harness.Contains(t, protocol.WithRemedy(err), "did not answer within a minute", "load it again")
	expect.Counted(m, "page_pictures_failed", 1)
	harness.Call(m, protocol.ShowPage, pageArgs(s, server, "/"))
	memcap.Expect(m)
}
