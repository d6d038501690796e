package transcript

import (
	"strings"

	"rcd/internal/plain"
	"rcd/internal/protocol"
)

func fromEditor(sent *protocol.SentContext) string {
	if sent == nil {
		return ""
	}
	return " [from the editor: " + plain.Line(strings.Join(sent.Labels, "; ")) + "]"
}
