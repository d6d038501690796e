package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/protocol"
)

// The reasons for which a prompt waits.
const (
	qwenStarting = "Qwen Code is starting, or asks something on its screen first"
	qwenWorking  = "Qwen Code is at work"
	qwenCovered  = "Qwen Code's screen shows a dialog or its shell mode, or has just been typed on"
)

const (
	// qwenKeyLag is how long a key may take to show on the screen.
	qwenKeyLag = time.Second
	// qwenPickUp is how long Qwen Code may take to read a prompt, since it looks twice a second.
	qwenPickUp = 3 * time.Second
	// qwenRest is how long the screen must look idle before a turn counts as over. qwenWakeUp takes its place until
	// the screen has shown the turn at all.
	qwenRest   = time.Second
	qwenWakeUp = 10 * time.Second
)

// sharedQwen is the driver of Qwen Code.
type sharedQwen struct{ *dialect }

// NewChannel implements agent.Sharer.
func (sharedQwen) NewChannel(desk agent.Desk) agent.Channel { return &qwenChannel{desk: desk} }

// DeskCapabilities implements agent.Sharer. A verdict can only be yes or no.
func (sharedQwen) DeskCapabilities() []protocol.Capability {
	return []protocol.Capability{protocol.CanPlan, protocol.CanListTasks}
}

// TakesCommands implements agent.CommandTaker.
func (sharedQwen) TakesCommands() {}

// A qwenChannel follows Qwen Code's terminal program through the two files of its dual output. Those say nothing of the
// mode, nor of a turn that is denied or interrupted, so that is read from the screen.
type qwenChannel struct {
	desk agent.Desk
	ctx  context.Context

	// mu is taken before the desk's keyboard.
	mu       sync.Mutex
	files    *qwenFiles
	stream   qwenStream
	chat     qwenChat
	obstacle sharing.Obstacle
	mode     string
	// lastWork is when the turn last showed a sign of life. shownWorking is set once the screen has shown the turn.
	lastWork     time.Time
	shownWorking bool
	// fieldEmptied is when the field for a prompt was last seen empty.
	fieldEmptied time.Time
	// pressed is set once the key that interrupts this turn has been pressed, and excused once the phone has been told
	// why it was not.
	pressed, excused bool
}

func (c *qwenChannel) Open(ctx context.Context, launch agent.DeskLaunch) (agent.Place, error) {
	if len(launch.Args) > 0 && !strings.HasPrefix(launch.Args[0], "-") {
		return agent.Place{}, errors.New("a command or a single prompt has no conversation to follow")
	}
	err := refuseFlags(launch.Args, "Qwen Code", "-p", "--prompt", "--acp", "-s", "--sandbox", "--json-file",
		"--json-fd", "--input-file")
	if err != nil {
		return agent.Place{}, err
	}
	c.files, err = makeQwenFiles(launch.Private)
	if err != nil {
		return agent.Place{}, fmt.Errorf("make the files of its dual output: %w", err)
	}
	c.ctx = ctx
	c.stream = qwenStream{dir: launch.Dir, conversation: launch.Conversation}
	c.chat = newQwenChat(launch.Env)
	go sharing.Watch(ctx, c.desk, func(agent.Screen) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.catchUpLocked()
		return c.stream.inTurn
	})
	place := launch.Place
	// A flag that takes a list would also take a first argument of the user's, so those come first.
	place.Command = slices.Concat(launch.Command, c.files.flags(), launch.Args)
	place.Env = withHold(ctx, c.desk, launch, c.addHold)
	return place, nil
}

// catchUpLocked reports all that has happened, and returns the obstacle to a prompt.
func (c *qwenChannel) catchUpLocked() (obstacle string) {
	if c.ctx.Err() != nil {
		return qwenStarting
	}
	screen, _ := c.desk.Look()
	footer := qwenFooterOn(screen)
	c.stream.keyedLately = time.Since(screen.LastKey) < qwenWakeUp
	c.readLocked()
	if c.files.commands.undoStrangers() {
		c.desk.Report(agent.Failed{Message: "Another program than rcd wrote to the file from which Qwen Code takes " +
			"prompts and verdicts, so the agent was stopped. Look at its last commands before you resume it."})
	}
	if footer.mode != "" && footer.mode != c.mode {
		c.mode = footer.mode
		c.desk.Report(qwen.mode(c.mode))
	}
	if footer.fieldIsEmpty {
		c.fieldEmptied = time.Now()
	}
	c.followTurnLocked(screen, footer)
	switch {
	case !c.stream.begun:
		obstacle = qwenStarting
	case c.stream.inTurn || footer.working:
		obstacle = qwenWorking
	case !footer.found || time.Since(screen.LastKey) < qwenKeyLag:
		obstacle = qwenCovered
	}
	c.obstacle.Set(c.desk, obstacle)
	return obstacle
}

func (c *qwenChannel) readLocked() {
	for line := range c.files.newLines() {
		step := c.stream.read(line)
		if slices.Contains(step.Events, agent.Event(agent.TurnBegan{})) {
			c.shownWorking, c.pressed, c.excused = false, false, false
		}
		c.lastWork = time.Now()
		c.desk.Report(step.Events...)
	}
	for _, typed := range c.chat.newlyTyped(c.stream.conversation) {
		c.desk.Report(c.stream.steered(typed)...)
	}
}

// followTurnLocked ends a turn that has ended in silence, or presses the key that interrupts it.
func (c *qwenChannel) followTurnLocked(screen agent.Screen, footer qwenFooter) {
	if !c.stream.inTurn {
		return
	}
	if footer.working || !footer.found {
		c.lastWork, c.shownWorking = time.Now(), true
	}
	switch rested := time.Since(c.lastWork); {
	case rested > qwenWakeUp, rested > qwenRest && c.shownWorking:
		c.desk.Report(c.stream.endSilently().Events...)
	case c.stream.interrupted && footer.working && !c.pressed:
		c.pressInterruptLocked(screen.LastKey, footer.fieldIsEmpty)
	}
}

// pressInterruptLocked never costs a person their text. Esc interrupts only while the field is empty. Ctrl-C always
// does, but clears the field, so it is kept for the prompt that Qwen Code itself puts back there after an interrupt.
func (c *qwenChannel) pressInterruptLocked(lastKey time.Time, fieldIsEmpty bool) {
	key := "\x1b"
	if !fieldIsEmpty {
		key = "\x03"
	}
	if !fieldIsEmpty && lastKey.After(c.fieldEmptied) {
		if !c.excused {
			c.desk.Report(warn("Qwen Code cannot be interrupted while its field has text that was not sent. " +
				"Clear that on the agent's screen.").Events...)
		}
		c.excused = true
		return
	}
	c.desk.Keyboard(func(press func(string)) {
		if now, _ := c.desk.Look(); now.LastKey.Equal(lastKey) {
			press(key)
			c.pressed = true
		}
	})
}

// Prompt goes past the field, but shell mode would run it as a command. So keys are held back until it has been read.
func (c *qwenChannel) Prompt(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.desk.Keyboard(func(func(string)) {
		if c.obstacle.TurnsAway(c.desk, c.catchUpLocked()) {
			return
		}
		c.stream.expect(text)
		c.desk.Report(agent.PromptTaken{})
		c.sendLocked(object{"type": "submit", "text": text})
		// A slash command begins no turn, and gives no other sign either.
		for sent := time.Now(); !c.stream.inTurn && c.stream.expected != nil && time.Since(sent) < qwenPickUp; {
			time.Sleep(qwenPickUp / 100)
			c.readLocked()
		}
	})
	c.catchUpLocked()
}

func (c *qwenChannel) Answer(answer agent.Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUpLocked()
	card := c.stream.card(answer.Request)
	if card == nil || !card.isOpen() {
		return
	}
	card.sent = allowOrDeny(answer.Verdict == protocol.Allow)
	c.sendLocked(object{"type": "confirmation_response", "request_id": card.id, "allowed": card.sent == protocol.Allow})
	if answer.ByPerson && answer.Reason != "" {
		c.desk.Report(warn("At the desk Qwen Code takes no reason for a denial. Send it as a prompt.").Events...)
	}
}

func (c *qwenChannel) sendLocked(command object) {
	if err := c.files.commands.send(agent.JSON(command, "") + "\n"); err != nil {
		c.desk.Report(warn("That did not reach Qwen Code: " + err.Error()).Events...)
	}
}

// Interrupt leaves a turn that waits for a verdict to the denial that follows.
func (c *qwenChannel) Interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readLocked()
	c.stream.interrupted = c.stream.inTurn
	c.catchUpLocked()
}

func (c *qwenChannel) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readLocked()
	c.files.close()
	c.chat.close()
}
