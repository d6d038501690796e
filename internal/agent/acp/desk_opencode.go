package acp

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/sharing"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

//go:embed opencode-desk.ts
var deskPlugin []byte

const (
	// terminalConfigVariable names a file of settings that opencode's terminal program adds to the user's.
	terminalConfigVariable = "OPENCODE_TUI_CONFIG"
	// maxOpencodeLine bounds an event, or a conversation's past. The plug-in knows it too, and sends nothing longer.
	maxOpencodeLine = 16 << 20
	// pluginWait is how long the plug-in may take to read a call, or to send its last events.
	pluginWait = 2 * time.Second
)

// The reasons for which a prompt waits.
const (
	opencodeStarting = "opencode is starting, or asks something on its screen first"
	opencodeWorking  = "opencode is at work"
)

// opencodeCommands lists the subcommands that have no conversation of their own on the screen.
var opencodeCommands = strings.Fields(`completion acp mcp attach run debug providers auth agent upgrade uninstall serve
	web models stats export import github pr session plugin plug db`)

// sharedOpencode is the driver of opencode.
type sharedOpencode struct{ *dialect }

// NewChannel implements agent.Sharer.
func (sharedOpencode) NewChannel(desk agent.Desk) agent.Channel {
	return &opencodeChannel{desk: desk, replies: map[string]func(opencodeReply){}}
}

// DeskCapabilities implements agent.Sharer. Its own "always" allows a whole family of commands, so it is not offered.
func (sharedOpencode) DeskCapabilities() []protocol.Capability {
	return []protocol.Capability{protocol.CanQuestion, protocol.CanListTasks, protocol.CanReportCost}
}

// An opencodeChannel follows opencode's terminal program through a plug-in, which passes on its events and makes calls
// to its server.
type opencodeChannel struct {
	desk agent.Desk
	// serving is held while the plug-in is connected.
	serving sync.Mutex

	mu   sync.Mutex
	conn net.Conn
	// replies holds what to do with the reply to each open call. called counts calls.
	replies map[string]func(opencodeReply)
	called  int

	dir string
	// arrived is set once it is known which conversation the screen shows. resumes says that the first page is only
	// passed on the way to one.
	arrived, resumes bool
	// conversation is nil on opencode's first page. shown lists those whose past the transcript has.
	conversation *opencodeConversation
	shown        []string
	// held keeps the events that come while a conversation's past is being fetched. It is nil otherwise.
	held []opencodeEvent
	// prompting is set from the phone's prompt until its turn has begun.
	prompting bool
	obstacle  sharing.Obstacle
	choice    opencodeChoice
}

type opencodeReply struct {
	ID     string
	Failed bool
	Result json.RawMessage
}

func (c *opencodeChannel) Open(ctx context.Context, launch agent.DeskLaunch) (agent.Place, error) {
	if len(launch.Args) > 0 && slices.Contains(opencodeCommands, launch.Args[0]) {
		return agent.Place{}, fmt.Errorf("`opencode %s` has no conversation to follow", launch.Args[0])
	}
	if err := refuseFlags(launch.Args, "opencode", "--pure", "--mini"); err != nil {
		return agent.Place{}, err
	}
	for _, name := range []string{terminalConfigVariable, "OPENCODE_PURE"} {
		if agent.Variable(launch.Env, name) != "" {
			return agent.Place{}, fmt.Errorf("with %s set, opencode cannot share its conversation", name)
		}
	}
	config, err := writeDeskPlugin(launch.Private)
	if err != nil {
		return agent.Place{}, fmt.Errorf("write its plug-in: %w", err)
	}
	listener, err := sharing.Listen(ctx, c.desk, filepath.Join(launch.Private, "opencode"))
	if err != nil {
		return agent.Place{}, err
	}
	c.dir, c.choice, c.shown = launch.Dir, choiceIn(launch.Args), []string{launch.Conversation}
	_, c.resumes = flagValue(launch.Args, "-c", "--continue", "-s", "--session", "--prompt")
	go c.serve(listener)
	go sharing.Watch(ctx, c.desk, func(screen agent.Screen) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.desk.Report(c.choice.see(screen).Events...)
		return false
	})
	place := launch.Place
	place.Command = slices.Concat(launch.Command, launch.Args)
	place.Env = append(withHold(ctx, c.desk, launch, c.addHold), terminalConfigVariable+"="+config)
	return place, nil
}

// writeDeskPlugin returns the path of the settings that load the plug-in.
func writeDeskPlugin(dir string) (config string, _ error) {
	source, config := filepath.Join(dir, "rcd.ts"), filepath.Join(dir, "tui.json")
	settings := agent.JSON(object{"plugin": []string{(&url.URL{Scheme: "file", Path: source}).String()}}, "")
	return config, errors.Join(os.WriteFile(source, deskPlugin, 0o600), os.WriteFile(config, []byte(settings), 0o600))
}

// serve takes one connection at a time. A second comes if the plug-in is turned off and on again.
func (c *opencodeChannel) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		if c.serving.TryLock() {
			go c.follow(conn)
		} else {
			_ = conn.Close()
		}
	}
}

// follow takes over the lock on serving.
func (c *opencodeChannel) follow(conn net.Conn) {
	defer c.serving.Unlock()
	c.locked(func() { c.conn = conn })
	err := sharing.EachLine(conn, maxOpencodeLine, func(line []byte) {
		var event opencodeEvent
		if err := decodeEvent(line, &event); err != nil {
			c.desk.Report(skipped("opencode", err).Events...)
			return
		}
		c.locked(func() { c.takeLocked(event) })
	})
	if errors.Is(err, sharing.ErrTooLong) {
		c.desk.Report(skipped("opencode", err).Events...)
	}
	_ = conn.Close()
	c.locked(func() {
		c.leaveLocked("opencode ended in the middle of the turn, or can no longer be followed.")
		c.arrived, c.prompting, c.held = false, false, nil
		clear(c.replies)
	})
}

// locked makes a change, and reports the obstacle that follows from it.
func (c *opencodeChannel) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.obstacle.Set(c.desk, c.obstacleLocked())
}

func (c *opencodeChannel) obstacleLocked() string {
	switch {
	case !c.arrived || c.held != nil || c.choice.agents == nil:
		return opencodeStarting
	case c.prompting || c.conversation != nil && c.conversation.inTurn:
		return opencodeWorking
	}
	return ""
}

// callLocked calls opencode's server. then runs with the lock, unless the connection ends first.
func (c *opencodeChannel) callLocked(method, path string, body object, then func(opencodeReply)) {
	c.called++
	id := strconv.Itoa(c.called)
	c.replies[id] = then
	call := object{"id": id, "method": method, "url": path}
	if body != nil {
		call["body"] = body
	}
	// The terminal program may be suspended, so the write is not waited for.
	go func(conn net.Conn) { _, _ = conn.Write([]byte(agent.JSON(call, "") + "\n")) }(c.conn)
}

// Prompt goes straight to the server, so it touches neither the field nor a dialog on the screen.
func (c *opencodeChannel) Prompt(text string) {
	c.locked(func() {
		if c.obstacle.TurnsAway(c.desk, c.obstacleLocked()) {
			return
		}
		screen, _ := c.desk.Look()
		c.desk.Report(c.choice.see(screen).Then(agent.Report(agent.PromptTaken{})).Events...)
		c.prompting = true
		body := c.choice.prompt()
		body["parts"] = []object{{"type": "text", "text": text, "metadata": object{"rcd": object{}}}}
		if c.conversation != nil {
			c.promptLocked(c.conversation.id, body)
			return
		}
		c.callLocked("POST", "/session", object{}, func(reply opencodeReply) {
			var created struct{ ID string }
			if reply.Failed || json.Unmarshal(reply.Result, &created) != nil {
				c.promptRefusedLocked(reply)
				return
			}
			c.beginLocked(created.ID)
			c.callLocked("POST", "/tui/select-session", object{"sessionID": created.ID}, func(opencodeReply) {})
			c.promptLocked(created.ID, body)
		})
	})
}

func (c *opencodeChannel) promptLocked(conversation string, body object) {
	c.callLocked("POST", sessionPath(conversation, "prompt_async"), body, func(reply opencodeReply) {
		if reply.Failed {
			c.promptRefusedLocked(reply)
		}
	})
}

func (c *opencodeChannel) promptRefusedLocked(reply opencodeReply) {
	c.prompting = false
	message := "opencode refused the prompt: " + plain.Short(string(reply.Result), maxNotes)
	c.desk.Report(agent.TurnBegan{}, agent.TurnEnd{Outcome: protocol.TurnFailed, Message: message})
}

func sessionPath(conversation, rest string) string {
	return "/session/" + url.PathEscape(conversation) + "/" + rest
}

func (c *opencodeChannel) Answer(answer agent.Answer) {
	c.locked(func() {
		talk := c.conversation
		if talk == nil {
			return
		}
		card := talk.card(answer.Request)
		if card == nil || !card.isOpen() {
			return
		}
		card.sent = allowOrDeny(answer.Verdict == protocol.Allow || answer.Verdict == protocol.Reply)
		talk.denying = talk.denying || card.sent == protocol.Deny
		path, body := replyTo(card, answer)
		c.callLocked("POST", path, body, func(reply opencodeReply) {
			talk.denying = false
			card.lost = reply.Failed
			if card.lost && card.obeyed != "" {
				c.desk.Report(card.deskWasFirst())
			}
		})
	})
}

func replyTo(card *deskCard, answer agent.Answer) (path string, body object) {
	id := url.PathEscape(card.id)
	switch {
	case card.isQuestion && card.sent == protocol.Allow:
		return "/question/" + id + "/reply", object{"answers": answer.Answers}
	case card.isQuestion:
		return "/question/" + id + "/reject", object{}
	case card.sent == protocol.Allow:
		body = object{"reply": "once"}
	default:
		body = object{"reply": "reject"}
	}
	if answer.ByPerson && answer.Reason != "" { // with a reason the model goes on, and without one its turn ends
		body["message"] = answer.Reason
	}
	return "/permission/" + id + "/reply", body
}

func (c *opencodeChannel) Interrupt() {
	c.locked(func() {
		if talk := c.conversation; talk != nil && talk.inTurn {
			talk.end.Outcome = cmp.Or(talk.end.Outcome, protocol.TurnInterrupted)
			c.callLocked("POST", sessionPath(talk.id, "abort"), object{}, func(opencodeReply) {})
		}
	})
}

// Close waits for the plug-in's last events.
func (c *opencodeChannel) Close() {
	c.mu.Lock()
	if c.conn != nil {
		_ = c.conn.SetDeadline(time.Now().Add(pluginWait))
	}
	c.mu.Unlock()
	c.serving.Lock()
	defer c.serving.Unlock()
}
