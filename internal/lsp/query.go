package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"rcd/internal/plain"
)

const (
	maxPlaces  = 100
	maxPreview = 120
	maxHover   = 4 << 10
	nothing    = "Nothing found."
)

// symbolKinds is in the order of LSP's numbers, from 1.
const symbolKinds = "file module namespace package class method property field constructor enum interface function " +
	"variable constant string number boolean array object key null member struct event operator type-parameter"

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
	kinds := strings.Fields(symbolKinds)
	if t.Kind < 1 || t.Kind > len(kinds) {
		return plain.Short(t.Name, maxPreview)
	}
	return kinds[t.Kind-1] + " " + plain.Short(t.Name, maxPreview)
}

// locate turns what a model can count into what a server does.
func locate(lines []string, args placeArgs) (position, error) {
	if args.Line < 1 || args.Line > len(lines) {
		return position{}, fmt.Errorf("there is no line %d: the file's lines are 1 to %d", args.Line, len(lines))
	}
	line, column := lines[args.Line-1], args.Column
	if column == 0 && args.Symbol != "" {
		word, err := regexp.Compile(`(?:^|[^\pL\pN_$])(` + regexp.QuoteMeta(args.Symbol) + `)(?:$|[^\pL\pN_$])`)
		if err != nil {
			return position{}, err
		}
		match := word.FindStringSubmatchIndex(line)
		if match == nil {
			return position{}, fmt.Errorf("%q is not on line %d, which reads: %s", args.Symbol, args.Line, plain.Short(line, maxPreview))
		}
		// Of a dotted name, the last part is meant.
		column = utf8.RuneCountInString(line[:match[2]+strings.LastIndexByte(args.Symbol, '.')+1]) + 1
	}
	if length := utf8.RuneCountInString(line); column < 1 || column > length+1 {
		return position{}, fmt.Errorf("give symbol, or a column from 1 to %d", length+1)
	}
	return position{args.Line - 1, toUnits(line, column)}, nil
}

// list writes a line for each target. It quotes only the session's own files.
func (c *client) list(targets []target) string {
	slices.SortStableFunc(targets, func(a, b target) int {
		if a.Name != "" {
			return 0 // in the server's order of relevance
		}
		return cmp.Or(cmp.Compare(a.path(), b.path()), cmp.Compare(a.start().Line, b.start().Line), cmp.Compare(a.start().Character, b.start().Character))
	})
	var rows, lines []string
	var last string
	for _, t := range targets[:min(len(targets), maxPlaces)] {
		path, inside := c.folder.relative(t.path())
		if inside = inside && filepath.IsLocal(path); path != last && inside {
			lines = c.lines(path)
		} else if path != last {
			text, _ := readText(os.OpenFile, path)
			lines = splitLines(text)
		}
		last = path
		line, label := lineAt(lines, t.start().Line), t.label()
		if label == "" && inside {
			label = plain.Short(line, maxPreview)
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprintf("%s:%d:%d %s", plain.Line(path), t.start().Line+1, toColumn(line, t.start().Character), label)))
	}
	return bounded(rows, len(targets))
}

func bounded(rows []string, total int) string {
	if total > len(rows) {
		rows = append(rows, fmt.Sprintf("(%d more left out)", total-len(rows)))
	}
	return cmp.Or(strings.Join(rows, "\n"), nothing)
}

// oneOrMany decodes what LSP allows to be a value or a list of them.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*[]T)(list))
	}
	*list = make([]T, 1)
	return json.Unmarshal(data, &(*list)[0])
}

func (c *client) places(ctx context.Context, method string, params object) (string, error) {
	var found oneOrMany[target]
	if err := c.call(ctx, method, params, &found); err != nil {
		return "", err
	}
	return c.list(found), nil
}

func (c *client) definitions(ctx context.Context, at object) (string, error) {
	return c.places(ctx, "textDocument/definition", at)
}

func (c *client) references(ctx context.Context, at object) (string, error) {
	at["context"] = object{"includeDeclaration": true}
	return c.places(ctx, "textDocument/references", at)
}

func (c *client) search(ctx context.Context, query string) (string, error) {
	var found []target
	if err := c.call(ctx, "workspace/symbol", object{"query": query}, &found); err != nil {
		return "", err
	}
	// Some servers also match loosely in every library.
	return c.list(slices.DeleteFunc(found, func(t target) bool {
		_, inside := c.folder.relative(t.path())
		return !inside
	})), nil
}

func (c *client) hover(ctx context.Context, at object) (string, error) {
	var reply struct{ Contents oneOrMany[any] }
	if err := c.call(ctx, "textDocument/hover", at, &reply); err != nil {
		return "", err
	}
	var parts []string
	for _, part := range reply.Contents {
		if marked, ok := part.(object); ok {
			part = marked["value"]
		}
		text, _ := part.(string)
		parts = append(parts, text)
	}
	text := strings.TrimSpace(strings.Join(parts, "\n"))
	if len(text) > maxHover {
		text = plain.Head(text, maxHover) + "\n(the rest is left out)"
	}
	return cmp.Or(text, nothing), nil
}

func (c *client) outline(ctx context.Context, path string) (string, error) {
	var symbols []target
	if err := c.call(ctx, "textDocument/documentSymbol", object{"textDocument": c.identify(path)}, &symbols); err != nil {
		return "", err
	}
	// An outline is of use only when it is nearly whole.
	const maxRows = 3 * maxPlaces
	var rows []string
	lines, total := c.lines(path), 0
	var walk func([]target, string)
	walk = func(symbols []target, indent string) {
		slices.SortStableFunc(symbols, func(a, b target) int { return cmp.Compare(a.start().Line, b.start().Line) })
		for _, s := range symbols {
			if total++; total <= maxRows {
				rows = append(rows, fmt.Sprintf("%s%d:%d %s", indent, s.start().Line+1, toColumn(lineAt(lines, s.start().Line), s.start().Character), s.label()))
			}
			walk(s.Children, indent+"  ")
		}
	}
	walk(symbols, "")
	return bounded(rows, total), nil
}

// calls gives each caller at the place of its call, and each callee where it is declared.
func (c *client) calls(ctx context.Context, at object, outgoing bool) (string, error) {
	var items []json.RawMessage
	if err := c.call(ctx, "textDocument/prepareCallHierarchy", at, &items); err != nil {
		return "", err
	}
	if len(items) == 0 {
		return "", errors.New("there is no function at that place")
	}
	method := "callHierarchy/incomingCalls"
	if outgoing {
		method = "callHierarchy/outgoingCalls"
	}
	var calls []struct {
		From, To   target
		FromRanges []span
	}
	if err := c.call(ctx, method, object{"item": items[0]}, &calls); err != nil {
		return "", err
	}
	var found []target
	for _, call := range calls {
		if outgoing {
			found = append(found, call.To)
			continue
		}
		for _, site := range call.FromRanges {
			call.From.SelectionRange = &site
			found = append(found, call.From)
		}
	}
	return c.list(found), nil
}
