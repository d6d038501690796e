package agents

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// acpLines adds to a scripted ACP agent: open with a result, and update, ask and reply, which write one line each.
const acpLines = `reply() { echo "{\"id\":\"$1\",$2}"; }
	open() {
		hear initialize; reply initialize '"result":{"protocolVersion":1}'
		hear session/new; reply open "\"result\":{\"sessionId\":\"s\"$1}"
	}
	update() {
		printf '{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"%s",%s}}}\n' "$1" "$2"
	}
	ask() {
		printf '{"id":%s,"method":"session/request_permission","params":{"toolCall":%s,"options":[%s]}}\n' \
			"$1" "$2" "$choices"
	}
	choices='{"optionId":"yes","kind":"allow_once"},{"optionId":"ever","kind":"allow_always"},'
	choices+='{"optionId":"no","kind":"reject_once"}'
	`

func acpAgents(t *testing.T, scripts map[string]string) *harness.Machine {
	t.Helper()
	for name, script := range scripts {
		scripts[name] = acpLines + script + "\nhear nothing"
	}
	return scriptedAgents(t, "acp", scripts)
}

func TestAgentsThatGiveEveryConversationOneIDAreNotTakenForOne(t *testing.T) {
	const script = `open; hear session/prompt; finish`
	m := acpAgents(t, map[string]string{"one": script, "other": script})
	first := m.NewSession("one", "hello")
	for _, id := range []string{first, m.NewSession("one", "hello"), m.NewSession("other", "hello")} {
		m.AwaitTurns(id, 1)
	}
	m.Run("stop", first)
	m.Send(first, "again")
	m.AwaitTurns(first, 2)
}

func TestAgentsThatStayInAForbiddenModeAreStopped(t *testing.T) {
	const (
		stray = `open ',"modes":{"currentModeId":"ask","availableModes":[{"id":"ask"},{"id":"wild"}]}'; hear go-on
			stray() { update current_mode_update '"currentModeId":"wild"'; }; stray; `
		// The option has no category, which ACP allows. The reply to a change says which value is then in force.
		option = `"configOptions":[{"id":"mode","currentValue":"%s","options":[{"value":"ask"},{"value":"wild"}]}]`
	)
	asking, wild := fmt.Sprintf(option, "ask"), fmt.Sprintf(option, "wild")
	m := acpAgents(t, map[string]string{
		"obeys":    stray + `hear session/set_mode; reply mode '"result":{}'; finish`,
		"refuses":  stray + `hear session/set_mode; reply mode '"error":{"code":1,"message":"no"}'`,
		"ignores":  stray + `true`,
		"relapses": stray + `while hear session/set_mode; do reply mode '"result":{}'; stray; done`,
		"pretends": `open ',` + asking + `'; hear go-on; update config_option_update '` + wild +
			`'; hear set_config_option; reply mode '"result":{` + wild + `}'`,
		"begins": `open ',` + wild + `'; hear set_config_option; reply asking-mode '"result":{` + wild + `}'`,
	})
	ids := map[string]string{}
	for _, name := range []string{"ignores", "obeys", "refuses", "relapses", "pretends", "begins"} {
		ids[name] = m.NewSession(name, "go-on")
	}
	expect.Outcomes(t, m.AwaitTurns(ids["obeys"], 1), protocol.TurnInterrupted)
	for _, name := range []string{"refuses", "relapses", "pretends", "begins", "ignores"} {
		s := m.AwaitState(ids[name], protocol.Failed)
		harness.Contains(t, s.Failure.Message, "mode wild, which skips approvals")
		expect.Equal(t, "the pid of the agent that "+name, s.PID, 0)
	}
	expect.Equal(t, "prompts that the one in the wrong mode from the start was given",
		len(m.Transcript(ids["begins"]).Of(protocol.KindUser)), 0)
	// The silent agent has been stopped, so the deadline for leaving the mode has passed for the obedient one too.
	obeyed := m.Session(ids["obeys"])
	expect.Equal(t, "the state of the one that obeyed", obeyed.State, protocol.Idle)
	expect.Equal(t, "its mode", obeyed.PermissionMode, "ask")
}

func TestAgentsRequestsAreReadAsACPDefinesThem(t *testing.T) {
	m := acpAgents(t, map[string]string{"novel": `open; hear go-on
		ask 1 '{"toolCallId":"a","kind":"execute","title":"Run a command"}'; hear '"id":1'
		update tool_call '"toolCallId":"b","name":"remove_file","kind":"delete","title":"Preparing"'
		update tool_call_update '"toolCallId":"b","title":"Delete a file","locations":[{"path":"/work/notes.txt"}]'
		ask 2 '{"toolCallId":"b"}'; hear '"id":2'
		ask 3 '{"toolCallId":"c","title":"Withdrawn"}'
		echo '{"method":"$/cancel_request","params":{"requestId":3}}'; hear '"id":3'
		echo '{"method":"$/cancel_request","params":{"requestId":2}}'; finish; hear again; finish`})
	id := m.NewSession("novel", "go-on")
	titled := m.AwaitApproval(id)
	if titled.Rule != nil || titled.Detail.Kind == protocol.DetailCommand {
		t.Errorf("a title was taken for a command: %+v, with the rule %+v", titled.Detail, titled.Rule)
	}
	m.Run("deny", titled.ID)
	revised := m.AwaitApproval(id)
	harness.Contains(t, strings.Join(revised.Detail.Notes, "\n"), "title: Delete a file", "path: /work/notes.txt")
	expect.Equal(t, "what is shown as its input", revised.Detail.Body.Text, "")
	expect.Equal(t, "tool", revised.Tool, "remove_file")
	m.Run("deny", revised.ID)
	m.AwaitTurns(id, 1)
	m.Send(id, "again")
	m.AwaitTurns(id, 2)
	heard := m.ReadFile(m.Home, "heard")
	harness.Contains(t, heard, `"id":3,"jsonrpc":"2.0","result":{"outcome":{"outcome":"cancelled"}}`)
	expect.Equal(t, "replies to a request that was cancelled too late", strings.Count(heard, `"id":2,`), 1)
}

func TestAgentsErrorsAreShownWithTheirRemedyAndNoKey(t *testing.T) {
	m := acpAgents(t, map[string]string{"novel": `hear initialize; reply initialize '"result":{"protocolVersion":1}'
		hear session/new
		[ "$NOVEL_KEY" ] || { reply session/new '"error":{"code":-32000}'; hear nothing; }
		reply open '"result":{"sessionId":"s"}'
		data='{"details":"Quota exhausted for key '$NOVEL_KEY'"}'
		hear first; reply prompt '"error":{"code":-32603,"message":"Internal error","data":'"$data"'}'
		hear second; finish`})
	harness.Contains(t, m.Try("doctor").Stdout, "agent novel (no version) is not logged in", m.Paths.KeyFile())
	const key = "dummy-key-of-novel"
	m.WriteFile(m.Paths.KeyFile(), "NOVEL_KEY="+key+"\n")

	id := m.NewSession("novel", "first")
	limited := m.AwaitTurns(id, 1)
	harness.Contains(t, limited.Text(protocol.KindTurnEnd), "rate limited", "for key [NOVEL_KEY]")
	harness.Contains(t, limited.Text(protocol.KindNotice), "does not say when it resets")
	if strings.Contains(m.Run("log", id, "--json")+m.Run("ls", "--json"), key) {
		t.Error("a key left the daemon")
	}
	_, err := harness.TryCall(m, protocol.AwaitReset, protocol.AwaitResetArgs{Session: id})
	expect.Code(t, err, protocol.CodeConflict)

	m.Send(id, "second")
	m.AwaitTurns(id, 2)
	if limit := m.Session(id).Limit; limit != nil {
		t.Errorf("after a turn that went well, the limit is %+v", limit)
	}
	m.AwaitMachine("the doctor's finding to go", func(machine protocol.Machine) bool {
		return !strings.Contains(fmt.Sprint(machine.Problems), "logged in")
	})
}

// A line of output that crashed or stalled the daemon would stay in the spool, and do the same to every later daemon.
func TestAgentsOddValuesPoisonNoSpool(t *testing.T) {
	m := scriptedAgents(t, "codex", map[string]string{"odd": `handshake; hear go-on
		item='{"type":"collabAgentToolCall","id":"","tool":"spawnAgent"}'
		echo '{"method":"item/started","params":{"threadId":"s","item":'$item'}}'
		echo '{"method":"account/rateLimits/updated","params":{"rateLimits":{"primary":{"resetsAt":-999999999999}}}}'
		turn='{"status":"failed","error":{"codexErrorInfo":"usageLimitExceeded"}}'
		echo '{"method":"turn/completed","params":{"threadId":"s","turn":'$turn'}}'
		hear nothing`})
	items := m.AwaitTurns(m.NewSession("odd", "go-on"), 1)
	expect.Equal(t, "tool calls", len(items.Of(protocol.KindTool)), 1)
	harness.Contains(t, items.Text(protocol.KindNotice), "does not say when it resets")
}

func TestSoakAgentsThatLeaveAWaitUnansweredFailVisibly(t *testing.T) {
	harness.OnlyInSoak(t)
	m := acpAgents(t, map[string]string{
		"hangs": `hear initialize
			reply initialize '"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}'
			hear session/new; reply open '"result":{"sessionId":"s"}'; hear session/prompt; finish`,
		"vague": `hear initialize; reply initialize '"result":{"protocolVersion":1,"agentInfo":{"name":"OpenCode"}}'
			hear session/new; reply open '"result":{"sessionId":"s"}'; hear go-on
			ask 1 '{"toolCallId":"a","title":"bash"}'
			hear '"id":1,"jsonrpc":"2.0","result":{"outcome":{"outcome":"cancelled"'; finish`,
	})
	vague, id := m.NewSession("vague", "go-on"), m.NewSession("hangs", "hello")
	m.AwaitTurns(id, 1)
	m.Run("stop", id)
	for _, remedy := range []string{"tries once more", "begins a new one"} {
		m.Send(id, "resume")
		harness.Check(t, m.Command("wait", id, "--for", "failed", "--timeout", "3m").Run())
		harness.Contains(t, m.Session(id).Failure.Message,
			"could not resume its conversation (it did not answer)", remedy)
	}
	m.Send(id, "afresh")
	harness.Contains(t, m.AwaitTurns(id, 2).Text(protocol.KindNotice), "knows nothing of what came before")
	expect.Equal(t, "prompts that wait", len(m.Session(id).Queue), 2)
	expect.Counted(m, "agents_unready", 2)

	harness.Contains(t, m.AwaitTurns(vague, 1).Text(protocol.KindNotice), "never said what it would run")
	expect.Counted(m, "agent_requests_refused", 1)
}
