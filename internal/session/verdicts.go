package session

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// CheckVerdict refuses a verdict that would suit no approval.
func CheckVerdict(args protocol.DecideArgs) error {
	answers := agent.JSON(args.Answers, "")
	if len(args.Input) > protocol.MaxPrompt || len(args.Reason) > MaxReason || len(answers) > MaxReason {
		return protocol.Errorf(protocol.CodeTooLarge, "an edited input may have %d KiB, and a reason or answers %d KiB",
			protocol.MaxPrompt>>10, MaxReason>>10).Fix("deny with a short reason, and send the rest as a prompt")
	}
	inputFits := (args.Input != nil) == (args.Verdict == protocol.AllowEdited)
	reasonFits := args.Reason == "" || args.Verdict == protocol.Deny
	answersFit := args.Answers == nil || args.Verdict == protocol.Reply
	if !inputFits || !reasonFits || !answersFit {
		return protocol.Errorf(protocol.CodeInvalid,
			"an input goes with %s alone, a reason with %s and answers with %s",
			protocol.AllowEdited, protocol.Deny, protocol.Reply)
	}
	if emptiesCommand(args.Input) {
		return protocol.Errorf(protocol.CodeInvalid, "the edited command is empty").
			Fix("give a command, or deny; the approval is still open")
	}
	return nil
}

func emptiesCommand(input json.RawMessage) bool {
	var edited struct {
		Command *string `json:"command"`
	}
	err := json.Unmarshal(input, &edited)
	return err == nil && edited.Command != nil && strings.TrimSpace(*edited.Command) == ""
}

// Decidable reports whether an approval can still be given a verdict.
func (c *Change) Decidable(id string) bool {
	i := c.FindApproval(id)
	return i >= 0 && !c.Stopping && !c.Run.Approvals[i].overdue(c.Awake)
}

// CountLateVerdict counts a verdict that came when its approval was no longer Decidable, and was not given to Decide.
func (w *writes) CountLateVerdict() { w.Count(countVerdictsLate) }

// Decide gives an approval a person's verdict. The first one wins.
func (c *Change) Decide(args protocol.DecideArgs, by protocol.Actor) error {
	if !c.Decidable(args.Approval) {
		return Refusal{tooLate(c.item(args.Approval).Approval), countVerdictsLate}
	}
	i := c.FindApproval(args.Approval)
	open := c.Run.Approvals[i]
	if !slices.Contains(open.Approval.Verdicts, args.Verdict) {
		return unsupported(open.Approval, args.Verdict)
	}
	state := protocol.ApprovalAllowed
	var edited *protocol.Detail
	var err error
	toAgent := args.Verdict
	switch args.Verdict {
	case protocol.Deny:
		state = protocol.ApprovalDenied
	case protocol.Reply:
		err = checkAnswers(open.Approval.Questions, args.Answers)
	case protocol.AllowAlways:
		err = c.saveRule(open, by)
	case protocol.AllowWithEdits:
		// With a plan, and at the desk, the agent changes its mode itself.
		if open.Approval.Kind == protocol.AskTool && c.AtDesk() == nil {
			toAgent = protocol.Allow
			c.acceptEdits(by)
		}
	case protocol.AllowEdited:
		edited, err = c.showEdited(open, args)
	default:
	}
	if err != nil {
		return err
	}
	approval := c.conclude(i, state, agent.Answer{
		Verdict: toAgent, Edited: args.Input, Reason: args.Reason, Answers: args.Answers, ByPerson: true,
	})
	approval.By, approval.Edited, approval.Verdict, approval.Answers = &by, edited, args.Verdict, args.Answers
	return nil
}

// showEdited makes the tool call show the input that a person gave it, and returns that.
func (c *Change) showEdited(open OpenApproval, args protocol.DecideArgs) (*protocol.Detail, error) {
	name := open.Approval.Tool
	described, err := c.adapter.Describe(name, args.Input)
	if err != nil {
		return nil, protocol.Errorf(protocol.CodeInvalid, "the edited input does not suit %s: %v", name, err).
			Fix("give the tool's whole input as a JSON object; the approval is still open")
	}
	edited := c.detail(described)
	if id, running := c.Run.Tools[open.Call]; running {
		item := c.item(id)
		item.Text, item.Tool.Detail = item.Tool.Name+" (edited)", edited
		c.Run.Activity = item.Text
	}
	return &edited, nil
}

// Supersede leaves Deny as the only verdict of a Decidable approval. It is for when a person does the call's work
// themselves: that may take a moment, and whatever happens meanwhile, the call must not run as well.
func (c *Change) Supersede(id string) {
	only := []protocol.Verdict{protocol.Deny}
	c.Run.Approvals[c.FindApproval(id)].Approval.Verdicts = only
	c.item(id).Approval.Verdicts = only
	c.Sync()
}

func unsupported(approval protocol.Approval, verdict protocol.Verdict) error {
	typed := plain.Short(string(verdict), MaxSummary)
	refusal := protocol.Errorf(protocol.CodeInvalid, "this agent does not take the verdict %q here", typed)
	switch {
	case approval.Kind == protocol.AskQuestion:
		return refusal.Fix("it is a question; answer it with: rcd answer %s", approval.ID).Offer(protocol.StepAnswer)
	case verdict == protocol.Reply:
		return protocol.Errorf(protocol.CodeInvalid, "this request is not a question, and is still open").
			Fix("decide it with rcd approve %[1]s, or rcd deny %[1]s", approval.ID).Offer(protocol.StepOpenSession)
	case verdict == protocol.AllowEdited:
		return refusal.Fix("deny it, and say in the reason what to run instead")
	}
	return refusal.Fix("give one of %q", approval.Verdicts)
}

func checkAnswers(questions []protocol.Question, answers [][]string) error {
	const stillOpen = "the request is still open"
	if len(answers) != len(questions) {
		return protocol.Errorf(protocol.CodeInvalid, "there are %d questions and %d answers",
			len(questions), len(answers)).
			Fix("answer each; %s", stillOpen)
	}
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	for i, answer := range answers {
		switch {
		case len(answer) == 0 || slices.ContainsFunc(answer, blank):
			return protocol.Errorf(protocol.CodeInvalid, "the answer to question %d is empty", i+1).
				Fix("choose an option or write your own; %s", stillOpen)
		case len(answer) > 1 && !questions[i].Multiple:
			return protocol.Errorf(protocol.CodeInvalid, "question %d takes one answer", i+1).
				Fix("choose one; %s", stillOpen)
		}
		if err := agent.CheckAnswer(questions[i], answer); err != nil {
			return protocol.Errorf(protocol.CodeInvalid, "question %d %v", i+1, err).Fix("answer again; %s", stillOpen)
		}
	}
	return nil
}

func tooLate(approval *protocol.Approval) *protocol.Error {
	outcome := "has closed"
	switch {
	case approval.By != nil:
		outcome = fmt.Sprintf("was already %s from %s", approval.State, approval.By.Name)
	case approval.State == protocol.ApprovalExpired:
		return protocol.Errorf(protocol.CodeClosed, "this approval has expired, and was denied").
			Fix("this verdict changed nothing; retry the turn, and the agent asks again")
	}
	return protocol.Errorf(protocol.CodeClosed, "this approval %s", outcome).
		Fix("this verdict changed nothing; send a prompt to ask for something else")
}
