package card

import (
	"slices"
	"strconv"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/term/transcript"
)

const (
	keyReason = "r"
	keyWrite  = "w"
	// digits is how many options can have a key of their own.
	digits = 9
)

// A choice is a key, and what it does. It has a verdict, an option, or neither if it opens the field.
type choice struct {
	key, label string
	verdict    protocol.Verdict
	option     string
}

// choices lists what the request takes, or its present question.
func (c *Card) choices() (offered []choice) {
	allow, always := "allow", "always"
	forHost := c.approval.Tool == protocol.NetworkTool
	if forHost {
		allow, always = "allow for this session", "always for this workspace"
	} else if rule := c.approval.Rule; rule != nil && rule.Temporary {
		always = "allow for this session"
	}
	if question := c.question(); question != nil {
		offered = optionChoices(*question)
	}
	for _, way := range []choice{
		{key: "y", label: allow, verdict: protocol.Allow},
		{key: "a", label: always, verdict: protocol.AllowAlways},
		{key: "e", label: "allow, and later edits", verdict: protocol.AllowWithEdits},
		{key: "n", label: "deny", verdict: protocol.Deny},
	} {
		if slices.Contains(c.approval.Verdicts, way.verdict) {
			offered = append(offered, way)
		}
	}
	switch {
	case c.yesOrNo:
		offered[0].label, offered[1].label = "yes", "no"
	case forHost: // a refused connection carries no words to the model
	case slices.Contains(c.approval.Verdicts, protocol.Deny):
		offered = append(offered, choice{key: keyReason, label: "deny with a reason"})
	}
	return offered
}

func optionChoices(question protocol.Question) (offered []choice) {
	if transcript.TakesNumber(question) {
		return []choice{{key: keyWrite, label: "write the answer"}}
	}
	for i, option := range question.Options[:min(len(question.Options), digits)] {
		label := plain.Short(option.Label, 40)
		offered = append(offered, choice{key: strconv.Itoa(i + 1), label: label, option: option.Label})
	}
	switch {
	case len(question.Options) > digits:
		offered = append(offered, choice{key: keyWrite, label: "write another"})
	case question.Takes != protocol.TakesOption:
		offered = append(offered, choice{key: keyWrite, label: "write your own"})
	}
	return offered
}

func (c *Card) choice(key string) (choice, bool) {
	for _, offered := range c.choices() {
		if offered.key == key {
			return offered, true
		}
	}
	return choice{}, false
}

// question returns the first question that has no answer yet, if the request has any.
func (c *Card) question() *protocol.Question {
	if len(c.answers) < len(c.approval.Questions) {
		return &c.approval.Questions[len(c.answers)]
	}
	return nil
}
