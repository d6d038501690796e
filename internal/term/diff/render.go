package diff

import (
	"fmt"
	"strconv"
	"strings"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/term/console"
)

// hunk matches the line that gives the first old and new line numbers of a hunk.
var hunk = pattern.Lazy(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)

// Colour returns a unified diff line for line, inert and in its colours.
func Colour(patch string, styles console.Styles) string {
	var out strings.Builder
	for line := range strings.Lines(patch) {
		out.WriteString(colourLine(line, styles) + "\n")
	}
	return out.String()
}

func colourLine(line string, styles console.Styles) string {
	// A carriage return is spelled out only where it may be the change.
	line = strings.TrimSuffix(line, "\n")
	if strings.HasPrefix(line, " ") {
		line = strings.TrimSuffix(line, "\r")
	}
	line = plain.Text(line)
	if !styles.Colour || line == "" {
		return line
	}
	switch line[0] {
	case '+':
		return styles.Good.Render(line)
	case '-':
		return styles.Bad.Render(line)
	case '@':
		return styles.Faint.Render(line)
	case 'd':
		return styles.Strong.Render(line)
	}
	return line
}

// numbered is Colour with a heading for each file, and with line numbers: the old one for a deleted line, and
// otherwise the new one. The rest of a wrapped line has none, so it cannot pass for another line.
func numbered(patch string, styles console.Styles) string {
	var out strings.Builder
	var oldLine, newLine int
	inHunk := false
	for line := range strings.Lines(patch) {
		text := plain.Text(strings.TrimSuffix(line, "\n"))
		starts := hunk().FindStringSubmatch(line)
		switch {
		case starts != nil:
			oldLine, _ = strconv.Atoi(starts[1]) // only a number too large for any file fails
			newLine, _ = strconv.Atoi(starts[2])
			inHunk = true
			out.WriteString("      " + styles.Faint.Render(text) + "\n")
		case inHunk && strings.ContainsAny(line[:1], " +-"):
			number := newLine
			if line[0] == '-' {
				number = oldLine
			} else {
				newLine++
			}
			if line[0] != '+' {
				oldLine++
			}
			out.WriteString(styles.Faint.Render(fmt.Sprintf("%5d │", number)) + " " + colourLine(line, styles) + "\n")
		case strings.HasPrefix(line, "diff --git "):
			inHunk = false
			out.WriteString("\n" + styles.Strong.Render(heading(strings.TrimPrefix(text, "diff --git "))) + "\n")
		case strings.HasPrefix(line, "index "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "+++ "):
			// The heading has named the file.
		default:
			out.WriteString("      " + text + "\n")
		}
	}
	return out.String()
}

// heading shortens git's "a/PATH b/PATH" to the path, unless the two differ.
func heading(paths string) string {
	path := strings.TrimPrefix(paths[:len(paths)/2], "a/")
	if paths == "a/"+path+" b/"+path {
		return path
	}
	return paths
}
