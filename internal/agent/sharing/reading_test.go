package sharing

import (
	"errors"
	"net"
	"slices"
	"strings"
	"testing"

	"rcd/internal/agent"
)

func TestLinesComeWholeUpToTheLimit(t *testing.T) {
	const limit = 3 * pieceSize
	var want, got []string
	for i, size := range []int{0, pieceSize - 1, pieceSize, 1, 2*pieceSize + 7, limit - 1} {
		want = append(want, strings.Repeat(string(rune('a'+i)), size))
	}
	input := strings.Join(want, "\n") + "\n" + strings.Repeat("x", limit) + "\nnever\n"
	err := EachLine(strings.NewReader(input), limit, func(line []byte) { got = append(got, string(line)) })
	if !errors.Is(err, ErrTooLong) || !slices.Equal(got, want) {
		t.Errorf("%d lines, of which %d were wanted whole, and then %v", len(got), len(want), err)
	}
}

type countingDesk struct {
	agent.Desk
	refused, held int
}

func (d *countingDesk) Report(...agent.Event) { d.refused++ }
func (d *countingDesk) BeforeTurn(string) string {
	d.held++
	return ""
}

func TestAHookIsReadUpToItsLimitThoughItStaysOpen(t *testing.T) {
	for _, c := range []struct {
		event               string
		size, refused, held int
	}{
		{"PreToolUse", 1, 0, 0}, {"PreToolUse", smallHook, 0, 0}, {"UserPromptSubmit", maxHook - 100, 0, 0},
		{"PreToolUse", maxHook, 1, 0}, {"UserPromptSubmit", maxHook, 1, 1},
	} {
		ours, theirs := net.Pipe()
		prompt := strings.Repeat("x", c.size)
		go func() { _, _ = theirs.Write([]byte(`{"hook_event_name":"` + c.event + `","prompt":"` + prompt + `"}`)) }()
		var hook PromptHook
		desk := &countingDesk{}
		read := ReadHook(desk, ours, &hook)
		_ = ours.Close()
		isWhole := read && hook.Prompt == prompt
		if isWhole != (c.refused == 0) || desk.refused != c.refused || desk.held != c.held {
			t.Errorf("%+v: read is %v, with %d bytes and %+v", c, read, len(hook.Prompt), desk)
		}
	}
}
