package desk

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/memcap"
	"rcd/internal/protocol"
)

// floodScript begins a stand-in for an agent, which inherits the cap as its host does.
const floodScript = `#!/bin/sh
` + memcap.Lift + `
endless() { printf %s "$1"; head -c 400000000 /dev/zero | tr '\0' x; }
`

// floodedDesk runs a script in an agent's place, on a daemon with a cap on its memory.
func floodedDesk(t *testing.T, agent, script string) *sharedDesk {
	d := newSharedDesk(t, terminalProgram{agent: agent})
	for _, name := range []string{"head", "tr", "dirname", "seq"} {
		d.Link(name, harness.NeedProgram(t, name))
	}
	d.Configure(fmt.Sprintf("[agents.%s]\ncommand = [%q]", agent, d.WriteProgram("flood", floodScript+script)))
	memcap.Start(d.Machine)
	return d
}

func (d *sharedDesk) expectHostUnderCap() {
	d.T.Helper()
	memcap.Expect(d.Machine)
	for _, p := range d.Processes() {
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", p.PID)); string(name) == "rcd-desk\n" {
			memcap.ExpectOf(d.Machine, "the host", p.PID)
			return
		}
	}
	d.T.Error("the host has ended")
}

// The name has it run at full size in make soak.
func TestSoakHugeHooksAreRefusedUnderAMemoryCap(t *testing.T) {
	crowd := harness.Rounds(4, 120)
	d := floodedDesk(t, harness.Claude, fmt.Sprintf(`hook() { rcd desk-hook "$socket"; }
		socket=$(dirname "${1#--settings=}")/hooks
		for _ in $(seq %d); do endless '{"hook_event_name":"PermissionRequest","tool_input":"' | hook & done; wait
		head -c 8000000 /dev/zero | tr '\0' [ | hook
		endless '{"hook_event_name":"UserPromptSubmit","prompt":"' | hook
		echo '{"hook_event_name":"UserPromptSubmit","prompt":"short"}' | hook
		echo Sent.; cat`, crowd))
	d.launch("claude")
	d.w.Await("Sent.")
	d.AwaitCount("agent_requests_refused", uint64(crowd+2))
	harness.Contains(t, d.Run("checkpoints", d.id), "a very long prompt", "short")
	d.expectHostUnderCap()
}

func TestSoakHugeMessagesAtTheDeskAreRefusedUnderAMemoryCap(t *testing.T) {
	harness.OnlyInSoak(t)
	wide := strings.Repeat("{},", 4<<20) + "{}"
	t.Run("qwen", func(t *testing.T) {
		d := floodedDesk(t, harness.Qwen, `for arg; do case $arg in --json-file=*) events=${arg#*=};; esac; done
			{ endless '{"type":"'; echo; cat "$HOME/lines"; } >>"$events"; cat`)
		d.WriteFile(d.Home+"/lines", `{"type":"user","message":{"content":[`+wide+"]}}\n"+
			`{"type":"user","message":{"content":[{"text":"after"},{"text":"`+strings.Repeat("x", 15<<20)+`"}]}}`+"\n")
		d.launch("qwen")
		d.AwaitText(d.id, protocol.KindUser, "after")
		harness.Contains(t, d.Transcript(d.id).Text(protocol.KindNotice), "over 16 MiB", "values")
		d.AwaitCount("agent_requests_refused", 2)
		d.expectHostUnderCap()
	})
	t.Run("opencode", func(t *testing.T) {
		d := floodedDesk(t, harness.Opencode, `socket=$(dirname "$OPENCODE_TUI_CONFIG")/opencode
			{ cat "$HOME/lines"; endless '{"type":"'; } | rcd desk-hook "$socket"; cat`)
		const said = `{"type":"session.created","properties":{"sessionID":"s"}}
			{"type":"message.updated","properties":{"sessionID":"s","info":{"id":"m","role":"user"}}}
			{"type":"todo.updated","properties":{"sessionID":"s","todos":[%s]}}
			{"type":"message.part.updated","properties":{"sessionID":"s","delta":%q,` +
			`"part":{"id":"p","messageID":"m","type":"text","text":"after"}}}` + "\n"
		d.WriteFile(d.Home+"/lines", fmt.Sprintf(said, wide, strings.Repeat("x", 15<<20)))
		d.launch("opencode")
		d.AwaitCount("agent_requests_refused", 2)
		items := d.Transcript(d.id)
		harness.Contains(t, items.Text(protocol.KindNotice), "over 16 MiB", "values")
		harness.Contains(t, items.Text(protocol.KindUser), "after")
		d.expectHostUnderCap()
	})
	t.Run("codex", func(t *testing.T) {
		d := floodedDesk(t, harness.Codex, `test "$1" = app-server || { codex "$@"; exec cat; }
			test -e "$HOME/flooded" && exec cat >/dev/null
			: >"$HOME/flooded"; endless '{"id":"'`)
		d.launch("codex")
		d.AwaitText(d.id, protocol.KindNotice, "over 128 MiB")
		d.expectHostUnderCap()
	})
}
