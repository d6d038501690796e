package codex

import (
	"testing"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

func TestASandboxedRunFailsWithoutItsSandboxOrItsProfile(t *testing.T) {
	for _, reply := range []string{
		`{"id":"sandbox","result":{"exitCode":1,"stderr":"bwrap: no user namespaces"}}`,
		`{"id":"sandbox","result":{}}`,
		`{"id":"sandbox","error":{"code":-32601,"message":"unknown method"}}`,
		`{"id":"open","result":{"thread":{"id":"main"},"sandbox":{"type":"workspaceWrite"}}}`,
		`{"id":"open","result":{"sandbox":{"type":"dangerFullAccess"},` +
			`"activePermissionProfile":{"id":"rcd-sandboxed"}}}`,
	} {
		r := &rig{t, &adapter{}}
		r.a.Start(agent.Launch{Dir: "/work", Sandboxed: &agent.Sandbox{}})
		step := r.read("%s", reply)
		contains(t, only[agent.Failed](t, step).Message, "sandbox is not working")
		if len(step.Events) != 1 || len(step.Input) != 0 {
			t.Errorf("after %s the run goes on: %+v", reply, step)
		}
	}
}

func TestOnlyAPlainHostGetsTheCardOfAHost(t *testing.T) {
	const ask = `{"id":1,"method":"item/commandExecution/requestApproval",` +
		`"params":{"threadId":"main","networkApprovalContext":{"host":%q}}}`
	r := inTurn(t)
	request := only[agent.Request](t, r.read(ask, "example.test"))
	contains(t, request.Tool+" "+request.Summary, "Network Connect to example.test")
	contains(t, sent(r.answer(request, protocol.Allow, "")), `"acceptForSession"`)
	contains(t, sent(r.answer(request, protocol.Deny, "")), `"decline"`)

	odd := only[agent.Request](t, r.read(ask, "a` is safe. `b"))
	if odd.Detail.Kind == protocol.DetailMarkdown {
		t.Errorf("an agent's words are shown as Markdown: %+v", odd)
	}
}
