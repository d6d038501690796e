package claude

import (
	"encoding/json"
	"maps"
	"strings"

	"rcd/internal/agent"
)

// Edit implements agent.Editor.
func (driver) Edit(tool string, input json.RawMessage) (agent.Edit, bool) {
	c := inspect(tool, input)
	edit := agent.Edit{Path: c.text("file_path"), Apply: c.replace, Revise: c.replacing}
	if tool == "Write" {
		edit.Apply = func(string) (string, bool) { return c.text("content"), true }
		edit.Revise = func(_, after string) json.RawMessage { return c.with(object{"content": after}) }
	}
	return edit, (tool == "Write" || tool == "Edit") && c.check() == nil && !strings.HasPrefix(edit.Path, "~")
}

func (c call) with(changed object) json.RawMessage {
	input := maps.Clone(c.fields)
	for name, value := range changed {
		input[name] = encode(value)
	}
	return encode(input)
}

// withLF is a file as the Edit tool reads it, and the line end that it writes back. Mixed ones give none.
func withLF(file string) (text, lineEnd string) {
	switch text = strings.ReplaceAll(file, "\r\n", "\n"); strings.Count(file, "\r\n") {
	case 0:
		return text, "\n"
	case strings.Count(file, "\n"):
		return text, "\r\n"
	}
	return text, ""
}

func (c call) replace(before string) (after string, ok bool) {
	text, lineEnd := withLF(before)
	from, to := c.text("old_string"), c.text("new_string")
	if from == "" {
		return to, before == ""
	}
	found := strings.Count(text, from)
	if to == "" && !strings.HasSuffix(from, "\n") && strings.Contains(text, from+"\n") { // it deletes the line's end too
		from += "\n"
	}
	ok = lineEnd != "" && !strings.Contains(to, "\r") && (found == 1 || found > 1 && string(c.fields["replace_all"]) == "true")
	return strings.ReplaceAll(strings.ReplaceAll(text, from, to), "\n", lineEnd), ok
}

// replacing names as few lines as are unique, since the model is shown this input.
func (c call) replacing(before, after string) json.RawMessage {
	if before == "" {
		return c.with(object{"new_string": after})
	}
	from, lineEnd := withLF(before)
	to, _ := withLF(after)
	if strings.ReplaceAll(to, "\n", lineEnd) != after || from == to || to == "" {
		return nil
	}
	old, new := strings.SplitAfter(from, "\n"), strings.SplitAfter(to, "\n")
	head, tail := 0, 0
	for head < min(len(old), len(new)) && old[head] == new[head] {
		head++
	}
	for tail < min(len(old), len(new))-head && old[len(old)-1-tail] == new[len(new)-1-tail] {
		tail++
	}
	for context := 1; ; context *= 2 {
		head, tail = max(0, head-context), max(0, tail-context)
		part := strings.Join(old[head:len(old)-tail], "")
		if strings.Index(from, part) == strings.LastIndex(from, part) {
			return c.with(object{"old_string": part, "new_string": strings.Join(new[head:len(new)-tail], ""), "replace_all": false})
		}
	}
}
