package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode"

	"rcd/internal/transcript"
)

// printJSON writes value on one line of standard output. It escapes the
// controls that encoding/json leaves alone, which a terminal would obey.
func printJSON(value any) error {
	var encoded, out strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	_, err := os.Stdout.WriteString(out.String())
	return err
}

func printTable(rows [][]string) error {
	_, err := os.Stdout.WriteString(transcript.Table(rows))
	return err
}
