package agent

import "encoding/json"

// An Editor is a Driver whose edit tools can be worked out in advance, and changed.
type Editor interface {
	// Edit reports false for a call that is not the edit of one text file.
	Edit(tool string, input json.RawMessage) (Edit, bool)
}

// An Edit is a tool call that changes one file.
type Edit struct {
	Path string
	// Apply returns what the call would make of the file, unless it would fail or that is in doubt.
	Apply func(before string) (after string, ok bool)
	// Revise returns the input with which the call gives another result, or nil if there is none.
	Revise func(before, after string) json.RawMessage
}
