package main

import (
	"context"
	"errors"
	"os"
	"time"

	"rcd/internal/protocol"
	"rcd/internal/term/attach"
	"rcd/internal/term/panel"
)

// sayPatience is how long the daemon waits for its terminal to take a line.
const sayPatience = time.Second

// panelOptions describes a panel on this terminal. It is the owner's if this process is the daemon.
func (a *app) panelOptions(owner bool) panel.Options {
	drafts := attach.Drafts{}
	show := func(ctx context.Context, session string) error { return a.attachFromPanel(ctx, session, drafts) }
	return panel.Options{Dial: a.dialQuietly, Attach: show, In: os.Stdin, Out: os.Stdout, Owner: owner}
}

// attachFromPanel runs in the panel's process, since a child of the daemon would have only an agent's rights. It
// refuses a handoff, which would put the agent's program in the place of that process.
func (a *app) attachFromPanel(ctx context.Context, session string, drafts attach.Drafts) error {
	err := a.follow(ctx, attach.Options{Session: session, Drafts: drafts})
	if errors.Is(err, attach.ErrHandOff) {
		return protocol.Errorf(protocol.CodeInvalid, "a handoff needs a terminal of its own; the session goes on").
			Fix("run this in another: rcd handoff %s", session)
	}
	return err
}

// sayBriefly is say for the daemon, which a terminal that takes no output must not hold up.
func sayBriefly(line string) {
	said := make(chan struct{})
	go func() {
		defer close(said)
		say(line)
	}()
	select {
	case <-said:
	case <-time.After(sayPatience):
	}
}
