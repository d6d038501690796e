package claude

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

const ruleRow = "────────"

// A fakeDesk shows a paste in its field, and empties that on Enter.
type fakeDesk struct {
	screen  agent.Screen
	pressed string
	events  []agent.Event
}

func (d *fakeDesk) Report(events ...agent.Event)          { d.events = append(d.events, events...) }
func (d *fakeDesk) BeforeTurn(string) string              { return "" }
func (d *fakeDesk) Unguarded(string)                      {}
func (d *fakeDesk) Look() (agent.Screen, <-chan struct{}) { return d.screen, nil }
func (d *fakeDesk) show(rows ...string)                   { d.screen.Rows, d.screen.Plain = rows, rows }
func (d *fakeDesk) showField(text string)                 { d.show(ruleRow, "❯ "+text, ruleRow) }

func (d *fakeDesk) showDialog(command string) {
	d.show("Running touch a", ruleRow, " Bash", " "+command, " Do you want to proceed?", " ❯ 1. Yes", "   2. No")
}

func (d *fakeDesk) Keyboard(use func(func(string))) {
	use(func(keys string) {
		d.pressed += keys
		if keys == "\r" {
			d.showField("")
		} else if strings.HasPrefix(keys, "\x1b[200~") {
			d.showField("pasted")
		}
	})
}

func idleChannel(t *testing.T) (*channel, *fakeDesk) {
	desk := &fakeDesk{screen: agent.Screen{TakesPaste: true}}
	desk.showField("")
	dir := t.TempDir()
	c := &channel{desk: desk, ctx: t.Context(), log: newConversationLog("talk", dir+"/talk.jsonl", dir)}
	c.launch.Env = []string{"HOME=" + dir}
	return c, desk
}

func TestAPromptIsTypedOnlyIntoAnEmptyField(t *testing.T) {
	for name, hinder := range map[string]func(*channel, *fakeDesk){
		"half a line":     func(_ *channel, d *fakeDesk) { d.showField("half") },
		"an empty line":   func(_ *channel, d *fakeDesk) { d.show(ruleRow, "❯", "", ruleRow) },
		"a dialog":        func(_ *channel, d *fakeDesk) { d.showDialog("make") },
		"a shell command": func(_ *channel, d *fakeDesk) { d.show(ruleRow, "!", ruleRow) },
		"an editor":       func(_ *channel, d *fakeDesk) { d.screen.TakesPaste = false },
		"a key just now":  func(_ *channel, d *fakeDesk) { d.screen.LastKey = time.Now() },
		"a turn":          func(c *channel, _ *fakeDesk) { c.log.inTurn = true },
		"no conversation": func(c *channel, _ *fakeDesk) { c.log = nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			c, desk := idleChannel(t)
			hinder(c, desk)
			c.Prompt("1")
			if desk.pressed != "" || !slices.Contains(desk.events, agent.Event(agent.PromptReturned{})) {
				t.Errorf("with %s it typed %q and reported %v", name, desk.pressed, desk.events)
			}
		})
	}
	c, desk := idleChannel(t)
	c.Prompt(" !rm\x1b[201~\r\nx")
	if want := "\x1b[200~\\!rm[201~\nx \x1b[201~\r"; desk.pressed != want {
		t.Errorf("typed %q, want %q", desk.pressed, want)
	}
}

func TestOnlyThePhonesOwnWordsCountAsItsPrompt(t *testing.T) {
	c, desk := idleChannel(t)
	c.Prompt("from the\tphone")
	desk.events = nil
	c.reportLocked(agent.Prompted{Text: "an argument"}, agent.Prompted{Text: "from the    phone"})
	want := []agent.Event{agent.Prompted{Text: "an argument"}, agent.PromptTaken{}}
	if !slices.Equal(desk.events, want) {
		t.Errorf("reported %v", desk.events)
	}
}

func TestAPromptThatReachesTheFileLateShowsOnce(t *testing.T) {
	for _, sentAgainAtTheDesk := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			c, desk := idleChannel(t)
			c.Prompt("slow")
			desk.events = nil
			time.Sleep(2 * logWait)
			c.noticeUnloggedPromptLocked()
			want := []agent.Event{agent.PromptTaken{}}
			if sentAgainAtTheDesk {
				desk.screen.LastKey = time.Now()
				want = append(want, agent.Prompted{Text: "slow"})
			}
			c.reportLocked(agent.Prompted{Text: "slow"})
			if !slices.Equal(desk.events, want) {
				t.Errorf("reported %v, want %v", desk.events, want)
			}
		})
	}
}

func TestASubAgentsVerdictIsTypedOnlyIntoItsOwnDialog(t *testing.T) {
	for _, c := range []struct {
		name, shown, other string
		otherVerdict       protocol.Verdict
		want               string
	}{
		{"its own", "touch a", "", "", "1"},
		{"its own, beside a longer one", "touch a", "touch a; rm b", "", "1"},
		{"another's that holds its words", "touch a; rm b", "touch a; rm b", "", ""},
		{"that one, denied", "touch a; rm b", "touch a; rm b", protocol.Deny, ""},
		{"another's, denied", "rm b", "rm b", protocol.Deny, escapeKey},
		{"one that rcd does not know", "rm b", "", "", ""},
	} {
		channel, desk := idleChannel(t)
		ask := func(command string, verdict protocol.Verdict) {
			hook := deskHook{Delegate: "d", Tool: "Bash", Input: encode(object{"command": command})}
			request := channel.addRequest(hook, make(chan object, 1))
			if verdict != "" {
				channel.Answer(agent.Answer{Request: request.ID, Verdict: verdict})
			}
		}
		ask("touch a", protocol.Allow)
		if c.other != "" {
			ask(c.other, c.otherVerdict)
		}
		desk.showDialog(c.shown)
		channel.typeVerdictLocked()
		if desk.pressed != c.want {
			t.Errorf("%s: typed %q, want %q", c.name, desk.pressed, c.want)
		}
	}
}

func TestTheUsersOwnSettingsAreKeptBesideTheHooks(t *testing.T) {
	dir := t.TempDir()
	own := `{"model": "mine", "hooks": {"PreToolUse": [{"hooks": [{"command": "my-hook"}]}]}}`
	if err := os.WriteFile(dir+"/own.json", []byte("\ufeff"+own+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, given := range [][]string{{"--settings", own}, {"--settings=" + dir + "/own.json"}} {
		launch := agent.DeskLaunch{Args: append(given, "-c", "--", "--settings"), Private: dir, Hook: []string{"it's"}}
		args, err := withHooks(launch, "socket")
		merged, _ := os.ReadFile(filepath.Join(dir, "settings.json"))
		if err != nil || !slices.Equal(args[1:], []string{"-c", "--", "--settings"}) {
			t.Errorf("arguments %q: %v", args, err)
		}
		for _, part := range []string{`"mine"`, "my-hook", `'it'\\''s' 'socket'`} {
			if !strings.Contains(string(merged), part) {
				t.Errorf("%s lacks %s", merged, part)
			}
		}
	}
}

func TestEachWayToTurnHooksOffIsKnown(t *testing.T) {
	home := t.TempDir()
	launch := agent.DeskLaunch{Place: agent.Place{Env: []string{"HOME=" + home}, Dir: home + "/project"}}
	expectOff := func(what string, launch agent.DeskLaunch, given object, want bool) {
		t.Helper()
		if got := hooksAreOff(launch, given); got != want {
			t.Errorf("with %s, hooks are off: %v", what, got)
		}
	}
	for entry, want := range map[string]bool{"CLAUDE_CODE_SIMPLE=True": true, "CLAUDE_CODE_SAFE_MODE=0": false} {
		with := launch
		with.Env = append(slices.Clip(launch.Env), entry)
		expectOff(entry, with, nil, want)
	}
	write := func(dir, name, text string) {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(dir+name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	write(home+"/.claude", "/settings.json", `{"disableAllHooks": true}`)
	write(launch.Dir+"/.claude", "/settings.json", `{}`)
	expectOff("the user's settings", launch, nil, true)
	expectOff("a flag over those", launch, object{"disableAllHooks": false}, false)
	write(launch.Dir+"/.claude", "/settings.local.json", `{"disableAllHooks": false}`)
	expectOff("local settings over those", launch, nil, false)
}

// FuzzConversationLog gives the channel any file. It must report only what can be stored, and end no turn twice.
func FuzzConversationLog(f *testing.F) {
	f.Add([]byte(`{"type":"user","message":{"content":"go"}}
{"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Agent","input":{}}]}}
{"type":"user","toolUseResult":{"isAsync":true},"permissionDecision":{"decision":"accept","source":"user"},` +
		`"message":{"content":[{"type":"tool_result","tool_use_id":"t"}]}}
{"type":"system","subtype":"turn_duration"}
{"type":"user","message":{"content":"[Request interrupted by user]"}}
{"type":"user","message":{"content":"<task-notification><tool-use-id>t</tool-use-id><status>failed</status>"}}
`))
	f.Fuzz(func(t *testing.T, file []byte) {
		c, desk := idleChannel(t)
		if err := os.WriteFile(c.log.path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		c.Close()
		if _, err := json.Marshal(desk.events); err != nil {
			t.Fatal(err)
		}
		inTurn := false
		for _, event := range desk.events {
			_, ends := event.(agent.TurnEnd)
			if ends && !inTurn {
				t.Fatalf("a turn that had not begun ended in %+v", desk.events)
			}
			_, begins := event.(agent.TurnBegan)
			inTurn = begins || inTurn && !ends
		}
	})
}
