package link

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/e2e/harness/tmux"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/remote/transport"
)

// addressesOf lists the kinds of the machine's addresses, with a star on each kept one.
func addressesOf(m *harness.Machine) string {
	var kinds []string
	for _, address := range m.Status().Bridge.Addresses {
		if address.Kept {
			address.Kind += "*"
		}
		kinds = append(kinds, address.Kind)
	}
	return strings.Join(kinds, " ")
}

func TestAPhoneMovesFromPlainHTTPOnceTheDeskConfirms(t *testing.T) {
	t.Parallel()
	m, gateway := harness.New(t), browser.NewGateway(t)
	m.Start(gateway.Flags()...)
	phone := browser.Pair(m)
	device, old := m.Status().Devices[0], m.Status().Bridge.URL
	id := m.Run("new", "--agent", harness.Fake, "--title", "Tidy", harness.Script(harness.Bash("touch made")))
	request, agent := m.AwaitApproval(id), m.Session(id).PID

	tunnel := network.NewProxy(t, "http://"+m.Status().Settings["listen"])
	harness.Contains(t, m.Run("reach", "--public-url", tunnel.URL), tunnel.URL+" (tunnel, working)", "earlier")
	phone.See("opened the address "+tunnel.URL, "has a new address: "+tunnel.URL)
	phone.Tap("Dismiss")
	phone.Check("move-offer")
	desk := tmux.Open(m, 80, 24, "rcd")
	desk.Await("link connected")
	phone.Tap("Move")
	code := m.AwaitMachine("a move", func(s protocol.Machine) bool { return len(s.Bridge.Moves) == 1 }).
		Bridge.Moves[0].Code
	phone.See("rcd reach confirm " + code)
	phone.Check("move-confirm")
	desk.Await(device.Name+" asks to move to "+tunnel.URL, code, "[y] yes")
	desk.Press("y")
	phone.See("Connected", "touch made")
	phone.SeeNo("has a new address")
	expect.Equal(t, "the page", browser.Eval[string](phone, "location.origin"), tunnel.URL)
	if now := m.Status().Devices; len(now) != 1 || now[0].ID != device.ID || now[0].Name != device.Name {
		t.Errorf("the devices are %+v, want only %+v", now, device)
	}

	before := phone.NewTab()
	before.Open(old)
	before.See("Connected")
	m.Run("reach", "close")
	before.See("does not answer")
	expect.Equal(t, "the addresses", addressesOf(m), "tunnel")
	if s := m.Session(id); s.PID != agent || len(s.Approvals) != 1 || s.Approvals[0].ID != request.ID {
		t.Errorf("the agent %d was disturbed: %+v", agent, s)
	}
}

func TestAWiderReachKeepsTheOldAcrossARestartAndANarrowerClosesIt(t *testing.T) {
	t.Parallel()
	relay, m, address := network.NewRelay(t).Start(), harness.New(t), network.Address()
	tunnel := network.NewProxy(t, "http://"+address)
	m.Start("--listen", address, "--public-url", tunnel.URL)
	first := network.NewDevice(m, "first", transport.Options{})

	harness.Contains(t, m.Refused("reach", "--relay", relay.URL), "consent gate")
	harness.Contains(t, m.Refused("reach", "--yes", "--relay", relay.URL), "needs a token")
	expect.Equal(t, "the addresses after a failure", addressesOf(m), "tunnel")
	m.WriteFile(m.Paths.RelayToken(""), network.Token)
	m.Run("run", "--yes", "--relay", relay.URL)
	second := network.NewDevice(m, "second", transport.Options{})
	expect.Equal(t, "where a new link leads", second.Relay, relay.URL)

	m.Run("restart") // with its first flags
	m.AwaitBridge(protocol.BridgeConnected)
	expect.Equal(t, "the addresses after a restart", addressesOf(m), "relay tunnel*")
	harness.Contains(t, m.Try("doctor").Stdout, "a round trip through "+relay.URL,
		"an earlier address is still open: a round trip through "+tunnel.URL, "does not say who its clients are")
	ctx, viaTunnel := first.Connect(t)
	_, viaRelay := second.Connect(t)

	harness.Contains(t, m.Try("reach", "close", "nowhere.test").Stderr, "not an open address")
	harness.Contains(t, m.Try("reach", "--relay=", "--public-url=").Stderr,
		"Closed "+tunnel.URL, "Closed "+relay.URL, "stop that tunnel", "second knows only")
	_, _ = network.AwaitEnd(ctx, viaTunnel), network.AwaitEnd(ctx, viaRelay)
	harness.Check(t, ctx.Err())
	if _, err := first.Open(ctx, nil); err == nil {
		t.Error("the closed tunnel still lets a device in")
	}
	harness.Contains(t, alertsOf(m), "opened the address "+relay.URL+" (relay)", "closed the address "+tunnel.URL)
	harness.Contains(t, m.Run("audit"), "change_reach")
	m.Shutdown()
	m.StartCommand(m.Command("run"))
	expect.Equal(t, "the remembered address", m.Status().Bridge.URL, "http://"+address+"/")
}

func TestALocalNetworkWhosePortIsTakenNamesTheWayBack(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.2:0")
	harness.Check(t, err)
	defer taken.Close()
	m := harness.New(t)
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	m.Start("--listen", "127.0.0.3:"+port, "--public-url", "http://127.0.0.3:"+port)
	_, remedy, _ := strings.Cut(m.Refused("reach", "--lan"), "close the local network with: rcd ")
	m.Run(strings.Fields(remedy)...)
	m.AwaitBridge(protocol.BridgeConnected)
	expect.Equal(t, "the addresses", addressesOf(m), "local")
}

func TestAChangeKeepsTheListenFlagAcrossARestart(t *testing.T) {
	t.Parallel()
	m, address := harness.New(t), network.Address()
	m.Configure("listen = '" + network.Address() + "'")
	m.Start("--listen", address)
	m.Run("reach", "--public-url", network.NewProxy(t, "http://"+address).URL)
	m.Run("restart")
	harness.Contains(t, m.Run("reach"), "(tunnel, working)")
}

func TestWhatTheFileClosesAfterTheStartStaysClosed(t *testing.T) {
	t.Parallel()
	m, address := harness.New(t), network.Address()
	listen := "listen = '" + address + "'\n"
	restartWith := func(settings, want string) {
		t.Helper()
		m.Configure(listen + settings)
		m.Run("restart")
		expect.Equal(t, "the addresses with "+settings, addressesOf(m), want)
	}
	m.Configure(listen)
	m.StartCommand(m.Command("run", "--yes", "--public-url", network.NewProxy(t, "http://"+address).URL))
	restartWith("idle_timeout = '2h'", "tunnel")
	restartWith("public_url = ''", "local")
	restartWith("", "local")
}

func TestNeitherAnAgentNorADeviceChangesTheReach(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	id := m.NewSession(harness.Fake, harness.Script(harness.Bash("rcd reach --lan 2>&1 | tee ~/said")))
	m.Run("approve", m.AwaitApproval(id).ID)
	m.AwaitTurns(id, 1)
	harness.Contains(t, m.ReadFile(m.Home, "said"), "agent")
	harness.Contains(t, network.Laptop(m).Refused("--machine", "desk", "reach", "close", "local"), "machine")
	expect.Equal(t, "the addresses", addressesOf(m), "local")
}

func TestACodeIsShownAsWorkingOnlyAfterARoundTrip(t *testing.T) {
	t.Parallel()
	m, address := harness.New(t), network.Address()
	tunnel := network.NewProxy(t, "http://"+address)
	tunnel.Handle(func(*http.Request) (*http.Response, error) {
		body := io.NopCloser(strings.NewReader("no backend"))
		return &http.Response{StatusCode: http.StatusBadGateway, Header: http.Header{}, Body: body}, nil
	})
	m.Start("--listen", address, "--public-url", tunnel.URL)
	const scan = "Scan to pair"
	cause := fmt.Sprintf("cannot reach this machine through %s", tunnel.URL)
	printed := m.Run("pair")
	harness.Contains(t, strings.Join(strings.Fields(printed), " "), "not known to work", cause)
	desk := tmux.Open(m, 80, 24, "rcd")
	screen := desk.Await("not known to work")
	expect.Without(t, printed+screen, scan)
	expect.Counted(m, "round_trips_failed", 1)

	tunnel.Intercept.Store(nil)
	desk.Await(scan)
	harness.Contains(t, m.Run("pair"), scan)
}

func TestClosingAnAddressDoesNotWaitForItsDevicesCommands(t *testing.T) {
	t.Parallel()
	m, address := harness.New(t), network.Address()
	m.Start("--listen", address, "--public-url", network.NewProxy(t, "http://"+address).URL)
	id := m.NewSession(harness.Fake, "")
	m.WriteFile(m.AwaitState(id, protocol.Idle).Dir+"/new", "text")
	hook := m.Repo + "/.git/hooks/pre-commit"
	m.WriteFile(hook, "#!/bin/sh\ntouch ~/begun; until [ -e ~/closed ]; do sleep 0.05; done")
	harness.Check(t, os.Chmod(hook, 0o700))
	ctx, c := network.NewDevice(m, "pocket", transport.Options{}).Connect(t)
	ended := make(chan error, 1)
	go func() {
		_, err := client.Call(ctx, c, protocol.Commit, protocol.CommitArgs{Session: id, Message: "Slow"})
		ended <- err
	}()
	harness.Eventually(t, "the commit to begin", func() bool { return harness.Exists(m.Home, "begun") })
	harness.Contains(t, m.Refused("reach", "close", "tunnel"), "pocket knows only", "nothing was closed")
	expect.Equal(t, "the addresses before the answer", addressesOf(m), "tunnel")
	m.Run("reach", "close", "--yes", "tunnel")
	if err := harness.Receive(t, "the device to be cut off", ended); err == nil {
		t.Error("the commit was answered")
	}
	m.WriteFile(m.Home+"/closed", "")
	harness.Eventually(t, "the commit to finish", func() bool {
		return strings.Contains(m.Git(m.Repo, "log", "--all", "--format=%s"), "Slow")
	})
}

func TestALinkMadeOverPlainHTTPNeedsTheDeskToo(t *testing.T) {
	t.Parallel()
	m, laptop, address := harness.New(t), harness.New(t), network.Address()
	m.Start("--listen", address, "--public-url", "http://desk.test")
	pocket := network.NewDevice(m, "pocket", transport.Options{URL: "http://" + address})
	m.Run("reach", "--public-url", network.NewProxy(t, "http://"+address).URL)
	ctx, c := pocket.Connect(t)
	for _, answer := range []string{"deny", "confirm"} {
		link, err := client.Call(ctx, c, protocol.Pair, protocol.None{})
		harness.Check(t, err)
		said := network.Connect(laptop, "desk", link.URL).Stderr
		code := m.Status().Bridge.Moves[0].Code
		harness.Contains(t, said, "rcd reach confirm "+code)
		harness.Contains(t, m.Run("reach"), "rcd reach confirm "+code)
		_, err = client.Call(ctx, c, protocol.ConfirmMove, protocol.ConfirmArgs{Code: code, Allow: true})
		expect.Code(t, err, protocol.CodeForbidden)
		m.Run("reach", answer, code)
		paired := network.Connect(laptop, "desk", link.URL).Code == 0
		expect.Equal(t, "paired after "+answer, paired, answer == "confirm")
	}
	harness.Contains(t, alertsOf(m), "let rcd on ")
}

func TestASecondMachineMovesWithoutLeavingTheInbox(t *testing.T) {
	t.Parallel()
	home, m, address := harness.New(t), harness.New(t), network.Address()
	home.Start("--listen", network.Address())
	old, next := network.NewProxy(t, "http://"+address), network.NewProxy(t, "http://"+address)
	m.Start("--listen", address, "--public-url", old.URL)
	phone, page := browser.Pair(home), home.Status().Bridge.URL
	_, fragment, _ := strings.Cut(m.Run("pair", "--url"), "#")
	phone.Open(page + "#" + fragment + "@" + old.URL)
	phone.See("2 machines")

	m.Run("reach", "--public-url", next.URL)
	phone.Tap("Move")
	m.AwaitMachine("the move", func(s protocol.Machine) bool {
		return len(s.Devices) == 1 && s.Devices[0].Address == next.URL
	})
	phone.See("2 machines")
	old.Server.Close()
	m.Run("reach", "close")
	m.Run("new", "--agent", harness.Fake, "--title", "Made afterwards")
	phone.See("Made afterwards")
	expect.Equal(t, "the page", browser.Eval[string](phone, "location.origin")+"/", page)
}

func TestOneRelaysTokenIsNotSentToTheNext(t *testing.T) {
	t.Parallel()
	first, second, m := network.NewRelay(t).Start(), network.NewRelay(t).Start(), harness.New(t)
	m.WriteFile(m.Paths.RelayToken(""), network.Token)
	m.Start("--relay", first.URL)
	m.AwaitBridge(protocol.BridgeConnected)
	harness.Contains(t, m.Refused("reach", "--yes", "--relay", second.URL), "is that of "+first.URL, "even if")
	m.WriteFile(m.Paths.RelayToken(""), network.Token)
	m.Run("reach", "--yes", "--relay", second.URL)
	expect.Equal(t, "where a new link leads", network.NewDevice(m, "phone", transport.Options{}).Relay, second.URL)
}
