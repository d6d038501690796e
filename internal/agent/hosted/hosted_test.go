package hosted

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

func TestEveryEventCanBeReported(t *testing.T) {
	paths, _ := filepath.Glob("../*.go")
	declared := 0
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range regexp.MustCompile(`func \((\w+)\) event\(\)`).FindAllStringSubmatch(string(source), -1) {
			declared++
			if name := found[1]; events[name] == nil && name != "Edited" { // which only a Briefer may report
				t.Errorf("%s is not listed", name)
			}
		}
	}
	if declared < len(events) {
		t.Errorf("only %d events were found", declared)
	}
}

func TestEventsArriveAsTheyWereReported(t *testing.T) {
	reported := []agent.Event{
		agent.Request{ID: "r", Input: []byte(`{"a":1}`), Verdicts: []protocol.Verdict{protocol.Allow}},
		agent.Context{ContextUse: protocol.ContextUse{Used: 1, Window: 2}},
		agent.Text{Delta: "two\nlines"},
	}
	line, err := Encode(reported...)
	if err != nil {
		t.Fatal(err)
	}
	if step, err := (Adapter{}).Read(line); err != nil || !reflect.DeepEqual(step.Events, reported) {
		t.Errorf("got %+v and %v", step.Events, err)
	}
	if _, err := (Adapter{}).Read([]byte(`[{"type":"Later","body":{}}]`)); err == nil {
		t.Error("an unknown event was read")
	}
}
