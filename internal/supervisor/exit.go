package supervisor

import (
	"fmt"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle/holder"
)

// failureLines is how much of the stderr ring is shown with a failure.
const failureLines = 10

var cutTurn = agent.TurnEnd{Outcome: protocol.TurnCut, Message: "The turn was cut: the agent ended in the middle of it."}

// endRun records the end of a run whose output has all been read.
func (c *change) endRun(last holder.Status) {
	exit := last.Exit
	inputs, err := c.d.journal.Inputs(c.ID)
	c.err = err
	for _, input := range inputs {
		if input.N > last.Delivered && input.Item != "" {
			c.item(input.Item).DeliveryUnknown = true
			c.count(countDeliveryUnknown)
		}
	}
	for len(c.Run.Approvals) > 0 {
		c.closeApproval(0, protocol.ApprovalClosed, "The agent is gone.")
	}
	for _, w := range c.Run.Switches {
		c.switchNotice(w, protocol.LevelWarning, fmt.Sprintf("The agent ended before it had changed its %s.", w))
	}
	c.endWork(true)
	if last.Stderr != nil {
		c.Stderr = c.d.redact(*last.Stderr)
	}
	message, failed := c.explain(exit)
	if c.Run.InTurn {
		c.count(countTurnsCut)
		c.endTurn(cutTurn)
	}
	if c.Run.Stopping == "" {
		c.pauseQueue()
	}
	if failed {
		c.count(countAgentsFailed)
		c.Failure = &protocol.Failure{Message: message, Stderr: c.Stderr[max(0, len(c.Stderr)-failureLines):]}
		c.notice(protocol.LevelError, strings.Join(append([]string{message}, c.Failure.Stderr...), "\n"))
	} else {
		c.notice(protocol.LevelInfo, message)
	}
	if exit.Lost > 0 {
		c.notice(protocol.LevelWarning, "The agent's last output was lost, because the disk had no room for it.")
	}
	if exit.Survivors > 0 {
		c.notice(protocol.LevelWarning, fmt.Sprintf("%d of the session's processes could not be killed.", exit.Survivors))
	}
	c.counts[countOutputLost] += uint64(exit.Lost)
	c.counts[countProcessesKilled] += uint64(exit.Killed)
	c.counts[countProcessesSurvived] += uint64(exit.Survivors)
	// The folder that could tell this again is deleted next.
	c.batch.Settled, c.batch.Sync, c.batch.DropTemporaryRules, c.Run = c.Run.LastInput, true, true, nil
}

// explain words the end of a run.
func (c *change) explain(exit *holder.Exit) (message string, failed bool) {
	const resumes = " A prompt resumes the session."
	switch c.Run.Stopping {
	case stopRule:
		return "Stopped to withdraw a rule that only this agent held." + resumes, false
	case stopAsked, stopHandoff:
		return "Stopped." + resumes, false
	case stopShutdown:
		return "Stopped because rcd shut down." + resumes, false
	case stopIdle:
		c.count(countAgentsIdleStopped)
		return fmt.Sprintf("Stopped after %s idle, to give its memory back.%s", spell(c.d.Config.IdleTimeout.Duration), resumes), false
	case stopKeys:
		c.count(countKeyRestarts)
		return "Restarting the agent, to give it the changed keys.", false
	case stopUnfit:
		return c.Run.Unfit, true
	case stopAhead:
		return "Stopped because the journal is older than the agent's conversation, and lacks some of it." + resumes, false
	case stopUnready:
		return fmt.Sprintf("The agent did not get ready within %s. A prompt tries again, and rcd doctor checks it.", spell(readyLimit)), true
	}
	switch {
	case exit.Cause == holder.Asked:
		return "Stopped from outside the daemon." + resumes, false
	case exit.Cause == holder.Abandoned:
		return "Stopped because no daemon came back in time." + resumes, false
	case exit.Cause == holder.Unstarted:
		return "The agent could not start: " + exit.Detail, true
	case c.Run.Boot != c.d.boot:
		return "The machine rebooted, which ended the agent." + resumes, false
	case exit.Cause == holder.Vanished:
		c.count(countHoldersLost)
		return "The agent's holder process died, so the agent was ended.", true
	case exit.Clean && c.Run.Ready && !c.Run.InTurn:
		return "The agent exited." + resumes, false
	}
	return fmt.Sprintf("The agent ended unexpectedly (%s).", exit.Detail), true
}

// spell writes a duration without its trailing zero units.
func spell(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
