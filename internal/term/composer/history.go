package composer

import (
	"maps"
	"slices"
	"strings"
)

// The history forgets its oldest entries past either of these.
const (
	mostEntries      = 200
	mostHistoryBytes = 8 << 20
)

// A history holds what was entered, newest first.
type history struct {
	entries []draft
	// back is how far the person has gone: 0 is the new draft, and 1 the newest entry.
	back int
	// edits holds what they left at each such place, where that differs from the entry.
	edits map[int]draft
}

// at returns the entry that is back steps away. The new draft began empty.
func (h *history) at(back int) draft {
	if back == 0 {
		return draft{}
	}
	return h.entries[back-1]
}

// add enters a draft. Others that were written on the way to it become entries too, and so are not lost.
func (h *history) add(entered draft) {
	delete(h.edits, h.back)
	for _, back := range slices.Sorted(maps.Keys(h.edits)) {
		h.push(h.edits[back])
	}
	h.push(entered)
	h.back, h.edits = 0, nil
	h.trim()
}

func (h *history) push(d draft) {
	if strings.TrimSpace(d.shown) != "" && (len(h.entries) == 0 || h.entries[0].shown != d.shown) {
		h.entries = slices.Insert(h.entries, 0, d)
	}
}

func (h *history) trim() {
	size := 0
	for i, entry := range h.entries {
		size += entry.size()
		if i >= h.back && (i == mostEntries || size > mostHistoryBytes) {
			h.entries = slices.Delete(h.entries, i, len(h.entries))
			return
		}
	}
}

// browse goes one step back in the history, or forward.
func (c *Composer) browse(step int) {
	h := &c.history
	next := h.back + step
	if next < 0 || next > len(h.entries) {
		return
	}
	if h.edits == nil {
		h.edits = map[int]draft{}
	}
	delete(h.edits, h.back)
	if left := c.draft(); left.shown != h.at(h.back).shown {
		h.edits[h.back] = left
	}
	h.back = next
	if edit, ok := h.edits[next]; ok {
		c.show(edit)
	} else {
		c.show(h.at(next))
	}
}

// Remember puts prompts that were sent earlier, oldest first, behind the history, unless it has them.
func (c *Composer) Remember(prompts []string) {
	known := map[string]bool{}
	for _, entry := range c.history.entries {
		known[entry.unfolded(c.literal)] = true
	}
	for _, prompt := range slices.Backward(prompts) {
		if known[c.literal(prompt)] {
			continue
		}
		entry := draft{shown: strings.ReplaceAll(c.literal(prompt), "\t", tab)}
		if !c.fits(prompt) {
			label := c.label(prompt)
			entry = draft{shown: label, folds: map[string]string{label: prompt}}
		}
		c.history.entries = append(c.history.entries, entry)
	}
	c.history.trim()
}

// Unsent returns all that is written and has not been entered: the Text, and what browsing the history has put aside.
func (c *Composer) Unsent() (texts []string) {
	for _, back := range slices.Sorted(maps.Keys(c.history.edits)) {
		if edit := c.history.edits[back]; back != c.history.back && edit.shown != "" {
			texts = append(texts, edit.unfolded(c.literal))
		}
	}
	if !c.Empty() {
		texts = append(texts, c.Text())
	}
	return texts
}
