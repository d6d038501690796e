package session

import (
	"cmp"
	"slices"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

const (
	maxQueued = 100
	// maxQueuedHead keeps the record small, since it is written with every commit.
	maxQueuedHead = 400
)

// CheckPrompt refuses a text that cannot be a prompt. With some files, a prompt needs no words.
func CheckPrompt(text string, files int) error {
	if len(text) > protocol.MaxPrompt {
		return protocol.Errorf(protocol.CodeTooLarge, "the prompt is over %d KiB", protocol.MaxPrompt>>10).
			Fix("put the text in a file and name the file in the prompt")
	}
	if strings.TrimSpace(text) == "" && files == 0 {
		return protocol.Errorf(protocol.CodeInvalid, "the prompt is empty").Fix("say what the agent should do")
	}
	return nil
}

// CheckRoom fails if the queue is full, or no prompt in it could be given to the agent.
func (r *Record) CheckRoom() error {
	if err := r.checkPromptable(); err != nil {
		return err
	}
	if len(r.Queue) >= maxQueued {
		return protocol.Errorf(protocol.CodeLimit, "%d prompts are queued already", maxQueued).
			Fix("cancel some with rcd queue").Offer(protocol.StepCancelQueued)
	}
	return nil
}

// FindPrompt returns the index of a queued prompt.
func (r *Record) FindPrompt(id string) (int, error) {
	if i := slices.IndexFunc(r.Queue, func(p protocol.Prompt) bool { return p.ID == id }); i >= 0 {
		return i, nil
	}
	typed := plain.Short(id, MaxSummary)
	return 0, protocol.Errorf(protocol.CodeNotFound, "no prompt %q is queued; it may have been sent already", typed).
		Fix("list the queue with: rcd queue %s", cmp.Or(r.Slug, r.ID)).Offer(protocol.StepLookAgain)
}

// PauseQueue keeps what is queued from running on top of unfinished work, until a person releases it.
func (r *Record) PauseQueue() { r.pauseQueueExcept("") }

func (r *Record) pauseQueueExcept(id string) {
	for i, prompt := range r.Queue {
		r.Queue[i].Paused = prompt.Paused || prompt.ID != id
	}
}

func (w *writes) queuedBody(text string) protocol.Body {
	if len(text) <= maxQueuedHead {
		return protocol.Body{Text: text}
	}
	return protocol.Body{Text: plain.Head(text, maxQueuedHead), Ref: w.Store(text)}
}

// Enqueue adds a prompt to the end of the queue, and returns its id.
func (c *Change) Enqueue(text string, files []protocol.Attachment, by protocol.Actor) string {
	prompt := protocol.Prompt{
		ID: NewID(8), Body: c.queuedBody(text), By: by, Attachments: files, Paused: c.AwaitsReset(),
	}
	c.Queue = append(c.Queue, prompt)
	if c.Untitled {
		c.Title, c.Untitled = TitleFrom(text), false
		if c.Title == "" && len(files) > 0 {
			c.Title = TitleFrom(files[0].Name)
		}
	}
	return prompt.ID
}

// dequeue removes a prompt. Its body can still be read in this change.
func (c *Change) dequeue(i int) protocol.Prompt {
	c.endHold(c.Queue[i].ID)
	prompt := c.Queue[i]
	if prompt.Body.Ref != nil {
		c.Drop(prompt.Body.Ref.ID)
	}
	c.Queue = slices.Delete(c.Queue, i, i+1)
	return prompt
}

// HoldPrompt keeps a prompt from running while a person edits it, and those behind it from overtaking it.
// With cancel, it ends that hold.
func (c *Change) HoldPrompt(id string, cancel bool) error {
	i, err := c.FindPrompt(id)
	if err != nil {
		return err
	}
	if cancel {
		c.endHold(id)
		return nil
	}
	c.Queue[i].HeldFor = id
	for behind := i + 1; behind < len(c.Queue) && !c.Queue[i].Paused; behind++ {
		if c.Queue[behind].Runnable() {
			c.Queue[behind].HeldFor = id
		}
	}
	return nil
}

// endHold frees the prompts that waited for one's edit, but for those that are behind another edit too.
func (r *Record) endHold(id string) {
	var other string
	for i, prompt := range r.Queue {
		if prompt.HeldFor == id {
			r.Queue[i].HeldFor = other
		} else if prompt.HeldFor == prompt.ID && !prompt.Paused {
			other = prompt.ID
		}
	}
}

// CancelPrompt drops a queued prompt.
func (c *Change) CancelPrompt(id string) error {
	i, err := c.FindPrompt(id)
	if err == nil {
		c.dequeue(i)
	}
	return err
}

// EditPrompt replaces the text of a queued prompt, which keeps its place.
func (c *Change) EditPrompt(id, text string, by protocol.Actor) error {
	i, err := c.FindPrompt(id)
	if err != nil {
		return err
	}
	if err := CheckPrompt(text, len(c.Queue[i].Attachments)); err != nil {
		return err
	}
	prompt := c.dequeue(i)
	prompt.Body, prompt.By = c.queuedBody(text), by
	c.Queue = slices.Insert(c.Queue, i, prompt)
	return nil
}

// ReleasePrompt lets a paused or held prompt run.
func (c *Change) ReleasePrompt(id string) error {
	i, err := c.FindPrompt(id)
	if err == nil {
		c.endHold(id)
		c.Queue[i].Paused, c.Queue[i].HeldFor = false, ""
	}
	return err
}

// RushPrompt makes a queued prompt the next, and interrupts the turn for it.
func (c *Change) RushPrompt(id string) error {
	i, err := c.FindPrompt(id)
	if err != nil {
		return err
	}
	c.endHold(id)
	prompt := c.Queue[i]
	c.Queue = slices.Insert(slices.Delete(c.Queue, i, i+1), 0, prompt)
	if c.InTurn() {
		c.Run.Rushed = prompt.ID
		c.interruptTurn()
	}
	c.Queue[0].Paused, c.Queue[0].HeldFor = false, ""
	return nil
}
