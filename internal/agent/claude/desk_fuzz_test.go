package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// FuzzHooks makes a request of each line, and denies it. None may be allowed, or pass for another.
func FuzzHooks(f *testing.F) {
	const call = `"tool_name":"Bash","tool_use_id":"t","tool_input":{"command":"make"}`
	f.Add(`{"hook_event_name":"PreToolUse",` + call + "}\n" +
		`{"hook_event_name":"PermissionRequest",` + call + `,"permission_suggestions":[{"type":"addRules"}]}` + "\n" +
		`{"hook_event_name":"PermissionRequest","agent_id":"d",` +
		`"tool_name":"AskUserQuestion","tool_input":{"questions":[]}}`)
	f.Add(`{"hook_event_name":"PreToolUse","tool_name":"a","tool_use_id":"request-2","tool_input":1}
{"hook_event_name":"PermissionRequest","tool_name":"a","tool_input":1}
{"hook_event_name":"PermissionRequest","tool_name":"b"}`)
	f.Fuzz(func(t *testing.T, lines string) {
		c, desk := idleChannel(t)
		ids := map[string]bool{}
		// A path could lead out of the test's folder.
		for line := range strings.Lines(strings.NewReplacer("/", "", `\`, "", "..", "").Replace(lines)) {
			var hook deskHook
			if json.Unmarshal([]byte(line), &hook) != nil {
				continue
			}
			c.takeHookLocked(hook)
			if hook.Event != "PermissionRequest" || len(ids) == maxRequests {
				continue
			}
			reply := make(chan object, 1)
			r := c.addRequest(hook, reply)
			if _, err := json.Marshal(r.Request); err != nil || ids[r.ID] {
				t.Fatalf("%s cannot be stored (%v), or has another's id: %+v", line, err, r.Request)
			}
			ids[r.ID] = true
			c.Answer(agent.Answer{Request: r.ID, Tool: r.Tool, Input: r.Input, Memo: r.Memo, Verdict: protocol.Deny})
			if verdict, given := <-reply; given && verdict["behavior"] != "deny" {
				t.Fatalf("the denial of %s is %v", line, verdict)
			}
			desk.showDialog(r.typed.mark)
			c.typeVerdictLocked()
		}
		if strings.Contains(desk.pressed, "1") {
			t.Errorf("though all was denied, it typed %q", desk.pressed)
		}
	})
}

// FuzzOwnSettings wants rcd's hooks among any settings of the user's that it accepts.
func FuzzOwnSettings(f *testing.F) {
	f.Add(`{"hooks": {"PermissionRequest": [{"hooks": []}], "PreToolUse": 1}, "permissions": [], /* mine */}`)
	f.Add("null")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, own string) {
		if err := os.WriteFile(dir+"/own.json", []byte(own), 0o600); err != nil {
			t.Fatal(err)
		}
		launch := agent.DeskLaunch{Args: []string{"--settings=" + dir + "/own.json"}, Private: dir}
		if _, err := withHooks(launch, "socket"); err != nil {
			return
		}
		var merged map[string]json.RawMessage
		var hooks map[string]json.RawMessage
		text, _ := os.ReadFile(filepath.Join(dir, "settings.json"))
		_ = json.Unmarshal(text, &merged) // a failure shows as a missing hook
		_ = json.Unmarshal(merged["hooks"], &hooks)
		if !strings.Contains(string(hooks["PermissionRequest"]), `'socket'`) {
			t.Errorf("%q becomes %s", own, text)
		}
	})
}
