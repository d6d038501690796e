package card

import (
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"rcd/internal/protocol"
	"rcd/internal/term/console"
)

var tool = protocol.Approval{
	ID: "tool", Tool: "Bash", Summary: "make", Rule: &protocol.Rule{Temporary: true},
	Verdicts: []protocol.Verdict{protocol.Allow, protocol.Deny, protocol.AllowAlways},
}

// A host runs a card as Bubble Tea would, in a synctest bubble.
type host struct {
	card     *Card
	aside    bool
	lag      lag
	messages chan tea.Msg
	verdicts []protocol.DecideArgs
	unused   string
}

// A lag is how long the terminal takes to get what is drawn from now on.
type lag time.Duration

// play takes an approval as a new card, a duration as a pause, and a string as keys with no pause between them.
func play(t *testing.T, aside bool, steps ...any) *host {
	h := &host{aside: aside}
	synctest.Test(t, func(*testing.T) {
		h.messages = make(chan tea.Msg)
		for _, step := range append(steps, time.Minute) {
			h.take(step)
		}
	})
	return h
}

func (h *host) take(step any) {
	switch step := step.(type) {
	case protocol.Approval:
		if h.card != nil {
			h.unused += h.card.Draft()
		}
		var cmd tea.Cmd
		h.card, cmd = New(step, console.NewStyles(false))
		h.run(cmd)
	case lag:
		h.lag = step
	case console.RoundTrip:
		h.run(tea.Tick(time.Duration(h.lag), func(time.Time) tea.Msg { return step.Then }))
	case time.Duration:
		for end := time.After(step); ; {
			select {
			case msg := <-h.messages:
				h.take(msg)
			case <-end:
				return
			}
		}
	case string:
		for _, r := range step {
			key := tea.KeyPressMsg{Code: r}
			if r >= ' ' {
				key.Text = string(r)
			}
			h.take(key)
		}
	default:
		result, cmd := h.card.Update(step, h.aside)
		h.run(cmd)
		if result.Verdict != nil {
			h.verdicts = append(h.verdicts, *result.Verdict)
		}
		for _, msg := range result.Unused {
			if key, ok := msg.(tea.KeyPressMsg); ok {
				h.unused += key.Text
			}
		}
	}
}

func (h *host) run(cmd tea.Cmd) {
	if cmd != nil {
		go func() { h.messages <- cmd() }()
	}
}

const (
	pause  = time.Second
	moment = 100 * time.Millisecond
)

func TestOneKeyAnswers(t *testing.T) {
	options := []protocol.Option{{Label: "red"}, {Label: "green"}, {Label: "blue"}}
	form := protocol.Approval{
		ID: "form", Verdicts: []protocol.Verdict{protocol.Reply, protocol.Deny},
		Questions: []protocol.Question{
			{Options: options}, {Options: options, Multiple: true}, {Options: options, Takes: protocol.TakesNumber},
		},
	}
	plan := protocol.Approval{ID: "plan", Verdicts: []protocol.Verdict{protocol.AllowWithEdits}}
	for _, c := range []struct {
		steps []any
		want  protocol.DecideArgs
	}{
		{[]any{tool, pause, "y", pause, "n"}, protocol.DecideArgs{Verdict: protocol.Allow}},
		{[]any{tool, pause, tea.KeyPressMsg{Code: tea.KeyDown}, "n"}, protocol.DecideArgs{Verdict: protocol.Deny}},
		{[]any{tool, lag(5 * pause), 6 * pause, "y"}, protocol.DecideArgs{Verdict: protocol.Allow}},
		{[]any{tool, pause, "a"}, protocol.DecideArgs{Verdict: protocol.AllowAlways}},
		{[]any{plan, pause, "e"}, protocol.DecideArgs{Verdict: protocol.AllowWithEdits}},
		{[]any{tool, pause, "r", pause, "any\r"}, protocol.DecideArgs{Verdict: protocol.Deny, Reason: "any"}},
		{[]any{tool, pause, "r", pause, "x\x1b", pause, "y"}, protocol.DecideArgs{Verdict: protocol.Allow}},
		{
			[]any{form, pause, "2", 2 * pause, "1", pause, "232\r", pause, "1", pause, "w", pause, "\r3\r"},
			protocol.DecideArgs{Verdict: protocol.Reply, Answers: [][]string{{"green"}, {"red", "blue"}, {"3"}}},
		},
	} {
		c.want.Approval = c.steps[0].(protocol.Approval).ID
		if got := play(t, false, c.steps...).verdicts; !reflect.DeepEqual(got, []protocol.DecideArgs{c.want}) {
			t.Errorf("%q gave %+v", c.steps[1:], got)
		}
	}
}

func TestAKeyThatWasNotMeantAnswersNothingAndIsGivenBack(t *testing.T) {
	for name, c := range map[string]struct {
		steps  []any
		aside  bool
		unused string
	}{
		"typed ahead":      {steps: []any{tool, "y"}, unused: "y"},
		"over a stall":     {steps: []any{lag(5 * pause), tool, 3 * pause, "y"}, unused: "y"},
		"as a stall ends":  {steps: []any{lag(5 * pause), tool, 5*pause + moment, "y"}, unused: "y"},
		"held":             {steps: []any{tool, "y", 660 * time.Millisecond, "y", moment, "y"}, unused: "yyy"},
		"repeated":         {steps: []any{tool, pause, tea.KeyPressMsg{Text: "y", IsRepeat: true}}, unused: "y"},
		"pasted":           {steps: []any{tool, pause, tea.PasteMsg{Content: "y"}}},
		"pasted unmarked":  {steps: []any{tool, pause, "y\r"}, unused: "y"},
		"a sentence":       {steps: []any{tool, pause, "a", moment, "n", moment, "y"}, unused: "any"},
		"a resumed prompt": {steps: []any{tool, pause, "y"}, aside: true, unused: "y"},
		"for the last one": {steps: []any{tool, pause, tool, 5 * moment, "y"}, unused: "y"},
		"then replaced":    {steps: []any{tool, pause, "y", moment, tool}, unused: "y"},
		"a reason cut off": {steps: []any{tool, pause, "r", pause, "wh", tool, "y"}, unused: "why"},
		"not offered":      {steps: []any{tool, pause, "e"}, unused: "e"},
	} {
		if h := play(t, c.aside, c.steps...); len(h.verdicts) > 0 || h.unused != c.unused {
			t.Errorf("%s: the verdicts are %+v, and %q is unused", name, h.verdicts, h.unused)
		}
	}
}

func TestEveryKeyIsALoneAnswerOrIsGivenBack(t *testing.T) {
	// No sum of a few of these pauses is exactly one of the guard's.
	pauses := []time.Duration{time.Millisecond, 211 * time.Millisecond, 509 * time.Millisecond, pause}
	rapid.Check(t, func(r *rapid.T) {
		steps := []any{tool}
		events := rapid.SliceOfN(rapid.SampledFrom([]any{"y", "y", "x", tool}), 1, 12).Draw(r, "events")
		gaps := rapid.SliceOfN(rapid.SampledFrom(pauses), len(events), len(events)).Draw(r, "gaps")
		gaps = append(gaps, time.Minute)
		var allowed int
		var unused string
		answered := false
		for i, event := range events {
			steps = append(steps, gaps[i], event)
			key, isKey := event.(string)
			switch {
			case !isKey:
				answered = false
			case key == "y" && !answered && gaps[i] > quietBefore && gaps[i+1] > quietAfter:
				allowed++
				answered = true
			default:
				unused += key
			}
		}
		if h := play(t, false, steps...); len(h.verdicts) != allowed || h.unused != unused {
			r.Errorf("%d verdicts and %q unused, want %d and %q", len(h.verdicts), h.unused, allowed, unused)
		}
	})
}

func TestKeysHaveBracketsOnceTheyCount(t *testing.T) {
	early, _ := New(tool, console.NewStyles(false))
	ready := play(t, false, tool).card.View(40)
	want := "? Bash: make\n  [y] allow  [a] allow for this session\n  [n] deny  [r] deny with a reason"
	if strings.Contains(early.View(40), "[") || ready != want {
		t.Errorf("at first:\n%s\nand then:\n%s", early.View(40), ready)
	}
	if aside := play(t, true, tool).card.View(40); strings.Contains(aside, "[") {
		t.Errorf("while letters go elsewhere:\n%s", aside)
	}
}

func TestAHostsCardSaysHowLongEachAnswerHolds(t *testing.T) {
	request := tool
	request.Tool, request.Summary, request.Rule = protocol.NetworkTool, "Connect to example.test", &protocol.Rule{}
	h := play(t, false, request)
	const want = "  [y] allow for this session  [a] always for this workspace  [n] deny"
	if _, keys, _ := strings.Cut(ansi.Strip(h.card.View(80)), "\n"); keys != want {
		t.Errorf("keys = %q, want %q", keys, want)
	}
}
