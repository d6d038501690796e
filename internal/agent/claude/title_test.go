package claude

import (
	"slices"
	"testing"

	"rcd/internal/agent"
)

// Their costs could not be told apart if both ran at once.
func TestASideQuestionWaitsForATitle(t *testing.T) {
	reply := func(id, body string) string {
		return `{"type":"control_response","response":{"request_id":"` + id + `","response":{` + body + `}}}`
	}
	a := started()
	a.(agent.Titler).AskTitle("go")
	if step := a.(agent.AsideAsker).AskAside("7", "why?"); len(step.Input) > 0 {
		t.Fatalf("sent %s", step.Input)
	}
	step := readLines(t, &a, reply(titleID, ""), reply(afterID, ""))
	if len(step.Input) != 3 {
		t.Fatalf("after the title, sent %s", step.Input)
	}
	step = readLines(t, &a, reply(asideID+"7", `"response":"API Error: 529","synthetic":true`))
	if !slices.Contains(step.Events, agent.Event(agent.AsideAnswer{ID: "7", Failure: "API Error: 529"})) {
		t.Errorf("a failed call gave %+v", step.Events)
	}
}
