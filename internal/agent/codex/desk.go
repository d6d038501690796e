package codex

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/agent/sharing"
	"rcd/internal/protocol"
)

// ownPrefix begins the ids of rcd's calls and messages, which tells them from the terminal program's.
const ownPrefix = "rcd:"

// The reasons for which a prompt waits.
const (
	starting = "Codex is starting, or asks something on its screen first"
	working  = "Codex is at work"
)

// NewChannel implements agent.Sharer.
func (driver) NewChannel(desk agent.Desk) agent.Channel {
	return &channel{desk: desk}
}

// DeskCapabilities implements agent.Sharer.
func (driver) DeskCapabilities() []protocol.Capability {
	return []protocol.Capability{
		protocol.CanAllowAlways, protocol.CanWithdrawRule, protocol.CanQuestion, protocol.CanPlan,
		protocol.CanListTasks, protocol.CanDelegate,
	}
}

// A channel stands between Codex's terminal program and its app-server, and adds the phone's calls to theirs. Since it
// sees both directions, it knows which thread the desk is in, and whose verdict came first.
type channel struct {
	desk agent.Desk
	ctx  context.Context
	// hasSecrets is set if the app-servers have the guard among their hooks.
	hasSecrets bool
	// links is read-locked by each link while it lasts, so that Close can wait for all of them.
	links sync.RWMutex

	// mu is taken before the desk's keyboard.
	mu sync.Mutex
	// permissions come from the user's flags, and hold until others are chosen on the screen.
	permissions object
	threads     threads
	// calls holds the terminal program's calls whose replies matter.
	calls []terminalCall
	// following is nil while the terminal program is in no thread.
	*following
	// kept is the conversation that was last reported.
	kept string
	// owesPrompt is set until the terminal program has sent the prompt of its arguments, or has had time to.
	owesPrompt bool
	// asked counts requests, so that no two cards share an id.
	asked    int
	obstacle sharing.Obstacle
}

// following is what a channel knows of the thread that the phone has.
type following struct {
	link    *link
	adapter *adapter
	inTurn  bool
	// running holds the ids of the tool calls that have no result yet.
	running []string
	cards   []*card
}

func (c *channel) Open(ctx context.Context, launch agent.DeskLaunch) (agent.Place, error) {
	args, err := shareArgs(launch.Args, launch.Dir)
	if err != nil {
		return c.unsharedPlace(ctx, launch), err
	}
	socket := filepath.Join(launch.Private, "codex")
	listener, err := sharing.Listen(ctx, c.desk, socket)
	if err != nil {
		return c.unsharedPlace(ctx, launch), err
	}
	hold, err := sharing.ServePrompts(ctx, c.desk, launch, c.beginsTurn)
	if err != nil {
		return c.unsharedPlace(ctx, launch), err
	}
	c.ctx, c.permissions, c.kept = ctx, args.permissions, launch.Conversation
	c.owesPrompt = args.hasPrompt && launch.Conversation == ""
	if launch.Conversation != "" {
		c.threads.note(launch.Conversation).shown = true
	}
	terminal, server := launch.Place, launch.Place
	terminal.Command = slices.Concat(launch.Command, []string{"--remote", "unix://" + socket}, args.terminal)
	hooks := append(guardFlags(launch.Secrets), holdFlag(hold))
	server.Command = slices.Concat(launch.Command, []string{subcommand}, hooks, args.server)
	c.hasSecrets = len(launch.Secrets) > 0
	go c.serve(ctx, listener, server)
	return terminal, nil
}

// fromTerminal passes a line on to the app-server, unless it is a verdict that comes too late.
func (c *channel) fromTerminal(l *link, line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m, err := rpc.Parse(line); {
	case err != nil:
	case m.IsRequest():
		line = c.terminalCallsLocked(l, m, line)
	case m.Method == "" && c.follows(l) && !c.terminalAnswersLocked(m):
		return
	}
	l.send(line)
	c.reportObstacleLocked()
}

// fromServer takes a line of an app-server, and returns the line to give the terminal program, if any.
func (c *channel) fromServer(l *link, line []byte) []byte {
	m, err := rpc.Parse(line)
	if err != nil {
		return nil // the terminal program would hang up on it
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.reportObstacleLocked()
	switch {
	case m.Method != "":
		c.hearLocked(l, m)
		return line
	case m.Answers() == guardID:
		select {
		case l.guard.listed <- m:
		default: // it was asked only once
		}
		c.noteGuardLocked(l, m)
		return nil
	case strings.HasPrefix(m.Answers(), ownPrefix):
		return c.takeReplyLocked(l, m)
	}
	return c.terminalAnsweredLocked(l, m, line)
}

func (c *channel) follows(l *link) bool { return c.following != nil && c.link == l }

// hearLocked takes a request or a notification.
func (c *channel) hearLocked(l *link, m rpc.Message) {
	var about struct {
		ThreadID string
		Item     struct {
			Type, ClientID string
			Content        json.RawMessage
		}
	}
	_ = json.Unmarshal(m.Params, &about) // the adapter judges its shape
	c.threads.hear(m)
	if !c.follows(l) || about.ThreadID != c.adapter.Thread && c.threads.find(about.ThreadID) != nil {
		return
	}
	switch isOwn := about.ThreadID == c.adapter.Thread; {
	case m.IsRequest():
		c.askLocked(m)
	case m.Method == "thread/settings/updated" && isOwn:
		c.showSettingsLocked()
	case m.Method == "item/completed" && isOwn && about.Item.Type == "userMessage":
		if !strings.HasPrefix(about.Item.ClientID, ownPrefix) {
			c.desk.Report(agent.Prompted{Text: joinBlocks(about.Item.Content)})
		}
	default:
		step, _ := c.adapter.notification(m) // the rest are for the terminal program
		c.takeLocked(step)
	}
	if m.Method == "turn/started" {
		c.reportConversationLocked()
	}
}

// takeReplyLocked takes the reply to a call of rcd's.
func (c *channel) takeReplyLocked(l *link, m rpc.Message) (released []byte) {
	thread, id, _ := strings.Cut(strings.TrimPrefix(m.Answers(), ownPrefix), ":")
	if id == historyID {
		released, l.withheld = l.withheld, nil
	}
	if !c.follows(l) || thread != c.adapter.Thread {
		return released
	}
	m.ID = json.RawMessage(agent.JSON(id, ""))
	c.adapter.Importing = id == historyID
	step, _ := c.adapter.reply(m) // it knows every call that it makes
	c.takeLocked(step)
	return released
}

// takeLocked carries out a step of the adapter.
func (c *channel) takeLocked(step agent.Step) {
	for _, line := range step.Input {
		c.link.send(c.markedLocked(line))
	}
	var events []agent.Event
	for _, event := range step.Events {
		switch e := event.(type) {
		case agent.Ready, agent.Mode: // the host reports the one, and the thread's settings give the other
			continue
		case agent.TurnBegan:
			c.inTurn = true
		case agent.TurnEnd:
			c.inTurn = false
		case agent.ToolCall:
			c.running = sharing.Keep(c.running, e.ID)
		case agent.ToolResult:
			c.running = slices.DeleteFunc(c.running, func(id string) bool { return id == e.ID })
		case agent.Request:
			event = c.openCardLocked(e)
		case agent.Withdrawn:
			withdrawn := c.cardOf(e.ID)
			if withdrawn == nil || withdrawn.answeredBy != nobody {
				continue
			}
			withdrawn.answeredBy, event = codexItself, agent.Withdrawn{ID: withdrawn.id}
		}
		events = append(events, event)
	}
	c.desk.Report(events...)
}

// markedLocked marks a call of the adapter's as rcd's, along with the message that it carries.
func (c *channel) markedLocked(line []byte) []byte {
	m, _ := rpc.Parse(line) // the adapter wrote it
	if !m.IsRequest() {
		return line
	}
	params := paramsOf(m)
	if params["input"] != nil {
		params["clientUserMessageId"] = ownPrefix + rand.Text()
	}
	delete(params, "approvalPolicy") // that is the desk's to choose
	return rpc.Call(ownPrefix+c.adapter.Thread+":"+m.Answers(), m.Method, params).Input[0]
}

// paramsOf returns a call's parameters, each as raw JSON so that none changes.
func paramsOf(m rpc.Message) object {
	var raw map[string]json.RawMessage
	_ = json.Unmarshal(m.Params, &raw) // the app-server refuses a call that has none
	params := object{}
	for name, value := range raw {
		params[name] = value
	}
	return params
}

func (c *channel) obstacleLocked() string {
	switching := slices.ContainsFunc(c.calls, func(call terminalCall) bool { return call.forDesk })
	switch {
	case c.following == nil || c.link.withheld != nil || switching || c.owesPrompt:
		return starting
	case c.inTurn || c.threads.note(c.adapter.Thread).awaitsTurn:
		return working
	}
	return ""
}

func (c *channel) reportObstacleLocked() { c.obstacle.Set(c.desk, c.obstacleLocked()) }

// Prompt goes straight to the app-server, so it touches neither the field nor a dialog on the screen.
func (c *channel) Prompt(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.obstacle.TurnsAway(c.desk, c.obstacleLocked()) {
		return
	}
	c.takeLocked(agent.Report(agent.PromptTaken{}, agent.TurnBegan{}).Then(c.adapter.Prompt(text)))
	c.reportObstacleLocked()
}

func (c *channel) Interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.following == nil:
	case c.inTurn:
		c.takeLocked(c.adapter.Interrupt())
	default: // the adapter would keep the interrupt for the desk's next turn
		c.takeLocked(c.adapter.StopDelegates())
	}
	c.reportObstacleLocked()
}

func (c *channel) linkEnded(l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = slices.DeleteFunc(c.calls, func(call terminalCall) bool { return call.link == l })
	for _, t := range c.threads {
		if t.link == l {
			t.turn, t.awaitsTurn = "", false
		}
	}
	if c.follows(l) {
		c.leaveThreadLocked("Codex ended in the middle of the turn.")
	}
	c.reportObstacleLocked()
}

// Close waits until each app-server has stored its threads.
func (c *channel) Close() {
	c.links.Lock()
	defer c.links.Unlock()
}
