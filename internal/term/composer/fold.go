package composer

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	// The field lays all its text out again at each key, so a paste past either of these is folded into a label.
	mostShown = 4 << 10
	mostLines = 60
	// tab stands in for a tab, which the field would turn into spaces.
	tab = "␉"
)

// A draft is what the field shows, with the texts of its folds.
type draft struct {
	shown string
	folds map[string]string
}

// draft returns what is written. It leaves out the folds whose labels have been deleted.
func (c *Composer) draft() draft {
	d := draft{shown: c.field.Value(), folds: map[string]string{}}
	for label, text := range c.folds {
		if strings.Contains(d.shown, label) {
			d.folds[label] = text
		}
	}
	return d
}

func (c *Composer) show(d draft) {
	c.folds = d.folds
	c.field.SetValue(d.shown)
	c.settle()
}

// fold keeps a text, and returns the label that stands for it.
func (c *Composer) fold(text string) (label string) {
	label = c.label(text)
	c.folds = c.draft().folds
	c.folds[label] = text
	return label
}

func (c *Composer) label(text string) string {
	c.folded++
	return fmt.Sprintf("[text %d, %s]", c.folded, humanize.IBytes(uint64(len(text))))
}

// labelAtCursor returns the label that ends at the cursor, if one does.
func (c *Composer) labelAtCursor() string {
	before := c.Before()
	for label := range c.folds {
		if strings.HasSuffix(before, label) {
			return label
		}
	}
	return ""
}

// unfolded returns the text. One that begins with a fold is made literal, since nobody saw that it begins as a command.
func (d draft) unfolded(literal func(string) string) string {
	pairs := []string{tab, "\t"}
	unseen := false
	for label, text := range d.folds {
		pairs = append(pairs, label, text)
		unseen = unseen || strings.HasPrefix(strings.TrimLeft(d.shown, " \n"+tab), label)
	}
	text := strings.NewReplacer(pairs...).Replace(d.shown)
	if unseen {
		return literal(text)
	}
	return text
}

func (d draft) size() int {
	return len(d.unfolded(func(text string) string { return text }))
}
