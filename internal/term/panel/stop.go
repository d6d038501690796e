package panel

import (
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"rcd/internal/client"
	"rcd/internal/protocol"
)

const (
	// listPatience is how long Ctrl-C waits to learn what is running, before it asks anyway.
	listPatience = 2 * time.Second
	// repeatWithin is how soon after the Ctrl-C that left another screen a second one may have been meant for that too.
	repeatWithin = time.Second
)

// running says what a stop would cut short in a session. It is empty if nothing.
func running(s protocol.Session) string {
	var what []string
	switch {
	case s.State == protocol.Working, s.State == protocol.Waiting, s.State == protocol.Starting:
		what = append(what, string(s.State))
	case s.Delegating:
		what = append(what, "a sub-agent is working")
	}
	if s.Desk != nil {
		what = append(what, "at the desk")
	}
	if s.Setup == protocol.SetupRunning {
		what = append(what, "its setup is running")
	}
	if s.Execs > 0 {
		what = append(what, counted(s.Execs, "command")+" running")
	}
	if len(s.Shells) > 0 {
		what = append(what, counted(len(s.Shells), "terminal")+" open")
	}
	return strings.Join(what, ", ")
}

func stoppable(s protocol.Session) bool { return s.State == protocol.Idle || running(s) != "" }

func (p *panel) askToStop(s protocol.Session) tea.Cmd {
	if !stoppable(s) {
		p.tell("Nothing runs in " + title(s) + ".")
		return nil
	}
	details := []string{"Its agent, commands and terminals end. Its files stay, and a prompt resumes it."}
	if what := running(s); what != "" {
		details = append(details, "Now: "+what+".")
	}
	return p.ask(title(s), details, "Stop this session?", func() tea.Cmd {
		p.tell("Stopping " + title(s) + "…")
		return call(p, protocol.Stop, protocol.SessionArgs{Session: s.ID}, func(_ protocol.None, err error) tea.Cmd {
			p.tell("Stopped " + title(s) + ".")
			p.report(err)
			return nil
		})
	})
}

// quit leaves, after a question if anything would be lost. The daemon is asked what runs, since the last snapshot may
// be older than a turn.
func (p *panel) quit() tea.Cmd {
	if !p.owner {
		return p.leaveUnless(nil)
	}
	list := func(ctx context.Context, c *client.Client) (protocol.SessionList, error) {
		ctx, cancel := context.WithTimeout(ctx, listPatience)
		defer cancel()
		return client.Call(ctx, c, protocol.ListSessions, protocol.ListArgs{Recent: true, Brief: true})
	}
	return await(p, list, func(list protocol.SessionList, err error) tea.Cmd {
		if p.screen != nil {
			return nil // the question is there already, or the person has gone on to something else
		}
		var losses []string
		if err != nil {
			losses = append(losses, "The daemon has not said what is running: "+err.Error())
		}
		for _, s := range list.Sessions {
			if what := running(s); what != "" {
				losses = append(losses, title(s)+": "+what)
			}
		}
		if p.landing > 0 {
			losses = append(losses, "A commit or merge is under way.")
		}
		return p.leaveUnless(losses)
	})
}

func (p *panel) leaveUnless(losses []string) tea.Cmd {
	if p.form != nil && !p.form.prompt.Empty() {
		losses = append(losses, "The prompt that you typed for a new session has not been sent.")
	}
	if len(losses) == 0 && p.owner && p.now.Sub(p.backedOutAt) < repeatWithin {
		losses = append(losses, "No agent is working, but the phone cannot reach this machine without rcd.")
	}
	switch {
	case len(losses) == 0:
		return p.leave()
	case p.owner:
		return p.ask("Stopping rcd ends all that runs in its sessions", losses, "Stop rcd?", p.leave)
	}
	return p.ask("The sessions go on without this panel", losses, "Leave?", p.leave)
}

func (p *panel) leave() tea.Cmd {
	p.left = true
	return tea.Quit
}
