package session

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

const maxSwitches = 8

// A Switch is a change of model or of mode that the agent has not answered.
type Switch struct {
	Model string `json:"model,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// By is nil for one that rcd makes itself.
	By *protocol.Actor `json:"by,omitempty"`
	// Queued is set for one that came as a prompt, and so has no command waiting to hear of a refusal.
	Queued bool `json:"queued,omitempty"`
	// Notice is the id that the notice of the outcome will have, so that a command can wait for it.
	Notice string `json:"notice"`
	// Sent is awake time.
	Sent time.Duration `json:"sent,omitempty"`
}

func (w Switch) String() string {
	if w.Model != "" {
		return "model to " + plain.Line(w.Model)
	}
	return "permission mode to " + plain.Line(w.Mode)
}

// CheckModel refuses a text that cannot be a model's name.
func CheckModel(name string) error {
	if len(name) > MaxSummary || strings.ContainsFunc(name, unicode.IsControl) {
		return protocol.Errorf(protocol.CodeInvalid, "%q is not a model's name", plain.Short(name, MaxTitle)).
			Fix("give a name that the agent knows")
	}
	return nil
}

// Set changes the model, the permission mode or both. It checks both before it makes either, and returns the
// switches that wait for the agent. With no agent they hold at once, for the next run.
func (c *Change) Set(model, typedMode string, by protocol.Actor) (asked []Switch, err error) {
	if err := c.checkSwitchable(model, typedMode); err != nil {
		return nil, err
	}
	var wanted []Switch
	if model != "" {
		wanted = append(wanted, Switch{Model: model, By: &by, Notice: NewID(8)})
	}
	var mode agent.Mode
	if typedMode != "" {
		mode, err = c.findMode(typedMode)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, Switch{Mode: mode.ID, By: &by, Notice: NewID(8)})
	}
	for _, w := range wanted {
		switch {
		case c.Live():
			asked = append(asked, w)
			c.beginSwitch(w)
		case w.Model != "":
			c.ModelInUse = ""
			c.switched(w)
		default:
			c.Permission = mode
			c.switched(w)
		}
	}
	return asked, nil
}

// CheckMode returns the refusal that Set would give a mode.
func (c *Change) CheckMode(typed string) error {
	if err := c.checkSwitchable("", typed); err != nil {
		return err
	}
	_, err := c.findMode(typed)
	return err
}

func (r *Record) checkSwitchable(model, mode string) error {
	switch {
	case r.Run != nil && !r.Run.Ready:
		return protocol.Errorf(protocol.CodeUnavailable, "the agent is still starting").Fix("try again in a moment")
	case r.AtDesk() != nil:
		return protocol.Errorf(protocol.CodeInvalid, "the session is at the desk, which chooses its model and mode").
			Fix("change it on the agent's own screen")
	case model != "" && !r.Can(protocol.CanSetModel):
		return protocol.Errorf(protocol.CodeInvalid, "agent %s cannot change its model", r.Agent).
			Fix("start a session with --model").Offer(protocol.StepNewSession)
	case r.Run != nil && len(r.Run.Switches) >= maxSwitches:
		return protocol.Errorf(protocol.CodeLimit, "the agent has not answered the last %d changes", maxSwitches).
			Fix("stop the session, and set it then")
	case mode != "" && !r.Can(protocol.CanSetMode):
		return protocol.Errorf(protocol.CodeInvalid, "agent %s cannot change its permission mode", r.Agent).
			Fix("answer its requests one by one")
	}
	return nil
}

// findMode returns the mode that a person has named, if the agent offers it and it is allowed.
func (c *Change) findMode(typed string) (agent.Mode, error) {
	offer, err := c.Choices(c.Load, c.Allowed)
	if err != nil {
		c.fail(err) // so that Seal reports it as the journal's
		return agent.Mode{}, nil
	}
	return c.pickMode(offer.Modes, typed)
}

// beginSwitch queues a switch. The agent gets one at a time, since its answers do not say which they are for.
func (c *Change) beginSwitch(w Switch) {
	w.Notice = cmp.Or(w.Notice, NewID(8))
	c.Run.Switches = append(c.Run.Switches, w)
	if len(c.Run.Switches) == 1 {
		c.sendSwitch()
	}
}

func (c *Change) sendSwitch() {
	w := &c.Run.Switches[0]
	w.Sent = c.Awake
	switch switcher, ok := c.adapter.(agent.Switcher); {
	case !ok:
		c.endSwitch("this agent cannot")
	case w.Model != "":
		c.step(switcher.SetModel(w.Model), "")
	default:
		c.step(switcher.SetMode(w.Mode), "")
	}
}

// endSwitch takes the agent's answer to the first switch. refusal is empty if it made the change.
func (c *Change) endSwitch(refusal string) {
	if len(c.Run.Switches) == 0 {
		return
	}
	w := c.Run.Switches[0]
	c.Run.Switches = c.Run.Switches[1:]
	if refusal == "" {
		c.switched(w)
	} else {
		reason := plain.Short(c.Quote(refusal), 2*MaxSummary)
		c.switchNotice(w, protocol.LevelWarning, fmt.Sprintf("The agent did not change its %s: %s", w, reason))
	}
	if refusal != "" && (w.By == nil || w.Queued) {
		c.PauseQueue() // its prompts were meant for the other mode or model
	}
	if len(c.Run.Switches) > 0 {
		c.sendSwitch()
	} else if c.InForbiddenMode(c.Allowed) {
		c.AbandonInMode()
	}
}

func (c *Change) switched(w Switch) {
	c.Model = cmp.Or(w.Model, c.Model)
	if w.By == nil {
		return
	}
	c.switchNotice(w, protocol.LevelInfo, fmt.Sprintf("%s set the %s.", w.By.Name, w))
	if w.Mode != "" {
		c.AuditMode(w.Mode, *w.By)
	}
}

// AuditMode records who chose a permission mode.
func (w *writes) AuditMode(mode string, by protocol.Actor) {
	entry := protocol.Decision{At: w.Now, Session: w.batch.Session, Action: "set_mode", By: &by, Subject: mode}
	w.batch.Decisions = append(w.batch.Decisions, entry)
}

// AuditPreview records who asked for a link to one of the session's ports.
func (w *writes) AuditPreview(subject string, by protocol.Actor) {
	entry := protocol.Decision{At: w.Now, Session: w.batch.Session, Action: "preview", By: &by, Subject: subject}
	w.batch.Decisions = append(w.batch.Decisions, entry)
	w.Sync()
}

func (w *writes) switchNotice(about Switch, level protocol.Level, text string) {
	item := w.addAs(about.Notice, protocol.KindNotice, text)
	item.Level = level
}
