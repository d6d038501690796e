package protocol

import "time"

// The ops on "always allow" rules and past decisions.
var (
	// ListRules lists the rules that were made through rcd, oldest first.
	ListRules = define[None, RuleList]("rule.list", Read)
	// WithdrawRule makes the agent ask again about what a rule allowed.
	WithdrawRule = define[RuleArgs, None]("rule.withdraw", Write)
	// Audit pages the audit log from its oldest entry forwards.
	Audit = define[AuditArgs, AuditPage]("audit", Read)
)

// ApprovalKind says what an agent asks for.
type ApprovalKind string

// The approval kinds. Only a tool's approval expires.
const (
	AskTool     ApprovalKind = "tool"
	AskQuestion ApprovalKind = "question"
	AskPlan     ApprovalKind = "plan" // its Detail holds the plan
)

// A Question takes one of its options, several if Multiple, or a person's own words.
type Question struct {
	// Header is a label of a word or two.
	Header   string   `json:"header,omitempty"`
	Text     string   `json:"text"`
	Options  []Option `json:"options,omitempty"`
	Multiple bool     `json:"multiple,omitempty"`
	// Takes narrows what a person may write in place of an option. It is empty if any words will do.
	Takes AnswerKind `json:"takes,omitempty"`
	// Min and Max bound a number, the length of a person's own words, or how many options are chosen.
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
	// URL is a web page that the person is asked to open.
	URL string `json:"url,omitempty"`
}

// AnswerKind says what a Question takes besides its options.
type AnswerKind string

// The answer kinds.
const (
	TakesOption  AnswerKind = "option" // nothing else
	TakesNumber  AnswerKind = "number"
	TakesInteger AnswerKind = "integer"
)

// An Option is one answer that an agent suggests.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
	// Preview shows what the option would give, such as a piece of code or a sketch. It is text of fixed width.
	Preview string `json:"preview,omitempty"`
}

// A Rule is what AllowAlways would allow from then on.
type Rule struct {
	// Text is the rule as the agent keeps it, such as "Bash(npm test *)". Several go a line each.
	Text string `json:"text"`
	// Scope says where and for how long it holds, such as "this session".
	Scope string `json:"scope"`
	// Temporary marks a rule that lives in the agent's process and ends with it. Withdrawing it stops the agent.
	Temporary bool `json:"temporary,omitempty"`
}

// A SavedRule is a Rule that a person agreed to.
type SavedRule struct {
	Rule
	// ID is that of the approval which made it.
	ID           string    `json:"id"`
	Agent        string    `json:"agent"`
	Session      string    `json:"session"`
	Workspace    string    `json:"workspace"`
	By           Actor     `json:"by"`
	At           time.Time `json:"at"`
	Withdrawable bool      `json:"withdrawable"`
}

// A RuleList holds rules, oldest first.
type RuleList struct {
	Rules []SavedRule `json:"rules"`
}

// RuleArgs names a saved rule.
type RuleArgs struct {
	Rule string `json:"rule"`
}

// AuditArgs selects a page of the audit log.
type AuditArgs struct {
	// Session is empty for every session, those in the trash included.
	Session string `json:"session,omitempty"`
	// After is the Next of the page before.
	After uint64 `json:"after,omitempty"`
}

// An AuditPage holds decisions, oldest first.
type AuditPage struct {
	Decisions []Decision `json:"decisions"`
	// Next is absent after the last page.
	Next uint64 `json:"next,omitempty"`
}

// A Decision is an entry of the audit log: how an approval ended, or a change to what an agent asks about.
type Decision struct {
	At       time.Time `json:"at"`
	Session  string    `json:"session"`
	Approval string    `json:"approval,omitempty"`
	// Action is a Verdict, "set_mode", "withdraw_rule", "exec", "open_shell", "attach_shell", "preview", or the
	// ApprovalState of an approval that nobody decided. For a port it is also "stop_port", "forward" or "show_page".
	// With no Session it is "pair", "revoke_device", "allow_mode", "forbid_mode", "set_setup", "open_workspace",
	// "add_root", "change_reach", "confirm_move" or "take_over".
	Action string `json:"action"`
	// By is absent when no person decided.
	By   *Actor `json:"by,omitempty"`
	Tool string `json:"tool,omitempty"`
	// Subject is the command, or else a summary of the request; or the mode or rule.
	Subject string `json:"subject"`
	// Note is the reason, the answers, the edit or the rule that came with it.
	Note string `json:"note,omitempty"`
}
