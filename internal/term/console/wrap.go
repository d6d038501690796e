package console

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
)

// narrowest is the least width that text is wrapped to. It leaves room for a margin and a wide character.
const narrowest = 8

var (
	// margin matches the indentation and the marks that begin a line of a transcript, a list or a numbered diff.
	margin  = pattern.Lazy(`^(?: *\d+ │)?(?: *[│┆~→>*?!•-] | +)*(?:\d+\. )?`)
	notRule = pattern.Lazy(`[^│┆]`)
	pen     = pattern.Lazy(`\x1b\[[0-9;:]*m`)
)

// Wrap cuts lines into rows that keep their margin, so that an agent's long line cannot reach the left edge and pass
// for one of rcd's. No character is lost, and each row has its own colours.
func Wrap(lines string, width int) (rows []string) {
	for line := range strings.Lines(lines) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
		rows = append(rows, wrapLine(line, max(width, narrowest))...)
	}
	return rows
}

func wrapLine(line string, width int) (rows []string) {
	if len(line) <= width {
		return []string{line}
	}
	marks := margin().FindString(ansi.Strip(plain.Head(line, 16*width)))
	if !strings.HasSuffix(marks, " ") {
		marks = "  "
	}
	hanging := ansi.Truncate(notRule().ReplaceAllString(marks, " "), width/2, "")
	var lead, colours string
	for line != "" {
		end := rowEnd(line, width-ansi.StringWidth(lead))
		row := colours + line[:end]
		colours = inForce(row)
		if colours != "" {
			row += ansi.ResetStyle
		}
		rows = append(rows, lead+row)
		line, lead = line[end:], hanging
	}
	return rows
}

// inForce returns the colour sequences that still apply at the end of a row.
func inForce(row string) (colours string) {
	for _, code := range pen().FindAllString(row, -1) {
		switch {
		case code == ansi.ResetStyle || code == "\x1b[0m":
			colours = ""
		case strings.HasPrefix(code, "\x1b[0;"):
			colours = code
		default:
			colours += code
		}
	}
	return colours
}

// rowEnd returns how many bytes fit in width, up to a space if there is one in the second half.
func rowEnd(text string, width int) (end int) {
	afterSpace := 0
	for used := 0; end < len(text); {
		piece, cells, size, _ := ansi.DecodeSequence(text[end:], ansi.NormalState, nil)
		if size > 1 {
			cells = max(cells, ansi.StringWidthWc(piece)) // some terminals draw each part of a joined emoji
		}
		used += cells
		if used > width && end > 0 {
			if afterSpace > 0 {
				return afterSpace
			}
			return end
		}
		end += max(size, 1)
		if piece == " " && used > width/2 {
			afterSpace = end
		}
	}
	return end
}
