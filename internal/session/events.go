package session

import (
	"fmt"
	"slices"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// apply takes one thing that the agent did.
func (c *Change) apply(event agent.Event) {
	switch e := event.(type) {
	case agent.Ready:
		c.getReady()
	case agent.TurnBegan:
		c.Run.InTurn = true
	case agent.Text:
		c.work().addText(e)
	case agent.TextEnd:
		c.work().endText()
	case agent.ToolCall:
		c.work().beginTool(e)
	case agent.Edited:
		c.awaitBriefing(e)
	case agent.ToolResult:
		c.Run.dropBriefings(func(open agent.Edited) bool { return open.Call == e.ID })
		c.work().takeResult(e)
	case agent.Request:
		if passed := c.Confining().passes(e); !passed {
			c.openApproval(e)
		}
	case agent.Withdrawn:
		c.Run.dropBriefings(func(open agent.Edited) bool { return open.ID == e.ID })
		withdrawn := func(open OpenApproval) bool { return open.Request == e.ID }
		if i := slices.IndexFunc(c.Run.Approvals, withdrawn); i >= 0 {
			c.closeApproval(i, protocol.ApprovalClosed, "The agent withdrew the request.")
		}
	case agent.Notice:
		c.Notice(e.Level, c.Quote(e.Text))
	case agent.NearLimit:
		c.nearLimit(e.Warning, e.Resets)
	case agent.Refused:
		c.Count(countRequestsRefused)
		if !e.Routine {
			const format = "The agent made a request that rcd does not understand (%s), and was refused."
			c.Notice(protocol.LevelWarning, fmt.Sprintf(format, plain.Short(e.What, MaxSummary)))
		}
	case agent.Failed:
		c.abandon(e.Message)
	case agent.TurnEnd:
		c.endTurn(e)
	default:
		c.applyReport(e)
	}
}

// applyReport takes what an agent says of itself.
func (c *Change) applyReport(event agent.Event) {
	switch e := event.(type) {
	case agent.Model:
		c.ModelInUse = plain.Short(e.Name, MaxSummary)
	case agent.ModelRefused:
		c.Model = ""
	case agent.NotForked:
		heir{c}.fallBack()
	case agent.Offer:
		c.takeOffer(e)
	case agent.Mode:
		c.takeMode(e)
	case agent.Switched:
		c.endSwitch(e.Refusal)
	case agent.Lacks:
		if c.Can(e.Capability) {
			c.Lacks = append(c.Lacks, e.Capability)
		}
	case agent.Tasks:
		c.work().showTasks(e.List)
	case agent.Delegated:
		item := c.add(protocol.KindText, c.Mask(e.Text))
		item.Parent = c.work().delegate(e.Parent).Item
	case agent.Title:
		if title := TitleFrom(e.Text); title != "" && c.Retitle && c.Config.Titles {
			c.Title, c.Untitled = title, false
		}
	case agent.Context:
		c.Context, c.Run.Context = &e.ContextUse, &e.ContextUse
	case agent.AsideAnswer:
		c.Run.takeAside(e, c.Env)
	case agent.SideUsage:
		c.Side.add(believable(e.Usage))
	case agent.Limited:
		c.reachLimit(e.Resets)
	case agent.Pending:
		c.Run.Pending = plain.Short(c.Quote(e.What), MaxSummary)
	case agent.Dated:
		c.past = e.At.UTC()
	case agent.Prompted:
		c.work().endText()
		item := c.add(protocol.KindUser, c.Mask(e.Text))
		item.By = c.deskActor()
	}
	if c.Run.Desk != nil {
		c.desk().applyAtDesk(event)
	}
}
