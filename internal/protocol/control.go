package protocol

import "time"

// A Capability is something that only some agents support. Clients offer only what a session lists.
type Capability string

// The capabilities.
const (
	CanEditInput    Capability = "edit_input"
	CanAllowAlways  Capability = "always"
	CanWithdrawRule Capability = "withdraw_rule"
	CanQuestion     Capability = "questions"
	CanPlan         Capability = "plans"
	CanListTasks    Capability = "tasks"
	CanDelegate     Capability = "subagents"
	CanSetModel     Capability = "set_model"
	CanSetMode      Capability = "set_mode"
	CanListCommands Capability = "commands"
	CanSeeImages    Capability = "images"
	CanTitle        Capability = "titles"
	CanReportCost   Capability = "cost"
	CanImport       Capability = "import"
	CanHandOff      Capability = "handoff"
)

// A Choice is a model, a permission mode or a slash command that an agent offers.
type Choice struct {
	// ID is what to ask for. A command's has no slash.
	ID          string `json:"id"`
	Label       string `json:"label,omitempty"`
	Description string `json:"description,omitempty"`
	// Guarded marks a permission mode that rcd knows to leave commands to a
	// person. Any other is refused unless config.toml lists it.
	Guarded bool `json:"guarded,omitempty"`
}

// TaskStatus is how far a Task is.
type TaskStatus string

// The task statuses.
const (
	TaskPending TaskStatus = "pending"
	TaskActive  TaskStatus = "in_progress"
	TaskDone    TaskStatus = "completed"
)

// A Task is one entry of the list that an agent keeps of its own work.
type Task struct {
	Text   string     `json:"text"`
	Status TaskStatus `json:"status"`
}

// ContextUse is how full the model's context is, in tokens.
type ContextUse struct {
	Used int64 `json:"used"`
	// Window is absent when unknown.
	Window int64 `json:"window,omitempty"`
}

// A Conversation is one that a person began in an agent's own terminal program.
type Conversation struct {
	// ID is the agent's own.
	ID    string `json:"id"`
	Agent string `json:"agent"`
	Title string `json:"title"`
	// Dir is the workspace, or the folder in it, where it began.
	Dir     string    `json:"dir"`
	Updated time.Time `json:"updated"`
	// Live is set when a terminal seems to have it open still.
	Live bool `json:"live,omitempty"`
}

// An Attachment is a file that goes with a prompt.
type Attachment struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Size int    `json:"size"`
	// Image is the media type of an image that a model can look at, and otherwise absent.
	Image string `json:"image,omitempty"`
}
