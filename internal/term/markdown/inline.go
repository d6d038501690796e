package markdown

import (
	"strings"
	"sync"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"

	"rcd/internal/base/plain"
)

// lineParser knows only paragraphs, tables and what is inside them. The numbers are goldmark's own priorities.
var lineParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 1000)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewEmphasisParser(), 500),
		),
		parser.WithExtensions(extension.NewTableParser()),
	)
})

func (s *Stream) unstyled() lipgloss.Style {
	return lipgloss.NewStyle().TabWidth(lipgloss.NoTabConversion)
}

// inline renders what is inside a node, on one line.
func (s *Stream) inline(parent ast.Node, source []byte, style lipgloss.Style) string {
	var out strings.Builder
	for node := range parent.Children() {
		switch node := node.(type) {
		case *ast.Text:
			out.WriteString(style.Render(inert(node.Value.Value(source))))
		case *ast.CodeSpan:
			code := inert(node.Value.Value(source))
			if !s.Styles.Colour {
				code = "`" + code + "`"
			}
			out.WriteString(s.Styles.Accent.Inherit(style).Render(code))
		case *ast.Strong:
			out.WriteString(s.inline(node, source, style.Bold(s.Styles.Colour)))
		case *ast.Emphasis:
			out.WriteString(s.inline(node, source, style.Italic(s.Styles.Colour)))
		case *ast.Link:
			out.WriteString(s.inline(node, source, style))
			out.WriteString(s.address(node.Destination.Value(source), node.Title.Value(source)))
		case *ast.Image:
			out.WriteString(s.inline(node, source, style))
			out.WriteString(s.address(node.Destination.Value(source), node.Title.Value(source)))
		default:
			out.WriteString(s.inline(node, source, style))
		}
	}
	return out.String()
}

func (s *Stream) address(destination, title string) string {
	return " " + s.Styles.Faint.Render("("+inert(strings.TrimSpace(destination+" "+title))+")")
}

// inert is needed again after parsing, which turns an entity such as &#27; into its character.
func inert(text string) string { return strings.ReplaceAll(plain.Text(text), "\n", " ") }

// endTable returns the held lines with their columns aligned, or as prose if they are no table.
func (s *Stream) endTable() string {
	source := s.table
	s.table = ""
	if source == "" {
		return ""
	}
	var out strings.Builder
	rows := s.cells(source)
	if rows == nil {
		for line := range strings.Lines(source) {
			out.WriteString(s.prose(strings.TrimSuffix(line, "\n")) + "\n")
		}
		return out.String()
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(ansi.StringWidth(cell), widestColumn))
		}
	}
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			padding := strings.Repeat(" ", max(0, widths[i]-ansi.StringWidth(cell)))
			out.WriteString(cell + padding + s.Styles.Faint.Render(" │ "))
		}
		out.WriteString(row[len(row)-1] + "\n")
	}
	return out.String()
}

// widestColumn is as far as cells are padded, so that one long cell does not push every row off the screen.
const widestColumn = 60

// cells returns a table's rows, or nil if source is not exactly a table. A parser drops the cells of a row that is
// longer than the header, so a text with such a row counts as none.
func (s *Stream) cells(source string) (rows [][]string) {
	text := []byte(source)
	document := lineParser().Parse(text)
	if document.ChildCount() != 1 || document.FirstChild().Kind() != extast.KindTable {
		return nil
	}
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if !entering || node.Kind() != extast.KindTableCell {
			return ast.WalkContinue, nil
		}
		if node.PreviousSibling() == nil {
			rows = append(rows, nil)
		}
		style := s.unstyled()
		if len(rows) == 1 {
			style = s.Styles.Strong
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], s.inline(node, text, style))
		return ast.WalkSkipChildren, nil
	})
	for line := range strings.Lines(source) {
		inner := strings.TrimSuffix(strings.TrimSpace(line)[1:], "|")
		if rows == nil || strings.Count(inner, "|")-strings.Count(inner, `\|`) >= len(rows[0]) {
			return nil
		}
	}
	return rows
}
