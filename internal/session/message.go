package session

import (
	"cmp"
	"strings"

	"rcd/internal/protocol"
)

// maxMessage keeps a commit's message within what one argument may hold.
const maxMessage = 64 << 10

// CleanMessage returns a typed message without its carriage returns, or otherwise if it is blank.
func CleanMessage(typed, otherwise string) (string, error) {
	if len(typed) > maxMessage {
		return "", protocol.Errorf(protocol.CodeTooLarge, "the text is over %d KiB", maxMessage>>10).
			Fix("write a shorter one")
	}
	if strings.Contains(typed, "\x00") {
		return "", protocol.Errorf(protocol.CodeInvalid, "the text holds a NUL character, which git does not take").
			Fix("leave it out")
	}
	return cmp.Or(strings.TrimSpace(strings.ReplaceAll(typed, "\r\n", "\n")), otherwise), nil
}
