package shells

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

// loggedOut starts a session whose first prompt fails for want of a login.
func loggedOut(m *harness.Machine, agent string) string {
	m.T.Helper()
	id := m.NewSession(agent, "the first prompt")
	end := m.AwaitTurns(id, 1).Of(protocol.KindTurnEnd)[0]
	s := m.Session(id)
	for _, failure := range []*protocol.Error{end.Error, s.LastTurn.Error} {
		if failure == nil || failure.Advice.Step != protocol.StepLogin {
			m.T.Fatalf("%q offers %+v", end.Text, failure)
		}
	}
	expect.Equal(m.T, "a login is declared", slices.Contains(s.Capabilities, protocol.CanLogIn), true)
	return id
}

func TestALoginRetriesThePromptOnce(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Env[harness.FakeNeedsLogin] = "1"
	address := network.Address()
	m.Start("--listen", address)
	id := loggedOut(m, harness.Fake)
	pixel := phone(m, "Pixel")
	logIn := func() *view {
		v := pixel.attach(id, pixel.open(id, true), 80, 24)
		v.await(harness.FakeLoginLink)
		return v
	}

	v := logIn()
	expect.Equal(t, "a second login", desk(m).open(id, true), v.id)
	v.run("a-wrong-code", "That code is wrong")
	expect.Equal(t, "exit code", *v.awaitExit().Code, 1)
	expect.Equal(t, "a retry is still offered", m.Session(id).LastTurn.Retry, true)

	v = logIn()
	v.press(harness.FakeUselessCode + "\r")
	v.awaitExit()
	m.AwaitTurns(id, 2)

	// The line is typed ahead, and the program goes on only when no daemon is there to see it end.
	m.WriteProgram("fake-agent-later", "#!/bin/sh\nuntil test -e \"$HOME/crashed\"; do sleep 0.02; done\n"+
		"exec fake-agent \"$@\"\n")
	m.WriteFile(m.Paths.ConfigFile(), "[agents.fake]\nprotocol = 'claude'\ncommand = ['fake-agent-later']\n")
	m.Run("restart")
	m.AwaitBridge(protocol.BridgeConnected)
	v = pixel.attach(id, pixel.open(id, true), 80, 24)
	v.run(harness.FakeLoginCode, harness.FakeLoginCode)
	m.Kill()
	m.WriteFile(m.Home+"/crashed", "")
	harness.Eventually(t, "the login to end", func() bool {
		return harness.Exists(m.Paths.Terminals(), v.id, "exit.json")
	})
	m.Start("--listen", address)
	m.AwaitTurns(id, 3)
	m.Run("restart")

	m.AwaitState(id, protocol.Idle)
	items := m.Transcript(id)
	expect.Outcomes(t, items, protocol.TurnFailed, protocol.TurnFailed, protocol.TurnDone)
	expect.Equal(t, "prompts heard", strings.Count(m.FakeInput(), `"text":"the first prompt"`)+
		strings.Count(m.FakeInput(), `"content":"the first prompt"`), 3)
	expect.Equal(t, "the retry's sender", items.Of(protocol.KindUser)[2].By.Name, "Pixel")
	expectNotStored(m, harness.FakeLoginLink)
	expectNotStored(m, harness.FakeLoginCode)
}

func TestALoginReadiesTheAgentsOtherSessionsAndRunsNoneOfThem(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Env[harness.FakeNeedsLogin] = "1"
	m.Start()
	id, other := loggedOut(m, harness.Fake), loggedOut(m, harness.Fake)
	v := desk(m).attach(id, desk(m).open(id, true), 80, 24)
	v.await(harness.FakeLoginLink)
	v.press(harness.FakeLoginCode + "\r")
	s := m.AwaitSession(other, "its failure to be out of date", func(s protocol.Session) bool {
		return s.LastTurn.Error == nil && s.State == protocol.Idle
	})
	harness.Contains(t, s.LastTurn.Text, "has been logged in since")
	expect.Outcomes(t, m.Transcript(other), protocol.TurnFailed)

	m.Run("retry", other)
	expect.Outcomes(t, m.AwaitTurns(other, 2), protocol.TurnFailed, protocol.TurnDone)
}

func TestALoginProgramHasAnAgentsRightsAndNotEveryAgentHasOne(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Env["DISPLAY"] = ":99"
	m.WriteProgram("claude", "#!/bin/sh\ntest \"$1\" = auth || exec fake-agent \"$@\"\n"+
		"echo \"in $PWD on display '$DISPLAY'\"; rcd pair --url\n")
	m.Start()
	id := m.NewSession(harness.Claude, "hello")
	m.AwaitTurns(id, 1)
	v := desk(m).attach(id, desk(m).open(id, true), 200, 24)
	v.awaitExit()
	harness.Contains(t, v.text(), "in "+m.Home+" on display ''", "may only read")

	args := protocol.OpenShellArgs{Session: m.NewSession("demo", ""), Login: true, Cols: 80, Rows: 24}
	_, err := harness.TryCall(m, protocol.OpenShell, args)
	harness.Contains(t, protocol.WithRemedy(err), "has no login", "open a terminal")
}

func TestClaudeCodeShowsItsLinkAndOpensNoBrowser(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.UseClaude()
	delete(m.Env, "ANTHROPIC_API_KEY")
	m.Env["DISPLAY"] = ":99"
	m.Env["BROWSER"] = m.WriteProgram("xdg-open", "#!/bin/sh\ntouch \"$HOME/opened\"\n")
	m.Start()
	id := loggedOut(m, harness.Claude)
	w := tmux.Open(m, 100, 30, "rcd", "shell", id, "--login")
	w.Await("https://claude.", "oauth/authorize?", "Paste code here")
	w.Type("a-pasted-code")
	w.Await("a-pasted-code")
	w.Press("C-c")
	w.Await("[exit 130]")
	expect.NoFile(t, m.Home, "opened")
	expect.Equal(t, "a retry is still offered", m.Session(id).LastTurn.Retry, true)
}

// deviceLogin plays the server of Codex's login, which succeeds once approved is closed.
func deviceLogin(t *testing.T, approved <-chan struct{}) (url, accessToken string) {
	token := func(claims string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	accessToken = token(`{"exp":4102444800}`)
	identity := token(`{"https://api.openai.com/auth":{"chatgpt_account_id":"account","chatgpt_plan_type":"pro"}}`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/deviceauth/usercode"):
			fmt.Fprint(w, `{"device_auth_id":"device","user_code":"ABCD-1234","interval":"0"}`)
		case strings.HasSuffix(r.URL.Path, "/deviceauth/token"):
			select {
			case <-approved:
			case <-t.Context().Done():
			}
			fmt.Fprint(w, `{"authorization_code":"code","code_challenge":"challenge","code_verifier":"verifier"}`)
		default:
			fmt.Fprintf(w, `{"id_token":%q,"access_token":%q,"refresh_token":"refresh"}`, identity, accessToken)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, accessToken
}

// Codex takes 15 seconds to give up on a missing login.
func TestSoakCodexLogsInAndThenAnswers(t *testing.T) {
	harness.OnlyInSoak(t)
	m := newMachine(t)
	m.Use(harness.Codex)
	harness.Check(t, os.Remove(m.CodexLogin()))
	// With this kind of login it would compress its requests, which the scripted model does not read.
	settings := m.Settings(harness.Codex)
	m.WriteFile(settings, m.ReadFile(settings)+"features.enable_request_compression = false\n")
	approved := make(chan struct{})
	issuer, accessToken := deviceLogin(t, approved)
	codex, err := os.Readlink(m.Bin + "/codex")
	harness.Check(t, err)
	harness.Check(t, os.Remove(m.Bin+"/codex"))
	m.WriteProgram("codex", fmt.Sprintf("#!/bin/sh\ntest \"$1\" = login && set -- \"$@\" --experimental_issuer %s\n"+
		"exec %s \"$@\"\n", issuer, codex))
	m.Model.Refuse(http.StatusUnauthorized)
	m.Start()
	id := loggedOut(m, harness.Codex)

	w := tmux.Open(m, 100, 30, "rcd", "shell", id, "--login")
	w.Await(issuer+"/codex/device", "ABCD-1234")
	m.Model.Refuse(0)
	close(approved)
	w.Await("[exit 0]")
	expect.Outcomes(t, m.AwaitTurns(id, 2), protocol.TurnFailed, protocol.TurnDone)
	harness.Contains(t, m.Model.Last().Messages, "the first prompt")
	expect.Equal(t, "the model's key", m.Model.Last().Key, accessToken)
}

func TestSoakOpencodeOffersItsProviders(t *testing.T) {
	harness.OnlyInSoak(t)
	m := newMachine(t)
	m.Use(harness.Opencode)
	m.Model.Refuse(http.StatusUnauthorized)
	m.Start()
	w := tmux.Open(m, 100, 30, "rcd", "shell", loggedOut(m, harness.Opencode), "--login")
	w.Await("Select provider")
}
