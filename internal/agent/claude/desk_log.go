package claude

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/agent"
	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// A tail reads the lines that are added to a file.
type tail struct {
	path   string
	offset int64
}

// entries yields those that are new and whole. It skips any that it cannot read.
func (t *tail) entries() iter.Seq[deskEntry] {
	return func(yield func(deskEntry) bool) {
		info, err := os.Stat(t.path)
		if err != nil || !info.Mode().IsRegular() || info.Size() == t.offset {
			return
		}
		t.offset = min(t.offset, info.Size()) // Claude Code has taken back its last entries
		file, err := os.Open(t.path)
		if err != nil {
			return
		}
		defer file.Close()
		for lines := bufio.NewReader(io.NewSectionReader(file, t.offset, maxEntry)); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil && len(line) < maxEntry {
				return
			}
			t.offset += int64(len(line))
			var e deskEntry
			if json.Unmarshal(line, &e) == nil && !yield(e) {
				return
			}
		}
	}
}

// A deskEntry is an entry with what a conversation in progress needs of it.
type deskEntry struct {
	entry
	UUID, Subtype     string
	IsAPIErrorMessage bool
	Content           json.RawMessage
	Result            json.RawMessage `json:"toolUseResult"`
	// DeniedBeforeRun marks the result of a call whose dialog was cancelled, which has no Permission.
	DeniedBeforeRun bool                              `json:"toolDenialBeforeRun"`
	Permission      struct{ Decision, Source string } `json:"permissionDecision"`
	Attachment      struct {
		Type, CommandMode string
		Prompt            content
	}
	Message struct {
		ID, Model  string
		StopReason string `json:"stop_reason"`
		Usage      apiUsage
		Content    content
	}
}

// permissions says, for each call that an entry has the result of, whether that was allowed and whether by the desk.
func (e deskEntry) permissions() (events []agent.Event) {
	for _, b := range e.Message.Content {
		if b.Type != "tool_result" {
			continue
		}
		settled := agent.Settled{ID: b.ToolUseID, First: strings.HasPrefix(e.Permission.Source, "user")}
		switch {
		case e.Permission.Decision == "accept":
			settled.Verdict = protocol.Allow
		case e.Permission.Decision == "reject":
			settled.Verdict = protocol.Deny
		case e.DeniedBeforeRun:
			settled.Verdict, settled.First = protocol.Deny, true
		}
		events = append(events, settled)
	}
	return events
}

// A conversationLog turns the file of a conversation into events as it grows.
type conversationLog struct {
	tail
	id string
	// tools keeps the task list and the calls in the background, as for a run without a terminal.
	tools     adapter
	delegates []*delegateLog
	// grew is when an entry was last read.
	grew time.Time
	// resumable is set once the conversation has been reported, which waits until there is one to resume.
	resumable bool
	inTurn    bool
	// answered is set while the turn's last entry is an answer that asks for no tool.
	answered bool
	// spent adds up the turn's model calls but the latest, which is reply and has the id replyID.
	spent, reply   tally
	replyID, model string
}

func newConversationLog(id, path, dir string) *conversationLog {
	return &conversationLog{tail: tail{path: path}, id: id, tools: adapter{Dir: dir}}
}

// skipPast passes over what the file has already, and returns that as History does.
func (l *conversationLog) skipPast() []agent.Event {
	file, err := os.Open(l.path)
	if err != nil {
		return nil
	}
	defer file.Close()
	l.offset, _ = file.Seek(0, io.SeekEnd) // a failure leaves it to be read as new
	events, _ := history(io.NewSectionReader(file, 0, l.offset), l.tools.Dir, time.Time{})
	return events
}

// read yields the events of each new entry.
func (l *conversationLog) read() iter.Seq[[]agent.Event] {
	return func(yield func([]agent.Event) bool) {
		for e := range l.entries() {
			l.grew = time.Now()
			if events := l.take(e); len(events) > 0 && !yield(append(l.announce(), events...)) {
				return
			}
		}
	}
}

func (l *conversationLog) announce() []agent.Event {
	if l.resumable {
		return nil
	}
	l.resumable = true
	return []agent.Event{agent.Conversing{ID: l.id}}
}

func (l *conversationLog) take(e deskEntry) []agent.Event {
	switch {
	case e.IsSidechain, e.IsMeta, e.IsCompactSummary:
	case e.Type == "assistant":
		return l.takeAnswer(e)
	case e.Type == "user":
		return l.takeUser(e)
	case e.Attachment.Type == "queued_command" && e.Attachment.CommandMode == "prompt":
		return prompted(e.Attachment.Prompt)
	case e.Attachment.Type == "queued_command" && strings.HasPrefix(e.Attachment.Prompt.text(), taskEnd):
		return l.takeTaskEnd(e.Attachment.Prompt.text())
	case e.Subtype == "local_command":
		return commandEvents(output(e.Content))
	case e.Subtype == "turn_duration":
		return l.end(protocol.TurnDone, "")
	case e.Subtype == "compact_boundary":
		return inform("The conversation so far was summarised to make room.").Events
	case e.AITitle != "" || e.CustomTitle != "":
		return []agent.Event{agent.Title{Text: cmp.Or(e.CustomTitle, e.AITitle)}}
	}
	return nil
}

var commandOutput = pattern.Lazy(`(?s)^<local-command-std(?:out|err)>(.*?)</local-command-std`)

// commandEvents reads the entry of a command, or that of what it printed.
func commandEvents(text string) []agent.Event {
	match := commandOutput().FindStringSubmatch(text)
	if match == nil {
		return prompted(content{{Type: "text", Text: text}})
	}
	printed := strings.TrimSpace(ansi.Strip(match[1]))
	if printed == "" || printed == "(no content)" {
		return nil
	}
	return inform(plain.Head(printed, maxNotes)).Events
}

func prompted(blocks content) []agent.Event {
	typed := entry{Type: "user"}
	typed.Message.Content = blocks
	if text := typed.prompt(); text != "" {
		return []agent.Event{agent.Prompted{Text: text}}
	}
	return nil
}

func (l *conversationLog) begin() []agent.Event {
	if l.inTurn {
		return nil
	}
	l.inTurn = true
	return []agent.Event{agent.TurnBegan{}}
}

func (l *conversationLog) takeAnswer(e deskEntry) []agent.Event {
	m := e.Message
	if e.IsAPIErrorMessage {
		said := "The agent failed: " + plain.Short(m.Content.text(), maxNotes)
		return append(l.begin(), l.end(protocol.TurnFailed, said)...)
	}
	if m.Model == "<synthetic>" { // Claude Code's own filler, such as after an interrupt
		return nil
	}
	events := l.begin()
	if m.Model != l.model {
		l.model = m.Model
		events = append(events, agent.Model{Name: m.Model})
	}
	if m.ID != l.replyID {
		l.spent, l.replyID = l.spent.plus(l.reply), m.ID
	}
	l.reply, l.answered = m.Usage.tally(), m.StopReason == "end_turn"
	return append(events, said(m.Content, l.tools.Dir, "", true)...)
}

func (c content) text() string {
	var all strings.Builder
	for _, b := range c {
		all.WriteString(b.Text)
	}
	return all.String()
}

func (l *conversationLog) takeUser(e deskEntry) []agent.Event {
	blocks := e.Message.Content
	text := blocks.text()
	switch {
	case strings.HasPrefix(text, "[Request interrupted by user"):
		return l.end(protocol.TurnInterrupted, "")
	case strings.HasPrefix(text, taskEnd):
		return l.takeTaskEnd(text)
	case strings.HasPrefix(text, "<") && injected().MatchString(text):
		return commandEvents(text) // a slash or shell command, which begins a turn only if the model then answers
	}
	line := messageLine{Result: e.Result}
	line.Message.Content = blocks
	// A sub-agent's last words come before the result of its call.
	events := slices.Concat(l.readDelegates(), e.permissions(), l.tools.toolResults(envelope{}, line).Events)
	if typed := prompted(blocks); typed != nil {
		l.answered = false
		events = append(append(events, typed...), l.begin()...)
	}
	return events
}

// endUnmarked ends a turn whose end the file does not have.
func (l *conversationLog) endUnmarked() []agent.Event {
	if l.answered {
		return l.end(protocol.TurnDone, "")
	}
	return l.end(protocol.TurnInterrupted, "")
}

func (l *conversationLog) end(outcome protocol.Outcome, message string) []agent.Event {
	if !l.inTurn {
		return nil
	}
	end := agent.TurnEnd{Outcome: outcome, Message: message}
	if total := l.spent.plus(l.reply); total.tokens() > 0 {
		end.Usage = &protocol.Usage{InputTokens: total.read(), OutputTokens: total.Output}
	}
	l.inTurn, l.answered, l.spent, l.reply = false, false, tally{}, tally{}
	return []agent.Event{end}
}
