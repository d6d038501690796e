package claude

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

const (
	// maxEntry fits a message with several images.
	maxEntry = 64 << 20
	// maxPast and maxPastBytes bound the history that is shown. The model still has all of it.
	maxPast      = 1000
	maxPastBytes = 32 << 20
)

// An entry is a line of the file in which Claude Code keeps a conversation.
type entry struct {
	Type, Cwd                             string
	AITitle, CustomTitle                  string
	Timestamp                             time.Time
	IsSidechain, IsMeta, IsCompactSummary bool
	Message                               struct{ Content content }
	size                                  int
}

// readEntries visits entries until visit returns false. It skips the lines that it cannot read, such as one still being
// written.
func readEntries(file io.Reader, visit func(entry) (more bool)) error {
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxEntry)
	for lines.Scan() {
		e := entry{size: len(lines.Bytes())}
		if json.Unmarshal(lines.Bytes(), &e) != nil || e.IsSidechain || e.IsMeta || e.IsCompactSummary {
			continue
		}
		if !visit(e) {
			break
		}
	}
	return lines.Err()
}

var (
	// injected matches the text that Claude Code itself adds to a conversation as if the user had typed it.
	injected = pattern.Lazy(
		`^\s*(<(local-command-|command-|system-reminder|task-notification|ide_|bash-)|\[Request interrupted)`)
	typedCommand = pattern.Lazy(`<command-(?:name|args)>([^<]*)<`)
	shellCommand = pattern.Lazy(`(?s)^<bash-input>(.*)</bash-input>`)
	// pasted matches what the user pasted, with the tags that Claude Code puts around it.
	pasted = pattern.Lazy(`(?s)<pasted_content id="[0-9a-f]+">\n(.*?)\n?</pasted_content id="[0-9a-f]+">`)
)

// prompt is what the person typed or pasted, if anything.
func (e entry) prompt() string {
	return strings.TrimSpace(pasted().ReplaceAllString(e.rawPrompt(), "$1"))
}

// topic is the start of a prompt. What was typed says more about it than what was pasted.
func (e entry) topic() string {
	typed := strings.TrimSpace(pasted().ReplaceAllString(e.rawPrompt(), " "))
	if typed == "" {
		typed = e.prompt()
	}
	return strings.Clone(plain.Head(typed, maxNotes))
}

func (e entry) rawPrompt() string {
	var typed []string
	for _, b := range e.Message.Content {
		switch {
		case e.Type != "user":
		case b.Type == "image":
			typed = append(typed, "[image]")
		case !injected().MatchString(b.Text):
			typed = append(typed, b.Text)
		case shellCommand().MatchString(b.Text):
			typed = append(typed, "!"+shellCommand().FindStringSubmatch(b.Text)[1])
		default:
			for _, part := range typedCommand().FindAllStringSubmatch(b.Text, -1) {
				typed = append(typed, part[1])
			}
		}
	}
	return strings.TrimSpace(strings.Join(typed, " "))
}

func (driver) History(place agent.Place, conversation string, since time.Time) ([]agent.Event, error) {
	files := transcripts(place)
	i := slices.IndexFunc(files, func(f transcriptFile) bool { return f.id == conversation })
	if i < 0 {
		return nil, fmt.Errorf("find conversation %s: %w", conversation, os.ErrNotExist)
	}
	file, err := os.Open(files[i].path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return history(file, place.Dir, since)
}

// history reads the past of a conversation that worked in dir.
func history(file io.Reader, dir string, since time.Time) (events []agent.Event, _ error) {
	var kept []entry
	var size, dropped int
	err := readEntries(file, func(e entry) bool {
		if (e.Type == "user" || e.Type == "assistant") && e.Timestamp.After(since) {
			kept = append(kept, e)
			size += e.size
		}
		for len(kept) > maxPast || size > maxPastBytes {
			size -= kept[0].size
			dropped++
			kept[0] = entry{} // so that its content can be collected
			kept = kept[1:]
		}
		return true
	})
	if dropped > 0 {
		text := fmt.Sprintf("%d earlier messages are not shown.", dropped)
		events = append(events, agent.Notice{Level: protocol.LevelInfo, Text: text})
	}
	for _, e := range kept {
		events = append(events, agent.Dated{At: e.Timestamp})
		if e.Type == "assistant" {
			events = append(events, said(e.Message.Content, dir, "", true)...)
			continue
		}
		events = append(events, results(e.Message.Content)...)
		if prompt := e.prompt(); prompt != "" {
			events = append(events, agent.Prompted{Text: prompt})
		}
	}
	return events, err
}
