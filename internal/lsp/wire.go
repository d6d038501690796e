package lsp

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf16"
)

type object = map[string]any

// A position counts lines and UTF-16 units from zero.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct{ Start position }

// A finding is a diagnostic as a server sends it.
type finding struct {
	Range    span
	Severity int
	Code     json.RawMessage // a string or a number
	Source   string
	Message  string
}

// The severities of LSP.
const (
	severityError   = 1
	severityWarning = 2
	severityHint    = 4
)

func toURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// fromURI returns an absolute path, or the URI itself if it is not a file's.
func fromURI(uri string) string {
	if parsed, err := url.Parse(uri); err == nil && parsed.Scheme == "file" {
		return filepath.Clean(parsed.Path)
	}
	return uri
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func splitLines(text string) []string { return strings.Split(lineEnds.Replace(text), "\n") }

func lineAt(lines []string, index int) string {
	if index < 0 || index >= len(lines) {
		return ""
	}
	return lines[index]
}

// toColumn turns UTF-16 units into a column, which counts characters from one.
func toColumn(line string, units int) int {
	if line == "" { // perhaps it could not be read
		return max(0, units) + 1
	}
	column := 1
	for _, r := range line {
		if units <= 0 {
			break
		}
		units -= utf16.RuneLen(r)
		column++
	}
	return column
}

// toUnits is the inverse of toColumn, within the line.
func toUnits(line string, column int) int {
	runes := []rune(line)
	return len(utf16.Encode(runes[:min(column-1, len(runes))]))
}
