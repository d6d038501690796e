package soak

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/internal/base/unixsock"
	"rcd/internal/protocol"
	"rcd/internal/remote/transport"
)

const (
	// uptimePace keeps the soak well under one core.
	uptimePace = 5 * time.Second
	// relayKillEvery lets the link become stable between kills, so that its backoff starts again.
	relayKillEvery = time.Minute
)

// An uptime is a machine in use, round after round.
type uptime struct {
	m      *harness.Machine
	random *rand.Rand
	relay  *network.Relay
	chaos  *chaos
	// driver has one session for the whole soak, whose agent is never killed.
	driver *network.Phone
	// laggard follows every session, and reads only at the end of a round.
	laggard *network.Phone
	// deaf clients follow every session, and never read.
	deaf []net.Conn
	// errands are run only by make soak.
	errands errands

	relayKilled time.Time
	rounds      int
	turns       map[protocol.Outcome]int
}

// TestSoakUptimeLeaksAndLosesNothing kills the daemon only in its first quarter, since a kill hides a leak.
func TestSoakUptimeLeaksAndLosesNothing(t *testing.T) {
	length := soakLength(t, 32)
	u := newUptime(t)
	agent := u.m.AwaitState(u.driver.Session, protocol.Idle).PID
	u.work(length/4, true)

	started := u.m.Status().Started
	u.work(length/8, false)
	u.rest()
	warm, warmRounds := restingLevel(u.m), u.rounds
	u.work(length*5/8, false)
	u.rest()
	awaitLevel(u.m, warm, u.rounds-warmRounds)
	awaitNoTemporaryFile(u.m)

	status := u.m.Status()
	expect.Equal(t, "the daemon's start", status.Started, started)
	expect.Equal(t, "the agent that was never killed", u.m.Session(u.driver.Session).PID, agent)
	u.checkDriver()
	t.Logf("%d rounds; turns under chaos: %v; connections of two phones: %d; "+
		"in the last life, %d clients dropped as slow and %d losses of the relay",
		u.rounds, u.turns, u.driver.Dials+u.laggard.Dials, status.Counters["clients_too_slow"],
		status.Counters["bridge_disconnects"])
}

// soakLength is RCD_UPTIME, or else some minutes under make soak and no time otherwise.
func soakLength(t *testing.T, minutes int) time.Duration {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("RCD_UPTIME"), fmt.Sprint(harness.Rounds(0, minutes), "m")))
	harness.Check(t, err)
	return length
}

func newUptime(t *testing.T) *uptime {
	m := harness.NewWithFakeServer(t, "")
	u := &uptime{
		m: m, random: harness.Random(t), relay: network.NewRelay(t).Start(), chaos: &chaos{m: m},
		turns: map[protocol.Outcome]int{},
	}
	m.Env["RCD_RELAY_TOKEN"] = network.Token
	if harness.Rounds(0, 1) == 0 {
		m.Start("--relay", u.relay.URL)
	} else {
		// A hosted relay carries no preview. The machine's own address does, and stays open after this change.
		prepareErrands(m)
		m.Start()
		m.Run("reach", "--yes", "--relay", u.relay.URL)
		u.errands = newErrands(m)
	}
	m.AwaitBridge(protocol.BridgeConnected)
	phone := func(kind transport.Kind, session string) *network.Phone {
		return &network.Phone{
			T: t, Session: session, Items: map[string]protocol.Item{},
			Device: network.NewDevice(m, string(kind), transport.Options{Kind: kind}),
		}
	}
	u.driver, u.laggard = phone(transport.WebSocket, m.NewSession(harness.Fake, "")), phone(transport.SSE, "")
	return u
}

// work does rounds for so long, and at least one.
func (u *uptime) work(length time.Duration, crashes bool) {
	end, pace := time.Now().Add(length), time.Tick(uptimePace)
	u.round(crashes)
	for time.Now().Before(end) {
		<-pace
		u.round(crashes)
	}
}

// round makes sessions, uses and abuses them, checks what they did, and deletes them.
func (u *uptime) round(crash bool) {
	m := u.m
	u.laggard.Command(protocol.Watch.Name, protocol.None{})
	u.connectDeafClient()
	victims := []string{m.NewSession(harness.Fake, ""), m.NewSession(harness.Fake, "")}
	flooder := m.NewSession(harness.Fake, "")
	u.killLanguageServer(flooder)

	piece, pieces := fmt.Sprintf("%99d ", u.rounds), harness.Rounds(3000, 10_000)
	m.Send(flooder,
		harness.Script(harness.Repeat(pieces, piece), harness.Raw(1000, "nonsense"), harness.Stderr("noise")))
	var driving sync.WaitGroup
	defer driving.Wait()
	driving.Go(func() { u.driver.Turn(driverPrompt(u.rounds)) })
	finishErrands := u.errands.begin(u.rounds)
	u.abuse(victims, crash)
	driving.Wait()
	finishErrands()

	expect.Equal(m.T, "the flood", m.AwaitTurns(flooder, 3).Text(protocol.KindText), strings.Repeat(piece, pieces))
	all := append(slices.Clip(victims), flooder)
	for _, id := range all {
		m.Run("stop", id)
	}
	for outcome, n := range u.chaos.check(victims) {
		u.turns[outcome] += n
	}
	u.checkLaggard(all)
	for _, id := range all {
		m.Run("rm", id)
	}
	m.Run("trash", "purge", "--all", "--yes")
	u.rounds++
	if m.T.Failed() {
		m.T.Fatalf("in round %d", u.rounds)
	}
}

// abuse kills agents and holders among other acts, and at one moment each the relay and the daemon, if they are due.
func (u *uptime) abuse(victims []string, crash bool) {
	const strikes = 6
	relayAt, crashAt := u.random.IntN(strikes), u.random.IntN(strikes)
	for i := range strikes {
		if i == relayAt && time.Since(u.relayKilled) > relayKillEvery {
			u.relay.Start()
			u.relayKilled = time.Now()
		}
		u.chaos.strike(u.random, victims, crash && i == crashAt)
		if crash && i == crashAt {
			u.m.Start("--relay", u.relay.URL)
		}
	}
	if u.random.IntN(2) == 0 {
		u.laggard.HangUp()
	}
}

// killLanguageServer takes two turns, between which the server dies.
func (u *uptime) killLanguageServer(id string) {
	m := u.m
	m.PlayTurn(id, harness.Write("a.fake", "BAD before\n"))
	first := m.AwaitServer("fake", protocol.ServerRunning).PID
	u.chaos.kill(first)
	harness.Eventually(m.T, "another language server", func() bool {
		return m.AwaitServer("fake", protocol.ServerRunning).PID != first
	})
	m.PlayTurn(id, harness.Write("b.fake", "BAD after\n"))
	harness.Contains(m.T, m.Try("lsp", "check", id).Stdout, "BAD before", "BAD after")
}

func (u *uptime) connectDeafClient() {
	conn, err := unixsock.Dial(u.m.Paths.Socket())
	harness.Check(u.m.T, err)
	_, err = fmt.Fprintf(conn, `{"id":"deaf","op":%q,"args":{}}`+"\n", protocol.Follow.Name)
	harness.Check(u.m.T, err)
	u.deaf = append(slices.DeleteFunc(u.deaf, hungUp), conn)
}

// hungUp reports whether the daemon has ended a connection, and closes it if so.
func hungUp(conn net.Conn) bool {
	_, err := conn.Write([]byte("\n"))
	if err != nil {
		conn.Close()
	}
	return err != nil
}

// rest ends every client, and leaves only the sessions that last throughout.
func (u *uptime) rest() {
	u.driver.HangUp()
	u.laggard.HangUp()
	for _, conn := range u.deaf {
		if harness.Rounds(0, 1) == 0 {
			conn.Close() // the daemon would take half a minute
		}
		harness.Eventually(u.m.T, "a deaf client to be dropped", func() bool { return hungUp(conn) })
	}
	u.deaf = nil
	u.m.AwaitBridge(protocol.BridgeConnected)
	u.m.Run("rename", u.driver.Session, "Resting") // the daemon collects its garbage soon after its last change
}

func (u *uptime) checkLaggard(ids []string) {
	var items harness.Transcript
	for _, id := range ids {
		items = append(items, u.m.Transcript(id)...)
	}
	newest := slices.MaxFunc(items, func(a, b protocol.Item) int { return cmp.Compare(a.Seq, b.Seq) }).Seq
	u.laggard.Await(func(item protocol.Item) bool { return item.Seq >= newest })
	u.laggard.ExpectItems(items)
	clear(u.laggard.Items)
}

// driverPrompt fills the spool too, with lines that leave no item.
func driverPrompt(round int) string {
	filler := fmt.Sprintf(`{"type":"keep_alive","filler":"%200s"}`, "")
	return fmt.Sprintf("drive(%d) ", round) +
		harness.Script(harness.Raw(2000, filler), harness.Bash(fmt.Sprintf("echo %d >>ran", round)),
			harness.Say(network.Answer(round)))
}

func (u *uptime) checkDriver() {
	m, id := u.m, u.driver.Session
	items, heard := m.Transcript(id), m.FakeInput()
	var answers, ran []string
	for round := range u.rounds {
		answers, ran = append(answers, network.Answer(round)), append(ran, fmt.Sprintln(round))
		expect.Equal(m.T, fmt.Sprint("times that the agent heard prompt ", round),
			strings.Count(heard, fmt.Sprintf("drive(%d)", round)), 1)
	}
	expect.Outcomes(m.T, items, slices.Repeat([]protocol.Outcome{protocol.TurnDone}, u.rounds)...)
	expect.Equal(m.T, "the answers", items.Text(protocol.KindText), strings.Join(answers, "\n"))
	expect.Equal(m.T, "the commands that ran", m.ReadFile(m.Session(id).Dir, "ran"), strings.Join(ran, ""))
	u.driver.ExpectItems(items)
}
