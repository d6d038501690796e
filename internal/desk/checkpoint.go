package desk

import (
	"context"
	"sync"

	"rcd/internal/agent"
	"rcd/internal/base/awake"
	"rcd/internal/base/lifetime"
	"rcd/internal/session"
	"rcd/internal/worktree"
)

// A Recorded session is what a Recorder needs of one.
type Recorded interface {
	Record() *session.Record
	Update(func(*session.Change) error) error
	Tree() (worktree.Tree, error)
}

// A Recorder takes the checkpoints of one session's turns from the desk, while the host holds their prompts.
type Recorder struct {
	mu sync.Mutex
	// held is the hold that was last taken up, and cancel ends the work for it.
	held   agent.Held
	cancel context.CancelFunc
}

// Follow does what the session's record asks for. It never waits, and is safe to repeat.
func (r *Recorder) Follow(life *lifetime.Lifetime, s Recorded) {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := s.Record().HeldTurn()
	if held != nil && *held == r.held {
		return
	}
	if r.cancel != nil {
		r.cancel()
		r.held, r.cancel = agent.Held{}, nil
	}
	if held == nil {
		return
	}
	ctx, cancel := context.WithCancel(life.Work)
	r.held, r.cancel = *held, cancel
	life.TryGo(func() {
		missed := checkpoint(ctx, s, *held)
		if ctx.Err() != nil {
			return
		}
		err := s.Update(func(c *session.Change) error {
			c.ReleaseTurn(*held, missed)
			return nil
		})
		if err != nil { // the host lets the agent go by itself, and the next change tries again
			r.mu.Lock()
			defer r.mu.Unlock()
			r.held = agent.Held{}
		}
	})
}

// checkpoint keeps a snapshot only if the agent was held for the whole of it. One that is too slow still runs to its
// end, since the next then has less to read.
func checkpoint(ctx context.Context, s Recorded, held agent.Held) error {
	stillHeld := func() error {
		if awake.Now() >= held.Until {
			return session.ErrHoldOver
		}
		return ctx.Err()
	}
	if err := stillHeld(); err != nil {
		return err
	}
	tree, err := s.Tree()
	if err != nil {
		return err
	}
	limited, cancel := worktree.LimitRecording(ctx)
	defer cancel()
	return tree.CheckpointIf(limited, held.Prompt, stillHeld)
}
