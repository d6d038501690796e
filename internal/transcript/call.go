package transcript

import (
	"strings"

	"rcd/internal/plain"
)

// Call names a tool call on one line, without saying the tool's name twice.
func Call(tool, summary string) string {
	if strings.HasPrefix(summary, tool+" ") {
		return plain.Line(summary)
	}
	return plain.Line(tool + ": " + summary)
}
