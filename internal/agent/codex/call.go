package codex

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// describe shows an item as a tool call, if it is one.
func (a *adapter) describe(it item) (call agent.ToolCall, isCall bool) {
	call.ID = it.ID
	switch it.Type {
	case "commandExecution":
		call.Name, call.Detail = "shell", a.commandDetail(it.Command, it.Cwd)
		call.Activity = phrase("Running", call.Detail.Body.Text)
	case "fileChange":
		paths := make([]string, len(it.Changes))
		for i, c := range it.Changes {
			paths[i] = strings.TrimPrefix(c.Path, a.Dir+"/")
		}
		call.Name = "apply_patch"
		call.Activity = phrase("Editing", strings.Join(paths, ", "))
		call.Detail = patchDetail(it.Changes)
		call.Files = paths
		a.Turn.Patch = plain.Head(it.ID, maxID)
		a.Turn.Patched = phrase("Edit", strings.Join(paths, ", "))
	case "mcpToolCall":
		call.Name, call.Detail = it.Server+"."+it.Tool, jsonDetail(it.Arguments)
		call.Activity = phrase("Using", call.Name)
		a.Turn.MCPCall = plain.Head(it.ID, maxID)
		a.Turn.MCPInput = plain.Head(call.Name+call.Detail.Body.Text, maxSaid)
	case "dynamicToolCall", "functionCallOutput": // these come from other clients, in an imported thread
		call.Name, call.Detail = it.Tool+it.Name, jsonDetail(it.Arguments)
		call.Activity = phrase("Using", call.Name)
	case "webSearch":
		call.Name = "web_search"
		call.Activity, call.Detail = describeSearch(it)
	case "sleep":
		length := plain.Duration(time.Duration(it.DurationMs) * time.Millisecond)
		call.Name, call.Activity = "sleep", "Sleeping for up to "+length
		call.Detail = jsonDetail(object{"duration": length})
	case "imageGeneration":
		call.Name, call.Activity = "image_generation", phrase("Drawing", cmp.Or(it.RevisedPrompt, "an image"))
		call.Detail = jsonDetail(object{"prompt": it.RevisedPrompt})
	case "imageView":
		call.Name = "view_image"
		call.Activity = phrase("Reading", it.Path)
		call.Detail = jsonDetail(object{"path": it.Path})
	case "collabAgentToolCall":
		call.Name = it.Tool
		call.Activity = phrase("Delegating:", cmp.Or(it.Prompt, it.Tool))
		call.Detail = jsonDetail(object{"prompt": it.Prompt})
		if it.Tool == "wait" {
			call.Activity = "Waiting for sub-agents"
		}
		call.Delegates = it.Tool == "spawnAgent"
	default:
		return call, false
	}
	return call, true
}

func describeSearch(it item) (activity string, _ protocol.Detail) {
	query := cmp.Or(strings.Join(it.Action.Queries, "; "), it.Query)
	switch {
	case it.Action.Pattern != "":
		return phrase("Searching a page for", it.Action.Pattern),
			jsonDetail(object{"url": it.Action.URL, "pattern": it.Action.Pattern})
	case it.Action.URL != "":
		return phrase("Reading", it.Action.URL), jsonDetail(object{"url": it.Action.URL})
	case query != "":
		return phrase("Searching the web for", query), jsonDetail(object{"query": query})
	}
	return "Searching the web", jsonDetail(object{})
}

func phrase(verb, subject string) string { return verb + " " + plain.Short(subject, maxSubject) }

func jsonDetail(value any) protocol.Detail {
	return protocol.Detail{Kind: protocol.DetailJSON, Body: protocol.Body{Text: agent.JSON(value, "  ")}}
}

// shellCall matches a wrapper such as `/bin/bash -lc 'make'`, so that only the command inside is shown. A command with
// any harder quoting is shown with its wrapper.
var shellCall = pattern.Lazy(`^(?:/usr)?/bin/(?:ba|z)?sh -l?c (?:'([^']+)'|([\w./-]+))$`)

func (a *adapter) commandDetail(command, dir string) protocol.Detail {
	if match := shellCall().FindStringSubmatch(command); match != nil {
		command = match[1] + match[2]
	}
	detail := protocol.Detail{Kind: protocol.DetailCommand, Body: protocol.Body{Text: command}}
	if dir != "" && dir != a.Dir {
		detail.Notes = []string{"directory: " + agent.OneLine(dir)}
	}
	return detail
}

// patchDetail joins a patch's changes into one diff. Codex sends the whole text of an added or deleted file, and hunks
// for the others.
func patchDetail(changes []change) protocol.Detail {
	var diff strings.Builder
	var notes []string
	for _, c := range changes {
		switch c.Kind.Type {
		case "add":
			diff.WriteString(agent.Diff(c.Path, "", c.Diff))
		case "delete":
			diff.WriteString(agent.Diff(c.Path, c.Diff, ""))
			notes = append(notes, "Deletes "+agent.OneLine(c.Path))
		default:
			from := agent.OneLine(c.Path)
			to := agent.OneLine(cmp.Or(c.Kind.MovePath, c.Path))
			fmt.Fprintf(&diff, "--- %s\n+++ %s\n%s\n", from, to, strings.TrimSuffix(c.Diff, "\n"))
		}
	}
	return protocol.Detail{Kind: protocol.DetailDiff, Body: protocol.Body{Text: diff.String()}, Notes: notes}
}
