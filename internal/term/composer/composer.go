// Package composer is the field in which a person writes a prompt: several lines, a history, and pastes that arrive
// as they were copied.
package composer

import (
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// ErrTooLong refuses a paste that would make the prompt longer than the daemon takes.
var ErrTooLong = protocol.Errorf(protocol.CodeTooLarge,
	"not pasted: the prompt would be over %d MiB", protocol.MaxPrompt>>20).
	Fix("put long text in a file and name the file instead")

// A Composer holds what is being written. Its host acts on Enter and Tab.
type Composer struct {
	field textarea.Model
	// folds holds the texts that the field shows as labels, by label. folded counts all that there have been.
	folds   map[string]string
	folded  int
	history history
	literal func(string) string
}

// New returns an empty Composer. mark begins its first row, and other rows are indented as far. literal returns what to
// type for a text to be sent as a prompt, and not taken for a command.
func New(mark string, literal func(string) string) *Composer {
	c := &Composer{field: textarea.New(), literal: literal}
	// The cursor is steady, since Bubble Tea takes a blinking one for the terminal's own and would not restore that.
	c.field.SetStyles(textarea.Styles{})
	c.field.SetVirtualCursor(false)
	c.field.ShowLineNumbers = false
	c.field.DynamicHeight = true
	c.field.MaxWidth = 0
	c.field.SetPromptFunc(len([]rune(mark)), func(row textarea.PromptInfo) string {
		if row.LineNumber == 0 {
			return mark
		}
		return ""
	})
	// Selections would be invisible without styles, and the clipboard's keys would run a program.
	keys := &c.field.KeyMap
	for _, unwanted := range []interface{ SetEnabled(bool) }{
		&keys.InsertNewline, &keys.Paste, &keys.CopySelection, &keys.SelectAll, &keys.SelectLineUp,
		&keys.SelectLineDown, &keys.SelectWordForward, &keys.SelectWordBackward, &keys.SelectCharacterForward,
		&keys.SelectCharacterBackward,
	} {
		unwanted.SetEnabled(false)
	}
	c.field.Focus()
	return c
}

// Resize sets the width, and the most rows that the field grows to before it scrolls.
func (c *Composer) Resize(width, rows int) {
	c.field.MaxHeight = max(rows, 1)
	c.field.SetWidth(width)
	c.settle()
}

// Update takes a key or a paste.
func (c *Composer) Update(msg tea.Msg) error {
	if paste, ok := msg.(tea.PasteMsg); ok {
		// A terminal sends each line's end as a carriage return.
		text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(paste.Content)
		if c.draft().size()+len(text) > protocol.MaxPrompt {
			return ErrTooLong
		}
		c.Insert(text)
	} else if key, ok := msg.(tea.KeyPressMsg); ok {
		c.press(key)
	}
	return nil
}

func (c *Composer) press(key tea.KeyPressMsg) {
	row := c.field.LineInfo()
	onFirst := c.field.Line() == 0 && row.RowOffset == 0
	onLast := c.field.Line() == c.field.LineCount()-1 && row.RowOffset == row.Height-1
	switch name := key.String(); {
	case name == "ctrl+j" || name == "alt+enter" || name == "shift+enter":
		c.field.InsertString("\n")
		c.settle()
	case (name == "up" || name == "ctrl+p") && onFirst:
		c.browse(1)
	case (name == "down" || name == "ctrl+n") && onLast:
		c.browse(-1)
	case name == "backspace" && c.labelAtCursor() != "":
		c.Replace(c.Before(), c.labelAtCursor(), "")
	default:
		c.field, _ = c.field.Update(key) // its only commands blink a cursor of its own
	}
}

// Insert puts text at the cursor.
func (c *Composer) Insert(text string) {
	if c.fits(text) {
		c.field.InsertString(strings.ReplaceAll(text, "\t", tab))
	} else {
		c.field.InsertString(c.fold(text))
	}
	c.settle()
}

// InsertPrompt is Insert for a text that is to be sent as a prompt, however it begins.
func (c *Composer) InsertPrompt(text string) {
	if typed := c.literal(text); c.Empty() && c.fits(typed) {
		text = typed
	}
	c.Insert(text)
}

// Empty reports whether nothing is written.
func (c *Composer) Empty() bool { return c.field.Length() == 0 }

// Text returns all that is written, with each fold as its text.
func (c *Composer) Text() string { return c.draft().unfolded(c.literal) }

// Clear moves what is written to the history.
func (c *Composer) Clear() {
	c.history.add(c.draft())
	c.show(draft{})
}

// Before returns what the field shows up to the cursor.
func (c *Composer) Before() string {
	lines := strings.Split(c.field.Value(), "\n")[:c.field.Line()+1]
	last := len(lines) - 1
	lines[last] = string([]rune(lines[last])[:c.field.Column()])
	return strings.Join(lines, "\n")
}

// Replace changes the word that ends at the cursor, unless what is Before the cursor is no longer before.
func (c *Composer) Replace(before, word, with string) {
	if c.Before() != before {
		return
	}
	after := strings.TrimPrefix(c.field.Value(), before)
	c.field.SetValue(after)
	c.field.MoveToBegin()
	c.field.InsertString(strings.TrimSuffix(before, word))
	c.Insert(with)
}

// View returns the field's rows, and the cursor's place in them.
func (c *Composer) View() (rows []string, _ *tea.Cursor) {
	for row := range strings.SplitSeq(c.field.View(), "\n") {
		rows = append(rows, strings.TrimRight(row, " ")) // a terminal that narrows would wrap the padding
	}
	return rows, c.field.Cursor()
}

// settle scrolls to the cursor, which the field does only in Update.
func (c *Composer) settle() { c.field, _ = c.field.Update(nil) }

// fits reports whether the field can hold text unchanged, and stay quick.
func (c *Composer) fits(text string) bool {
	return c.field.Length()+len(text) <= mostShown && c.field.LineCount()+strings.Count(text, "\n") <= mostLines &&
		plain.Text(text) == text && !strings.ContainsAny(text, tab+"\ufffd")
}
