package claude

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/base/pattern"
)

// A delegateLog follows the file of a sub-agent.
type delegateLog struct {
	tail
	// parent is the id of the call that began it, once a note beside the file has said so.
	parent string
}

// plainID matches an id that can stand in the name of a file.
var plainID = pattern.Lazy(`^[\w-]{1,100}$`)

// followDelegate begins to read the file of a sub-agent that a hook has named.
func (l *conversationLog) followDelegate(id string) {
	path := filepath.Join(strings.TrimSuffix(l.path, ".jsonl"), "subagents", "agent-"+id+".jsonl")
	known := slices.ContainsFunc(l.delegates, func(d *delegateLog) bool { return d.path == path })
	if !known && plainID().MatchString(id) {
		l.delegates = sharing.Keep(l.delegates, &delegateLog{tail: tail{path: path}})
	}
}

func (d *delegateLog) read(dir string) (events []agent.Event) {
	if d.parent == "" {
		var note struct{ ToolUseID string }
		_ = agent.ReadSettings(strings.TrimSuffix(d.path, ".jsonl")+".meta.json", &note) // it is tried again
		d.parent = note.ToolUseID
	}
	if d.parent == "" {
		return nil
	}
	for e := range d.entries() {
		if e.Type == "assistant" {
			events = append(events, said(e.Message.Content, dir, d.parent, true)...)
		} else {
			events = slices.Concat(events, e.permissions(), results(e.Message.Content))
		}
	}
	return events
}

const taskEnd = "<task-notification>"

var taskField = pattern.Lazy(
	`(?s)<(tool-use-id|status|summary|result)>(.*?)</(?:tool-use-id|status|summary|result)>`)

// takeTaskEnd takes the words in which Claude Code tells the model that work in the background has ended.
func (l *conversationLog) takeTaskEnd(text string) []agent.Event {
	fields := map[string]string{}
	for _, match := range taskField().FindAllStringSubmatch(text, -1) {
		fields[match[1]] = cmp.Or(fields[match[1]], match[2])
	}
	ended := taskLine{Call: fields["tool-use-id"], Status: fields["status"]}
	ended.Summary = cmp.Or(fields["result"], fields["summary"])
	if !slices.Contains(l.tools.Background, ended.Call) {
		return inform(fields["summary"]).Events
	}
	return append(l.readDelegates(), l.tools.taskEnded(envelope{}, ended).Events...)
}

func (l *conversationLog) readDelegates() (events []agent.Event) {
	for _, d := range l.delegates {
		events = append(events, d.read(l.tools.Dir)...)
	}
	return events
}
