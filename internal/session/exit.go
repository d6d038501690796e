package session

import (
	"fmt"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle/holder"
)

// failureLines is how many of the agent's last lines on stderr are shown with a failure.
const failureLines = 10

// abandonedTurn is the text of a turn that was cut, though nobody stopped the session.
const abandonedTurn = "The turn was cut: the agent ended in the middle of it."

// EndRun records the end of a run whose output has all been read. last is its holder's final status.
func (c *Change) EndRun(last holder.Status) {
	if c.Run.Desk != nil {
		c.desk().endDeskRun()
	}
	c.markUndelivered(last.Delivered)
	for len(c.Run.Approvals) > 0 {
		c.closeApproval(0, protocol.ApprovalClosed, "The agent is gone.")
	}
	for _, w := range c.Run.Switches {
		c.switchNotice(w, protocol.LevelWarning, fmt.Sprintf("The agent ended before it had changed its %s.", w))
	}
	c.work().end(true)
	if last.Stderr != nil {
		c.Stderr = c.MaskLines(*last.Stderr)
	}
	message, failed := c.explain(last.Exit)
	if c.Run.InTurn {
		c.Count(countTurnsCut)
		cut := agent.TurnEnd{Outcome: protocol.TurnCut, Message: abandonedTurn}
		if c.Run.Stopping != "" {
			cut.Message = protocol.StoppedTurn
		}
		c.endTurn(cut)
	}
	if c.Run.Stopping == "" {
		c.PauseQueue()
	}
	if failed {
		c.Count(countAgentsFailed)
		if len(c.Run.Printed) > 0 {
			message += " It printed: " + strings.Join(c.Run.Printed, "\n")
		}
		stderr := c.Stderr[max(0, len(c.Stderr)-failureLines):]
		if c.Run.Stopping == StopUnfit { // the message has the cause, which an agent's log of it would only bury
			stderr = []string{}
		}
		c.Failure = &protocol.Failure{Message: message, Stderr: stderr, Error: doctorAdvised(message)}
		notice := c.Notice(protocol.LevelError, strings.Join(append([]string{message}, c.Failure.Stderr...), "\n"))
		if login := c.loginAdvised(message); login != nil {
			c.Failure.Error, notice.Error = login, login
		}
	} else {
		c.Notice(protocol.LevelInfo, message)
	}
	c.noteLosses(last.Exit)

	c.batch.Settled, c.batch.DropTemporaryRules = c.Run.LastInput, true
	c.Sync() // the holder's folder, which could tell all this again, is deleted next
	c.Run, c.adapter = nil, c.own
}

// MaskLines is Mask for each line.
func (e Env) MaskLines(lines []string) []string {
	masked := make([]string, len(lines))
	for i, line := range lines {
		masked[i] = e.Mask(line)
	}
	return masked
}

// markUndelivered marks the prompts and verdicts that came after the last input which the agent is known to have had.
func (w *writes) markUndelivered(delivered uint64) {
	inputs, err := w.reader.Inputs(w.batch.Session)
	w.fail(err)
	for _, input := range inputs {
		if input.N > delivered && input.Item != "" {
			w.item(input.Item).DeliveryUnknown = true
			w.Count(countDeliveryUnknown)
		}
	}
}

func (w *writes) noteLosses(exit *holder.Exit) {
	if exit.Lost > 0 {
		w.Notice(protocol.LevelWarning, "The agent's last output was lost, because the disk had no room for it.")
	}
	if exit.Survivors > 0 {
		w.Notice(protocol.LevelWarning,
			fmt.Sprintf("%d of the session's processes could not be killed.", exit.Survivors))
	}
	w.CountMany(countOutputLost, uint64(exit.Lost))
	w.CountMany(countProcessesKilled, uint64(exit.Killed))
	w.CountMany(countProcessesSurvived, uint64(exit.Survivors))
}

// explain words the end of a run, and counts its cause.
func (c *Change) explain(exit *holder.Exit) (message string, failed bool) {
	const resumes = " A prompt resumes the session."
	switch c.Run.Stopping {
	case StopRule:
		return "Stopped to withdraw a rule that only this agent held." + resumes, false
	case StopHandoff:
		return "Stopped, to go on in a terminal.", false
	case StopAsked:
		return "Stopped." + resumes, false
	case StopShutdown:
		return "Stopped because rcd shut down." + resumes, false
	case StopIdle:
		c.Count(countAgentsIdleStopped)
		idle := plain.Duration(c.Config.IdleTimeout.Duration)
		return "Stopped after " + idle + " idle, to give its memory back." + resumes, false
	case StopKeys:
		c.Count(countKeyRestarts)
		return "Restarting the agent, to give it the changed keys.", false
	case StopLogin:
		return "Restarting the agent, to give it the new login.", false
	case StopUnfit:
		return c.Run.Unfit, true
	case StopAhead:
		return "Stopped because the journal is older than the agent's conversation, and lacks some of it." +
			resumes, false
	case StopUnready:
		return "The agent did not get ready within " + plain.Duration(readyLimit) +
			". A prompt tries again." + protocol.SeeDoctor, true
	}
	switch {
	case exit.Cause == holder.Asked:
		return "Stopped from outside the daemon." + resumes, false
	case exit.Cause == holder.Abandoned:
		return "Stopped because no daemon came back in time." + resumes, false
	case exit.Cause == holder.Unstarted:
		return "The agent could not start: " + exit.Detail, true
	case c.Run.Boot != c.Boot:
		return "The machine rebooted, which ended the agent." + resumes, false
	case exit.Cause == holder.Vanished:
		c.Count(countHoldersLost)
		return "The agent's holder process died, so the agent was ended.", true
	case c.Run.Desk != nil && c.Run.Desk.Code != nil:
		return c.desk().explainDeskExit(*c.Run.Desk.Code), false
	case exit.Clean && c.Run.Ready && !c.Run.InTurn:
		return "The agent exited." + resumes, false
	case c.Confined() && !c.Run.Ready:
		return fmt.Sprintf("The agent ended unexpectedly (%s), as it started in its sandbox. If it needs a file that "+
			"is hidden there, start a session that is not confined, or list the folder under read in [confine].",
			exit.Detail), true
	}
	return fmt.Sprintf("The agent ended unexpectedly (%s).", exit.Detail), true
}
