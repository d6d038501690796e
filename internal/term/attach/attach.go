// Package attach shows one session in a terminal or a pipe, and takes prompts
// and verdicts for it.
package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/console"
	"rcd/internal/term/reconnect"
	"rcd/internal/term/transcript"
)

// historyBytes is how much of the past is shown before going live.
const historyBytes = 128 << 10

// Options says which session to show, and where.
type Options struct {
	Dial    reconnect.Dialer
	Session string
	In, Out *os.File
	// Err gets refusals when the output is not a terminal.
	Err      io.Writer
	ReadOnly bool
	// Remote means that the daemon is on another machine, and treats this client as a paired device.
	Remote bool
	// Drafts, if it is set, keeps a half-written prompt for the next Run on the same session.
	Drafts Drafts
}

// Run shows the session until the user leaves, or until piped input has ended
// and the session has nothing left to run. It takes over c.
func Run(ctx context.Context, c *client.Client, o Options) (err error) {
	session, err := client.Call(ctx, c, protocol.GetSession, protocol.SessionArgs{Session: o.Session})
	if err != nil {
		c.Close()
		return err
	}
	events, stop := reconnect.Start(ctx, c, o.Dial, reconnect.Patience)
	defer stop()
	a := &attachment{Options: o, session: session}
	styles := console.NewStyles(console.Coloured(o.Out))
	var lines <-chan line
	if console.Interactive(o.In, o.Out) {
		field := o.Drafts.take(session.ID)
		defer o.Drafts.keep(session.ID, field)
		a.screen, ctx = openScreen(ctx, o.In, o.Out, styles, field)
		defer func() { err = cmp.Or(a.screen.close(), err) }()
		a.printer = transcript.NewRenderer(a.screen, styles)
		lines = a.screen.lines
	} else {
		a.printer = transcript.NewPrinter(o.Out, styles, true)
		if !o.ReadOnly {
			lines = readLines(o.In)
		}
	}
	a.say("%s", header(session))
	err = a.run(ctx, events, lines)
	if a.pending != nil {
		a.refuse(protocol.Errorf(protocol.CodeUnavailable, "the daemon never confirmed: %s", a.pending.typed).
			Fix("see whether it arrived: rcd log %s", session.ID))
	}
	a.say("")
	switch {
	case err != nil && !errors.Is(err, errLeft) && ctx.Err() == nil:
		return err
	case a.refused > 0 && a.screen == nil:
		return fmt.Errorf("%d of the input's lines had no effect", a.refused)
	}
	return nil
}

// errLeft ends an attachment without a fault.
var errLeft = errors.New("left the session")

type attachment struct {
	Options
	printer *transcript.Printer
	screen  *screen // nil when piped
	session protocol.Session
	// open holds the approvals that are not yet closed, oldest first.
	open []*asked
	// question is one of rcd's own, which goes before them. onCard is the one of either kind that keys now answer.
	question *question
	onCard   any
	// printed is the request that a terminal was shown last.
	printed *asked
	// reviewed is the last review whose diff was shown.
	reviewed protocol.Review
	// afterReading, if set, is what to do when the person closes that diff.
	afterReading func()
	// doing names the slow command that is under way.
	doing string
	// files are the uploads for the next prompt.
	files []string
	// listed is the editor's context as it was last numbered.
	listed []protocol.ContextPiece
	// execs holds the commands that are running. lastExec is the item of the last one to end, and ownExec of the last
	// that was typed here.
	execs             []runningExec
	lastExec, ownExec string

	client *client.Client
	epoch  string
	seq    uint64
	live   bool

	pending    *request
	refused    int
	inputEnded bool
	draining   bool // the next live message is the last
	writeErr   error
}

func (a *attachment) run(ctx context.Context, events <-chan reconnect.Event, lines <-chan line) error {
	for a.writeErr == nil {
		err := a.present(ctx)
		if err == nil {
			err = a.next(ctx, events, lines)
		}
		if errors.Is(err, client.ErrDisconnected) {
			a.client.Close()
			a.client, a.live = nil, false
		} else if err != nil {
			return err
		}
	}
	return a.writeErr
}

// next waits for one thing to happen, and acts on it.
func (a *attachment) next(ctx context.Context, events <-chan reconnect.Event, lines <-chan line) error {
	if !a.live || a.inputEnded {
		lines = nil
	}
	var pagerClosed <-chan struct{}
	if a.screen != nil && a.screen.paging {
		pagerClosed, lines = a.screen.pagerClosed, nil
		if a.screen.full() {
			events = nil
		}
	}
	select {
	case <-ctx.Done():
		return errLeft
	case <-pagerClosed:
		a.endReading()
		return nil
	case event := <-events:
		if event.Failed != nil {
			return event.Failed
		}
		return a.handle(ctx, event)
	case typed, ok := <-lines:
		a.inputEnded = !ok
		if !ok {
			return a.drainIfSettled(ctx)
		}
		return a.enter(ctx, typed)
	}
}

func (a *attachment) handle(ctx context.Context, event reconnect.Event) error {
	message := event.Message
	switch {
	case event.Connected != nil:
		a.client, a.draining = event.Connected, false
		if !a.ReadOnly && !a.Remote {
			reconnect.Attend(ctx, a.client)
		}
		return a.subscribe(ctx)
	case event.Lost:
		a.client, a.live = nil, false
		a.say("- the daemon is not answering; waiting for it to come back\n")
	case a.client == nil:
		// Acting on what a dead connection left would move seq past an item that failed.
	case message.Item != nil:
		if err := a.show(ctx, *message.Item); err != nil {
			return err
		}
		a.seq = max(a.seq, message.Item.Seq)
	case message.Type == protocol.TypeLive:
		return a.goLive(ctx)
	case message.Type == protocol.TypeRemoved && message.Removed == a.session.ID:
		return protocol.Errorf(protocol.CodeNotFound, "session %s was removed", a.session.ID).
			Fix("list the others: rcd ls")
	case message.Session != nil && message.Session.ID == a.session.ID:
		a.update(*message.Session)
		return a.drainIfSettled(ctx)
	}
	return nil
}

func (a *attachment) subscribe(ctx context.Context) error {
	if a.epoch != "" {
		a.say("- connected again\n")
	}
	if a.epoch != a.client.Hello.Epoch {
		page, err := client.Call(ctx, a.client, protocol.History, protocol.HistoryArgs{
			Session: a.session.ID, Bytes: historyBytes,
		})
		if err != nil {
			return err
		}
		if page.More {
			a.say("- for what came before this, run: rcd log %s\n", plain.Line(a.session.ID))
		}
		for _, item := range page.Items {
			if err := a.show(ctx, item); err != nil {
				return err
			}
		}
		if a.screen != nil && a.epoch == "" {
			a.screen.remember(page.Items)
		}
		a.epoch, a.seq = a.client.Hello.Epoch, page.Seq
	}
	if _, err := client.Call(ctx, a.client, protocol.Watch, protocol.WatchArgs{Session: a.session.ID}); err != nil {
		return err
	}
	return a.follow(ctx)
}

func (a *attachment) follow(ctx context.Context) error {
	a.live = false
	_, err := client.Call(ctx, a.client, protocol.Follow, protocol.FollowArgs{Session: a.session.ID, After: a.seq})
	return err
}

func (a *attachment) goLive(ctx context.Context) error {
	if a.draining {
		return errLeft
	}
	// An open approval may be older than the history shown.
	session, err := client.Call(ctx, a.client, protocol.GetSession, protocol.SessionArgs{Session: a.session.ID})
	if err != nil {
		return err
	}
	// One that a repair of the journal has dropped gets no item to close it.
	a.open = slices.DeleteFunc(a.open, func(open *asked) bool {
		same := func(still protocol.Approval) bool { return still.ID == open.ID }
		return !slices.ContainsFunc(session.Approvals, same)
	})
	for _, approval := range session.Approvals {
		item := protocol.Item{ID: "open " + approval.ID, Kind: protocol.KindApproval, Approval: &approval}
		if err := a.show(ctx, item); err != nil {
			return err
		}
	}
	a.live = true
	if a.pending != nil {
		if err := a.submit(ctx); err != nil {
			return err
		}
	}
	return a.drainIfSettled(ctx)
}

func (a *attachment) show(ctx context.Context, item protocol.Item) error {
	approval := item.Approval
	if approval == nil {
		a.noteExec(item)
		return a.printer.Item(ctx, a.client, item)
	}
	if item.Call != "" {
		a.printer.Asked(item.Call)
	}
	same := func(open *asked) bool { return open.ID == approval.ID }
	isOpen := approval.State == protocol.ApprovalOpen
	if isOpen && slices.ContainsFunc(a.open, same) {
		return nil
	}
	var err error
	switch {
	case !isOpen || a.screen == nil:
		err = a.printer.Item(ctx, a.client, item)
	case a.ReadOnly: // otherwise present prints it, when its turn comes
		err = a.printRequest(ctx, *approval)
	}
	if err != nil {
		return err
	}
	a.open = slices.DeleteFunc(a.open, same)
	if isOpen {
		a.open = append(a.open, &asked{Approval: *approval})
	}
	if isOpen && a.screen == nil && !a.ReadOnly {
		a.say("%s", howToAnswer(*approval))
	}
	return nil
}

func (a *attachment) update(session protocol.Session) {
	if limit := session.Limit; limit != nil && (a.session.Limit == nil || limit.Awaited != a.session.Limit.Awaited) {
		a.say("%s", limited(*limit))
	}
	a.session = session
}

// drainIfSettled begins to end a piped run, once its input has ended and the session has nothing left to do. It fetches
// the session again, since the last snapshot may be older than the last prompt.
func (a *attachment) drainIfSettled(ctx context.Context) error {
	if !a.inputEnded || !a.live {
		return nil
	}
	session, err := client.Call(ctx, a.client, protocol.GetSession, protocol.SessionArgs{Session: a.session.ID})
	if err != nil {
		return err
	}
	queued := slices.ContainsFunc(session.Queue, protocol.Prompt.Runnable)
	if busy(session) || queued && session.State == protocol.Idle {
		return nil
	}
	a.update(session)
	a.draining = true
	return a.follow(ctx)
}

func (a *attachment) say(format string, args ...any) {
	a.writeErr = cmp.Or(a.writeErr, a.printer.Say(fmt.Sprintf(format, args...)))
}
