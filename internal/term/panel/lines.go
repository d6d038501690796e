package panel

import (
	"context"
	"fmt"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/reconnect"
)

// printLines prints each fact when it becomes true. The output may well be a
// log, so it holds no pairing secret, and no title or activity, which quote prompts.
func printLines(ctx context.Context, o Options) error {
	events, stop := connect(ctx, o)
	defer stop()
	var m model
	var printed map[string]bool
	for {
		var event reconnect.Event
		select {
		case <-ctx.Done():
			return nil
		case event = <-events:
		}
		var lines []string
		switch {
		case event.Failed != nil:
			return event.Failed
		case event.Connected != nil:
			if err := watch(ctx, event.Connected); err != nil {
				return err
			}
		case event.Lost:
			m, printed = model{}, nil
			if !o.Owner {
				lines = append(lines, "the daemon is not answering; waiting for it to come back")
			}
		default:
			for _, device := range m.apply(event.Message) {
				lines = append(lines, pairedNews(device))
			}
			if m.synced {
				now := map[string]bool{}
				for _, fact := range m.facts() {
					now[fact] = true
					if !printed[fact] {
						lines = append(lines, fact)
					}
				}
				printed = now
			}
		}
		if len(lines) == 0 {
			continue
		}
		// If this process is the daemon, it must go on after its output has closed.
		if _, err := fmt.Fprintln(o.Out, strings.Join(lines, "\n")); err != nil && !o.Owner {
			return err
		}
	}
}

func (m *model) facts() []string {
	var facts []string
	add := func(format string, args ...any) { facts = append(facts, plain.Line(fmt.Sprintf(format, args...))) }
	add("rcd %s on %s", m.machine.Version, m.machine.Name)
	add("link %s %s", linkState(m.machine.Bridge), m.machine.Bridge.URL)
	for _, root := range m.machine.Roots {
		add("root %s", root)
	}
	for _, w := range m.machine.Workspaces {
		if w.Branch == "" {
			add("workspace %s (%s)", w.Dir, w.Mode)
		} else {
			add("workspace %s (%s, on %s)", w.Dir, w.Mode, w.Branch)
		}
	}
	for _, p := range problems(m.machine) {
		if p.Remedy == "" {
			add("%s: %s", p.Level, p.Message)
		} else {
			add("%s: %s (%s)", p.Level, p.Message, p.Remedy)
		}
	}
	if m.machine.Bridge.State != protocol.BridgeRefused {
		add("to pair a phone, run: rcd pair")
	}
	for _, move := range m.machine.Bridge.Moves {
		add("%s asks to move to %s; if it shows %s, run: rcd reach confirm %[3]s", move.Name, move.To, move.Code)
	}
	for _, s := range m.sessions {
		add("session %s %s", s.ID, s.State)
		for _, approval := range s.Approvals {
			add("session %s asks to use %s: approval %s", s.ID, approval.Tool, approval.ID)
		}
	}
	return facts
}
