package claude

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// The tools by which Claude Code asks for something other than permission.
const (
	questionTool = "AskUserQuestion"
	planTool     = "ExitPlanMode"
)

type asking struct {
	Subtype     string
	Tool        string `json:"tool_name"`
	Call        string `json:"tool_use_id"`
	Hook        string `json:"callback_id"`
	Input       json.RawMessage
	Suggestions json.RawMessage `json:"permission_suggestions"`
	Reason      string          `json:"decision_reason"`
	// NoRule means that the suggested rule would allow more than what is asked about.
	NoRule bool `json:"suppress_always_allow_rule"`

	// The rest is for an elicitation.
	Server       string `json:"mcp_server_name"`
	Message, URL string
	Schema       json.RawMessage `json:"requested_schema"`
}

// controlRequest handles a request from the agent. Every path leads to a reply, since the agent waits for one.
func (a *adapter) controlRequest(id string, line []byte) agent.Step {
	var body struct{ Request asking }
	err := json.Unmarshal(line, &body)
	asked := body.Request
	switch {
	case err != nil:
	case asked.Subtype == "can_use_tool" && asked.Tool != "" && asked.Input != nil && len(asked.Call) <= maxID:
		return report(a.permission(id, asked))
	case asked.Subtype == "elicitation":
		return elicitation(id, asked)
	case asked.Subtype == "hook_callback":
		if step, known := a.hookCalled(id, asked.Hook, asked.Input); known {
			return step
		}
	}
	refusal := object{"subtype": "error", "request_id": id, "error": "rcd does not support this request"}
	reply := send(object{"type": "control_response", "response": refusal})
	return reply.Then(report(agent.Refused{What: asked.Subtype}))
}

func elicitation(id string, asked asking) agent.Step {
	form := agent.Elicitation{Server: asked.Server, Message: asked.Message, Schema: asked.Schema, URL: asked.URL}
	request, err := form.Request(id)
	if err != nil {
		refused := agent.Refused{What: "an MCP server's question: " + err.Error()}
		return send(response(id, agent.ElicitationResult{Action: "cancel"})).Then(report(refused))
	}
	return report(request)
}

// routineReason is what Claude Code says of any command that no rule allows. As a warning it would drown the others.
const routineReason = "This command requires approval"

func (a *adapter) permission(id string, asked asking) agent.Request {
	call := inspect(asked.Tool, asked.Input)
	if request, ok := agent.HostRequest(id, call.text("host")); ok && asked.Tool == hostTool {
		return request
	}
	request := agent.Request{
		ID: id, Call: asked.Call, Tool: asked.Tool, Summary: call.summary(a.Dir), Input: asked.Input,
		Detail:   call.detail(),
		Verdicts: []protocol.Verdict{protocol.Allow, protocol.AllowEdited, protocol.Deny},
	}
	if asked.Reason != routineReason {
		request.Warning = ansi.Strip(asked.Reason)
	}
	if a.Sandboxed && call.leavesSandbox() {
		request.Warning = strings.TrimSpace(leavingSandbox + " " + request.Warning)
	}
	if asked.Tool == "Bash" || asked.Tool == "Monitor" {
		request.Dir = a.Shell
	}
	if questions := call.questions(); len(questions) > 0 {
		request.Kind, request.Questions, request.Summary = protocol.AskQuestion, questions, questions[0].Text
		request.Verdicts = []protocol.Verdict{protocol.Reply, protocol.Deny}
	} else if asked.Tool == planTool {
		request.Kind, request.Summary = protocol.AskPlan, "Approve the plan"
		request.Verdicts = []protocol.Verdict{protocol.Allow, protocol.AllowWithEdits, protocol.Deny}
		if call.text("plan") == "" { // the model wrote no plan file, so only its call can hold the plan
			request.Detail = protocol.Detail{}
		}
	} else if offered := suggestedRules(asked.Suggestions); offered.Rules != nil && !asked.NoRule {
		// A saved rule would cover only this worktree, and saving it would stop the worktree's copy of the settings
		// from following the main checkout's.
		if a.Apart {
			offered.Destination = toSession
		}
		request.Rule = offered.describe()
		request.Memo = encode(offered)
		request.Verdicts = []protocol.Verdict{protocol.Allow, protocol.AllowEdited, protocol.AllowAlways, protocol.Deny}
	}
	return request
}

func (c call) questions() []protocol.Question {
	if c.tool != questionTool {
		return nil
	}
	return agent.Questions(c.fields["questions"])
}

func (a *adapter) Answer(answer agent.Answer) agent.Step {
	if answer.Tool == agent.ElicitationTool {
		return send(response(answer.Request, agent.Elicited(answer)))
	}
	reply := response(answer.Request, decision(answer))
	if answer.Verdict != protocol.AllowEdited {
		return send(reply)
	}
	// Claude Code runs the edit but does not tell the model. The note goes
	// first, so that it joins this turn however fast the tool is.
	note := userMessage("I edited your " + answer.Tool + " call before I allowed it. " +
		"It ran with this input instead of yours: " + agent.JSON(answer.Edited, ""))
	return send(note, reply)
}

// decision is a verdict on a tool call, as Claude Code takes it.
func decision(answer agent.Answer) object {
	allow := object{"behavior": "allow", "updatedInput": answer.Input}
	switch answer.Verdict {
	case protocol.Allow:
	case protocol.AllowAlways:
		allow["updatedPermissions"] = []json.RawMessage{answer.Memo}
	case protocol.AllowWithEdits:
		allow["updatedPermissions"] = []object{{"type": "setMode", "mode": acceptEdits, "destination": "session"}}
	case protocol.Reply:
		allow["updatedInput"] = inspect(answer.Tool, answer.Input).answered(answer.Answers)
	case protocol.AllowEdited:
		allow["updatedInput"] = answer.Edited
	default:
		message := cmp.Or(refusals[answer.Tool], "This call was denied and did not run.")
		if answer.Reason != "" {
			message += " Reason: " + answer.Reason
		}
		return object{"behavior": "deny", "message": message}
	}
	return allow
}

var refusals = map[string]string{
	questionTool: "The user chose not to answer.",
	planTool:     "The plan was not approved. Keep planning.",
}

func (c call) answered(answers [][]string) map[string]json.RawMessage {
	byQuestion := map[string]string{}
	for i, question := range c.questions() {
		byQuestion[question.Text] = strings.Join(answers[i], ", ")
	}
	input := maps.Clone(c.fields)
	input["answers"] = encode(byQuestion)
	return input
}
