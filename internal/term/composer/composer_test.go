package composer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"

	"rcd/internal/protocol"
)

var (
	up        = tea.KeyPressMsg{Code: tea.KeyUp}
	down      = tea.KeyPressMsg{Code: tea.KeyDown}
	left      = tea.KeyPressMsg{Code: tea.KeyLeft}
	backspace = tea.KeyPressMsg{Code: tea.KeyBackspace}
	newLine   = tea.KeyPressMsg{Code: 'j', Mod: tea.ModCtrl}
	enter     = (*Composer).Clear
	long      = strings.Repeat("a long line\n", 20_000)
)

func paste(text string) tea.Msg { return tea.PasteMsg{Content: text} }

// play takes a string as keys. In its Composer a command starts with !, and !! is the literal form.
func play(steps ...any) *Composer {
	c := New("› ", func(text string) string {
		if strings.HasPrefix(text, "!") {
			return "!" + text
		}
		return text
	})
	c.Resize(20, 3)
	for _, step := range steps {
		switch step := step.(type) {
		case string:
			for _, r := range step {
				_ = c.Update(tea.KeyPressMsg{Code: r, Text: string(r)})
			}
		case []string:
			c.Remember(step)
		case func(*Composer):
			step(c)
		default:
			_ = c.Update(step)
		}
	}
	return c
}

func TestWriting(t *testing.T) {
	complete := func(c *Composer) { c.Replace("x\n世 @r", "@r", "@README") }
	for name, c := range map[string]struct {
		steps []any
		want  string
	}{
		"more lines than rows": {[]any{"a", newLine, newLine, newLine, newLine, "b"}, "a\n\n\n\nb"},
		"up within the text":   {[]any{"old", enter, "a", newLine, "b", up, "c"}, "ac\nb"},
		"line endings":         {[]any{paste("a\r\n\tb\rc")}, "a\n\tb\nc"},
		"history":              {[]any{"one", enter, "two", enter, "two", enter, up, up, up, "!"}, "one!"},
		"back to the draft":    {[]any{"one", enter, "draft", up, down, down}, "draft"},
		"a draft passed over":  {[]any{"one", enter, "draft", up, enter, up, up}, "draft"},
		"earlier prompts":      {[]any{"new", enter, []string{"!first", "second"}, up, up, up}, "!!first"},
		"a long earlier one":   {[]any{[]string{"!" + long}, up}, "!!" + long},
		"a fold in history":    {[]any{"see ", paste(long), enter, paste(long + "x"), up}, "see " + long},
		"a deleted fold":       {[]any{"a", paste(long), "b", left, backspace}, "ab"},
		"a command in view":    {[]any{paste("!ls")}, "!ls"},
		"a command in a fold":  {[]any{paste("!ls\n" + long)}, "!!ls\n" + long},
		"completion":           {[]any{"x", newLine, "世 @r.", left, complete, "!"}, "x\n世 @README!."},
		"a late completion":    {[]any{"x", newLine, "世 @re", complete}, "x\n世 @re"},
	} {
		if got := play(c.steps...).Text(); got != c.want {
			t.Errorf("%s: the text is %.60q, want %.60q", name, got, c.want)
		}
	}
}

func TestWhateverIsPastedIsSentUnchangedAndShownInert(t *testing.T) {
	parts := rapid.SampledFrom([]string{
		"word ", "\n", "\t", tab, "世界", "\x1b[2J", "\u202e", "\xff", "\ufffd", strings.Repeat("\n", mostLines),
	})
	rapid.Check(t, func(t *rapid.T) {
		c, want := play(), ""
		for _, pieces := range rapid.SliceOfN(rapid.SliceOfN(parts, 0, 4), 0, 4).Draw(t, "pastes") {
			_ = c.Update(paste(strings.Join(pieces, "")))
			want += strings.Join(pieces, "")
		}
		rows, cursor := c.View()
		shown := strings.Join(rows, "")
		if c.Text() != want || len(rows) > 3 || cursor.Y >= len(rows) ||
			strings.Contains(shown, "\x1b[2J") || strings.Contains(shown, "\u202e") {
			t.Errorf("the text is %q, shown as %q with the cursor in row %d", c.Text(), rows, cursor.Y)
		}
	})
}

func TestAPastePastTheLimitIsRefusedAndLosesNothing(t *testing.T) {
	c := play("keep")
	if err := c.Update(paste(strings.Repeat("x", protocol.MaxPrompt))); !errors.Is(err, ErrTooLong) {
		t.Errorf("the paste gave %v", err)
	}
	if c.Text() != "keep" {
		t.Errorf("the text is %.60q", c.Text())
	}
}

func TestADraftThatBrowsingPutAsideIsUnsent(t *testing.T) {
	if got := play("old", enter, "draft", up, "er").Unsent(); !slices.Equal(got, []string{"draft", "older"}) {
		t.Errorf("unsent: %q", got)
	}
}

func TestTheHistoryIsBounded(t *testing.T) {
	var many, large history
	for i := range 2 * mostEntries {
		many.add(draft{shown: fmt.Sprint(i)})
	}
	for i := range 12 {
		label := fmt.Sprint(i % 2)
		large.add(draft{shown: label, folds: map[string]string{label: strings.Repeat("x", 1<<20)}})
	}
	if len(many.entries) != mostEntries || len(large.entries) != mostHistoryBytes>>20 {
		t.Errorf("the histories have %d and %d entries", len(many.entries), len(large.entries))
	}
}

func TestRememberingAgainAddsOnlyWhatIsNew(t *testing.T) {
	c := play([]string{"old", "!older"}, "new", enter, []string{"missed", "old", "!older", "new"}, up, up, up, up, up)
	if len(c.history.entries) != 4 || c.Text() != "missed" {
		t.Errorf("the history is %+v", c.history.entries)
	}
}
