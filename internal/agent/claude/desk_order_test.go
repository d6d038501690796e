package claude

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rcd/internal/agent"
)

func TestARequestComesAfterItsPromptHoweverLateTheFileIs(t *testing.T) {
	const entry = `{"type":"user","message":{"content":"make it"}}` + "\n"
	for _, fromPhone := range []bool{false, true} {
		for _, fileLag := range []time.Duration{0, callWait / 2, 2 * callWait, time.Minute} {
			synctest.Test(t, func(t *testing.T) {
				c, desk := idleChannel(t)
				path, want := c.log.path, "Prompted TurnBegan Request Prompted"
				c.log = nil // the hook of the session's start runs in the background, and may come last
				hook := deskHook{Event: "SessionStart", Conversation: "talk", File: path}
				if fromPhone {
					c.takeHookLocked(hook)
					c.Prompt("make it")
					want = "PromptTaken TurnBegan Request Prompted"
				}
				hook.Event, hook.Prompt = "UserPromptSubmit", "make it"
				c.takeHookLocked(hook)
				c.addRequest(deskHook{Tool: "Bash", Input: encode(object{"command": "make"})}, make(chan object, 1))
				desk.showDialog("make")
				pass := func(span time.Duration) {
					for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(callWait / 4) {
						c.catchUpLocked(desk.screen)
					}
				}
				write := func(text string) {
					if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
						t.Fatal(err)
					}
				}
				pass(fileLag)
				write(entry)
				pass(2 * callWait)
				desk.screen.LastKey = time.Now()
				write(entry + entry) // the same words, typed again, are a prompt of their own
				pass(callWait)

				var order []string
				for _, event := range desk.events {
					switch event.(type) {
					case agent.Prompted, agent.PromptTaken, agent.TurnBegan, agent.Request:
						order = append(order, strings.TrimPrefix(fmt.Sprintf("%T", event), "agent."))
					}
				}
				if got := strings.Join(order, " "); got != want {
					t.Errorf("with the file %v late: %s, want %s", fileLag, got, want)
				}
			})
		}
	}
}
