package agent

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Send is the Step that gives the agent each value as a line of JSON.
func Send[T any](lines ...T) (step Step) {
	for _, line := range lines {
		step.Input = append(step.Input, []byte(JSON(line, "")))
	}
	return step
}

// Report is the Step that holds only events.
func Report(events ...Event) Step { return Step{Events: events} }

// Then is s followed by next.
func (s Step) Then(next Step) Step {
	return Step{append(s.Events, next.Events...), append(s.Input, next.Input...)}
}

// JSON writes a value, on one line if indent is empty. Any raw JSON in it must
// have been parsed before, so that this cannot fail.
func JSON(value any, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}

// Diff is the body of a protocol.DetailDiff for one file.
func Diff(path, before, after string) string {
	path = OneLine(path)
	return cmp.Or(udiff.Unified(path, path, before, after), "--- "+path+"\n+++ "+path+"\n")
}

// OneLine quotes text that could otherwise pose as further lines.
func OneLine(text string) string {
	if strings.ContainsAny(text, "\r\n") {
		return strconv.Quote(text)
	}
	return text
}

// Images finds the images in a list of content blocks, as MCP or Anthropic's API has them.
func Images(list json.RawMessage) (images []string) {
	var blocks []struct {
		Type, Data string
		Source     struct{ Data string }
	}
	_ = json.Unmarshal(list, &blocks) // what has another shape is no image
	for _, b := range blocks {
		if data := b.Data + b.Source.Data; b.Type == "image" && data != "" {
			images = append(images, data)
		}
	}
	return images
}
