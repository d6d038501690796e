package jsonsize

import (
	"bytes"
	"unicode/utf8"

	"rcd/internal/base/pattern"
)

// maxDepth leaves room for the message around a value, within the 256 levels that jq reads.
const maxDepth = 100

// TooDeep reports whether text nests lists and objects more deeply than common parsers read.
func TooDeep(text []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= maxDepth; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxDepth
}

// escape matches a surrogate pair, a surrogate on its own, or the start of any other escape. The last keeps an
// escaped backslash from passing for the start of a surrogate.
var escape = pattern.Lazy(`(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\ud[89a-f][0-9a-f]{2}|\\.`)

// Mend replaces what is no Unicode in a JSON text with U+FFFD: bytes that are not UTF-8, and halves of surrogate
// pairs. Go passes both on in raw JSON, and stricter parsers then refuse the whole message.
func Mend(text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
	}
	if !bytes.Contains(text, []byte(`\u`)) {
		return text
	}
	const lone = `\ufffd`
	return escape().ReplaceAllFunc(text, func(match []byte) []byte {
		if len(match) == len(lone) {
			return []byte(lone)
		}
		return match
	})
}
