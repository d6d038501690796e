package attach

import (
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"rcd/internal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOverlongLineIsRefusedNotCut(t *testing.T) {
	lines := readLines(strings.NewReader(strings.Repeat("x", protocol.MaxPrompt+10) + "\n"))
	entered := <-lines
	refusal, ok := errors.AsType[*protocol.Error](entered.err)
	if !ok || refusal.Code != protocol.CodeTooLarge || entered.text != "" {
		t.Errorf("entered %d bytes with error %v", len(entered.text), entered.err)
	}
}

func TestAPromptThatComesBackIsNoCommand(t *testing.T) {
	for prompt, want := range map[string]string{
		"a/b!": "a/b!", "!ls": "!!ls", "/merge it": "//merge it", " /quit": " //quit", "//x": "///x",
	} {
		if got := asTyped(prompt); got != want {
			t.Errorf("%q comes back as %q", prompt, got)
		}
	}
}
