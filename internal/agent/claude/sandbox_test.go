package claude

import (
	"fmt"
	"slices"
	"testing"

	"rcd/internal/agent"
)

func TestASandboxedRunIsReadyOnlyOnceItsSandboxRuns(t *testing.T) {
	const line = `{"type":"control_response","response":{"request_id":%q,%s}}`
	isReady := func(e agent.Event) bool { _, is := e.(agent.Ready); return is }
	isFailed := func(e agent.Event) bool { _, is := e.(agent.Failed); return is }
	for _, c := range []struct {
		id, reply string
		runs      bool
	}{
		{sandboxCheckID, `"subtype":"success","response":{"enabled":true}`, true},
		{sandboxCheckID, `"subtype":"success","response":{"enabled":false,"enabled_in_settings":true}`, false},
		{sandboxCheckID, `"subtype":"success"`, false},
		{sandboxCheckID, `"subtype":"error","error":"unsupported"`, false},
		{sandboxID, `"subtype":"error","error":"invalid settings"`, false},
	} {
		a := Driver.New()
		a.Start(agent.Launch{Dir: "/work", Sandboxed: &agent.Sandbox{}})
		greeted := readLines(t, &a, fmt.Sprintf(line, initializeID, `"subtype":"success"`))
		if slices.ContainsFunc(greeted.Events, isReady) {
			t.Fatal("the handshake alone made the run ready")
		}
		events := readLines(t, &a, fmt.Sprintf(line, c.id, c.reply)).Events
		if slices.ContainsFunc(events, isReady) != c.runs || slices.ContainsFunc(events, isFailed) == c.runs {
			t.Errorf("after %s: events = %+v", c.reply, events)
		}
	}
}
