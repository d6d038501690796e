package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"rcd/internal/base/plain"
)

const maxHover = 4 << 10

// A spot is a position in a file of the session.
type spot struct {
	path     string
	position position
}

func (c *client) params(at spot) object {
	return object{"textDocument": c.identify(at.path), "position": at.position}
}

// locate turns a place as a model gives it, a line with a symbol or a column, into an LSP position.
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
			return position{}, fmt.Errorf("%q is not on line %d, which reads: %s",
				args.Symbol, args.Line, plain.Short(line, maxPreview))
		}
		// Of a dotted name, the last part is meant.
		column = utf8.RuneCountInString(line[:match[2]+strings.LastIndexByte(args.Symbol, '.')+1]) + 1
	}
	if length := utf8.RuneCountInString(line); column < 1 || column > length+1 {
		return position{}, fmt.Errorf("give symbol, or a column from 1 to %d", length+1)
	}
	return position{args.Line - 1, toUnits(line, column)}, nil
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

func (c *client) definitions(ctx context.Context, at spot) (string, error) {
	return c.places(ctx, "textDocument/definition", c.params(at))
}

func (c *client) references(ctx context.Context, at spot) (string, error) {
	caveat, err := c.showUsers(ctx, at)
	if err != nil {
		return "", err
	}
	found, err := c.places(ctx, "textDocument/references",
		merged(c.params(at), object{"context": object{"includeDeclaration": true}}))
	return found + caveat, err
}

// showUsers has clangd, which knows only the files that it has parsed, parse those that may use a symbol.
// caveat is a last line for the answer, if there was no time for them all.
func (c *client) showUsers(ctx context.Context, at spot) (caveat string, _ error) {
	if c.dialect != freshOpen {
		return "", nil
	}
	var declared oneOrMany[target]
	if err := c.call(ctx, "textDocument/declaration", c.params(at), &declared); err != nil {
		return "", err
	}
	homes := []string{at.path}
	for _, t := range declared {
		if path, inside := c.folder.relative(t.path()); inside && c.sources.has(path) && path != at.path {
			homes = append(homes, path)
		}
	}
	direct, further := c.dependents(homes)
	done, err := c.collectShare(ctx, further)
	if err != nil {
		return "", err
	}
	if left := len(further) - done; left > 0 {
		c.counters.Add(countUnasked, uint64(left))
		caveat = fmt.Sprintf("\n(incomplete: there was no time to search %d more file(s))", left)
	}
	return caveat, c.collect(ctx, slices.Concat(direct, homes[1:], homes[:1]))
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

func (c *client) hover(ctx context.Context, at spot) (string, error) {
	var reply struct{ Contents oneOrMany[any] }
	if err := c.call(ctx, "textDocument/hover", c.params(at), &reply); err != nil {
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
	err := c.call(ctx, "textDocument/documentSymbol", object{"textDocument": c.identify(path)}, &symbols)
	if err != nil {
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
			total++
			if total <= maxRows {
				at := s.start()
				column := toColumn(lineAt(lines, at.Line), at.Character)
				rows = append(rows, fmt.Sprintf("%s%d:%d %s", indent, at.Line+1, column, s.label()))
			}
			walk(s.Children, indent+"  ")
		}
	}
	walk(symbols, "")
	return bounded(rows, total), nil
}

// calls gives each caller at the place of its call, and each callee where it is declared.
func (c *client) calls(ctx context.Context, at spot, outgoing bool) (string, error) {
	caveat, err := c.showUsers(ctx, at)
	if err != nil {
		return "", err
	}
	var items []json.RawMessage
	if err := c.call(ctx, "textDocument/prepareCallHierarchy", c.params(at), &items); err != nil {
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
	if outgoing { // the function's own file has them all
		caveat = ""
	}
	return c.list(found) + caveat, nil
}
