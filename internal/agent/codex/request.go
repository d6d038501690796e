package codex

import (
	"cmp"
	"encoding/json"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// The requests that a person answers.
const (
	askCommand  = "item/commandExecution/requestApproval"
	askPatch    = "item/fileChange/requestApproval"
	askMCP      = "mcpServer/elicitation/request"
	askAccess   = "item/permissions/requestApproval"
	askQuestion = "item/tool/requestUserInput"
	// askPlan is the id of the request that rcd itself makes to have a plan approved. It is not valid JSON, so it
	// cannot clash with an id of Codex's.
	askPlan = "plan"
)

// implementPlan is the prompt that approves a plan, in Codex's terminal program too.
const implementPlan = "Implement the plan."

// A memo travels with a request and comes back with its answer. It says what form the reply takes, and which turn gets
// the reason for a denial.
type memo struct {
	Method    string   `json:"method"`
	Thread    string   `json:"thread,omitempty"`
	Turn      string   `json:"turn,omitempty"`
	Questions []string `json:"questions,omitempty"`
	// Host marks a request for a host, which a person allows for the rest of the run.
	Host bool `json:"host,omitempty"`
}

type asking struct {
	ThreadID, TurnID, ItemID string
	Reason                   string

	Kind, Command, Cwd                            string
	NetworkApprovalContext, AdditionalPermissions *json.RawMessage
	GrantRoot                                     string

	Permissions json.RawMessage

	ServerName, Message, Mode, URL string
	RequestedSchema                json.RawMessage
	Meta                           struct {
		Kind   string          `json:"codex_approval_kind"`
		Tool   string          `json:"tool_name"`
		Params json.RawMessage `json:"tool_params"`
	} `json:"_meta"`

	Questions []struct {
		ID, Header, Question string
		IsSecret             bool
		Options              []protocol.Option
	}
}

// request handles a request from Codex. Every path leads to a reply, since Codex waits for one.
func (a *adapter) request(m rpc.Message) agent.Step {
	var asked asking
	if json.Unmarshal(m.Params, &asked) != nil {
		return rpc.Refuse(m, false)
	}
	note := memo{Method: m.Method, Thread: plain.Head(asked.ThreadID, maxID), Turn: plain.Head(asked.TurnID, maxID)}
	r := agent.Request{
		ID: string(m.ID), Call: asked.ItemID, Input: json.RawMessage("{}"),
		Verdicts: []protocol.Verdict{protocol.Allow, protocol.Deny},
	}
	forHost, namesHost := agent.HostRequest(r.ID, asked.host())
	switch {
	case m.Method == askCommand && namesHost && asked.Command == "":
		r, note.Host = forHost, true
	case m.Method == askCommand && (asked.Command != "" || asked.NetworkApprovalContext != nil):
		a.showCommand(asked, &r)
	case m.Method == askPatch && asked.GrantRoot == "": // the supervisor shows the call's diff
		r.Tool, r.Summary = "apply_patch", "Edit files"
		if asked.ItemID == a.Turn.Patch {
			r.Summary = a.Turn.Patched
		}
	case m.Method == askMCP && asked.Meta.Kind == "mcp_tool_call":
		r.Tool = plain.Short(asked.ServerName+"."+asked.Meta.Tool, maxSubject)
		if asked.Meta.Params != nil {
			r.Input = asked.Meta.Params
		}
		r.Summary = phrase("Use", r.Tool)
		r.Detail = jsonDetail(r.Input)
		if a.Turn.MCPInput == plain.Head(r.Tool+r.Detail.Body.Text, maxSaid) {
			r.Call = a.Turn.MCPCall
		}
	case m.Method == askMCP:
		return elicit(m, asked)
	case m.Method == askAccess && asked.Permissions != nil:
		r.Tool, r.Summary = "request_permissions", "Widen the sandbox for this turn"
		r.Input, r.Detail = asked.Permissions, jsonDetail(asked.Permissions)
		if asked.Reason != "" {
			r.Detail.Notes = []string{"reason: " + plain.Short(asked.Reason, maxSaid)}
		}
	case m.Method == askQuestion && len(asked.Questions) > 0:
		for _, q := range asked.Questions {
			if q.IsSecret { // its answer would be stored, and shown on every device
				return rpc.Refuse(m, false)
			}
			r.Questions = append(r.Questions, protocol.Question{Header: q.Header, Text: q.Question, Options: q.Options})
			note.Questions = append(note.Questions, plain.Head(q.ID, maxID))
		}
		r.Kind = protocol.AskQuestion
		r.Tool = "request_user_input"
		r.Summary = r.Questions[0].Text
		r.Detail = jsonDetail(r.Questions)
		r.Verdicts = []protocol.Verdict{protocol.Reply, protocol.Deny}
	default:
		return rpc.Refuse(m, false)
	}
	r.Memo = json.RawMessage(agent.JSON(note, ""))
	return agent.Report(r)
}

// elicit puts an MCP server's form or link to a person. The other modes are for OpenAI's own apps.
func elicit(m rpc.Message, asked asking) agent.Step {
	request, err := agent.Elicitation{
		Server: asked.ServerName, Message: asked.Message, Schema: asked.RequestedSchema, URL: asked.URL,
	}.Request(string(m.ID))
	if err != nil || asked.Mode != "form" && asked.Mode != "url" {
		refused := agent.Refused{What: "a form of the MCP server " + asked.ServerName}
		return rpc.Reply(string(m.ID), object{"action": "cancel"}).Then(agent.Report(refused))
	}
	return agent.Report(request)
}

func (a *adapter) showCommand(asked asking, r *agent.Request) {
	r.Tool, r.Detail = "shell", a.commandDetail(asked.Command, asked.Cwd)
	r.Dir, r.Detail.Notes = asked.Cwd, nil // a request names its folder itself
	command := r.Detail.Body.Text
	r.Summary = phrase("Run", command)
	r.Input = json.RawMessage(agent.JSON(object{"command": command}, ""))
	note := func(text string) { r.Detail.Notes = append(r.Detail.Notes, text) }
	if asked.Reason != "" {
		note("reason: " + plain.Short(asked.Reason, maxSaid))
	}
	switch {
	case asked.NetworkApprovalContext != nil:
		r.Summary = "Use the network"
		note("network access: " + agent.JSON(asked.NetworkApprovalContext, ""))
	case asked.wantsOnlyNetwork():
		r.Warning = "This command asks for the network, and could then reach any host."
	case asked.AdditionalPermissions != nil:
		note("further permissions: " + agent.JSON(asked.AdditionalPermissions, ""))
	case cmp.Or(asked.Kind, "command") != "command":
		note("kind: " + plain.Short(asked.Kind, maxSubject))
	default:
		if a.Sandboxed {
			note("If allowed, it may run outside Codex's sandbox.")
		}
		// Offer rcd's exact rule. The one that Codex proposes would lift the sandbox from a whole family of commands,
		// in every project.
		r.Rule = agent.ExactRule(command)
		r.Verdicts = []protocol.Verdict{protocol.Allow, protocol.AllowAlways, protocol.Deny}
	}
}

func (a *adapter) propose(plan string) agent.Step {
	a.Turn.Proposed = true
	return agent.Report(agent.Request{
		ID: askPlan, Tool: askPlan, Kind: protocol.AskPlan, Summary: "Approve the plan", Input: json.RawMessage("{}"),
		Detail:   protocol.Detail{Kind: protocol.DetailMarkdown, Body: protocol.Body{Text: plan}},
		Verdicts: []protocol.Verdict{protocol.Allow, protocol.Deny},
	})
}

func (a *adapter) decidePlan(answer agent.Answer) agent.Step {
	if !a.Turn.Proposed { // its turn has ended
		return agent.Step{}
	}
	a.Turn.Proposed = false
	a.Turn.Approved = answer.Verdict == protocol.Allow
	if a.Turn.Approved {
		a.Turn.sayNext(implementPlan)
	} else if answer.ByPerson && answer.Reason != "" {
		a.Turn.sayNext("The plan was not approved. Keep planning. Reason: " + answer.Reason)
	}
	return a.goOn()
}

func (a *adapter) Answer(answer agent.Answer) (step agent.Step) {
	switch {
	case answer.Request == askPlan:
		return a.decidePlan(answer)
	case strings.HasPrefix(answer.Request, askAside):
		return a.answerAside(answer)
	case answer.Tool == agent.ElicitationTool:
		result := agent.Elicited(answer)
		return rpc.Reply(answer.Request, object{"action": result.Action, "content": result.Content})
	}
	var note memo
	_ = json.Unmarshal(answer.Memo, &note)
	allowing := map[protocol.Verdict]string{protocol.Allow: "accept", protocol.AllowAlways: "acceptForSession"}
	if note.Host {
		allowing[protocol.Allow] = "acceptForSession"
	}
	decision := cmp.Or(allowing[answer.Verdict], "decline")
	if a.interrupted(note.Thread) && decision == "decline" {
		decision = "cancel"
	} else if answer.Reason != "" {
		step = a.explainDenial(answer, note)
	}
	switch note.Method {
	case askMCP:
		return step.Then(rpc.Reply(answer.Request, object{"action": decision, "content": object{}}))
	case askAccess:
		granted := json.RawMessage("{}")
		if answer.Verdict == protocol.Allow {
			granted = answer.Input
		}
		return step.Then(rpc.Reply(answer.Request, object{"permissions": granted, "scope": "turn"}))
	case askQuestion:
		answers := object{}
		for i, chosen := range answer.Answers {
			answers[note.Questions[i]] = object{"answers": chosen}
		}
		return step.Then(rpc.Reply(answer.Request, object{"answers": answers}))
	}
	return step.Then(rpc.Reply(answer.Request, object{"decision": decision}))
}

// explainDenial steers the turn with a denial's reason, since a decision cannot carry one. It is sent before the
// decision, so that the model gets both together.
func (a *adapter) explainDenial(answer agent.Answer, note memo) agent.Step {
	thread, turn, what := cmp.Or(note.Thread, a.Thread), cmp.Or(note.Turn, a.Turn.ID), "That call"
	if thread != a.Thread && a.delegate(thread).Name != "" { // such a sub-agent takes words only from other agents
		what = "A call of the sub-agent " + a.delegate(thread).Name
		thread, turn = a.Thread, a.Turn.ID
	}
	switch over := thread == a.Thread && a.Turn.ID == ""; {
	case over && answer.ByPerson:
		return warn("The reason for the denial did not reach Codex, whose turn is over. Send it as a prompt.")
	case over:
		return agent.Step{}
	}
	return rpc.Call(steerID+answer.Request, "turn/steer", object{
		"threadId": thread, "expectedTurnId": turn,
		"input": said(what + " was denied and did not run. Reason: " + answer.Reason),
	})
}

func (*adapter) resolved(line struct{ RequestID json.RawMessage }) agent.Step {
	return agent.Report(agent.Withdrawn{ID: string(line.RequestID)})
}
