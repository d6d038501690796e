package panel

import (
	"context"
	"fmt"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/term/diff"
	"rcd/internal/term/pager"
	"rcd/internal/term/transcript"
)

var (
	keyCommit = bind("c", "commit", "c")
	keyMerge  = bind("m", "merge", "m")
	keyReload = worded(keyReview, "read again")
)

// A review is the screen that shows what a session would land, and lands it. It changes only at a key, so a commit or
// a merge names the state that the person has read.
type review struct {
	panel   *panel
	session protocol.Session
	shown   protocol.Review
	text    *pager.Pager
	// busy is set while the changes are being read or landed.
	busy bool
}

func (p *panel) openReview(s protocol.Session) tea.Cmd {
	r := &review{panel: p, session: s}
	p.open(r)
	return r.read()
}

func (r *review) read() tea.Cmd {
	type reading struct {
		review protocol.Review
		text   string
	}
	p, id, styles := r.panel, r.session.ID, r.panel.styles
	if now, found := p.session(id); found {
		r.session = now
	}
	r.busy, r.shown, r.text = true, protocol.Review{}, p.newText("Reading the changes…")
	fetch := func(ctx context.Context, c *client.Client) (got reading, err error) {
		got.review, got.text, err = diff.Read(ctx, c, id, styles)
		return got, err
	}
	return await(p, fetch, func(got reading, err error) tea.Cmd {
		r.busy = false
		if err != nil {
			r.fail(err)
			return nil
		}
		r.shown, r.text = got.review, p.newText(got.text)
		return nil
	})
}

// fail shows an error in the place of the changes, since a hook's output can be long.
func (r *review) fail(err error) {
	p := r.panel
	r.shown = protocol.Review{}
	r.text = p.newText(p.styles.Bad.Render("That did not work:") + "\n" + indented(explain(err)))
	if p.screen != r {
		p.report(err)
	}
}

func (r *review) canCommit() bool { return !r.busy && (r.shown.Uncommitted > 0 || r.shown.Merging) }

func (r *review) canMerge() bool {
	return !r.busy && r.shown.BaseBranch != "" && r.shown.Ahead > 0 && len(r.shown.Files) > 0
}

func (r *review) update(message tea.Msg) tea.Cmd {
	pressed, _ := message.(tea.KeyPressMsg)
	switch {
	case key.Matches(pressed, keyBack, keyDetach):
		r.panel.open(nil)
	case key.Matches(pressed, keyReload) && !r.busy:
		return r.read()
	case key.Matches(pressed, keyCommit) && r.canCommit():
		return r.askToCommit()
	case key.Matches(pressed, keyMerge) && r.canMerge():
		return r.askToMerge()
	default:
		r.text.Update(message)
	}
	return nil
}

func (r *review) askToCommit() tea.Cmd {
	args := protocol.CommitArgs{Session: r.session.ID, State: r.shown.State}
	details := []string{
		"The message is the session's title.", "For another, run: rcd commit " + r.session.Slug + " -m TEXT",
	}
	return r.panel.ask(title(r.session), details, "Commit "+counted(r.shown.Uncommitted, "file")+"?", func() tea.Cmd {
		return land(r, protocol.Commit, &args, &args.Confirm)
	})
}

func (r *review) askToMerge() tea.Cmd {
	args := protocol.MergeArgs{Session: r.session.ID, State: r.shown.State}
	details := []string{r.session.Branch + " has " + counted(r.shown.Ahead, "commit") + " to merge."}
	if r.shown.Uncommitted > 0 {
		details = append(details, "That leaves behind "+counted(r.shown.Uncommitted, "uncommitted file")+".")
	}
	return r.panel.ask(title(r.session), details, "Merge into "+r.shown.BaseBranch+"?", func() tea.Cmd {
		return land(r, protocol.Merge, &args, &args.Confirm)
	})
}

// land sends a commit or a merge, and again with the token in confirm if the daemon asks and the person agrees.
func land[Args any](r *review, op protocol.Op[Args, protocol.Change], args *Args, confirm *string) tea.Cmd {
	p := r.panel
	r.busy = true
	p.landing++
	p.tell("Waiting for git and its hooks…")
	return call(p, op, *args, func(change protocol.Change, err error) tea.Cmd {
		r.busy = false
		p.landing--
		p.notice = notice{}
		switch {
		case err != nil:
			r.fail(err)
		case change.Ask == nil && change.Conflict == nil:
			p.tell(summary(change))
			return r.read()
		case p.screen != r:
			p.report(fmt.Errorf("nothing was changed in %s: rcd has a question; review it again", title(r.session)))
		case change.Ask != nil:
			details := append([]string{change.Ask.Question}, change.Ask.Lines...)
			return p.ask(title(r.session), details, "Go ahead?", func() tea.Cmd {
				*confirm = change.Ask.Token
				return land(r, op, args, confirm)
			})
		default:
			return r.offerConflict(change)
		}
		return nil
	})
}

func summary(change protocol.Change) string {
	text := change.Summary + " " + change.SummaryHint
	if change.Warning != "" {
		text += "\nwarning: " + change.Warning + " " + change.WarningHint
	}
	return text
}

func (r *review) offerConflict(change protocol.Change) tea.Cmd {
	p := r.panel
	details := []string{change.Summary}
	for _, path := range change.Conflict.Files {
		details = append(details, "conflict: "+diff.Path(path))
	}
	if change.Check != nil {
		details = append(details, strings.TrimSpace(change.Check.Ending+"\n"+change.Check.Text))
	}
	prompt := protocol.SendArgs{Session: r.session.ID, Text: change.Conflict.Prompt}
	return p.ask(title(r.session), details, transcript.HandOver(change), func() tea.Cmd {
		p.open(nil)
		return call(p, protocol.Send, prompt, func(_ protocol.Created, err error) tea.Cmd {
			p.tell("The agent has been asked to resolve the conflict.")
			p.report(err)
			return nil
		})
	})
}

// outdated reports whether the agent may have changed files since they were read.
func (r *review) outdated() bool {
	now, found := r.panel.session(r.session.ID)
	return found && (now.State == protocol.Working || !now.Since.Equal(r.session.Since))
}

func (r *review) layout() []string {
	p := r.panel
	heading := []string{p.about(r.session)}
	if r.shown.BaseBranch != "" {
		heading = append(heading, fmt.Sprintf("%d ahead of %s, %d behind",
			r.shown.Ahead, plain.Line(r.shown.BaseBranch), r.shown.Behind))
	}
	var below []string
	if r.outdated() {
		below = wrap("The session has gone on, so its files may have changed.", p.width, p.styles.Warning.Render)
	}
	if now, found := p.session(r.session.ID); found && transcript.Check(now) != "" {
		below = append(below, wrap(plain.Line(transcript.Check(now)), p.width, p.styles.Strong.Render)...)
	}
	var keys []key.Binding
	if r.canCommit() {
		keys = append(keys, keyCommit)
	}
	if r.canMerge() {
		keys = append(keys, keyMerge)
	}
	return p.sheetRows(sheet{
		heading: strings.Join(heading, " · "), text: r.text, below: below, keys: append(keys, keyReload, keyBack),
	})
}
