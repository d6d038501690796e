package prepare

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"rcd/internal/protocol"
)

// A preparation is one connection's. Its own goroutine makes all that it holds, and undoes it.
type preparation struct {
	of    *Preparations
	owner owner
	// ctx ends with the preparation.
	ctx    context.Context
	cancel context.CancelFunc
	expiry *time.Timer
	// changed receives when the choices have.
	changed chan struct{}
	// claimed closes when a Start wants the preparation, paused when it makes no more, and gone when it holds nothing.
	claimed, paused, gone chan struct{}

	// The lock of Preparations guards these.
	args protocol.NewSessionArgs
	// slug is set from when a session is begun, which fixes every choice.
	slug    string
	outcome string

	// These are the goroutine's, but for a Start's use of them between paused and the end.
	files Files
	begun begun
}

func newPreparation(ps *Preparations, by owner, args protocol.NewSessionArgs) *preparation {
	p := &preparation{
		of: ps, owner: by, args: args, changed: make(chan struct{}, 1),
		claimed: make(chan struct{}), paused: make(chan struct{}), gone: make(chan struct{}),
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.expiry = time.AfterFunc(lifeSpan, p.expire)
	return p
}

func (p *preparation) expire() {
	p.of.mu.Lock()
	defer p.of.mu.Unlock()
	if p.of.open[p.owner] == p {
		p.of.endLocked(p, countAbandoned)
	}
}

// servesLocked reports whether what has been made so far would have been made for args too.
func (p *preparation) servesLocked(args protocol.NewSessionArgs) bool {
	had, wanted := choicesOf(p.args), choicesOf(args)
	return preparable(args) && (had == wanted || p.slug == "" && had.forFiles == wanted.forFiles)
}

func (p *preparation) renewLocked(args protocol.NewSessionArgs) {
	p.expiry.Reset(lifeSpan)
	if choicesOf(p.args) == choicesOf(args) {
		return
	}
	p.args = args
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func (p *preparation) run() {
	hasTurn := p.awaitTurn()
	if hasTurn {
		p.grow()
	}
	close(p.paused)
	<-p.ctx.Done()
	if p.begun != nil {
		p.begun.session().Undo()
	}
	p.discardFiles()
	if hasTurn {
		<-p.of.turns
	}

	ps := p.of
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = slices.DeleteFunc(ps.all, func(other *preparation) bool { return other == p })
	ps.counters.Inc(p.outcome)
	close(p.gone)
}

func (p *preparation) awaitTurn() (got bool) {
	select {
	case p.of.turns <- struct{}{}: // a free one is taken even if Start has come already
		return true
	default:
	}
	select {
	case p.of.turns <- struct{}{}:
		return true
	case <-p.claimed:
	case <-p.ctx.Done():
	}
	return false
}

// grow takes the two steps, until the preparation is claimed or ended.
func (p *preparation) grow() {
	rested := time.NewTimer(rest)
	defer rested.Stop()
	p.of.mu.Lock()
	args := p.args
	p.of.mu.Unlock()
	files, mayBegin, err := p.of.maker.writeFiles(p.ctx, args)
	p.files = files
	p.note(err)
	for mayBegin {
		select {
		case <-p.claimed:
			return
		case <-p.ctx.Done():
			return
		case <-p.changed:
			rested.Reset(rest)
		case <-rested.C:
			if args, fixed := p.fixChoices(); fixed {
				p.begin(args)
				return
			}
			rested.Reset(rest)
		}
	}
}

func (p *preparation) begin(args protocol.NewSessionArgs) {
	var err error
	p.begun, err = p.of.maker.begin(p.ctx, args, p.files)
	p.note(err)
	if p.files != nil && p.files.Used() {
		p.discardFiles()
	}
	if p.begun == nil {
		return
	}
	select {
	case <-time.After(settle):
		p.note(p.begun.warmUp(p.ctx))
	case <-p.claimed:
	case <-p.ctx.Done():
	}
}

// fixChoices fails if they have just changed, or give no name. It also fails while another preparation has that name,
// since this one would then get a number after it.
func (p *preparation) fixChoices() (_ protocol.NewSessionArgs, fixed bool) {
	ps := p.of
	ps.mu.Lock()
	defer ps.mu.Unlock()
	slug := choicesOf(p.args).slug
	taken := slices.ContainsFunc(ps.all, func(other *preparation) bool { return other.slug == slug })
	fixed = slug != "" && !taken && len(p.changed) == 0 && ps.open[p.owner] == p
	if fixed {
		p.slug = slug
	}
	return p.args, fixed
}

func (p *preparation) discardFiles() {
	if p.files == nil {
		return
	}
	if err := p.files.Discard(); err != nil { // the next daemon tries again
		p.of.log.Error("delete prepared files", zap.Error(err))
	}
	p.files = nil
}

// note counts a step that failed. Start meets the same cause and words it. The log does not, since it may quote a name.
func (p *preparation) note(err error) {
	if err != nil && p.ctx.Err() == nil {
		p.of.counters.Inc(countFailed)
	}
}
