package supervisor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"rcd/internal/plain"
	"rcd/internal/protocol"
)

const (
	maxQueued = 100
	// maxQueuedHead keeps the record small, since it is written with every commit.
	maxQueuedHead = 400
	maxTitle      = 60
	// storageRetry is the pause before work that could not be recorded is tried again.
	storageRetry = time.Second
)

func checkPrompt(text string) error {
	if len(text) > protocol.MaxPrompt {
		return protocol.Errorf(protocol.CodeTooLarge, "the prompt is over %d KiB", protocol.MaxPrompt>>10).
			Fix("put the text in a file and name the file in the prompt")
	}
	if strings.TrimSpace(text) == "" {
		return protocol.Errorf(protocol.CodeInvalid, "the prompt is empty").Fix("say what the agent should do")
	}
	return nil
}

func titleFrom(prompt string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	return plain.Short(line, maxTitle)
}

func (d *Daemon) send(r *request, s *session, args protocol.SendArgs) (created protocol.Created, _ error) {
	if err := checkPrompt(args.Text); err != nil {
		return created, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.record.Load().Queue) >= maxQueued {
		return created, protocol.Errorf(protocol.CodeLimit, "%d prompts are queued already", maxQueued).Fix("cancel some with rcd queue")
	}
	err := s.resumeLocked(func(c *change) error {
		created.ID = c.enqueue(args.Text, r.conn.actor)
		c.answer(r, created)
		return nil
	})
	return created, err
}

func (c *change) enqueue(text string, by protocol.Actor) string {
	prompt := protocol.Prompt{ID: newID(8), Body: protocol.Body{Text: plain.Head(text, maxQueuedHead)}, By: by}
	if len(text) > maxQueuedHead {
		prompt.Body.Ref = c.store(text)
	}
	c.Queue = append(c.Queue, prompt)
	if c.Untitled {
		c.Title, c.Untitled = titleFrom(text), false
	}
	return prompt.ID
}

func (c *change) dequeue(i int) protocol.Prompt {
	prompt := c.Queue[i]
	if prompt.Body.Ref != nil {
		c.batch.DropBodies = append(c.batch.DropBodies, prompt.Body.Ref.ID)
	}
	c.Queue = slices.Delete(c.Queue, i, i+1)
	return prompt
}

// pauseQueue keeps what is queued from running on unfinished work.
func (c *change) pauseQueue() {
	for i := range c.Queue {
		c.Queue[i].Paused = true
	}
}

// dispatch gives the agent its next prompt. One runs at a time.
func (s *session) dispatch() {
	s.d.readKeys()
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.renewKeysLocked()
	if err == nil && s.turnIsDueLocked() && s.checkpointLocked() && s.turnIsDueLocked() {
		if found := s.checkBeforeTurnLocked(); s.turnIsDueLocked() {
			err = s.updateLocked(func(c *change) error { return c.beginTurn(found) })
		}
	}
	if err == nil {
		s.recorded = ""
	} else {
		s.mu.Unlock()
		s.d.pause(storageRetry)
		s.mu.Lock()
	}
	s.dispatching = false
	s.settleLocked()
}

// beginTurn moves a prompt from the queue to the transcript, where it keeps its id.
func (c *change) beginTurn(found inspection) error {
	prompt := c.dequeue(c.nextPrompt())
	text := c.whole(prompt.Body)
	item := c.add(protocol.KindUser, text)
	item.ID, item.By = prompt.ID, &prompt.By
	c.Run.InTurn = true
	c.step(c.adapter.Prompt(c.withDiagnostics(found, c.withNotes(text))), item.ID)
	return nil
}

func (r *record) findPrompt(id string) (int, error) {
	if i := slices.IndexFunc(r.Queue, func(p protocol.Prompt) bool { return p.ID == id }); i >= 0 {
		return i, nil
	}
	return 0, protocol.Errorf(protocol.CodeNotFound, "no prompt %q is queued; it may have been sent already", plain.Short(id, maxSummary)).
		Fix("list the queue with: rcd queue %s", cmp.Or(r.Slug, r.ID))
}

func (d *Daemon) cancelPrompt(r *request, s *session, args protocol.PromptArgs) (none protocol.None, _ error) {
	return none, s.update(func(c *change) error {
		i, err := c.findPrompt(args.Prompt)
		if err == nil {
			c.dequeue(i)
			c.answer(r, none)
		}
		return err
	})
}

func (d *Daemon) releasePrompt(r *request, s *session, args protocol.PromptArgs) (none protocol.None, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, err := s.record.Load().findPrompt(args.Prompt)
	if err != nil {
		return none, err
	}
	return none, s.resumeLocked(func(c *change) error {
		c.Queue[i].Paused = false
		c.answer(r, none)
		return nil
	})
}

func (d *Daemon) interrupt(r *request, s *session, _ protocol.SessionArgs) (none protocol.None, _ error) {
	return none, s.update(func(c *change) error {
		c.pauseQueue()
		if c.Run != nil && c.Run.Stopping == "" {
			// The interrupt goes first, or the agent could carry on after a denial.
			if c.Run.InTurn {
				c.step(c.adapter.Interrupt(), "")
			}
			c.refuseAll(protocol.ApprovalClosed, "The turn was interrupted.")
		}
		c.answer(r, none)
		return nil
	})
}
