package acp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/base/jsonsize"
	"rcd/internal/protocol"
)

// The terminal programs of Qwen Code and opencode do not speak ACP, but their tools are the same as when they do. This
// file has what the channels to those programs share.

// decodeEvent refuses a line whose many small values would take far more memory than its bytes.
func decodeEvent(line []byte, into any) error {
	if jsonsize.TooMany(line) {
		return fmt.Errorf("a message has over %d values", jsonsize.MaxValues)
	}
	return json.Unmarshal(line, into)
}

// skipped tells of a message that was not read, and counts it.
func skipped(program string, why error) agent.Step {
	counted := agent.Report(agent.Refused{What: "a message that cannot be read", Routine: true})
	return warn("Some of " + program + "'s work is not shown: " + why.Error()).Then(counted)
}

// A deskCall is a tool call of a terminal program.
type deskCall struct {
	id, name string
	input    json.RawMessage
	// diff is what an edit would change, if that is known.
	diff string
}

var toolKinds = map[string]string{
	"run_shell_command": "execute", "bash": "execute", "read_file": "read", "read": "read",
	"write_file": "edit", "write": "edit", "edit": "edit", "apply_patch": "edit", "exit_plan_mode": "switch_mode",
}

// describe words the call as it would be worded over ACP. summary is for a request to allow it.
func (d deskCall) describe(dir string) (_ agent.ToolCall, summary string) {
	t := toolCall{RawInput: d.input}
	c := call{Name: d.name, Kind: toolKinds[d.name], Dir: t.field("workdir")}
	summary, activity := (&adapter{run: run{Dir: dir}}).phrases(t, c)
	described := agent.ToolCall{ID: d.id, Name: d.name, Activity: activity, Detail: t.detail(c), Files: t.files(c)}
	if d.diff != "" {
		described.Detail = protocol.Detail{Kind: protocol.DetailDiff, Body: protocol.Body{Text: d.diff}}
	}
	return described, summary
}

// request asks whether the call may run.
func (d deskCall) request(id, dir string) agent.Request {
	described, summary := d.describe(dir)
	return agent.Request{
		ID: id, Call: d.id, Tool: d.name, Summary: summary, Input: d.input, Detail: described.Detail,
		Verdicts: []protocol.Verdict{protocol.Allow, protocol.Deny},
	}
}

// A deskCard is a request that the phone was shown.
type deskCard struct {
	id string
	// sent is the verdict that rcd has passed on, and obeyed the one that the agent went by. Each is Allow or Deny.
	sent, obeyed protocol.Verdict
	// lost is set once the agent has refused the verdict that was sent.
	lost, isQuestion bool
}

func (card *deskCard) isOpen() bool { return card.sent == "" && card.obeyed == "" }

// deskWasFirst is the event for a request whose verdict turns out to have come from the desk.
func (card *deskCard) deskWasFirst() agent.Event {
	return agent.Settled{ID: card.id, Verdict: card.obeyed, First: true}
}

func allowOrDeny(allowed bool) protocol.Verdict {
	if allowed {
		return protocol.Allow
	}
	return protocol.Deny
}

// flagValue returns the value that the user's arguments give a flag, and whether they have it at all.
func flagValue(args []string, names ...string) (value string, found bool) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return "", false
		case !slices.Contains(names, name):
		case joined || i == len(args)-1:
			return value, true
		default:
			return args[i+1], true
		}
	}
	return "", false
}

// refuseFlags fails if the user's arguments have a flag with which the program cannot be followed.
func refuseFlags(args []string, program string, names ...string) error {
	for _, name := range names {
		if _, found := flagValue(args, name); found {
			return fmt.Errorf("with %s, %s cannot share its conversation", name, program)
		}
	}
	return nil
}

func newConversation() agent.Step {
	return inform("The desk has begun a new conversation. The agent knows nothing of what came before.")
}

func otherConversation() agent.Step { return inform("The desk has gone to another conversation.") }
