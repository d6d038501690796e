package agent

import (
	"bytes"
	"encoding/json"

	"rcd/internal/base/pattern"
)

var objectStart = pattern.Lazy(`\{\s*"`)

// CutBanner splits an agent's first output into the JSON object that it ends with, and what came before. A wrapper
// script may print anything ahead of the agent, with or without a newline. With no object, all of it is the banner.
func CutBanner(output []byte) (banner, object []byte) {
	const tries = 16 // each reads to the end of the output
	for _, at := range objectStart().FindAllIndex(output, tries) {
		if json.Valid(output[at[0]:]) {
			return bytes.TrimSpace(output[:at[0]]), output[at[0]:]
		}
	}
	return bytes.TrimSpace(output), nil
}
