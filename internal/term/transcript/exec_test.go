package transcript

import (
	"strings"
	"testing"

	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

func TestACommandsLinesArePrintedOnceAndStayInert(t *testing.T) {
	var out strings.Builder
	p := NewPrinter(&out, console.NewStyles(false), true)
	show := func(lines int, output string, exit *protocol.ExecExit) {
		tool := &protocol.Tool{Status: protocol.ToolRunning, Output: &protocol.Body{Text: output}}
		tool.Detail.Body.Text = "make"
		if exit != nil {
			tool.Status = protocol.ToolFailed
		}
		item := protocol.Item{
			ID: "a", Text: "make", By: &protocol.Actor{Name: "Pixel"}, Tool: tool,
			Exec: &protocol.Exec{Lines: lines, Exit: exit},
		}
		if err := p.Item(t.Context(), nil, item); err != nil {
			t.Fatal(err)
		}
	}
	show(2, "\x1b[0;32mone\x1b[0m\n50%\n", nil)
	show(3, "100%\nthree\n", nil)
	show(3, "100%\nthree\n", nil)
	_ = p.Say("- between\n")
	for range 2 {
		show(10, "\x1b]52;c;aGk=\x07\x1b[8m\n", &protocol.ExecExit{Text: "Exit code 2"})
	}
	const want = "$ Pixel: make\n  │ one\n  │ 50%\n  │ 100%\n  │ three\n- between\n- more of: make\n" +
		"  … 6 lines are left out\n" + `  │ \x1b]52;c;aGk=\x07\x1b[8m` + "\n  [Exit code 2]\n"
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}
