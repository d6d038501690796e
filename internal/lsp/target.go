package lsp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/plain"
)

const (
	maxPlaces  = 100
	maxPreview = 120
	nothing    = "Nothing found."
)

// symbolKinds is in the order of LSP's numbers, from 1.
var symbolKinds = strings.Fields(
	"file module namespace package class method property field constructor enum interface function " +
		"variable constant string number boolean array object key null member struct event operator type-parameter")

// A target is any of the shapes in which LSP names a place.
type target struct {
	URI            string
	Range          span
	SelectionRange *span
	Location       *target
	Name           string
	Kind           int
	Children       []target
}

func (t target) start() position {
	if t.Location != nil {
		return t.Location.start()
	}
	return cmp.Or(t.SelectionRange, &t.Range).Start
}

func (t target) path() string { return fromURI(cmp.Or(t.Location, &t).URI) }

func (t target) label() string {
	if t.Kind < 1 || t.Kind > len(symbolKinds) {
		return plain.Short(t.Name, maxPreview)
	}
	return symbolKinds[t.Kind-1] + " " + plain.Short(t.Name, maxPreview)
}

// list writes a line for each target. It quotes only the session's own files.
func (c *client) list(targets []target) string {
	slices.SortStableFunc(targets, func(a, b target) int {
		if a.Name != "" {
			return 0 // in the server's order of relevance
		}
		return cmp.Or(cmp.Compare(a.path(), b.path()), cmp.Compare(a.start().Line, b.start().Line),
			cmp.Compare(a.start().Character, b.start().Character))
	})
	var rows, lines []string
	var last string
	for _, t := range targets[:min(len(targets), maxPlaces)] {
		path, inside := c.folder.relative(t.path())
		inside = inside && filepath.IsLocal(path)
		if path != last && inside {
			lines = c.lines(path)
		} else if path != last && c.folder.confined() { // the server is the agent's to steer, and may name any file
			lines = nil
		} else if path != last {
			text, _ := readText(os.OpenFile, path)
			lines = splitLines(text)
		}
		last = path
		line := lineAt(lines, t.start().Line)
		label := t.label()
		if label == "" && inside {
			label = plain.Short(line, maxPreview)
		}
		column := toColumn(line, t.start().Character)
		row := fmt.Sprintf("%s:%d:%d %s", plain.Line(path), t.start().Line+1, column, label)
		rows = append(rows, strings.TrimSpace(row))
	}
	return bounded(rows, len(targets))
}

func bounded(rows []string, total int) string {
	if total > len(rows) {
		rows = append(rows, fmt.Sprintf("(%d more left out)", total-len(rows)))
	}
	return cmp.Or(strings.Join(rows, "\n"), nothing)
}
