package confined

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/memcap"
	"rcd/internal/cell"
	"rcd/internal/protocol"
)

// capped is started, under the cap on memory. prepare runs before the daemon does.
func capped(t *testing.T, prepare func(*harness.Machine)) (*harness.Machine, protocol.Session) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := newMachine(t)
	m.Link("truncate", harness.NeedProgram(t, "truncate"))
	prepare(m)
	memcap.Start(m)
	return m, begin(m, "work", true)
}

// expectUnderCap checks the warden too, which works for the sandbox but is outside its limit on memory.
func expectUnderCap(m *harness.Machine) {
	m.T.Helper()
	memcap.Expect(m)
	all := m.Processes()
	i := slices.IndexFunc(all, func(p harness.Process) bool { return strings.Contains(p.Command, cell.WardenCommand) })
	if i < 0 {
		m.T.Fatal("the warden has ended")
	}
	memcap.ExpectOf(m, "the warden", all[i].PID)
}

func TestSoakACrowdOfHostsIsBoundedUnderAMemoryCap(t *testing.T) {
	m, s := capped(t, withInternet)
	denyNext := func() {
		card := m.AwaitApproval(s.ID)
		harness.Call(m, protocol.Decide, protocol.DecideArgs{Approval: card.ID, Verdict: protocol.Deny})
	}
	m.Send(s.ID, harness.Script(harness.Bash(
		"curl -s --parallel --parallel-immediate --parallel-max 100 'http://crowd[1-100].example' >got")))
	m.AwaitCount("confined_connections_refused", 84)
	m.AwaitSession(s.ID, "16 cards", func(s protocol.Session) bool { return len(s.Approvals) == 16 })
	notices := m.AwaitText(s.ID, protocol.KindNotice, "16 other hosts wait").Text(protocol.KindNotice)
	expect.Without(t, notices, "private addresses")
	for range 16 {
		denyNext()
	}
	m.AwaitTurns(s.ID, 1)
	expect.Counted(m, "confined_connections_refused", 100)
	expect.Equal(t, "programs told of the crowd", strings.Count(m.ReadFile(s.Dir, "got"), "16 other hosts wait"), 84)

	t.Log("Past 256 denials, the first is asked about again and the second is not.")
	m.Send(s.ID, harness.Script(harness.Bash(
		"curl -s 'http://no[1-257].example' http://no2.example http://no1.example")))
	for range 257 {
		denyNext()
	}
	expect.Equal(t, "the last card", m.AwaitApproval(s.ID).Summary, "Connect to no1.example")
	denyNext()
	m.AwaitTurns(s.ID, 2)
	expect.Equal(t, "refused hosts that are listed", len(m.Session(s.ID).Confined.Refused), 16)

	for i := range 257 {
		harness.Call(m, protocol.AllowHost, protocol.HostArgs{Session: s.ID, Host: fmt.Sprintf("yes%d.example", i)})
	}
	listed := m.Run("confinement", s.ID)
	expect.Equal(t, "allowed hosts", strings.Count(listed, " yes"), 256)
	expect.Without(t, listed, "yes0.example")
	expectUnderCap(m)
}

// rush is a program for Node that sends the gateway 600 requests at once, and prints the status of each answer. Its
// arguments are a path, and the number and the length of the lines in each header.
const rush = `const [path, lines, length] = process.argv.slice(2);
let request = "GET http://registry.npmjs.org" + path + " HTTP/1.1\r\nHost: a\r\nConnection: close\r\n";
for (let i = 0; i < lines; i++) request += i.toString(36) + ":" + "x".repeat(length) + "\r\n";
request = Buffer.from(request + "\r\n");
for (let i = 0; i < 600; i++) {
	const socket = require("net").connect(new URL(process.env.HTTP_PROXY).port, "127.0.0.1");
	socket.on("error", () => {}).once("data", (answer) => console.log(String(answer).split(" ")[1])).write(request);
}`

func TestSoakARushOnTheGatewayIsBoundedUnderAMemoryCap(t *testing.T) {
	var arrived atomic.Int32
	release := make(chan struct{})
	m, s := capped(t, func(m *harness.Machine) {
		m.UseNode()
		m.Env["HTTP_PROXY"] = harness.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			arrived.Add(1)
			select {
			case <-release:
			case <-r.Context().Done():
			}
			if r.URL.Path == "/wordy" {
				w.Header().Set("Long", strings.Repeat("x", 1<<20))
			}
			_, _ = io.WriteString(w, "hello")
		}))
	})
	m.WriteFile(s.Dir+"/rush.js", rush)
	const run = memcap.Lift + "node rush.js "
	m.Send(s.ID, harness.Script(harness.Bash(run+"/ 1 16000 >got")))
	harness.Eventually(t, "the gateway to be full", func() bool { return arrived.Load() >= 512 })
	m.Run("confinement", s.ID) // the daemon still answers
	expect.Equal(t, "requests at once", arrived.Load(), 512)
	close(release)
	m.AwaitTurns(s.ID, 1)
	expect.Equal(t, "requests that were answered", strings.Count(m.ReadFile(s.Dir, "got"), "200"), 600)

	expect.Equal(t, "long headers refused", strings.Count(sh(m, s, run+"/ 1 1000000"), "431"), 600)
	expect.Equal(t, "wide headers refused", strings.Count(sh(m, s, run+"/ 3000 0"), "431"), 600)
	expect.Equal(t, "long answers refused", strings.Count(sh(m, s, run+"/wordy 0 0"), "502"), 600)
	expectUnderCap(m)
}

func TestSoakHugeSettingsAndLoginsStayOutOfMemoryUnderAMemoryCap(t *testing.T) {
	const login, notes = "/.claude/.credentials.json", "/.claude/CLAUDE.md"
	inflate := func(m *harness.Machine, name string) {
		m.WriteFile(m.Home+name, "start")
		harness.Check(t, os.Truncate(m.Home+name, 1<<30))
	}
	m, s := capped(t, func(m *harness.Machine) {
		inflate(m, notes)
		m.WriteFile(m.Home+login, `{"refreshToken": "mine"}`)
		m.WriteFile(m.Home+"/.claude.json", `{"fits": "`+strings.Repeat("x", 8<<20-20)+`"}`)
	})
	harness.Contains(t, try(m, s, "head -c 5 ~"+notes+"; echo >>~"+notes), "start", "Read-only file system")

	sh(m, s, "truncate -s 1G ~"+login)
	m.AwaitCount("confined_logins_not_taken", 1)
	expect.Equal(t, "the login inside", sh(m, s, "cat ~"+login), `{"refreshToken": "mine"}`)
	inflate(m, login)
	m.AwaitText(s.ID, protocol.KindNotice, login+" is over 1 MiB")
	expect.Equal(t, "the login inside", sh(m, s, "cat ~"+login), `{"refreshToken": "mine"}`)
	expect.Counted(m, "confined_logins_not_taken", 2)

	t.Log("Without its settings an agent would lack its deny rules, so none starts.")
	inflate(m, "/.claude/settings.json")
	harness.Contains(t, m.Refused("new", "--confined", "--agent", harness.Fake),
		"settings.json is over 8 MiB", "make it smaller")
	expectUnderCap(m)
}

func TestSoakACrowdOfLinkedProgramsIsBoundedUnderAMemoryCap(t *testing.T) {
	m, s := capped(t, func(m *harness.Machine) {
		m.Shell(m.Home, `mkdir links programs; for i in $(seq 1001 6000); do echo '#!/bin/sh' >programs/p$i; done
			chmod +x programs/*; ln -s "$PWD"/programs/* links`)
		m.Env["PATH"] += ":" + m.Home + "/links"
	})
	expect.Equal(t, "programs inside", sh(m, s, "p1001; p1300; ls ~/programs | wc -l"), "300")
	harness.Contains(t, try(m, s, "p1301"), "not found")
	expect.Counted(m, "confined_links_unfollowed", 4700)
	expectUnderCap(m)
}

func TestSoakCommitsPastTheLimitAreRefusedUnderAMemoryCap(t *testing.T) {
	m, s := capped(t, func(*harness.Machine) {})
	objects := m.Git(m.Repo, "count-objects")
	// To hash so much can take longer than the harness waits for a command.
	slowly := func(args ...string) string {
		said, _ := m.Command(args...).CombinedOutput() // the words say how it ended
		return string(said)
	}
	// With no compression, zeros will do.
	t.Log(slowly("exec", s.ID, "--", "sh", "-ec", memcap.Lift+`truncate -s 2049M /tmp/big
		blob=$(git -c core.compression=0 hash-object -w /tmp/big); rm /tmp/big
		git update-ref HEAD $(git commit-tree -p HEAD -m big $(printf '100644 blob %s\tbig\n' $blob | git mktree))`))
	harness.Contains(t, slowly("diff", s.ID), "are not on its branch", "over 2 GiB", "git reset")
	m.AwaitCount("confined_commits_refused", 1)
	expect.Equal(t, "the repository's objects", m.Git(m.Repo, "count-objects"), objects)
	expectUnderCap(m)
}
