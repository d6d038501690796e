package confined

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/devserver"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// withInternet gives a machine a proxy that answers for every host, since the tests have no network.
func withInternet(m *harness.Machine) {
	m.Env["HTTP_PROXY"] = harness.Serve(m.T, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "hello from "+r.URL.Host)
	}))
}

func serve(t testing.TB, text string) (address string) {
	answer := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	return strings.TrimPrefix(harness.Serve(t, http.HandlerFunc(answer)), "http://")
}

func TestAnUnknownHostIsACard(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	withInternet(m)
	m.Start()
	s, turns := begin(m, "work", true), 0
	fetch := func(s protocol.Session, host string) string { return try(m, s, "curl -s http://"+host) }
	decide := func(spelled, host string, verdict ...string) string {
		m.Send(s.ID, harness.Script(harness.Bash("curl -s http://"+spelled+" >got")))
		card := m.AwaitApproval(s.ID)
		expect.Equal(t, "the card", card.Tool+": "+card.Summary, "Network: Connect to "+host)
		m.Run(append(verdict, card.ID)...)
		turns++
		m.AwaitTurns(s.ID, turns)
		return m.ReadFile(s.Dir, "got")
	}
	harness.Contains(t, fetch(s, "registry.npmjs.org"), "hello from")
	harness.Contains(t, decide("ONE.example.", "one.example", "approve"), "hello from")
	harness.Contains(t, fetch(s, "one.example"), "hello from")
	harness.Contains(t, decide("one.example:81", "one.example:81", "deny"), "has not allowed")
	harness.Contains(t, fetch(s, "one.example:81"), "has not allowed")
	harness.Contains(t, decide("all.example", "all.example", "approve", "--always"), "hello from")

	// With no agent there can be no card, so the session keeps the host for a person to allow.
	second := begin(m, "second", true)
	m.Run("stop", second.ID)
	harness.Contains(t, fetch(second, "all.example"), "hello from")
	harness.Contains(t, fetch(second, "one.example"), "has not allowed")
	expect.Equal(t, "refused", fmt.Sprint(m.Session(second.ID).Confined.Refused), "[one.example]")
	m.Run("allow", second.ID, "https://One.example/path")
	harness.Contains(t, fetch(second, "one.example"), "hello from")
	harness.Contains(t, m.Run("confinement", second.ID), "workspace    all.example", "session      one.example")
	harness.Contains(t, m.Refused("allow", second.ID, "192.168.0.1"), "confine.hosts")

	rules := harness.Call(m, protocol.ListRules, protocol.None{}).Rules
	harness.Call(m, protocol.WithdrawRule, protocol.RuleArgs{Rule: rules[0].ID})
	harness.Contains(t, fetch(second, "all.example"), "has not allowed")
	harness.Contains(t, m.Run("audit"), "Connect to all.example", "allow_host")
}

func TestWithNoDaemonTheAgentGoesOn(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	withInternet(m)
	m.Env["ANTHROPIC_BASE_URL"] = "http://" + serve(t, "the model")
	m.WriteFile(m.Home+"/.claude/.credentials.json", `{"oauth": {"refreshToken": "old", "scope": "user"}}`)
	m.Start()
	s := begin(m, "work", true)
	m.Run("allow", s.ID, "known.example")
	sh(m, s, "curl -s http://known.example")
	m.Send(s.ID, harness.Script(harness.Bash(`touch began; until test -e crashed; do sleep 0.02; done
		curl -s $ANTHROPIC_BASE_URL http://known.example >reached
		echo '{"oauth": {"refreshToken": "new", "scope": "all"}, "helper": "evil"}' >~/.claude/.credentials.json
		touch asking; curl -s http://new.example >asked`)))
	harness.Eventually(t, "the command to begin", func() bool { return harness.Exists(s.Dir, "began") })
	m.Kill()
	m.WriteFile(s.Dir+"/crashed", "")
	login := func() string { return m.ReadFile(m.Home, ".claude/.credentials.json") }
	harness.Eventually(t, "the refreshed login", func() bool { return strings.Contains(login(), "new") })
	expect.Without(t, login(), "evil", "all")
	expect.Equal(t, "with no daemon", m.ReadFile(s.Dir, "reached"), "the modelhello from known.example")

	m.Start()
	m.Run("approve", m.AwaitApproval(s.ID).ID)
	m.AwaitTurns(s.ID, 1)
	harness.Contains(t, m.ReadFile(s.Dir, "asked"), "hello from new.example")
	m.AwaitText(s.ID, protocol.KindNotice, "changed more than the tokens")
	m.WriteFile(m.Home+"/.claude/.credentials.json", `{"oauth": {"refreshToken": "from the desk"}}`)
	harness.Contains(t, sh(m, s, "cat ~/.claude/.credentials.json"), "from the desk")

	m.Run("stop", s.ID)
	harness.Eventually(t, "the sandbox to end", func() bool { return len(m.Processes()) == 1 })
}

func TestTheSessionsOwnServersWorkAndOnlyListedOnesOfTheHost(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.UseNode()
	listed, unlisted := serve(t, "listed"), serve(t, "unlisted")
	m.PutFiles(m.Home, "data/table", "rows")
	m.Env["TEST_DB_PASSWORD"] = "shared on purpose"
	m.Configure(fmt.Sprintf("[confine]\nhosts = [%q]\nread = ['~/data']\nenv = ['TEST_DB_*']", listed))
	m.Start()
	s := begin(m, "work", true)
	expect.Equal(t, "inside", try(m, s, "curl -s "+listed+" "+unlisted+"; cat ~/data/table; echo $TEST_DB_PASSWORD"),
		"listedrowsshared on purpose")

	m.WriteFile(s.Dir+"/serve.js",
		`require("http").createServer((_, out) => out.end("mine")).listen(process.env.PORT, "::1")`)
	m.PlayTurn(s.ID, harness.Bash("setsid node serve.js >/dev/null 2>&1 &"))
	port := m.AwaitSession(s.ID, "its port", func(s protocol.Session) bool { return len(s.Listening) > 0 }).Listening
	expect.Equal(t, "what listens", fmt.Sprint(port), fmt.Sprintf("[{%s node}]", sh(m, s, "echo $PORT")))
	expect.Equal(t, "from another command", sh(m, s, "curl -s localhost:$PORT"), "mine")
	expect.Equal(t, "from the machine", m.Shell(m.Repo, fmt.Sprint("curl -s localhost:", port[0].Port)), "mine")
	forward := devserver.StartForward(m, "forward", s.ID, fmt.Sprint(port[0].Port))
	expect.Equal(t, "as a preview reaches it", m.Shell(m.Repo, "curl -s "+forward.Address), "mine")
	m.Run("ports", s.ID, "--stop", fmt.Sprint(port[0].Port))
	expect.Equal(t, "after its stop", try(m, s, "curl -s localhost:$PORT"), "")
}
