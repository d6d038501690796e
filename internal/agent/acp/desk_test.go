package acp

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

func wantEvents(t *testing.T, step agent.Step, want ...agent.Event) {
	t.Helper()
	if got, want := fmt.Sprintf("%#v", step.Events), fmt.Sprintf("%#v", want); got != want {
		t.Errorf("events = %s\nwant %s", got, want)
	}
}

func TestOnlyQwenAndOpencodeShareTheirTerminalPrograms(t *testing.T) {
	for driver, want := range map[agent.Driver]bool{Qwen: true, Opencode: true, Gemini: false, Driver: false} {
		if _, shares := driver.(agent.Sharer); shares != want {
			t.Errorf("%+v shares: %v", driver, shares)
		}
	}
}

func TestQwensVerdictIsTheDesksOnlyWhenThatIsCertain(t *testing.T) {
	const allow, deny = protocol.Allow, protocol.Deny
	for _, c := range []struct {
		sent protocol.Verdict
		// then is what Qwen Code does: true or false is its verdict, error its refusal of rcd's.
		then string
		want protocol.Verdict
	}{
		{"", "true", allow}, {"", "silence", deny},
		{allow, "true", ""}, {allow, "false", ""}, {allow, "false error", deny}, {allow, "error", deny},
		{deny, "silence", ""}, {deny, "true", allow},
	} {
		s := &qwenStream{}
		s.read([]byte(`{"type":"control_request","request_id":"r","request":{"tool_name":"x","input":{"a":1}}}`))
		s.card("r").sent = c.sent
		var step agent.Step
		for what := range strings.FieldsSeq(c.then) {
			const response = `{"type":"control_response","response":{"request_id":"r",%s}}`
			switch what {
			case "silence":
				step = step.Then(s.endSilently())
			case "error":
				step = step.Then(s.read(fmt.Appendf(nil, response, `"subtype":"error"`)))
			default:
				step = step.Then(s.read(fmt.Appendf(nil, response, `"response":{"allowed":`+what+`}`)))
			}
		}
		var got protocol.Verdict
		for _, event := range step.Events {
			if settled, ok := event.(agent.Settled); ok {
				got = settled.Verdict
			}
		}
		if got != c.want {
			t.Errorf("after sending %q and then %s, the desk's verdict is %q, want %q", c.sent, c.then, got, c.want)
		}
	}
}

func TestQwensEchoOfAPhonesPromptIsLeftOut(t *testing.T) {
	for _, c := range [][3]string{
		{" mine\n", "mine", ""}, {"mine", "theirs\n\nmine", "theirs"}, {"read @a", "read @/w/a", ""},
		{"/compress", "theirs", "theirs"},
	} {
		s := &qwenStream{keyedLately: true}
		s.expect(c[0])
		if got := s.without(s.expected[0], c[1]); got != c[2] {
			t.Errorf("%q after %q shows %q", c[1], c[0], got)
		}
	}
}

func TestQwensFooterIsReadOnlyBelowItsField(t *testing.T) {
	const rule = "────────────"
	for text, want := range map[string]qwenFooter{
		"|> Type your message or @path/to/file||Ask permissions (shift + tab to cycle)": {
			found: true, fieldIsEmpty: true, mode: "default",
		},
		"|* half||Ctrl+Q to queue · YOLO mode (shift +\ntab to cycle)": {found: true, working: true, mode: "yolo"},
		"plan mode (shift + tab to cycle)|! ||shell mode enabled":      {},
		"Ask permissions (shift + tab to cycle)":                       {},
	} {
		text = strings.NewReplacer("||", "\n"+rule+"\n", "|", "\n"+rule+"\n").Replace(text)
		if got := qwenFooterOn(agent.Screen{Rows: strings.Split(text, "\n")}); got != want {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func TestQwensEventsAreReadWholeAcrossWritesAndFreeing(t *testing.T) {
	files, err := makeQwenFiles(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer files.close()
	writer, err := os.OpenFile(files.events.Name(), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = writer.Close() }()
	long := strings.Repeat("x", freeEvery)
	var got []string
	for _, piece := range []string{"a\n" + long, "y\nb", "\n"} {
		_, _ = writer.WriteString(piece)
		for line := range files.newLines() {
			got = append(got, string(line))
		}
	}
	if !slices.Equal(got, []string{"a\n", long + "y\n", "b\n"}) {
		t.Errorf("got %.20q", got)
	}
}

func TestQwensEditIsADiffOnlyWhereItIsCertain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("one\ntwo\ntwo\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for old, want := range map[string]protocol.DetailKind{"one": protocol.DetailDiff, "two": protocol.DetailJSON} {
		input := agent.JSON(object{"file_path": path, "old_string": old, "new_string": "new"}, "")
		if got := (&qwenStream{}).call("c", "edit", []byte(input)).request("r", "").Detail; got.Kind != want {
			t.Errorf("replacing %s shows %+v", old, got)
		}
	}
}

func (c *opencodeConversation) hear(kind, properties string) agent.Step {
	return c.read(opencodeEvent{Type: kind, Properties: []byte(`{"sessionID":"s",` + properties + `}`)})
}

func TestOpencodesPastAndItsEventsOverlapWithoutARepeat(t *testing.T) {
	const (
		info   = `{"id":"u","role":"user"}`
		prompt = `{"id":"p","messageID":"u","type":"text","text":"hello"}`
	)
	c := &opencodeConversation{id: "s"}
	past := `[{"info":` + info + `,"parts":[` + prompt + `]},{"info":{"id":"a"},"parts":[{"id":"t","type":"text"}]}]`
	step := c.recall(opencodeReply{Result: []byte(past)})
	step = step.Then(c.hear("message.updated", `"info":`+info))
	step = step.Then(c.hear("message.part.updated", `"part":`+prompt))
	step = step.Then(c.hear("message.part.delta", `"partID":"t","delta":"Hi"`))
	const whole = `"part":{"id":"t","type":"text","text":"Hi.","time":{"end":1}}`
	for range 2 {
		step = step.Then(c.hear("message.part.updated", whole))
	}
	wantEvents(t, step, agent.Prompted{Text: "hello"}, agent.Text{Delta: "Hi"}, agent.Text{Delta: "."}, agent.TextEnd{})
}

func TestOpencodesDenialOfOtherRequestsIsNotTheDesks(t *testing.T) {
	c := &opencodeConversation{id: "s"}
	for _, id := range []string{"a", "b", "c"} {
		c.hear("permission.asked", `"id":"`+id+`","permission":"bash","metadata":{"command":"make"}`)
	}
	c.card("a").sent, c.card("b").sent, c.denying = protocol.Deny, protocol.Deny, true
	wantEvents(t, c.hear("permission.replied", `"requestID":"a","reply":"always"`),
		agent.Settled{ID: "a", Verdict: protocol.Allow, First: true})
	wantEvents(t, c.hear("permission.replied", `"requestID":"b","reply":"reject"`))
	wantEvents(t, c.hear("permission.replied", `"requestID":"c","reply":"reject"`), agent.Withdrawn{ID: "c"})
}
