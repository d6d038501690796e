package panel

import (
	"context"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/reconnect"
)

// gatherFor lets a burst of snapshots share one layout.
const gatherFor = 30 * time.Millisecond

func connect(ctx context.Context, o Options) (events <-chan reconnect.Event, stop func()) {
	patience := reconnect.Patience
	if o.Owner {
		patience = 0
	}
	return reconnect.Start(ctx, nil, o.Dial, patience)
}

// watch subscribes to the machine and its recent sessions. It ignores a lost connection, which comes as the next event.
func watch(ctx context.Context, c *client.Client) error {
	_, err := client.Call(ctx, c, protocol.Watch, protocol.WatchArgs{Recent: true})
	if !errors.Is(err, client.ErrDisconnected) && ctx.Err() == nil {
		return err
	}
	return nil
}

// listen waits for the daemon's next events. Only one call is under way at a time, so a stalled screen leaves the rest
// with the daemon, which skips to the newest.
func (p *panel) listen() tea.Msg {
	var burst []reconnect.Event
	var over <-chan time.Time
	for {
		select {
		case <-p.ctx.Done():
			return tea.Quit()
		case <-over:
			return burst
		case event := <-p.events:
			if event.Connected != nil {
				reconnect.Attend(p.ctx, event.Connected)
				event.Failed = watch(p.ctx, event.Connected)
			}
			burst = append(burst, event)
			if over == nil {
				over = time.After(gatherFor)
			}
		}
	}
}

func (p *panel) hear(burst []reconnect.Event) tea.Cmd {
	for _, event := range burst {
		switch {
		case event.Failed != nil:
			p.failure = event.Failed
			return p.leave()
		case event.Connected != nil:
			p.client = event.Connected
		case event.Lost:
			p.client, p.model, p.lost = nil, model{}, true
			p.pairing, p.pairAt = nil, time.Time{}
		case event.Message != nil:
			p.take(event.Message)
		}
	}
	return p.listen
}

func (p *panel) take(message *protocol.Message) {
	before := p.machine.Bridge
	paired := p.apply(message)
	for _, device := range paired {
		p.news, p.newsUntil = pairedNews(device), p.now.Add(newsFor)
		p.pairScreen = false
	}
	if p.synced && !p.chosen {
		p.chosen, p.pairScreen = true, len(p.machine.Devices) == 0 && len(p.sessions) == 0
	}
	if p.synced && p.selected == "" && len(p.sessions) > 0 {
		p.selected = p.ordered()[0].ID
	}
	if message.Machine != nil {
		p.checkPairing(before, len(paired) > 0)
	}
}

// An outcome is what is left to do after a wait. Update runs it, so it may change the panel.
type outcome func() tea.Cmd

// await runs work beside the screen, which goes on taking keys, and then gives its result to then.
func await[Result any](
	p *panel, work func(context.Context, *client.Client) (Result, error), then func(Result, error) tea.Cmd,
) tea.Cmd {
	c := p.client
	return func() tea.Msg {
		var result Result
		err := client.ErrNoDaemon
		if c != nil {
			result, err = work(p.ctx, c)
		}
		return outcome(func() tea.Cmd { return then(result, err) })
	}
}

// call is await for one op.
func call[Args, Result any](
	p *panel, op protocol.Op[Args, Result], args Args, then func(Result, error) tea.Cmd,
) tea.Cmd {
	return await(p, func(ctx context.Context, c *client.Client) (Result, error) {
		return client.Call(ctx, c, op, args)
	}, then)
}
