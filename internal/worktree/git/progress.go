package git

import (
	"io"
	"strconv"
	"strings"

	"rcd/internal/base/pattern"
)

// progressLine matches "Receiving objects:  45% (9/20)", and the same from the server.
var progressLine = pattern.Lazy(`^(?:remote: )?([A-Z][a-z ]{1,40}): +(\d{1,3})% \(`)

// chatter matches the lines around those, which explain no failure.
var chatter = pattern.Lazy(`^(Cloning into |remote: (Enumerating objects|Total \d))`)

// OnProgress has report called for each line of a command's --progress. A failure does not quote those lines.
func (g Command) OnProgress(report func(phase string, percent int)) Command {
	g.report = report
	return g
}

// A progressFilter takes the lines of progress out of what git prints, and passes the rest on.
type progressFilter struct {
	report func(phase string, percent int)
	rest   io.Writer
	line   []byte
}

func (f *progressFilter) Write(p []byte) (int, error) {
	for _, char := range p {
		if char == '\r' || char == '\n' {
			f.endLine()
		} else if len(f.line) < MaxTail {
			f.line = append(f.line, char)
		}
	}
	return len(p), nil
}

func (f *progressFilter) endLine() {
	line := strings.TrimSpace(string(f.line))
	f.line = f.line[:0]
	if match := progressLine().FindStringSubmatch(line); match != nil {
		percent, _ := strconv.Atoi(match[2])
		f.report(match[1], min(percent, 100))
	} else if line != "" && !chatter().MatchString(line) {
		_, _ = io.WriteString(f.rest, line+"\n")
	}
}
