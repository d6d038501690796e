package acp

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/protocol"
)

type turn struct {
	Open        bool `json:"open,omitempty"`
	Interrupted bool `json:"interrupted,omitempty"`
	// Own is set for a turn that the agent began by itself, which no reply to a prompt ends.
	Own bool `json:"own,omitempty"`
	// Restore is what a /clear carries over to the new conversation.
	Restore inForce `json:"restore,omitzero"`
	// FollowUp is set when a person gave a reason for a denial, which the model must get before the turn ends.
	FollowUp bool `json:"follow_up,omitempty"`
	// Worked is set once a tool has been called, which means that the turn made more than one call to the model.
	Worked bool `json:"worked,omitempty"`
	// Metered is set when the agent reports the tokens of each model call as it goes, so that the turn's final figures
	// must not be added again.
	Metered    bool            `json:"metered,omitempty"`
	WantsTitle bool            `json:"wants_title,omitempty"`
	Usage      *protocol.Usage `json:"usage,omitempty"`
	Cost       *float64        `json:"cost,omitempty"`
	// Message is the agent's id of the answer or thought in progress.
	Message string `json:"message,omitempty"`
}

func (a *adapter) Prompt(text string) agent.Step { return a.PromptWithImages(text, nil) }

func (a *adapter) PromptWithImages(text string, images []agent.Image) agent.Step {
	step := a.endLoose()
	a.Prompted, a.Turn, a.Calls = true, turn{Open: true}, nil
	if a.clears(text) {
		return step.Then(a.clear())
	}
	a.Kept = a.Session
	if a.Unsaid != "" && !strings.HasPrefix(text, "/") {
		text, a.Unsaid = a.Unsaid+"\n"+text, ""
	}
	if images != nil {
		step = step.Then(a.doubtSight())
	}
	return step.Then(a.prompt(text, images))
}

func (a *adapter) prompt(text string, images []agent.Image) agent.Step {
	blocks := []object{{"type": "text", "text": text}}
	for _, image := range images {
		blocks = append(blocks, object{"type": "image", "mimeType": image.MediaType, "data": image.Data})
	}
	return a.call(promptID, "session/prompt", object{"prompt": blocks})
}

func (a *adapter) Interrupt() agent.Step {
	a.Turn.Interrupted = true
	return rpc.Notify("session/cancel", object{"sessionId": a.Session}).Then(a.cancelEarly())
}

type turnResult struct {
	StopReason string
	Usage      *tokens
}

func (a *adapter) endTurn(m rpc.Message) agent.Step {
	var result turnResult
	err := m.Into(&result)
	return a.finishTurn(result, err)
}

func (a *adapter) finishTurn(result turnResult, err error) agent.Step {
	if !a.Turn.Open {
		return agent.Step{}
	}
	refusal, refused := errors.AsType[*rpc.Error](err)
	if result.Usage != nil && !a.Turn.Metered {
		a.Turn.add(*result.Usage)
		// opencode gives the figures of its last call alone.
		a.Turn.Usage.Partial = a.dialect() == opencode && a.Turn.Worked
	}
	step := a.flushSpeech().Then(a.cancelEarly()).Then(agent.Report(agent.TextEnd{}))
	end := agent.TurnEnd{Outcome: protocol.TurnFailed}
	switch {
	case a.Turn.Interrupted:
		end.Outcome = protocol.TurnInterrupted
	case refused && (refusal.Code == http.StatusTooManyRequests || rateLimited().MatchString(refusal.Error())):
		step.Events = append(step.Events, agent.Limited{})
		end.Message = a.explain("The agent is rate limited", err, "Send the prompt again later.")
	case err != nil:
		end.Message = a.explain("The agent failed", err, "A prompt tries again.")
	case a.Turn.FollowUp:
		return step.Then(a.followUp())
	case result.StopReason == "end_turn":
		end.Outcome = protocol.TurnDone
	case result.StopReason == "cancelled":
		end.Outcome = protocol.TurnInterrupted
	default:
		end.Message = cmp.Or(stopReasons[result.StopReason], "The agent stopped without saying that it had finished.")
	}
	end.Usage = a.Turn.Usage
	if end.Usage != nil {
		end.Usage.CostUSD = a.Turn.Cost
	}
	if a.Turn.WantsTitle {
		step = step.Then(rpc.Call(titleID, "session/list", object{"cwd": a.Dir}))
	}
	a.Turn, a.Calls = turn{}, nil
	step = step.Then(agent.Report(end))
	if a.Unprompted {
		step = step.Then(a.beginOwnTurn())
	}
	return step
}

var stopReasons = map[string]string{
	"max_tokens":        "The model ran out of room. Compact the conversation, or start a new session.",
	"max_turn_requests": "The agent reached its limit of steps for one turn. A prompt lets it go on.",
	"refusal":           "The model refused to go on.",
}

// followUp sends the reasons for denials as a prompt, since a verdict cannot carry them. The turn stays open for the
// answer.
func (a *adapter) followUp() agent.Step {
	text := strings.TrimSpace(a.Unsaid)
	a.Unsaid, a.Turn.FollowUp, a.Turn.Own = "", false, false
	notice := agent.Notice{Level: protocol.LevelInfo, Text: "Told the agent: " + text}
	return agent.Report(notice).Then(a.prompt(text, nil))
}

type tokens struct{ InputTokens, OutputTokens, CachedReadTokens, CachedWriteTokens, TotalTokens int64 }

// add adds one model call to the turn's usage. Agents differ on whether the input includes cached tokens and the output
// includes thoughts, so whatever the total has beyond those two is shared out between them.
func (t *turn) add(used tokens) {
	rest := max(0, used.TotalTokens-used.InputTokens-used.OutputTokens)
	if cached := used.CachedReadTokens + used.CachedWriteTokens; cached <= rest {
		used.InputTokens, rest = used.InputTokens+cached, rest-cached
	}
	t.Usage = cmp.Or(t.Usage, &protocol.Usage{})
	t.Usage.InputTokens += used.InputTokens
	t.Usage.OutputTokens += used.OutputTokens + rest
}

type usage struct {
	Used, Size int64
	Cost       struct {
		Amount   float64
		Currency string
	}
	Meta struct {
		// Origin is on the last report of a turn of the adapter of Claude Code.
		Origin *struct{} `json:"_claude/origin"`
	} `json:"_meta"`
}

// maxCost is past any real sum, and keeps a turn's total finite.
const maxCost = 1e9

func (a *adapter) usageUpdate(u usage) agent.Step {
	// A model with no known price is reported as costing zero, so zero is taken as unknown.
	if total := u.Cost.Amount; u.Cost.Currency == "USD" && total > 0 && total < maxCost {
		if a.Turn.Open && a.Spent != nil && total >= *a.Spent {
			a.Turn.Cost = new(*cmp.Or(a.Turn.Cost, new(0.0)) + total - *a.Spent)
		}
		a.Spent = &total
	}
	step := agent.Report(agent.Context{ContextUse: protocol.ContextUse{Used: u.Used, Window: u.Size}})
	if a.dialect() == claudeAdapter && (u.Meta.Origin != nil || u.Cost.Currency != "") {
		step = step.Then(a.endOwnTurn("end_turn"))
	}
	return step
}

// AskTitle costs no model call. opencode titles the session by itself, so endTurn only has to list the sessions.
func (a *adapter) AskTitle(string) agent.Step {
	a.Turn.WantsTitle = true
	return agent.Step{}
}

func (a *adapter) listedTitle(m rpc.Message) agent.Step {
	var list sessionList
	_ = m.Into(&list) // on failure the session keeps its title
	for _, s := range list.Sessions {
		if s.SessionID == a.Session && !strings.HasPrefix(s.Title, "New session - ") {
			return agent.Report(agent.Title{Text: s.Title})
		}
	}
	return agent.Step{}
}
