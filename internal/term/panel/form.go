package panel

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/composer"
)

// labelWidth is the room for a field's name.
const labelWidth = 11

var (
	keySubmit    = bind("Enter", "start", "enter")
	keyNewline   = bind("Ctrl-J", "new line", "ctrl+j")
	keyNextField = bind("Tab", "next field", "tab")
	keyLastField = key.NewBinding(key.WithKeys("shift+tab"))
	keyNext      = bind("←→", "choose", "right")
	keyPrevious  = key.NewBinding(key.WithKeys("left"))
)

type field int

const (
	workspaceField field = iota
	agentField
	promptField
	fieldCount
)

// A form is the screen that starts a session. It holds its choices by name, so that they stay when the lists change.
type form struct {
	panel *panel
	focus field
	dir   string
	// agent is empty for the workspace's own.
	agent   string
	prompt  *composer.Composer
	sending bool
}

func (p *panel) openForm() {
	if len(p.machine.Workspaces) == 0 {
		p.tell("No workspace is open. Add one: rcd run DIR")
		return
	}
	if p.form == nil {
		unchanged := func(prompt string) string { return prompt } // no prompt here is a command of rcd's
		p.form = &form{panel: p, focus: promptField, prompt: composer.New("", unchanged)}
	}
	if p.form.workspace().Dir == "" {
		p.form.dir = p.likelyWorkspace()
	}
	p.open(p.form)
}

// likelyWorkspace is the one in which the panel was opened, or else the newest.
func (p *panel) likelyWorkspace() string {
	here, err := os.Stat(".")
	for _, w := range p.machine.Workspaces {
		if there, _ := os.Stat(w.Dir); err == nil && os.SameFile(here, there) {
			return w.Dir
		}
	}
	return p.machine.Workspaces[len(p.machine.Workspaces)-1].Dir
}

func (f *form) workspace() protocol.Workspace {
	for _, w := range f.panel.machine.Workspaces {
		if w.Dir == f.dir {
			return w
		}
	}
	return protocol.Workspace{}
}

func (f *form) chosenAgent() string { return cmp.Or(f.agent, f.workspace().Agent) }

func (f *form) update(message tea.Msg) tea.Cmd {
	pressed, isKey := message.(tea.KeyPressMsg)
	_, isPaste := message.(tea.PasteMsg)
	switch {
	case key.Matches(pressed, keyBack):
		f.panel.open(nil)
	case f.sending, !isKey && !isPaste:
	case key.Matches(pressed, keySubmit):
		return f.send()
	case key.Matches(pressed, keyNextField):
		f.focus = (f.focus + 1) % fieldCount
	case key.Matches(pressed, keyLastField):
		f.focus = (f.focus + fieldCount - 1) % fieldCount
	case f.focus == promptField || pressed.Text != "" || isPaste:
		f.focus = promptField
		f.panel.report(f.prompt.Update(message))
	case key.Matches(pressed, keyNext):
		f.choose(1)
	case key.Matches(pressed, keyPrevious):
		f.choose(-1)
	}
	return nil
}

func (f *form) choose(step int) {
	var names []string
	if f.focus == workspaceField {
		for _, w := range f.panel.machine.Workspaces {
			names = append(names, w.Dir)
		}
		f.dir = nextName(names, f.dir, step)
		return
	}
	for _, agent := range f.panel.machine.Agents {
		if agent.Available {
			names = append(names, agent.Name)
		}
	}
	f.agent = nextName(names, f.chosenAgent(), step)
}

// nextName returns the name that is step places from current, going round.
func nextName(names []string, current string, step int) string {
	if len(names) == 0 {
		return current
	}
	return names[(slices.Index(names, current)+step+len(names))%len(names)]
}

func (f *form) send() tea.Cmd {
	p := f.panel
	args := protocol.NewSessionArgs{Dir: f.dir, Agent: f.chosenAgent(), Prompt: strings.TrimSpace(f.prompt.Text())}
	if args.Prompt == "" {
		p.tell("Type what the agent is to do.")
		return nil
	}
	f.sending = true
	return call(p, protocol.NewSession, args, func(created protocol.Created, err error) tea.Cmd {
		f.sending = false
		if err != nil {
			p.report(err)
			return nil
		}
		p.form = nil
		if p.screen == f {
			p.open(nil)
			p.choose(created.ID)
			p.pairScreen = false
		}
		if created.Warning != "" {
			p.tell("warning: " + created.Warning)
		}
		return nil
	})
}

func (f *form) layout() []string {
	p, w := f.panel, f.workspace()
	label := func(of field, name string) string {
		if f.focus == of {
			return marker + p.styles.Strong.Render(cell(name, labelWidth))
		}
		return unmarked + cell(name, labelWidth)
	}
	workspace := label(workspaceField, "Workspace") + "‹ " + plain.Line(w.Name) + " ›  "
	about := plain.Line(fmt.Sprintf("%s, %s", f.dir, cmp.Or(string(w.Mode), "closed")))
	head := append(p.banner(p.width), p.styles.Strong.Render("Start a session"), "",
		workspace+p.styles.Faint.Render(tail(about, p.width-ansi.StringWidth(workspace))),
		label(agentField, "Agent")+"‹ "+plain.Line(f.chosenAgent())+" ›")
	keys := []key.Binding{keySubmit, keyNextField, keyNext, keyBack}
	if f.sending {
		keys = []key.Binding{worded(keyBack, "back, while it starts…")}
	} else if f.focus == promptField {
		keys = []key.Binding{keySubmit, keyNextField, keyNewline, keyBack}
	}
	foot := p.footer(p.width, keys)
	room, margin := max(1, p.height-len(head)-len(foot)), len(unmarked)+labelWidth
	f.prompt.Resize(p.width-margin, room)
	rows, cursor := f.prompt.View()
	lead := label(promptField, "Prompt")
	for i := range rows {
		rows[i], lead = lead+rows[i], strings.Repeat(" ", margin)
	}
	if f.focus == promptField {
		cursor.X, cursor.Y = cursor.X+margin, cursor.Y+len(head)
		p.cursor = cursor
	}
	return slices.Concat(head, padded(rows, room), foot)
}
