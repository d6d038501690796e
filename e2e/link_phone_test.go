package e2e

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

// A soakPhone does what the app does: it keeps a command until it has a receipt,
// and follows from the last item that it saw.
type soakPhone struct {
	t       *testing.T
	device  *linkDevice
	session string
	conn    *client.Client
	dials   int
	seq     uint64
	items   map[string]protocol.Item
}

// retry runs step, on a new connection each time that the link fails under it.
func (p *soakPhone) retry(step func(context.Context) error) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), harness.Patience)
	defer cancel()
	for pace := time.Tick(100 * time.Millisecond); ; <-pace {
		var err error
		if p.conn == nil {
			if p.conn, err = p.device.open(ctx, nil); err == nil {
				p.dials++
				_, err = client.Call(ctx, p.conn, protocol.Follow, protocol.FollowArgs{Session: p.session, After: p.seq})
			}
		}
		if err == nil {
			if err = step(ctx); err == nil {
				return
			}
		}
		if ctx.Err() != nil || errors.As(err, new(*protocol.Error)) {
			p.t.Fatal(err)
		}
		p.hangUp()
	}
}

func (p *soakPhone) command(op string, args any) {
	var cmd protocol.Command
	p.retry(func(ctx context.Context) error {
		if cmd.ID == "" {
			cmd, _ = p.conn.Command(op, args)
		}
		return p.conn.Do(ctx, cmd, new(any))
	})
}

func (p *soakPhone) await(met func(protocol.Item) bool) (item protocol.Item) {
	p.retry(func(ctx context.Context) error {
		for {
			message, err := p.conn.Next(ctx)
			if err != nil {
				return err
			}
			if message.Item == nil {
				continue
			}
			if item = *message.Item; item.Seq <= p.seq {
				p.t.Fatalf("item %d came after item %d", item.Seq, p.seq)
			}
			if p.seq, p.items[item.ID] = item.Seq, item; met(item) {
				return nil
			}
		}
	})
	return item
}

func (p *soakPhone) turn(prompt string) {
	p.command(protocol.Send.Name, protocol.SendArgs{Session: p.session, Text: prompt})
	asked := p.await(func(i protocol.Item) bool { return i.Approval != nil && i.Approval.State == protocol.ApprovalOpen })
	p.command(protocol.Decide.Name, protocol.DecideArgs{Approval: asked.Approval.ID, Verdict: protocol.Allow})
	p.await(func(i protocol.Item) bool { return i.Kind == protocol.KindTurnEnd })
}

func (p *soakPhone) hangUp() {
	if p.conn != nil {
		p.conn.Close()
		p.conn = nil
	}
}

func (p *soakPhone) expectItems(journaled harness.Transcript) {
	for _, item := range journaled {
		if !reflect.DeepEqual(p.items[item.ID], item) {
			p.t.Errorf("the phone has %+.200v, and the journal %+.200v", p.items[item.ID], item)
		}
	}
}
