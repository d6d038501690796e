package codex

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/agent/sharing"
	"rcd/internal/protocol"
)

// A plan and an aside are no requests to the app-server. The terminal program and the adapter each ask about them by
// themselves, and answer with a prompt. So here the two are kept in step by those prompts, and by the screen.

const (
	// redrawLag is how long the screen may take to show the effect of a key, or to be whole again.
	redrawLag = 500 * time.Millisecond
	// dialogWait is how long the dialog of a plan may take to open or to close.
	dialogWait = 3 * time.Second
)

func showsPlanDialog(screen agent.Screen) bool {
	text := strings.Join(screen.Rows, "\n")
	_, rest, found := strings.Cut(text, "Implement this plan?")
	return found && strings.Contains(rest, "1. Yes, implement")
}

// awaitDialog reports whether the dialog of a plan came to be open, or closed, in time.
func (c *channel) awaitDialog(open bool, limit time.Duration) bool {
	return sharing.AwaitScreen(c.ctx, c.desk, limit, func(s agent.Screen) bool { return showsPlanDialog(s) == open })
}

// watchPlanDialog closes a plan's card when the desk has dismissed the dialog, of which the app-server hears nothing.
func (c *channel) watchPlanDialog(plan *card) {
	for c.ctx.Err() == nil {
		isOpen := c.awaitDialog(true, redrawLag)
		c.mu.Lock()
		plan.dialogSeen = plan.dialogSeen || isOpen
		waits := c.cardByIDLocked(plan.id) != nil && plan.answeredBy == nobody && c.inTurn
		if waits && plan.dialogSeen && !isOpen && !plan.closing {
			c.dismissPlanLocked(plan)
			c.reportObstacleLocked()
		}
		c.mu.Unlock()
		if !waits {
			return
		}
		if isOpen {
			c.awaitDialog(false, dialogWait)
		}
	}
}

func (c *channel) dismissPlanLocked(plan *card) {
	c.settleLocked(plan, "")
	c.takeLocked(c.adapter.stopHolding())
}

// closePlanDialog closes the dialog of a card's plan, where Enter would otherwise have it carried out again. It reports
// whether the desk has closed it already.
func (c *channel) closePlanDialog(id string) (deskWasFirst bool) {
	c.mu.Lock()
	plan := c.cardByIDLocked(id)
	isOpenPlan := plan != nil && plan.request == askPlan && plan.answeredBy == nobody
	if isOpenPlan {
		plan.closing = true
	}
	seen := isOpenPlan && plan.dialogSeen
	c.mu.Unlock()
	if !isOpenPlan || !seen && !c.awaitDialog(true, dialogWait) {
		return false
	}
	c.desk.Keyboard(func(press func(string)) {
		screen, _ := c.desk.Look()
		time.Sleep(redrawLag - time.Since(screen.LastKey))
		deskWasFirst = !c.awaitDialog(true, redrawLag)
		if !deskWasFirst {
			press("\x1b")
			c.awaitDialog(false, dialogWait)
		}
	})
	return deskWasFirst
}

// deskSpeaksLocked comes before a prompt from the desk, which takes the place of any answer from the phone.
func (c *channel) deskSpeaksLocked(m rpc.Message) {
	var prompt struct{ Input json.RawMessage }
	_ = json.Unmarshal(m.Params, &prompt) // the app-server judges it
	switch plan := c.cardOf(askPlan); {
	case plan == nil || plan.answeredBy != nobody && plan.answeredBy != theDesk || plan.spokenOf:
	case joinBlocks(prompt.Input) == implementPlan:
		plan.spokenOf = true
		c.settleLocked(plan, protocol.Allow)
	default:
		plan.spokenOf = true
		c.settleLocked(plan, protocol.Deny)
	}
	for _, open := range c.adapter.Turn.Asides {
		if asked := c.cardOf(open.ID); asked != nil && asked.answeredBy == nobody {
			c.settleLocked(asked, "")
		}
	}
	c.takeLocked(c.adapter.stopHolding())
}

// stopHolding forgets the plan and the questions that a turn's end waits for.
func (a *adapter) stopHolding() agent.Step {
	a.Turn.Proposed = false
	a.Turn.Asides = slices.DeleteFunc(a.Turn.Asides, func(open aside) bool { return open.Reply == "" })
	return a.goOn()
}
