package agent

import "rcd/internal/protocol"

// ExactRule is the rule that allows one command again, for as long as the agent runs.
func ExactRule(command string) *protocol.Rule {
	return &protocol.Rule{Text: OneLine(command), Scope: "exactly this command in this folder, until the agent stops", Temporary: true}
}
